"""Finding the table in a grid of cells: its header, if it has one, and what stands above it."""

import re
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from graphgoblin.caveats import Concern
from graphgoblin.encoders.parsing import GAPS, is_number
from graphgoblin.errors import InputError
from graphgoblin.io import names
from graphgoblin.io.log import Log
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.stray_rows import without_totals, without_units
from graphgoblin.io.table import InputTable
from graphgoblin.wording import counted, listed

_TOP = 20
"""A header is looked for in this many rows."""

Row = tuple[str | None, ...]


def settle(
    table: InputTable,
    is_node: Callable[[str], bool],
    options: ReadOptions,
    log: Log,
    *,
    edges: bool,
) -> InputTable:
    """Find the table's header, and drop the rows that are no data.

    `is_node` tells whether the other inputs have an id. `edges` says that the rows are edges.
    """
    if table.form == "named" and not edges:
        return without_units(without_totals(table, is_node, log), log)
    if table.form != "cells":
        return table
    name = table.name
    cells = _above_footer(trimmed(table.frame, name), is_node, name, log)
    if edges and options.header is None and (cause := _not_an_edge(cells, is_node)):
        log.notes.append(
            f"The first row of {name}, {listed([cell for cell in cells.row(0) if cell])}, was "
            f"skipped as {cause}. If it is an edge, say --no-header (header=False in Python)."
        )
        cells, options = trimmed(cells[1:], name), replace(options, header=False)
    grid = _Grid(cells, is_node, options, edges)
    place = grid.header_place()
    headed = options.header if edges and options.header is not None else grid.is_header(place)
    if headed is None and edges:
        log.warn(
            Concern.LAYOUT,
            f"The row {listed(grid.rows[place])} of {name} was read as a header, since no "
            "other row has those ids. If it is an edge, say --no-header (header=False in Python).",
            name,
        )
    if headed is False:
        place = next((place for place, row in enumerate(grid.rows) if not grid.is_title(row)), 0)
    if place:
        log.notes.append(f"Skipped {counted(place, 'row')} above the table in {name}.")
        cells = trimmed(cells[place:], name)
    if headed is False:
        return replace(table, frame=InputTable.of(name, enumerate(cells, 1)).frame, form="unnamed")
    if cells.height > 3 and _are_units(cells):
        log.notes.append(f"Skipped the row of units under the header of {name}.")
        cells = pl.concat([cells[:1], cells[2:]])
    table = replace(table, frame=_under_header(cells, name).frame, form="named")
    return table if edges else without_units(without_totals(table, is_node, log), log)


def _above_footer(
    cells: pl.DataFrame, is_node: Callable[[str], bool], name: str, log: Log
) -> pl.DataFrame:
    """The cells without last rows that are totals or remarks, or follow a Markdown fence."""
    for place in range(max(cells.height - 5, 2), cells.height):
        if cells[place, 0] in ("```", "~~~") and _filled(cells.row(place)) == 1:
            log.notes.append(
                f"Skipped {counted(cells.height - place, 'row')} below the table in {name}."
            )
            cells = trimmed(cells[:place], name)
            break
    for _ in range(min(5, cells.height - 2)):
        first, *rest = filled = [cell for cell in cells.row(-1) if cell is not None]
        total = names.TOTAL.match(first) and all(re.fullmatch(r"[^a-zA-Z]+", cell) for cell in rest)
        remark = not rest and cells.width > 1 and re.search(r": |( \S+){4}", first)
        if not (total or remark) or is_node(first):
            break
        if any((column[:-1] == first).any() for column in cells[1:, :2]):
            break
        log.notes.append(f"Skipped the row {listed(filled)} below the table in {name}.")
        cells = trimmed(cells[:-1], name)
    return cells


def _are_units(cells: pl.DataFrame) -> bool:
    """Whether the second row has words above numbers, and nothing else."""
    row = cells.row(1)
    filled = [place for place, cell in enumerate(row) if cell is not None]
    words = [str(row[place]).lower() for place in filled]
    if any(re.match(r"\W*\d", word) for word in words) or set(words) <= GAPS - {"-"}:
        return False
    # A word above a column of ids may be an id itself.
    ids = [place for place in filled if names.is_id(cells[0, place] or "") or place == 0]
    named = any(str(row[place]).isalnum() for place in ids)
    return not named and all(_are_numbers(cells[2:1000, place]) for place in filled)


def _not_an_edge(cells: pl.DataFrame, is_node: Callable[[str], bool]) -> str | None:
    """What a first row of whole numbers is, such as "a count", if it cannot be an edge."""
    row = [cell for cell in cells.row(0) if cell is not None]
    if cells.height < 3 or cells.width < 2 or not all(map(str.isdecimal, row)):
        return None
    ends = pl.concat(cells[1:, :2].get_columns())
    unknown = [cell for cell in row[:2] if not (ends == cell).any() and not is_node(cell)]
    if len(row) > 1 and row == list(map(str, range(cells.width))):
        # Among fractions, pandas would have written a weight of 2 as 2.0.
        fractions = len(row) > 2 and cells[1:, 2].str.contains(r"[.e]").all()
        return "pandas' numbering of the columns" if len(unknown) == 2 or fractions else None
    *nodes, count = map(int, row[:3])
    if len(row) == 1:
        return "a count" if count in (cells.height - 1, ends.n_unique()) or unknown else None
    # An undirected edge may be listed in both directions.
    if cells.height - 1 not in (count, 2 * count) or sum(nodes) < ends.n_unique():
        return None
    exact = nodes[0] == ends.n_unique() > 5
    return "counts of nodes and edges" if unknown or exact or len(row) != cells.width else None


def trimmed(cells: pl.DataFrame, name: str) -> pl.DataFrame:
    """The cells without empty rows, and without empty columns at either side."""
    places = range(cells.width)
    first, last = (
        next((place for place in order if cells.to_series(place).count()), None)
        for order in (places, reversed(places))
    )
    if first is None or last is None:
        raise InputError(f"{name} is empty. Check that it is the right file.")
    cells = cells[:, first : last + 1]
    # Only a row without a first cell needs a look at its other cells.
    if cells.to_series()[1:].has_nulls():
        return cells.filter(pl.any_horizontal(pl.all().is_not_null()))
    return cells if any(cells.row(0)) else cells[1:]


def _under_header(cells: pl.DataFrame, name: str) -> InputTable:
    header = cells.row(0)
    if header[-1] is None:
        row = cells.row(cells[:, -1].is_not_null().arg_true()[0])
        raise InputError(
            f"In {name}, the row {listed(row)} has more fields than the header. Name every "
            "column, and put values that hold the separator in quotes. Join several classes of "
            "one node in one field, as jazz;folk."
        )
    # Files that were joined end to end repeat their header.
    same = [pl.nth(place).eq_missing(title) for place, title in enumerate(header[:3])]
    columns = zip(header, cells.filter(~pl.all_horizontal(same)), strict=True)
    return InputTable.of(
        name,
        (
            (title or (place if place > 1 else names.INDEX), column)
            for place, (title, column) in enumerate(columns, 1)
            if title or column.count()
        ),
    )


class _Grid:
    """The top rows, and the evidence on whether each is data."""

    def __init__(
        self, cells: pl.DataFrame, is_node: Callable[[str], bool], options: ReadOptions, edges: bool
    ) -> None:
        columns = cells.get_columns()
        self.columns = columns if len(columns) <= 40 else columns[:20] + columns[-20:]
        self.rows: list[Row] = pl.DataFrame(self.columns).head(_TOP).rows()
        self.is_node, self.edges = is_node, edges
        self.known = names.known(options)

    def header_place(self) -> int:
        """The first row with usual names of columns, or else the first wide one above data."""
        named = (place for place, row in enumerate(self.rows) if self.name_count(row) > 1)
        if (place := next(named, None)) is not None:
            return place
        above = next((place for place, row in enumerate(self.rows) if self.is_data(row)), _TOP)
        top = self.rows[: max(above, 1)]
        half = max(map(_filled, top)) / 2
        return next(place for place, row in enumerate(top) if _filled(row) > half or not half)

    def is_header(self, place: int) -> bool | None:
        """Whether that row is a header. None if there is no evidence either way."""
        row = self.rows[place]
        below = [column[place + 1 :].head(1000) for column in self.columns]
        # pandas gives its index no name, and numbers the columns that have none.
        indexed = row[0] is None and all(row[1:]) and not below[0].has_nulls()
        repeated = any(
            cell and not is_number(cell) and self.recurs(row, place)
            for place, cell in enumerate(row)
        )
        in_turn = row[:10] == tuple(map(str, range(len(row[:10]))))
        words = not all(map(_are_numbers, below))
        if (indexed and not repeated) or (in_turn and len(row) > 1 and (len(row) > 5 or words)):
            return True
        data = self.is_data(row)
        if self.name_count(row) > data:
            return True
        if data or repeated or _filled(row) == 1 < len(row):
            return False
        if self.edges and any(is_number(cell or "") for cell in row[:2]):
            return False
        pairs = [pair for pair in zip(row, below, strict=True) if pair[0] is not None]
        cells = [(str(cell), rest) for cell, rest in pairs if str(cell).lower() not in GAPS]
        if any(not is_number(cell) and _are_numbers(rest) for cell, rest in cells):
            return True
        return False if any(is_number(cell) or _fits(cell, rest) for cell, rest in cells) else None

    def is_data(self, row: Row) -> bool:
        """Whether the row starts with a node's id or, among edges, with two."""
        keys = [cell or "" for cell in row[: 1 + self.edges]]
        return all(map(is_number, keys)) or any(
            cell and (self.is_node(cell) or (self.edges and self.recurs(row, place)))
            for place, cell in enumerate(keys)
        )

    def is_title(self, row: Row) -> bool:
        alone = _filled(row) == 1 < len(row) and not self.is_data(row)
        return alone and (" " in (row[0] or "") or _are_numbers(self.columns[0][1:1000]))

    def name_count(self, row: Row) -> int:
        """How many of the row's cells are usual names for columns, and are not values too."""
        return sum(
            (names.plain(cell) in self.known or names.is_id(cell)) and not self.recurs(row, place)
            for place, cell in enumerate(row)
            if cell
        )

    def recurs(self, row: Row, place: int) -> bool:
        """Whether a cell is found again in its column, or as an end, but not in a copy of `row`."""
        keys = self.columns[:2]
        other = keys[0].ne_missing(row[0]) | keys[-1].ne_missing(row[len(keys) - 1])
        columns = keys if self.edges and place < 2 else [self.columns[place]]
        return any(((column == row[place]) & other).any() for column in columns)


def _filled(row: Row) -> int:
    return sum(cell is not None for cell in row)


def _are_numbers(cells: pl.Series) -> bool:
    return cells.cast(pl.Float64, strict=False).count() > 0.8 * cells.count()


def _fits(cell: str, others: pl.Series) -> bool:
    """Whether `cell` differs from one of `others` in its digits at most, as "n7" from "n12"."""
    return re.sub(r"\d+", "0", cell) in others.str.replace_all(r"\d+", "0")
