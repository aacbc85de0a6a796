"""Links between rows that are alike, for a table whose own edges are few or none."""

import numpy as np

from graphgoblin.graph import Graph, Indices, Matrix
from graphgoblin.runtime.threads import blocks, parallel_map

_NEIGHBOURS = 8
_POOL = 4096
"""Rows are compared with this many, so that the cost is linear."""


def similar_rows(rows: Matrix) -> Graph:
    """Each row is linked to its nearest in a pool, by Euclidean distance."""
    size = len(rows)
    pool = np.sort(np.random.default_rng(0).permutation(size)[:_POOL])
    candidates, count = rows[pool], min(_NEIGHBOURS + 1, len(pool))
    halves = np.square(candidates).sum(axis=1) / 2

    def nearest(block: slice) -> Indices:
        distances = halves - rows[block] @ candidates.T
        return pool[np.argpartition(distances, count - 1, axis=1)[:, :count]]

    ends = np.concatenate(parallel_map(nearest, blocks(size, 512))).ravel()
    return Graph.from_edges(np.repeat(np.arange(size), count), ends, size)
