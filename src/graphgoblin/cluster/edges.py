"""From the parts of an edge table to partitions of the adjacency, as `Graph.from_edges` would."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import polars as pl
from distributed import Future
from scipy import sparse

from graphgoblin.cluster.layout import Layout
from graphgoblin.cluster.partitions import Partition, PartitionedGraph
from graphgoblin.cluster.parts import Parquet, Part
from graphgoblin.cluster.workers import Workers
from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Sparse, Vector
from graphgoblin.graph.graph import are_equal, scaled
from graphgoblin.io import ReadOptions
from graphgoblin.io.edge_tables import from_edge_table
from graphgoblin.io.limits import check_size
from graphgoblin.io.log import Log
from graphgoblin.io.network import NO_EDGES, Edges, Network, read_weights
from graphgoblin.io.table import InputTable
from graphgoblin.wording import counted, listed

_Edges = tuple[Indices, Indices, Vector]
"""Sources, targets, and weights that are all true where the table has none."""


@dataclass(frozen=True, eq=False)
class EdgeTable:
    name: str
    parts: list[Part]
    source: str
    target: str
    weight: str | None
    directed: bool

    def ids(self, workers: Workers) -> tuple[Vector, int]:
        """The ids that occur, in order, and the number of edges of weight 0."""

        def merged(first: int, stop: int) -> Future:
            worker = first * len(workers) // len(self.parts)
            if stop - first == 1:
                return workers.submit(worker, _ids, self._for(first))
            middle = (first + stop) // 2
            return workers.submit(worker, _merge, merged(first, middle), merged(middle, stop))

        return workers.fetch([merged(0, len(self.parts))])[0]

    def shuffle(self, layout: Layout, ids: Vector, numbers: Indices) -> PartitionedGraph:
        """Send each edge to the owners of its ends. `numbers` are the nodes that `ids` name."""
        workers = layout.workers
        numbering = workers.put(0, ids), workers.put(0, numbers.astype(np.int32))
        received: list[list[Future]] = [[] for _ in layout.partitions]
        for index in range(len(self.parts)):
            edges = workers.submit(index, _numbered, self._for(index), *numbering)
            for inbox, rows in zip(received, layout.partitions, strict=True):
                inbox.append(workers.submit(index, _touching, edges, rows, self.directed))
        built = layout.each(_built, received, layout.partitions, layout.size)
        del edges, inbox, received  # Or the workers would keep them.
        heaviest, lopsided = np.max(layout.fetch_each(_facts, built), axis=0)
        return PartitionedGraph(
            layout, layout.each(_finished, built, float(heaviest), bool(lopsided))
        )

    def _for(self, index: int) -> "EdgeTable":
        """The table with only that part, which is all that a task needs to be sent."""
        return replace(self, parts=[self.parts[index]])

    def _read(self) -> _Edges:
        (part,) = self.parts
        frame = part.read()
        ends = [frame[name].cast(pl.Int64, strict=False) for name in (self.source, self.target)]
        if (gaps := ends[0].is_null() | ends[1].is_null()).any():
            raise InputError(
                f"In {self.name}, an end is missing, or is 2⁶³ or more, in the row "
                f"{listed(frame.row(gaps.arg_true()[0]))}. Give each row two ids, and list nodes "
                "without edges in a node table."
            )
        sources, targets = (end.to_numpy() for end in ends)
        if self.weight is None:
            return sources, targets, np.ones(len(frame), bool)
        rows = np.arange(len(frame))
        ids = np.concatenate([sources, targets])
        weights = read_weights(frame[self.weight], ids, [rows, rows + len(rows)], self.name, Log())
        return sources, targets, weights.astype(float)


def survey(
    graph: Any, workers: Workers, options: ReadOptions, log: Log
) -> tuple[EdgeTable, Network] | None:
    """Read the ids of an edge table in Parquet, and leave its edges to the workers.

    None if it is not Parquet with whole numbers for ids. The first rows tell which columns are
    which.
    """
    if not (table := Parquet.named_by(graph)):
        return None
    told = Log()
    network = from_edge_table(InputTable(table.name, table.head), options, told)
    head = cast(Edges, network.edges)
    ends, uses = head.end_names, {column.use for column in told.columns}
    if "edge direction" in uses or not all(table.head[end].dtype.is_integer() for end in ends):
        return None
    check_size(table.name, table.height, "edges")
    parts = table.parts([*ends, *filter(None, [head.weight_name])])
    edges = EdgeTable(table.name, parts, *ends, head.weight_name, head.directed)
    ids, zeros = edges.ids(workers)
    log.columns += told.columns
    if zeros:
        log.notes.append(f"Left out {counted(zeros, 'edge')} of weight 0.")
    if others := head.attributes.columns:
        log.notes.append(f"On a cluster, edges have no columns: left out {listed(others)}.")
    return edges, replace(network, ids=ids, edges=NO_EDGES)


def _ids(table: EdgeTable) -> tuple[Vector, int]:
    sources, targets, weights = table._read()
    return _distinct(np.concatenate([sources, targets])), int((weights == 0).sum())


def _merge(one: tuple[Vector, int], other: tuple[Vector, int]) -> tuple[Vector, int]:
    return _distinct(np.concatenate([one[0], other[0]])), one[1] + other[1]


def _distinct(ids: Vector) -> Vector:
    """Several times quicker than `np.unique`, which hashes."""
    ids.sort()
    return ids[np.append(True, ids[1:] != ids[:-1])]


def _numbered(table: EdgeTable, ids: Vector, numbers: Indices) -> _Edges:
    *ends, weights = table._read()
    in_turn = int(ids[-1]) - int(ids[0]) == len(ids) - 1
    sources, targets = (numbers[end - ids[0] if in_turn else ids.searchsorted(end)] for end in ends)
    return sources, targets, weights


def _touching(edges: _Edges, rows: slice, directed: bool) -> list[_Edges]:
    """The entries of those rows of the adjacency and, if it is directed, of its transpose."""
    sources, targets, weights = edges

    def within(near: Indices, far: Indices, kept: Any) -> _Edges:
        kept = np.flatnonzero(kept & (near >= rows.start) & (near < rows.stop))
        return near[kept] - rows.start, far[kept], weights[kept]

    outgoing = within(sources, targets, True)
    if directed:
        return [outgoing, within(targets, sources, True)]
    mirrored = within(targets, sources, sources != targets)
    return [tuple(map(np.concatenate, zip(outgoing, mirrored, strict=True)))]  # type: ignore[list-item]


def _built(received: list[list[_Edges]], rows: slice, size: int) -> Partition:
    """A repeated edge counts once or, where there are weights, with their sum."""
    matrices: list[Sparse] = []
    for pieces in zip(*received, strict=True):
        near, far, weights = map(np.concatenate, zip(*pieces, strict=True))
        matrices.append(sparse.csr_array((weights, (near, far)), (rows.stop - rows.start, size)))
        matrices[-1].eliminate_zeros()
    return Partition(rows.start, matrices[0], matrices[1] if len(matrices) > 1 else None)


def _facts(partition: Partition) -> tuple[float, bool]:
    """The largest weight, and whether some edge lacks its reverse."""
    one, other = partition.outgoing, partition.incoming
    return float(one.data.max(initial=0)), other is not None and not are_equal(one, other)


def _finished(partition: Partition, heaviest: float, directed: bool) -> Partition:
    incoming = scaled(partition.incoming, heaviest) if directed else None
    return Partition(partition.start, scaled(partition.outgoing, heaviest), incoming)
