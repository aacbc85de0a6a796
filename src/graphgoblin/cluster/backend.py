"""The backends of a cluster: for a graph that the workers hold, and for one on the driver."""

import threading
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
from distributed import Future

from graphgoblin.cluster.layout import Layout, Rows, located
from graphgoblin.cluster.partitions import PartitionedGraph
from graphgoblin.cluster.series import Series
from graphgoblin.graph import Direction, Features, Indices, Matrix, Sparse, dense
from graphgoblin.operators import Basis, Operator, multiply
from graphgoblin.operators.neighbours import extremes
from graphgoblin.runtime.threads import blocks, parallel_map
from graphgoblin.views.backend import Backend, Signal

_ROWS = 4096
_EXCHANGED_VALUES = 2**22
"""A step exchanges as many columns at a time as hold this many values,"""
_FEWEST_COLUMNS = 8
"""or this many, since a product with fewer is no quicker."""


class PartitionedBackend(Backend):
    """For a graph that the workers hold. Its signals are `Rows`."""

    is_local = False

    def __init__(self, partitioned: PartitionedGraph, features: Rows | None) -> None:
        self.graph, self.features = None, features
        self.width = 0 if features is None else features.shape[1]
        self.size, self.entries = partitioned.size, partitioned.entries
        self.directed, self.weighted = partitioned.directed, partitioned.weighted
        self._partitioned, self._layout = partitioned, partitioned.layout
        self._workers = partitioned.layout.workers
        self._series: Callable[..., Series] = cache(partial(Series, partitioned))
        self._degrees: dict[int, Rows] = {}
        # One exchange at a time, however many threads the driver has, bounds a worker's memory.
        self._exchanging = threading.Lock()

    def map(self, function: Callable[..., Matrix], *signals: Signal) -> Signal:
        return _mapped(self._layout, function, signals)

    def scatter(self, nodes: Indices, rows: Matrix) -> Rows:
        positions, within = located(nodes, self._layout.chunks)
        values = [rows[each] for each in positions]
        return self._layout.signal(self._layout.each(_scatter, self._layout.chunks, within, values))

    def degrees(self, direction: Direction = "both", *, weighted: bool = False) -> Rows:
        links = self._partitioned.links(direction, weighted=weighted)
        if id(links) not in self._degrees:
            self._degrees[id(links)] = self._joined([self._layout.each(_degrees, links.futures)])
        return self._degrees[id(links)]

    def apply(self, operator: Operator, signal: Signal) -> Signal:
        work = partial(self._series(operator.basis).combine, coefficients=operator.coefficients)
        return self._joined(self._exchanged(signal, work))

    def table(self, basis: Basis, signal: Signal, nodes: Indices, terms: int) -> Matrix:
        positions, within = located(nodes, self._layout.partitions)
        work = partial(self._series(basis).table, rows=within, terms=terms)
        order = np.argsort(np.concatenate(positions))
        tables = [
            np.concatenate(self._workers.fetch(parts), axis=1)[:, order]
            for parts in self._exchanged(signal, work)
        ]
        return np.concatenate(tables, axis=2)

    def extremes(self, signal: Signal) -> Rows:
        links = self._partitioned.links().futures

        def work(columns: list[Future]) -> list[Future]:
            return self._layout.each(_extremes, links, [columns] * len(links))

        return self._joined(self._exchanged(signal, work), halves=True)

    def reached(self, sources: Indices, hops: int) -> Signal:
        layout, links = self._layout, self._partitioned.links().futures
        flags = layout.each(_flagged, layout.partitions, located(sources, layout.partitions)[1])
        count = len(sources)
        for _ in range(hops):
            flags = layout.each(_widened, links, flags, [flags] * len(flags))
            before, count = count, sum(layout.fetch_each(np.count_nonzero, flags))
            if count == self.size:
                return np.broadcast_to(True, (count, 1))  # So the caller sees it at no cost.
            if count == before:
                break
        return self._joined([flags])

    def connected(self, sources: Indices) -> Signal:
        return self.reached(sources, self.size)

    def _exchanged(
        self, signal: Signal, work: Callable[[list[Future]], list[Future]]
    ) -> list[list[Future]]:
        """Run `work` on a few columns at a time. It takes and gives a future for each partition."""
        layout, signal = self._layout, self._layout.send(signal)
        owned = [layout.owned(signal.futures, each) for each in range(len(layout.partitions))]
        width = max(_EXCHANGED_VALUES // self.size // _FEWEST_COLUMNS, 1) * _FEWEST_COLUMNS
        outcomes = []
        for columns in blocks(signal.shape[1], width):
            with self._exchanging:
                outcomes.append(work(layout.each(_cut, owned, columns)))
                self._workers.wait(outcomes[-1])
        return outcomes

    def _joined(self, outcomes: list[list[Future]], halves: bool = False) -> Rows:
        """Join `outcomes`, each of which has a block for each partition, side by side as one
        signal.
        """
        layout = self._layout
        owners = list(map(layout.owner, range(len(layout.chunks))))
        parts = [[outcome[owner] for outcome in outcomes] for owner in owners]
        starts = [layout.partitions[owner].start for owner in owners]
        return layout.signal(layout.each(_join, parts, layout.chunks, starts, halves))


class DriverBackend(Backend):
    """For a graph that the driver holds anyway. Only the features are on the workers.

    What is computed from them has few columns and is fetched, so that every view can be used.
    """

    is_local = False

    def map(self, function: Callable[..., Matrix], *signals: Signal) -> Matrix:
        if self.features is None or all(signal is not self.features for signal in signals):
            return super().map(function, *signals)
        return _mapped(self.features.layout, function, signals)[:]


def _mapped(layout: Layout, function: Callable[..., Matrix], signals: Sequence[Signal]) -> Rows:
    chunks = [layout.send(signal).futures for signal in signals]
    return layout.signal(layout.each(_map, layout.workers.put(0, function), *chunks))


def _map(function: Callable[..., Matrix], *chunks: Features) -> Matrix:
    cuts = blocks(chunks[0].shape[0], _ROWS)
    return np.concatenate(parallel_map(lambda rows: function(*(x[rows] for x in chunks)), cuts))


def _scatter(chunk: slice, rows: Indices, values: Matrix) -> Matrix:
    signal = np.zeros((chunk.stop - chunk.start, values.shape[1]), np.float32)
    signal[rows] = values
    return signal


def _degrees(links: Sparse) -> Matrix:
    return links.sum(axis=1).astype(np.float32)[:, None]


def _cut(chunks: list[Features], columns: slice) -> Matrix:
    return np.concatenate([dense(chunk[:, columns]) for chunk in chunks])


def _extremes(links: Sparse, columns: list[Matrix]) -> Matrix:
    return extremes(links, np.concatenate(columns))


def _flagged(partition: slice, rows: Indices) -> Matrix:
    return np.bincount(rows, minlength=partition.stop - partition.start)[:, None] > 0


def _widened(links: Sparse, own: Matrix, flags: list[Matrix]) -> Matrix:
    return own | (multiply(links, np.concatenate(flags, dtype=np.float32)) > 0)


def _join(parts: list[Matrix], chunk: slice, start: int, halves: bool) -> Matrix:
    """With `halves`, the first half of each part's columns comes before any second half."""
    rows = slice(chunk.start - start, chunk.stop - start)
    cuts = [np.hsplit(part[rows], 2 if halves else 1) for part in parts]
    return np.hstack([cut for half in zip(*cuts, strict=True) for cut in half])
