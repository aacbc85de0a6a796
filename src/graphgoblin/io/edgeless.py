"""A table of nodes alone, as a graph without edges."""

import numpy as np
import polars as pl

from graphgoblin.io import names
from graphgoblin.io.network import Edges, Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.table import Table
from graphgoblin.io.values import as_ids, as_text, numbered

NO_EDGES = Edges(np.empty(0, int), np.empty(0, int), None, directed=False)


def with_ids(table: Table, options: ReadOptions) -> tuple[Table, str]:
    """`table` and its column of ids, which numbers the rows from 0 if it had none."""
    frame = table.frame
    if options.id is not None:
        return table, table.require(options.id, "id")
    taken = {table.find(name) for name in (options.label, options.names, *options.ignore)}
    called = sorted(filter(names.is_id, frame.columns), key=lambda name: name.lower() != "id")
    first = [name for name in frame.columns[:1] if name == names.INDEX or _is_short(frame[name])]
    for name in called + first:
        column = frame[name]
        if name not in taken and len(set(map(as_text, column.drop_nulls()))) == len(column):
            return table, name
    frame = frame.drop(names.INDEX, strict=False).with_row_index(names.INDEX)
    return Table(table.name, frame, table.form), names.INDEX


def _is_short(column: pl.Series) -> bool:
    """Whether the values could be codes or names. Numbers may be measures, and prose is not."""
    if column.dtype != pl.String:
        return False
    code = r"^[^\s]*\p{L}[^\s]*( [^\s]+){0,3}$"
    return column.str.contains(code).all() and column.cast(pl.Float64, strict=False).has_nulls()


def from_node_table(table: Table, key: str) -> Network:
    ids = numbered(as_ids(table.frame[key]).drop_nulls())[0]
    return Network(table.name, ids, NO_EDGES, ordered=False)
