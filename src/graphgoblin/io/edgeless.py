"""A table of nodes alone, as a graph without edges."""

from dataclasses import replace

import numpy as np
import polars as pl

from graphgoblin.encoders.parsing import GAPS, is_number
from graphgoblin.errors import InputError
from graphgoblin.io import names
from graphgoblin.io.encoding import Encoding
from graphgoblin.io.header import settle
from graphgoblin.io.log import Log
from graphgoblin.io.network import Edges, Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.sources import Array, Given
from graphgoblin.io.table import InputTable, Role
from graphgoblin.io.values import as_ids, as_text, numbered
from graphgoblin.wording import listed, option

NO_EDGES = Edges(np.empty(0, int), np.empty(0, int), None, directed=False)


def without_edges(
    given: Given, options: ReadOptions, log: Log, encoding: Encoding | None
) -> tuple[Network, ReadOptions]:
    """The nodes of the node table or the features, which gains a column of ids if it lacks one."""
    role: Role = "node" if "node" in given else "feature"
    if (rows := given.get(role)) is None:
        raise InputError(f"There is no graph. Give one, or a table of nodes to {option('nodes')}.")
    if isinstance(rows, Array):
        return Network(rows.name, np.arange(rows.values.shape[0]), NO_EDGES), options
    table = settle(rows, lambda _: False, options, log, edges=False)
    _warn_of_stray_rows(table, log)
    table, key = _with_ids(table, options, encoding)
    given[role] = table
    ids = numbered(as_ids(table.frame[key]).drop_nulls())[0]
    return Network(table.name, ids, NO_EDGES, ordered=False), replace(options, id=key)


def _with_ids(
    table: InputTable, options: ReadOptions, encoding: Encoding | None
) -> tuple[InputTable, str]:
    """`table` and its column of ids, which numbers the rows from 0 if it had none."""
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


def _warn_of_stray_rows(table: InputTable, log: Log) -> None:
    """Of a first row of units or a last one of totals, which no edges are there to show up."""
    frame = table.frame
    if frame.height < 5:
        return
    columns = [column for column in frame if column.dtype == pl.String or column.dtype.is_numeric()]
    for which, kind, fits in (("first", "units", _has_unit), ("last", "totals", _has_total)):
        if any(map(fits, columns)):
            row = [cell for cell in frame.row(0 if which == "first" else -1) if cell is not None]
            log.warnings.append(
                f"The {which} row of {table.name}, {listed(row, 4)}, was read as a node. If it "
                f"is a row of {kind}, remove it."
            )


def _has_unit(column: pl.Series) -> bool:
    top = column.head(1000).cast(pl.String)
    if top[0] is None or top[0].lower() in GAPS or any(map(str.isdigit, top[0][:2])):
        return False
    below = top[1:].drop_nulls()
    return len(below) > 3 and all(map(is_number, below)) and not is_number(top[0])


def _has_total(column: pl.Series) -> bool:
    last = column[-1]
    if isinstance(last, str) and not is_number(last):
        called = names.TOTAL.match(word := "".join(names.words(last)[:1])) or word == "mean"
        return bool(called) and column.str.to_lowercase().str.starts_with(word).sum() == 1
    values = column.cast(pl.Float64, strict=False).fill_null(0).to_numpy()
    # A few small numbers may add up to the last by chance.
    many = np.count_nonzero(values[:-1] > 0) > 7 and bool(np.all((values >= 0) & (values < 1e100)))
    return bool(many and np.isclose(values[:-1].sum(), values[-1], rtol=1e-3, atol=0))
