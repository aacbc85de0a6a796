"""Finding the table in a grid of cells: its header, if it has one, and what stands above it."""

import re
from collections.abc import Callable

import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.io import names
from graphgoblin.io.dataset import ReadOptions
from graphgoblin.io.log import Log, counted, listed
from graphgoblin.io.parsing import GAPS, is_number
from graphgoblin.io.table import Table

_TOP = 20
"""A header is looked for in this many rows."""

Row = tuple[str | None, ...]


def settle(
    table: Table, is_node: Callable[[str], bool], options: ReadOptions, log: Log, *, edges: bool
) -> Table:
    """`table` with its columns named. `is_node` tells the ids that other inputs have."""
    if table.form != "cells":
        return table
    cells = _without_blanks(table.frame)
    if cells.is_empty():
        raise InputError(f"{table.name} is empty. Check that it is the right file.")
    grid = _Grid(cells, is_node, options, edges)
    place = grid.header_place()
    stated = options.header if edges else None
    headed = grid.is_header(place) if stated is None else stated
    if headed is None and edges:
        log.warnings.append(
            f"The row {listed(grid.rows[place])} of {table.name} was read as a header, since no "
            "other row has those ids. If it is an edge, say --no-header (header=False in Python)."
        )
    if headed is False:
        place = next((place for place, row in enumerate(grid.rows) if not grid.is_title(row)), 0)
    if place:
        log.notes.append(f"Skipped {counted(place, 'row')} above the table in {table.name}.")
        cells = _without_blanks(cells[place:])
    if headed is False:
        return Table.of(table.name, enumerate(cells, 1), "unnamed")
    header = cells.row(0)
    titles = [
        title or (str(place) if place > 1 else names.INDEX) for place, title in enumerate(header, 1)
    ]
    # Files that were joined end to end repeat their header.
    same = [pl.nth(place).eq_missing(title) for place, title in enumerate(header[:3])]
    rows = cells.filter(~pl.all_horizontal(same))
    return Table.of(table.name, zip(titles, rows, strict=True))


def _without_blanks(cells: pl.DataFrame) -> pl.DataFrame:
    cells = pl.DataFrame([column for column in cells if column.null_count() < len(column)])
    if cells.is_empty():
        return cells
    # Only the rows without a first cell need a look at the others.
    doubtful = cells.to_series().is_null().arg_true()
    blank = doubtful.filter(
        cells[doubtful].select(pl.all_horizontal(pl.all().is_null())).to_series()
    )
    if blank.len() and blank[-1] == blank.len() - 1:
        return cells[blank.len() :]
    return cells.filter(~pl.int_range(pl.len(), dtype=blank.dtype).is_in(blank.implode()))


class _Grid:
    """The top rows, and the evidence on whether each is data."""

    def __init__(
        self, cells: pl.DataFrame, is_node: Callable[[str], bool], options: ReadOptions, edges: bool
    ) -> None:
        columns = cells.get_columns()
        self.columns = columns if len(columns) <= 40 else columns[:20] + columns[-20:]
        self.rows: list[Row] = pl.DataFrame(self.columns).head(_TOP).rows()
        self.is_node, self.edges = is_node, edges
        given = [options.id, options.label, options.source, options.target, options.weight]
        given = [name for name in [*given, *options.ignore] if name and not is_number(str(name))]
        self.known = names.KNOWN | {names.plain(name) for name in given}

    def header_place(self) -> int:
        """The row that is most like a header, among those above the first that is plainly data."""
        above = next((place for place, row in enumerate(self.rows) if self.is_data(row)), _TOP)
        top = self.rows[: max(above, 1)]
        fullest = max(map(_filled, top))
        return max(
            range(len(top)),
            key=lambda place: (self.name_count(top[place]) > 1, 2 * _filled(top[place]) > fullest),
        )

    def is_header(self, place: int) -> bool | None:
        """None where nothing speaks against it, and nothing for it."""
        row = self.rows[place]
        if self.name_count(row) and (self.name_count(row) > 1 or not self.is_data(row)):
            return True
        # pandas numbers the columns that have no name.
        numbers = [cell for cell in row if cell and is_number(cell)][:10]
        if len(numbers) > 3 and numbers == list(map(str, range(len(numbers)))):
            return True
        if (
            row[0] is None
            and _filled(row) == len(row) - 1 > 1
            and not self.columns[0][place + 1 :].has_nulls()
        ):
            return True
        if self.is_data(row):
            return False
        filled = [
            (cell, column[place + 1 :].head(1000).drop_nulls())
            for cell, column in zip(row, self.columns, strict=True)
            if cell and cell.lower() not in GAPS
        ]
        if any(not is_number(cell) and _are_numbers(below) for cell, below in filled):
            return True
        if any(
            is_number(cell) or cell in below or _has_shape(cell, below) for cell, below in filled
        ):
            return False
        return None

    def is_data(self, row: Row) -> bool:
        """Whether the row starts with a node's id."""
        if self.edges:
            return any(cell and (is_number(cell) or self.is_end(cell)) for cell in row[:2])
        return row[0] is not None and (is_number(row[0]) or self.is_node(row[0]))

    def is_end(self, cell: str) -> bool:
        if names.plain(cell) in self.known and len(cell) > 1 and cell not in self.columns[0][:0]:
            others = [column.filter(column == cell).len() for column in self.columns[:2]]
            return min(others) > 0 and sum(others) > 2
        return self.is_node(cell) or sum((column == cell).sum() for column in self.columns[:2]) > 1

    def is_title(self, row: Row) -> bool:
        return _filled(row) == 1 < len(row) and " " in (row[0] or "") and not self.is_data(row)

    def name_count(self, row: Row) -> int:
        """How many of the row's cells are usual names for columns."""
        named = [
            cell for cell in row if cell and (names.plain(cell) in self.known or names.is_id(cell))
        ]
        return sum(
            not (self.is_end(cell) if self.edges else cell == row[0] and self.is_node(cell))
            for cell in named
        )


def _filled(row: Row) -> int:
    return sum(cell is not None for cell in row)


def _are_numbers(cells: pl.Series) -> bool:
    return cells.cast(pl.Float64, strict=False).count() > 0.8 * cells.len()


def _has_shape(cell: str, others: pl.Series) -> bool:
    """Whether `cell` differs from one of `others` in its digits alone, as "n7" from "n12"."""
    return re.sub(r"\d+", "0", cell) in others.str.replace_all(r"\d+", "0")
