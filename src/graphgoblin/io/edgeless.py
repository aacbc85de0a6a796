"""A table of nodes alone, as a graph without edges."""

from dataclasses import replace

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.io import names
from graphgoblin.io.encoding import Encoding
from graphgoblin.io.header import settle
from graphgoblin.io.log import Log
from graphgoblin.io.network import NO_EDGES, Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.sources import Array, Given
from graphgoblin.io.table import InputTable, Role
from graphgoblin.io.values import as_ids, as_text, numbered
from graphgoblin.wording import option


def without_edges(
    given: Given, options: ReadOptions, log: Log, encoding: Encoding | None
) -> tuple[Network, ReadOptions]:
    """A network of the rows of the node table or the features.

    A table that lacks a column of ids gets one, in `given`.
    """
    role: Role = "node" if "node" in given else "feature"
    if (rows := given.get(role)) is None:
        raise InputError(f"There is no graph. Give one, or a table of nodes to {option('nodes')}.")
    if isinstance(rows, Array):
        return Network(rows.name, np.arange(rows.values.shape[0]), NO_EDGES), options
    table = settle(rows, lambda _: False, options, log, edges=False)
    table, key = _with_ids(table, options, encoding)
    given[role] = table
    ids = numbered(as_ids(table.frame[key]).drop_nulls())[0]
    return Network(table.name, ids, NO_EDGES, ordered=False), replace(options, id=key)


def _with_ids(
    table: InputTable, options: ReadOptions, encoding: Encoding | None
) -> tuple[InputTable, str]:
    """`table` and the name of its column of ids. If it had none, its rows are numbered from 0."""
    frame = table.frame
    if options.id is not None:
        return table, table.require(options.id, "id")
    # In a few new rows, a model's categories or labels may not repeat either.
    fitted = [name for each in encoding.columns for name in each.sources] if encoding else []
    uses = options.label, options.names, *options.ignore, encoding.label if encoding else None
    taken = {table.find(name) for name in uses} | {*table.called(set(map(names.plain, fitted)))}
    called = sorted(filter(names.is_id, frame.columns), key=lambda name: name.lower() != "id")
    first = [name for name in frame.columns[:1] if name == names.INDEX or _is_short(frame[name])]
    for name in called + first:
        column = frame[name]
        if name not in taken and len(set(map(as_text, column.drop_nulls()))) == len(column):
            return table, name
    frame = frame.drop(names.INDEX, strict=False).with_row_index(names.INDEX)
    return replace(table, frame=frame), names.INDEX


def _is_short(column: pl.Series) -> bool:
    """Whether the values could be codes or names. Numbers may be measures, and prose is not."""
    if column.dtype != pl.String:
        return False
    code = r"^[^\s]*\p{L}[^\s]*( [^\s]+){0,3}$"
    return column.str.contains(code).all() and column.cast(pl.Float64, strict=False).has_nulls()
