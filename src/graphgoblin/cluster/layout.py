"""Which worker has which rows.

A worker's *partition* is a range of node numbers. Matrices with a row for each node are cut
finer, into *chunks*, which Dask can spill to disk one at a time.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from operator import getitem
from typing import Any

import numpy as np
from distributed import Future
from scipy import sparse

from graphgoblin.cluster.workers import Workers
from graphgoblin.graph import Features, Indices

CHUNK_BYTES = 32 * 2**20


class Layout:
    def __init__(self, workers: Workers, size: int, row_bytes: float) -> None:
        """`row_bytes` is what a node's features take."""
        self.workers, self.size = workers, size
        count = min(len(workers), size)
        self._each = int(np.clip(np.ceil(size * row_bytes / count / CHUNK_BYTES), 1, size // count))
        bounds = np.arange(count * self._each + 1) * size // (count * self._each)
        self.chunks, self.partitions = ranges(bounds), ranges(bounds[:: self._each])

    def owner(self, chunk: int) -> int:
        return chunk // self._each

    def owned(self, chunks: list[Any], partition: int) -> list[Any]:
        """Of a list with an item for each chunk, the items of that partition."""
        return chunks[partition * self._each : (partition + 1) * self._each]

    def each(self, function: Callable[..., Any], *arguments: Any) -> list[Future]:
        """`function` for each chunk or each partition, by its owner.

        An argument that is a list has an item for each call. Any other goes to all of them.
        """
        (count,) = {len(items) for items in arguments if isinstance(items, list)}
        return [
            self.workers.submit(
                index * len(self.partitions) // count,
                function,
                *(items[index] if isinstance(items, list) else items for items in arguments),
            )
            for index in range(count)
        ]

    def fetch_each(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        return self.workers.fetch(self.each(function, *arguments))

    def signal(self, chunks: list[Future]) -> "Rows":
        """The chunks as `Rows`, once computed.

        Running ahead would pile up arrays on the workers.
        """
        self.workers.wait(chunks)
        return Rows(self, self.chunks, chunks)

    def send(self, matrix: "Features | Rows") -> "Rows":
        if isinstance(matrix, Rows):
            return matrix
        put, chunks = self.workers.put, enumerate(self.chunks)
        return self.signal([put(self.owner(chunk), matrix[rows]) for chunk, rows in chunks])


@dataclass(frozen=True, eq=False)
class Rows:
    """A dense or sparse array on the workers. Indexing it fetches some of its rows."""

    layout: Layout
    ranges: list[slice]
    futures: list[Future]

    def __len__(self) -> int:
        return int(self.ranges[-1].stop)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        (first,) = self.layout.fetch_each(np.shape, self.futures[:1])
        return len(self), *first[1:]

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, tuple):
            return self[rows[0]][np.arange(len(rows[0])), rows[1]]
        if isinstance(rows, slice):
            return _stacked(self.layout.workers.fetch(self.futures))[rows]
        positions, within = located(rows, self.ranges)
        parts = self.layout.fetch_each(getitem, self.futures, within)
        return _stacked(parts)[np.argsort(np.concatenate(positions))]


def ranges(bounds: Indices) -> list[slice]:
    return [slice(*ends) for ends in pairwise(bounds.tolist())]


def located(numbers: Indices, cuts: list[slice]) -> tuple[list[Indices], list[Indices]]:
    """For each range, the positions in `numbers` of those in it, and their offsets within it."""
    which = np.searchsorted([cut.stop for cut in cuts], numbers, side="right")
    sizes = np.bincount(which, minlength=len(cuts))
    positions: list[Any] = np.split(np.argsort(which, kind="stable"), np.cumsum(sizes)[:-1])
    return positions, [numbers[at] - cut.start for at, cut in zip(positions, cuts, strict=True)]


def _stacked(parts: list[Features]) -> Features:
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)
