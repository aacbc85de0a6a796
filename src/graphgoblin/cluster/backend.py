"""The `Backend` whose signals and adjacency are on the workers."""

import threading
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from distributed import Future
from scipy import sparse

from graphgoblin.cluster.layout import Chunks, grouped
from graphgoblin.cluster.partitions import PartitionedGraph
from graphgoblin.cluster.series import Series
from graphgoblin.graph import Direction, Features, Graph, Indices, Matrix, Sparse, dense
from graphgoblin.operators import Basis, Chebyshev, Operator, Powers, multiply
from graphgoblin.operators.neighbours import extremes
from graphgoblin.runtime.threads import blocks, parallel_map
from graphgoblin.views.backend import Backend, Signal

_ROWS = 4096
_EXCHANGED_VALUES = 2**22
"""A step exchanges as many columns at a time as hold this many values,"""
_FEWEST_COLUMNS = 8
"""or this many, since a product with fewer is no quicker."""


class PartitionedBackend(Backend):
    """A signal is `Chunks`, or an array on the driver, which is sent when it is used."""

    def __init__(
        self, partitioned: PartitionedGraph, features: Chunks | None, graph: Graph | None = None
    ) -> None:
        """`graph` is the same graph, if the driver has it anyway."""
        self.graph, self.features = graph, features
        self.width = 0 if features is None else features.shape[1]
        self.size, self.entries = partitioned.size, partitioned.entries
        self.directed, self.weighted = partitioned.directed, partitioned.weighted
        self._partitioned, self._layout = partitioned, partitioned.layout
        self._workers = partitioned.layout.workers
        self._series = cache(partial(Series, partitioned))
        # One exchange at a time, however many threads the driver has, bounds a worker's memory.
        self._exchanging = threading.Lock()

    def map(self, function: Callable[..., Matrix], *signals: Signal) -> Chunks:
        shared = [self._workers.put(0, function)] * len(self._layout.chunks)
        chunks = (self.spread(signal).futures for signal in signals)
        return self._layout.signal(self._layout.each_chunk(_map, shared, *chunks))

    def rows(self, signal: Signal, nodes: Indices | slice) -> Any:
        if not isinstance(signal, Chunks):
            return signal[nodes]
        if isinstance(nodes, slice):
            return stacked(self._workers.fetch(signal.futures))[nodes]
        positions, rows = _located(nodes, self._layout.chunks)
        parts = self._workers.fetch(self._layout.each_chunk(_rows, signal.futures, rows))
        return stacked(parts)[np.argsort(np.concatenate(positions))]

    def scatter(self, nodes: Indices, rows: Matrix) -> Chunks:
        layout = self._layout
        positions, places = _located(nodes, layout.chunks)
        values = [rows[each] for each in positions]
        return layout.signal(layout.each_chunk(_scatter, np.diff(layout.bounds), places, values))

    def degrees(self, direction: Direction = "both", *, weighted: bool = False) -> Chunks:
        links = self._partitioned.links(direction, weighted=weighted)
        return self._joined([self._layout.each_partition(_degrees, links)])

    def apply(self, operator: Operator, signal: Signal) -> Signal:
        if not isinstance(operator.basis, Powers | Chebyshev):
            assert self.graph is not None
            return operator.apply(self.graph, self.rows(signal, slice(None)))
        series = self._series(operator.basis)
        return self._joined(
            self._exchanged(signal, partial(series.combine, coefficients=operator.coefficients))
        )

    def table(self, basis: Basis, signal: Signal, nodes: Indices, terms: int) -> Matrix:
        if not isinstance(basis, Powers | Chebyshev):
            assert self.graph is not None
            return basis.table(self.graph, self.rows(signal, slice(None)), nodes, terms)
        positions, rows = _located(nodes, self._layout.partitions)
        work = partial(self._series(basis).table, rows=rows, terms=terms)
        tables = [
            np.concatenate(self._workers.fetch(parts), axis=1)
            for parts in self._exchanged(signal, work)
        ]
        return np.concatenate(tables, axis=2)[:, np.argsort(np.concatenate(positions))]

    def extremes(self, signal: Signal) -> Chunks:
        links = self._partitioned.links()

        def work(columns: list[Future]) -> list[Future]:
            return self._layout.each_partition(_extremes, links, [columns] * len(links))

        return self._joined(self._exchanged(signal, work), halves=True)

    def reached(self, sources: Indices, hops: int) -> Chunks:
        layout, links = self._layout, self._partitioned.links()
        sizes = [rows.stop - rows.start for rows in layout.partitions]
        places = _located(sources, layout.partitions)[1]
        flags = layout.each_partition(_flagged, sizes, places)
        count = len(sources)
        for _ in range(hops):
            flags = layout.each_partition(_widened, links, flags, [flags] * len(flags))
            before = count
            count = sum(self._workers.fetch(layout.each_partition(np.count_nonzero, flags)))
            if count in (before, self.size):
                break
        return self._joined([flags])

    def spread(self, signal: Signal) -> Chunks:
        return signal if isinstance(signal, Chunks) else self._layout.send(signal)

    def _exchanged(
        self, signal: Signal, work: Callable[[list[Future]], list[Future]]
    ) -> list[list[Future]]:
        """`work` on a few columns after another. It takes and gives a value a partition."""
        layout, signal = self._layout, self.spread(signal)
        owned = [layout.owned(signal.futures, each) for each in range(len(layout.partitions))]
        width = max(_EXCHANGED_VALUES // self.size // _FEWEST_COLUMNS, 1) * _FEWEST_COLUMNS
        outcomes = []
        for columns in blocks(signal.shape[1], width):
            with self._exchanging:
                outcomes.append(work(layout.each_partition(_cut, owned, [columns] * len(owned))))
                self._workers.wait(outcomes[-1])
        return outcomes

    def _joined(self, outcomes: list[list[Future]], halves: bool = False) -> Chunks:
        """The signal whose columns are those of `outcomes`, which have a block a partition."""
        layout, chunks = self._layout, []
        for chunk, rows in enumerate(layout.chunks):
            owner = layout.owner(chunk)
            start = layout.partitions[owner].start
            parts = [outcome[owner] for outcome in outcomes]
            within = slice(rows.start - start, rows.stop - start)
            chunks.append(self._workers.submit(owner, _join, parts, within, halves))
        return layout.signal(chunks)


def stacked(parts: list[Features]) -> Features:
    """One below another."""
    if any(map(sparse.issparse, parts)):
        return sparse.vstack(list(map(sparse.csr_array, parts)), "csr")
    return np.concatenate(parts)


def _located(nodes: Indices, ranges: list[slice]) -> tuple[list[Indices], list[Indices]]:
    """For each range, the positions in `nodes` of those in it, and their rows within it."""
    positions = grouped(nodes, ranges)
    return positions, [
        nodes[each] - rows.start for each, rows in zip(positions, ranges, strict=True)
    ]


def _map(function: Callable[..., Matrix], *chunks: Features) -> Matrix:
    cuts = blocks(chunks[0].shape[0], _ROWS)
    return np.concatenate(parallel_map(lambda rows: function(*(x[rows] for x in chunks)), cuts))


def _rows(chunk: Features, rows: Indices) -> Features:
    return chunk[rows]


def _scatter(size: int, rows: Indices, values: Matrix) -> Matrix:
    chunk = np.zeros((size, values.shape[1]), np.float32)
    chunk[rows] = values
    return chunk


def _degrees(links: Sparse) -> Matrix:
    return links.sum(axis=1, dtype=float).astype(np.float32)[:, None]


def _cut(chunks: list[Features], columns: slice) -> Matrix:
    return np.concatenate([dense(chunk[:, columns]) for chunk in chunks])


def _extremes(links: Sparse, columns: list[Matrix]) -> Matrix:
    return extremes(links, np.concatenate(columns))


def _flagged(size: int, rows: Indices) -> Matrix:
    return np.bincount(rows, minlength=size)[:, None] > 0


def _widened(links: Sparse, own: Matrix, flags: list[Matrix]) -> Matrix:
    return own | (multiply(links, np.concatenate(flags, dtype=np.float32)) > 0)


def _join(parts: list[Matrix], rows: slice, halves: bool) -> Matrix:
    """With `halves`, the first half of each part's columns comes before any second half."""
    cuts = [np.hsplit(part[rows], 2 if halves else 1) for part in parts]
    return np.hstack([cut for half in zip(*cuts, strict=True) for cut in half])
