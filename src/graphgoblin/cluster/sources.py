"""Tables and arrays of features that the workers read, and send on to their nodes' owners."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from distributed import Future

from graphgoblin.cluster.layout import Layout, located
from graphgoblin.cluster.parts import Parquet, Part, Tile, tiles
from graphgoblin.encoders import ColumnEncoder
from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Vector
from graphgoblin.io import Encoding, ReadOptions, names, zarr_arrays
from graphgoblin.io.labels import called_label
from graphgoblin.io.limits import check_size
from graphgoblin.io.raw import RawTable
from graphgoblin.io.table import InputTable
from graphgoblin.io.values import as_ids, places_in
from graphgoblin.wording import shown

_MOST_KEYS = 8
_LONGEST_ID = 64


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
class FeatureFile:
    name: str
    outline: Any
    """What the driver joins to the nodes: all the rows, without the values of the features."""
    parts: Sequence[Part | Tile]
    empty: Any
    """The features' columns, without a row: a frame or an array."""
    row_bytes: float

    def serves(self, encoder: ColumnEncoder) -> bool:
        if isinstance(self.empty, np.ndarray):
            return not encoder.sources
        return bool({*map(names.plain, encoder.sources)} & {*map(names.plain, self.empty.columns)})

    def taken_from(self, table: RawTable) -> RawTable:
        """`table` without this source's features."""
        if isinstance(self.empty, np.ndarray):
            return replace(table, array=None)
        columns = [
            replace(each, frame=each.frame.drop(self.empty.columns, strict=False))
            if each.name == self.name
            else each
            for each in table.columns
        ]
        return replace(table, columns=columns)

    def shuffle(self, layout: Layout, nodes: Vector, ids: Vector) -> list[Future]:
        """Send each row to its node's chunk. The rows have these `ids`; other nodes get gaps."""
        places, workers = places_in(nodes, ids), layout.workers
        if (repeats := np.bincount(places) > 1).any():
            raise InputError(
                f"The node {shown(nodes[repeats.argmax()])} has two rows in {self.name}. "
                "Keep one for each."
            )
        received: list[list[Future]] = [[] for _ in layout.chunks]
        sent: dict[int, Future] = {}  # Tiles side by side have the same nodes.
        for index, part in enumerate(self.parts):
            own = places[part.rows]
            if part.rows.start not in sent:
                sent[part.rows.start] = workers.put(index, own.astype(np.int32))
            cells = workers.submit(index, _read, part, sent[part.rows.start])
            for inbox, rows, some in zip(
                received, layout.chunks, located(own, layout.chunks)[0], strict=True
            ):
                inbox += [workers.submit(index, _within, cells, rows)] if len(some) else []
        chunks = layout.each(_in_order, received, layout.chunks, self.empty)
        del cells, inbox, received  # Or the workers would keep them.
        workers.wait(chunks)
        return chunks


def source_of(given: Any, options: ReadOptions, encoding: Encoding | None) -> FeatureFile | None:
    """The file for the workers to read, if `given` is a Zarr array or Parquet with features."""
    if path := zarr_arrays.zarr_path(given):
        array = zarr_arrays.open_zarr(path)
        if 0 in array.shape:
            raise InputError(f"There are no values in {path.name}. Leave the features out.")
        height, width = array.shape
        no_columns, no_rows = np.empty((height, 0)), np.empty((0, width), array.dtype)
        return FeatureFile(path.name, no_columns, tiles(path), no_rows, 4 * width)
    if not (table := Parquet.named_by(given)):
        return None
    head = InputTable(table.name, table.head)
    ignored = set(map(head.find, options.ignore))
    ours = [name for name in _for_the_driver(head, options, encoding) if name not in ignored]
    theirs = [name for name in table.head.columns if name not in {*ours, *ignored}]
    if not theirs or not table.height:
        return None
    check_size(table.name, table.height, "nodes")
    thin = table.read(ours)
    # An option may name a column by its place, so all keep theirs. Nulls take no room.
    nulls = pl.repeat(None, table.height, eager=True)
    columns = [(name, thin[name] if name in ours else nulls) for name in table.head.columns]
    # Each file may count its own rows.
    kept = [pair for pair in columns if pair[0] != names.INDEX or not pair[1].is_duplicated().any()]
    parts, empty = table.parts(theirs), table.head[theirs].clear()
    outline = InputTable.of(table.name, kept)
    return FeatureFile(table.name, outline, parts, empty, table.row_bytes(theirs))


def _for_the_driver(head: InputTable, options: ReadOptions, encoding: Encoding | None) -> list[str]:
    """The columns that may be ids or labels, or have another role than that of a feature.

    Columns that may be row numbers are among them, since it takes all rows to tell.
    """
    labels = [options.label, encoding.label if encoding else None]
    named = [*labels, options.id, options.names, options.time, options.group]
    roles = {*map(head.find, named), *called_label(head), names.INDEX}
    roles |= {
        name for name in head.frame.columns if name.rpartition(":")[0] in filter(None, labels)
    }
    features = {name for each in (encoding.columns if encoding else ()) for name in each.sources}
    others = [column for column in head.frame if column.name not in features]
    keys = [column.name for column in others if names.is_id(column.name) or _is_distinct(column)]
    roles |= set(sorted(keys, key=names.is_id, reverse=True)[:_MOST_KEYS])
    return [name for name in head.frame.columns if name in roles]


def _is_distinct(column: pl.Series) -> bool:
    if column.dtype.is_nested():
        return False
    ids = as_ids(column).drop_nulls()
    short = ids.dtype == pl.String and (ids.str.len_chars() <= _LONGEST_ID).all()
    return (ids.dtype.is_integer() or short) and ids.n_unique() > 0.9 * len(ids)


def _read(part: Part | Tile, nodes: Indices) -> NodeRows:
    return NodeRows(part.read(), nodes, part.columns if isinstance(part, Tile) else None)


def _within(cells: NodeRows, chunk: slice) -> NodeRows:
    kept = np.flatnonzero((cells.nodes >= chunk.start) & (cells.nodes < chunk.stop))
    return replace(cells, values=cells.values[kept], nodes=cells.nodes[kept])


def _in_order(received: list[NodeRows], chunk: slice, empty: Any) -> NodeRows:
    nodes = np.arange(chunk.start, chunk.stop)
    if isinstance(empty, np.ndarray):
        values = np.zeros((len(nodes), empty.shape[1]), empty.dtype)
        for cells in received:
            values[cells.nodes - chunk.start, cells.columns] = cells.values
        return NodeRows(values, nodes)
    rows = np.full(len(nodes), -1)
    present = np.concatenate([nodes[:0], *(cells.nodes for cells in received)])
    rows[present - chunk.start] = np.arange(len(present))
    frame = pl.concat([empty, *(cells.values for cells in received)])
    return NodeRows(frame.select(pl.all().gather(pl.Series(rows).replace(-1, None))), nodes)
