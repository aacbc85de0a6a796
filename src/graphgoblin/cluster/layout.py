"""Which worker has which rows.

A worker's *partition* is a range of node numbers. Matrices with a row for each node are cut
finer, into *chunks*, which Dask can spill to disk one at a time.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from distributed import Future

from graphgoblin.cluster.workers import Workers
from graphgoblin.graph import Features, Indices

_CHUNK_BYTES = 32 * 2**20


class Layout:
    def __init__(self, workers: Workers, size: int, row_bytes: float) -> None:
        """`row_bytes` is what a node's features take."""
        self.workers, self.size = workers, size
        count = min(len(workers), size)
        self._each = int(
            np.clip(np.ceil(size * row_bytes / count / _CHUNK_BYTES), 1, size // count)
        )
        self.bounds = np.arange(count * self._each + 1) * size // (count * self._each)
        self.chunks = [slice(*ends) for ends in pairwise(self.bounds.tolist())]
        self.partitions = [slice(*ends) for ends in pairwise(self.bounds[:: self._each].tolist())]

    def owner(self, chunk: int) -> int:
        return chunk // self._each

    def owned(self, chunks: list[Any], partition: int) -> list[Any]:
        """Of something for each chunk, what belongs to that partition."""
        return chunks[partition * self._each : (partition + 1) * self._each]

    def each_chunk(self, function: Callable[..., Any], *arguments: Any) -> list[Future]:
        """`function` for each chunk, by its owner. Each of `arguments` has an item a chunk."""
        return [
            self.workers.submit(self.owner(chunk), function, *items)
            for chunk, items in enumerate(zip(*arguments, strict=True))
        ]

    def each_partition(self, function: Callable[..., Any], *arguments: Any) -> list[Future]:
        """Likewise for each partition."""
        return [
            self.workers.submit(partition, function, *items)
            for partition, items in enumerate(zip(*arguments, strict=True))
        ]

    def signal(self, chunks: list[Future]) -> "Chunks":
        """Waiting keeps the driver from running ahead, and piling up arrays on the workers."""
        self.workers.wait(chunks)
        return Chunks(self, chunks)

    def send(self, matrix: Features) -> "Chunks":
        owners = map(self.owner, range(len(self.chunks)))
        parts = (matrix[rows] for rows in self.chunks)
        return self.signal(list(map(self.workers.put, owners, parts)))


@dataclass(frozen=True, eq=False)
class Chunks:
    """A dense or sparse matrix with a row for each node, on the workers."""

    layout: Layout
    futures: list[Future]

    @cached_property
    def shape(self) -> tuple[int, int]:
        workers = self.layout.workers
        (first,) = workers.fetch([workers.submit(0, np.shape, self.futures[0])])
        return self.layout.size, first[1]


def grouped(nodes: Indices, ranges: list[slice]) -> list[Indices]:
    """For each of the consecutive `ranges`, the positions in `nodes` of those that lie in it."""
    which = np.searchsorted([rows.stop for rows in ranges], nodes, side="right")
    sizes = np.bincount(which, minlength=len(ranges))
    return np.split(np.argsort(which, kind="stable"), np.cumsum(sizes)[:-1])
