"""The user's own table of the rows that are answered for, to set the answers beside.

A run keeps only what tells the rows apart. The table is read again when it is asked for, so it has
the columns and rows that the run left out, and takes no memory until then.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Vector
from graphgoblin.io import files, names
from graphgoblin.io.attributed import AttributedGraph, node_table
from graphgoblin.io.column_types import are_gaps
from graphgoblin.io.formats import File, frames, read_file
from graphgoblin.io.header import settle
from graphgoblin.io.log import Log
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.related.catalog import Catalog, find, require
from graphgoblin.io.related.databases import read_exactly
from graphgoblin.io.related.folders import WORKBOOKS
from graphgoblin.io.related.matching import key_values, rows_of
from graphgoblin.io.related.tables import Tables, with_catalog
from graphgoblin.io.schema import LabelKey
from graphgoblin.io.table import InputTable, Role
from graphgoblin.io.values import as_text, places_in

_TEXT_FILES = {".csv", ".tsv", ".txt", ".tab", ".dat", *WORKBOOKS}
"""Their cells are all read as text."""
_WHOLE, _FRACTION = r"^(0|-?[1-9]\d*)$", r"^-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]\d+)?$"


@dataclass(frozen=True, eq=False)
class Listing:
    """A table as the user has it."""

    cells: pl.DataFrame
    """As the run read it."""
    frame: pl.DataFrame
    """In its own types."""
    given: Any = None
    """The user's own data frame, if it is one."""
    types: Mapping[str, Any] = field(default_factory=dict)
    """In a database: the SQLAlchemy type of each column."""
    dialect: str | None = None
    is_text: bool = False


@dataclass(frozen=True, eq=False)
class OwnTable:
    keys: tuple[str, ...] = ()
    """The columns that name a row."""
    source: Any = None
    """A data frame, a path or `Tables`, that has those columns."""
    name: str = "node"
    """That of the table among `Tables`; otherwise its role."""
    options: ReadOptions = field(default_factory=ReadOptions)
    ids: Vector | None = None
    """The node of each row that was read. None if the source does not list the nodes."""
    marked_by: tuple[str, ...] = ()
    marks: Vector | None = None
    """What tells those rows apart: their keys or, if those will not do, a digest of each."""
    label_key: LabelKey | None = None
    inputs: tuple[str, ...] = ()
    """The names of all the tables that the answers rest on."""

    @classmethod
    def of(cls, keys: tuple[str, ...], source: Any, name: str, options: ReadOptions) -> OwnTable:
        if hasattr(source, "iloc"):  # The user may go on to change it.
            source = source.copy(deep=False)
        is_table = isinstance(source, str | PathLike | Tables) or frames.is_frame(source)
        is_table = is_table and getattr(source, "ndim", 2) == 2
        spelling = {"encoding": options.encoding, "separator": options.separator}
        plain = ReadOptions(**spelling, header=options.header, format=options.format)  # type: ignore[arg-type]
        keys = tuple(key for key in keys if key != names.INDEX)
        return cls(keys, source if is_table else None, name, plain)

    def listing(self, cells: pl.DataFrame, ids: Vector) -> OwnTable:
        """With the rows that were read from its source, and the node of each."""
        if self.source is None:
            return self
        if self.keys:
            values = key_values(cells, self.keys)
            if values.count() == values.n_unique() == len(values):
                return replace(self, ids=ids, marked_by=self.keys, marks=values.to_numpy())
        plain = [name for name, kind in cells.schema.items() if kind != pl.Object]
        marked_by = tuple(name for name in plain if name != names.INDEX)
        return replace(self, ids=ids, marked_by=marked_by, marks=_digests(cells, marked_by))

    def read(self, *, whole: bool = True) -> Listing:
        """Unless it is to be `whole`, a database is asked only for what names the rows."""
        if isinstance(self.source, Tables):
            return with_catalog(self.source, partial(self._among, whole), self.options, Log())
        if self.source is None:
            return Listing(pl.DataFrame(), pl.DataFrame())
        role: Role = "edge" if self.name == "edge" else "node"
        if frames.is_frame(self.source):
            return _of_frame(self.source, role)
        table = read_file(File(files.as_path(self.source), role, self.options, Log()))  # type: ignore[arg-type]
        if isinstance(table, AttributedGraph) and role == "node":
            table = node_table(table, Log())
        if not isinstance(table, InputTable):  # A graph's own format.
            return Listing(pl.DataFrame(), pl.DataFrame())
        nodes = set(map(as_text, () if self.ids is None or role == "edge" else self.ids))
        table = settle(table, nodes.__contains__, self.options, Log(), edges=role == "edge")
        return _of_file(self.source, table.frame)

    def places(self, listing: Listing, nodes: Vector) -> Indices:
        """For each row of the listing, its place among `nodes`, or −1."""
        assert self.ids is not None
        assert self.marks is not None
        cells, own = listing.cells, np.append(places_in(nodes, self.ids), -1)
        columns = tuple(self.column(listing, name) for name in self.marked_by)
        if self.marks.dtype != np.uint64:
            return own[rows_of(pl.Series(self.marks), key_values(cells, columns))]
        marks = _digests(cells, columns)
        if np.array_equal(marks, self.marks):  # Rows that are alike keep their own answers.
            return own[:-1]
        if not np.isin(self.marks, marks).all():
            raise InputError(
                "The table has changed since it was read, and has no key by which to find its "
                "rows again. Predict again, or give it a column of ids."
            )
        return own[rows_of(pl.Series(self.marks), pl.Series(marks))]

    def column(self, listing: Listing, name: str) -> str:
        """Later data may spell a model's keys in another way."""
        return require(name, listing.cells.columns, "column", "the table any more")

    def class_ids(self) -> pl.DataFrame | None:
        """If the label is a key whose rows have names: each name, and its id."""
        if not (label := self.label_key) or not label.names:
            return None
        keys = (label.names, *label.key.parent_columns)
        parent = replace(self, keys=keys, name=label.key.parent, marked_by=())
        try:
            listing = parent.read(whole=False)
            name, key = (parent.column(listing, each) for each in keys)
        except InputError:  # Later data need not have that table.
            return None
        return pl.DataFrame({"name": listing.cells[name].cast(pl.String), "id": listing.frame[key]})

    def _among(self, whole: bool, catalog: Catalog) -> Listing:
        name = require(self.name, catalog.readers, "table", catalog.name)
        if catalog.connection is not None:
            columns = catalog.readers[name].columns()
            wanted = {find(each, columns) for each in (*self.keys, *self.marked_by)}
            columns = [each for each in columns if whole or each in wanted]
            cells, frame, types = read_exactly(catalog.connection, name, columns)
            return Listing(cells, frame, None, types, catalog.connection.dialect.name)
        if frames.is_frame(origin := catalog.origins[name]):
            return _of_frame(origin, "edge")  # As for edges, the levels of an index are keys.
        return _of_file(origin, catalog.readers[name].without([]))


def typed(text: pl.Series) -> pl.Series:
    """Text as numbers or flags, if all of it is and nothing is lost, as the zeros of 007 are."""
    if text.dtype != pl.String or not (present := text.set(are_gaps(text), None)).count():
        return text
    if present.str.contains(_WHOLE).all():
        whole = present.cast(pl.Int64, strict=False)
        return whole if whole.count() == present.count() else text
    if present.str.contains(_FRACTION).all():
        return present.cast(pl.Float64)
    if present.str.contains("^(?i)(true|false)$").all():
        return present.str.to_lowercase() == "true"
    return text


def _of_frame(given: Any, role: Role) -> Listing:
    cells = frames.from_frame(given, role).frame
    if hasattr(given, "iloc"):
        return Listing(cells, cells.drop(names.INDEX, strict=False), given)
    return Listing(cells, cells, given)


def _of_file(path: Any, cells: pl.DataFrame) -> Listing:
    is_text = files.ending(files.as_path(path)) in _TEXT_FILES  # type: ignore[arg-type]
    frame = pl.DataFrame(list(map(typed, cells))) if is_text else cells
    return Listing(cells, frame, is_text=is_text)


def _digests(cells: pl.DataFrame, columns: tuple[str, ...]) -> Vector:
    if not columns:
        return np.zeros(cells.height, np.uint64)
    rows = cells[list(columns)].with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
    return rows.hash_rows().to_numpy()
