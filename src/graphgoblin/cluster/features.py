"""From the parts of tables and arrays to chunks of features, in node order.

Rows go to their nodes' owners as they are. The encoders are then fitted on a sample, on the
driver, and applied to each chunk.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from distributed import Future
from scipy import sparse

from graphgoblin.cluster.layout import Layout, Rows, located
from graphgoblin.cluster.parts import Part, Tile
from graphgoblin.encoders import ColumnEncoder
from graphgoblin.errors import InputError
from graphgoblin.graph import Features, Indices, dense
from graphgoblin.io.features import FeatureSet, encode_array, encode_tables
from graphgoblin.io.log import Log
from graphgoblin.io.table import InputTable
from graphgoblin.wording import shown


@dataclass(frozen=True, eq=False)
class NodeRows:
    """Some rows of a table or of an array, and their nodes."""

    values: Any
    nodes: Indices
    columns: slice | None = None
    """Which of an array's columns they are."""

    def __sizeof__(self) -> int:
        """Dask weighs this when it spills."""
        is_table = isinstance(self.values, pl.DataFrame)
        return int(self.values.estimated_size() if is_table else self.values.nbytes)


@dataclass(frozen=True, eq=False)
class NodeData:
    """A table or an array, as each chunk's `NodeRows`. A node that it lacks has gaps, or zeros."""

    name: str
    layout: Layout
    chunks: list[Future]

    @classmethod
    def shuffle(
        cls, name: str, layout: Layout, parts: Sequence[Part | Tile], nodes: Indices, empty: Any
    ) -> "NodeData":
        """`nodes` has the node of each row. `empty` has the columns and their types, and no row."""
        workers = layout.workers
        received: list[list[Future]] = [[] for _ in layout.chunks]
        sent: dict[int, Future] = {}  # Tiles side by side have the same nodes.
        for index, part in enumerate(parts):
            own = nodes[part.rows]
            if part.rows.start not in sent:
                sent[part.rows.start] = workers.put(index, own.astype(np.int32))
            cells = workers.submit(index, _read, part, sent[part.rows.start])
            for inbox, rows, some in zip(
                received, layout.chunks, located(own, layout.chunks)[0], strict=True
            ):
                inbox += [workers.submit(index, _within, cells, rows)] if len(some) else []
        chunks = layout.each(_in_order, received, layout.chunks, empty)
        del cells, inbox, received  # Or the workers would keep them.
        workers.wait(chunks)
        return cls(name, layout, chunks)

    def sample(self, nodes: Indices) -> Any:
        """The rows of those nodes, which are in ascending order."""
        parts = self.layout.fetch_each(_rows, self.chunks, located(nodes, self.layout.chunks)[1])
        return pl.concat(parts) if isinstance(parts[0], pl.DataFrame) else np.concatenate(parts)


def encode(
    names: list[str], values: list[Any], log: Log, fitted: Sequence[ColumnEncoder] | None = None
) -> FeatureSet:
    """The same rows of some tables, and of at most one array after them, as features."""
    tables = [InputTable(*each) for each in zip(names, values, strict=True) if _is_table(each[1])]
    by_name = None if fitted is None else [encoder for encoder in fitted if encoder.sources]
    encoded = encode_tables(tables, log, by_name)
    array = next((encoder for encoder in fitted or () if not encoder.sources), None)
    if not _is_table(values[-1]) and (fitted is None or array):
        rows = np.arange(len(values[-1]))
        encoded += encode_array(values[-1], names[-1], rows, len(rows), log, array)
    return encoded


def encode_all(
    sources: list[NodeData],
    encoders: Sequence[ColumnEncoder],
    beside: Features | None,
    order: Indices,
    is_sparse: bool,
    ids: Any,
) -> Rows:
    """The features: those of `sources` after those `beside` them, with the columns in `order`."""
    layout, names = sources[0].layout, [source.name for source in sources]
    cells = list(map(list, zip(*(source.chunks for source in sources), strict=True)))
    others = None if beside is None else layout.send(beside).futures
    plan = layout.workers.put(0, _Plan(names, tuple(encoders), order, is_sparse))
    features = layout.signal(layout.each(_encoded, cells, others, plan))
    for rows, row in zip(layout.chunks, layout.fetch_each(_fault, features.futures), strict=True):
        if row is not None:
            raise InputError(
                f"In {' or '.join(names)}, the node {shown(ids[rows.start + row])} has a value "
                "that is infinite or beyond 3e38. Replace it."
            )
    return features


@dataclass(frozen=True, eq=False)
class _Plan:
    names: list[str]
    encoders: tuple[ColumnEncoder, ...]
    order: Indices
    is_sparse: bool


def _is_table(values: Any) -> bool:
    return isinstance(values, pl.DataFrame)


def _read(part: Part | Tile, nodes: Indices) -> NodeRows:
    return NodeRows(part.read(), nodes, part.columns if isinstance(part, Tile) else None)


def _within(cells: NodeRows, chunk: slice) -> NodeRows:
    kept = np.flatnonzero((cells.nodes >= chunk.start) & (cells.nodes < chunk.stop))
    return replace(cells, values=cells.values[kept], nodes=cells.nodes[kept])


def _in_order(received: list[NodeRows], chunk: slice, empty: Any) -> NodeRows:
    nodes = np.arange(chunk.start, chunk.stop)
    if not _is_table(empty):
        values = np.zeros((len(nodes), empty.shape[1]), empty.dtype)
        for cells in received:
            values[cells.nodes - chunk.start, cells.columns] = cells.values
        return NodeRows(values, nodes)
    rows = np.full(len(nodes), -1)
    present = np.concatenate([nodes[:0], *(cells.nodes for cells in received)])
    rows[present - chunk.start] = np.arange(len(present))
    frame = pl.concat([empty, *(cells.values for cells in received)])
    return NodeRows(frame.select(pl.all().gather(pl.Series(rows).replace(-1, None))), nodes)


def _rows(cells: NodeRows, rows: Indices) -> Any:
    return cells.values[rows]


def _encoded(cells: list[NodeRows], beside: Features | None, plan: _Plan) -> Features:
    encoded = encode(plan.names, [each.values for each in cells], Log(), plan.encoders)
    parts = [] if beside is None else [beside]
    parts += [values for _, column in encoded.columns for _, values in column.blocks]
    with np.errstate(over="ignore"):
        if plan.is_sparse:
            features = sparse.hstack(list(map(sparse.csr_array, parts)), "csr", np.float32)
            return features[:, plan.order].sorted_indices()
        return np.hstack(list(map(dense, parts)), dtype=np.float32).take(plan.order, axis=1)


def _fault(features: Features) -> int | None:
    """The first row with a value that is not finite."""
    faulty = np.flatnonzero(~np.isfinite(abs(features).sum(axis=1, dtype=float)))
    return int(faulty[0]) if len(faulty) else None
