"""Links between rows that are alike, for a table whose own edges are few or none."""

import numpy as np

from graphgoblin.graph import Graph, Indices, Matrix, Vector
from graphgoblin.runtime.compiler import kernel
from graphgoblin.runtime.threads import blocks, parallel_map

_NEIGHBOURS = 8
_POOL = 4096
"""Rows are compared with this many, so that the cost is linear."""


def similar_rows(rows: Matrix) -> Graph:
    """Each row is linked to its nearest in a pool, by Euclidean distance."""
    size = len(rows)
    # In no order, since sorted rows would each need an insertion.
    pool = np.random.default_rng(0).permutation(size)[:_POOL]
    candidates, count = rows[pool], min(_NEIGHBOURS + 1, len(pool))
    halves = np.square(candidates).sum(axis=1) / 2

    def nearest(block: slice) -> Indices:
        return pool[_least(halves, rows[block] @ candidates.T, count)]

    ends = np.concatenate(parallel_map(nearest, blocks(size, 256))).ravel()
    return Graph.from_edges(np.repeat(np.arange(size), count), ends, size)


@kernel
def _least(halves: Vector, products: Matrix, count: int) -> Matrix:
    """Where each row of halves − products is least, by insertion, which is seldom needed."""
    places, least = np.zeros((len(products), count), np.int64), np.empty(count, np.float32)
    for row in range(len(products)):
        least.fill(np.inf)
        bar = least[-1]
        for place in range(len(halves)):
            distance = halves[place] - products[row, place]
            if distance < bar:
                rank = count - 1
                while rank and distance < least[rank - 1]:
                    least[rank], places[row, rank] = least[rank - 1], places[row, rank - 1]
                    rank -= 1
                least[rank], places[row, rank] = distance, place
                bar = least[-1]
    return places
