"""Tables that are matrices: a row and a column for each node, named or not."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from graphgoblin.caveats import Concern
from graphgoblin.encoders.parsing import GAPS, parse_numbers
from graphgoblin.errors import InputError
from graphgoblin.graph import Matrix
from graphgoblin.io import names
from graphgoblin.io.header import trimmed
from graphgoblin.io.log import Log
from graphgoblin.io.matrices import Arrays, entry_edges, from_arrays
from graphgoblin.io.mentions import Mentions
from graphgoblin.io.network import Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.spelling import respelled
from graphgoblin.io.table import InputTable
from graphgoblin.io.values import as_column, as_ids, as_text, numbered
from graphgoblin.wording import listed, option, shown

_Layout = tuple[list[str] | None, pl.Series | None, pl.DataFrame]
"""The names of the columns, the names of the rows, and the entries."""


def from_square_table(
    table: InputTable, mentions: Mentions, options: ReadOptions, log: Log
) -> Network | None:
    """The graph, if the table is an adjacency matrix or the user says that it is."""
    told = options.format == "matrix"
    named = any(name is not None for name in (options.source, options.target, options.weight))
    narrow = table.frame.width < 3 or table.frame.height > 100 * table.frame.width
    if not told and (narrow or named or options.format == "edges"):
        return None
    for columns, rows, body in _layouts(table):
        if (values := _numbers(body)) is None or (columns and names.usual_ends(columns)):
            continue
        if told or _is_plain(columns, rows, values):
            if len(body) < table.frame.height - 1:
                log.notes.append(f"Skipped the titles or totals of {table.name}.")
            return _network(table, columns, rows, values, mentions, options, log)
    if told:
        raise InputError(
            f"{table.name} is not a matrix of numbers, square or with a name for each row and "
            f"column. Complete it, or leave out {option('format')}."
        )
    return None


def _layouts(table: InputTable) -> list[_Layout]:
    """The ways to see the table as a matrix."""
    frame, header = table.frame, table.frame.columns
    if table.form == "cells":
        frame = trimmed(frame, table.name)
        full = (sum(map(bool, row)) > frame.width / 2 for row in frame.head(20).iter_rows())
        frame = frame[next((place for place, found in enumerate(full) if found), 0) :]
        header = [cell or "" for cell in frame.row(0)]
    layouts: list[_Layout] = []
    if table.form != "named" and frame.height == frame.width and all(header):
        layouts.append((None, None, frame))
    below = frame[1:] if table.form == "cells" else frame
    if table.form != "unnamed" and below.height:
        if below.height == below.width and all(header) and not _counts_up(below.to_series()):
            layouts.append((header, None, below))
        # The names of rows come first, or under no name, or last as Parquet has pandas' index.
        for place in {header.index("")} if "" in header else (0, len(header) - 1):
            columns, rows = header[:place] + header[place + 1 :], below.to_series(place)
            if all(columns) and not rows.has_nulls() and (place == 0 or _are_named(rows, columns)):
                layouts.append(_without_totals(columns, as_ids(rows), below.drop(rows.name)))
    if table.form != "named" and frame.height == frame.width - 1 and header[0]:
        layouts.append((None, frame.to_series(), frame[:, 1:]))
    return layouts


def _counts_up(column: pl.Series) -> bool:
    """Whether the column holds rising whole numbers, as ids are and a node's ties are not."""
    texts = list(map(as_text, column))
    rising = all(map(str.isdecimal, texts)) and texts == sorted(set(texts), key=int)
    return rising and len(texts) > 3


def _are_named(rows: pl.Series, columns: list[str]) -> bool:
    return set(map(as_text, rows)) == set(columns)


def _without_totals(columns: list[str], rows: pl.Series, body: pl.DataFrame) -> _Layout:
    if names.TOTAL.match(as_text(rows[-1])) or rows[-1:].to_list() == columns[-1:] == ["All"]:
        rows, body = rows[:-1], body[:-1]
    if names.TOTAL.match(columns[-1]) or (columns[-1] == "All" and "All" not in map(as_text, rows)):
        columns, body = columns[:-1], body[:, :-1]
    return columns, rows, body


def _numbers(body: pl.DataFrame) -> Matrix | None:
    """The cells, with 0 for gaps, if they are all numbers."""
    plain = (kind.is_numeric() or kind in (pl.String, pl.Boolean, pl.Null) for kind in body.dtypes)
    if body.is_empty() or not all(plain):
        return None
    if pl.String not in body.dtypes:
        return np.nan_to_num(body.cast(pl.Float64).to_numpy(), posinf=np.inf)
    cells = pl.concat(body.cast(pl.String).get_columns())
    texts = cells.unique().drop_nulls().to_list()
    truth = {"true": "1", "false": "0", "x": "1"} | dict.fromkeys(GAPS, "0")
    parsed = parse_numbers(
        pl.Series([truth.get(text.lower(), text) for text in texts], dtype=pl.String)
    )
    if parsed is None or parsed.values.has_nulls():
        return None
    values = cells.replace_strict(texts, parsed.values, default=0.0, return_dtype=pl.Float64)
    return values.to_numpy().reshape(body.width, body.height).T


def _is_plain(columns: list[str] | None, rows: pl.Series | None, values: Matrix) -> bool:
    """Whether the table is plainly a matrix, since a table of edges could hardly look so."""
    height, width = values.shape
    if columns and rows is not None:
        texts = list(map(as_text, rows))
        if len(set(texts)) < height or min(height, width) < 2:
            return False
        shared = len(set(texts) & set(columns))
        words = rows.dtype == pl.String and rows.cast(pl.Float64, strict=False).has_nulls()
        if shared == height == width > 2 or ((words or width > 4) and 2 * shared > width):
            return True
        if height != width:
            return bool(words and width > 3 and np.isin(values, (0, 1)).all())
    binary, loopless = np.isin(values, (0, 1)).all(), not values.diagonal().any()
    if width < 4:
        return bool(width == 3 and binary and loopless)
    return bool(width > 8 or binary or loopless or (values == values.T).all())


def _network(
    table: InputTable,
    columns: list[str] | None,
    rows: pl.Series | None,
    values: Matrix,
    mentions: Mentions,
    options: ReadOptions,
    log: Log,
) -> Network:
    name, from_file = table.name, table.form == "cells"
    square = values.shape[0] == values.shape[1]
    numbers = list(map(str, range(len(values) + 1)))
    if rows is None and columns in (None, numbers[:-1]):
        if mentions(numbers[1:]) <= mentions(numbers[:-1]):
            log.notes.append(f"Read {name} as an adjacency matrix, with nodes numbered from 0.")
            network = from_arrays(Arrays(name, {"A": values}), options, log)
            return replace(network, renumbered=columns is None and from_file)
        columns = numbers[1:]
    if rows is None:
        rows, columns = pl.Series(_ids(columns or [], mentions), dtype=pl.String), None
    spelled = {as_text(row): row for row in rows}
    # R makes "X1" of the name 1, and "Ann.Lee" of "Ann Lee".
    by_r = square and all(
        names.plain(column).removeprefix("x") == names.plain(row).removeprefix("x")
        or re.fullmatch(r"[VX]\d+", column)
        for column, row in zip(columns or [], spelled, strict=False)
    )
    if by_r and set(columns or []) != set(spelled):
        others = rows
    else:
        columns = respelled(pl.Series(columns, dtype=pl.String), pl.Series(list(spelled))).to_list()
        others = as_column(spelled.get(column, column) for column in columns or [])
        if square and (odd := [column for column in columns or [] if column not in spelled]):
            log.warn(
                Concern.LOOKALIKES,
                f"{name} is square, but no row is called {listed(odd, 3)} as a column is, so "
                "those were read as further nodes. If they are not, spell the names alike.",
                name,
            )
    if len(spelled) < len(rows) or len(set(others)) < len(others):
        raise InputError(f"Two rows or columns of {name} have one name. Give each node its own.")
    ids, (starts, stops) = numbered(rows, others)
    if len(ids) == len(rows) + len(others):
        log.notes.append(f"Read {name} as a two-mode matrix: its rows and columns share no name.")
        edges = entry_edges(values, name, ids, (starts, stops), False, options, log)
        return Network(name, ids, edges, ordered=False, modes=(starts, stops))
    log.notes.append(f"Read {name} as an adjacency matrix, with nodes such as {shown(ids[0])}.")
    order = np.array(list(dict.fromkeys([*starts, *stops])))
    ids, places = ids[order], np.argsort(order)
    # A symmetric matrix of directed edges is an undirected graph.
    edges = entry_edges(values, name, ids, (places[starts], places[stops]), True, options, log)
    return Network(name, ids, edges, from_file=from_file)


def _ids(columns: list[str], mentions: Mentions) -> list[str]:
    """The names of the columns or, if the other inputs use those, their numbers: 7 for "V7"."""
    counts = [[str(place + first) for place in range(len(columns))] for first in (1, 0)]
    digits = [re.sub(r"^\D+", "", column) or column for column in columns]
    readings = [ids for ids in (columns, digits, *counts) if len(set(ids)) == len(ids)]
    return max(readings, key=mentions)
