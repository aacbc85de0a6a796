"""A frame's first row of units or last row of totals, which are no data."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from graphgoblin.encoders.parsing import GAPS, is_number
from graphgoblin.io import names
from graphgoblin.io.log import Log
from graphgoblin.io.table import InputTable
from graphgoblin.io.values import as_column, as_text, as_texts
from graphgoblin.wording import listed

_SUMMARIES = {"all", "mean", "overall"}
_NO_UNIT = {"-", "text", "string", "id", "category", "date", "unit", "units"}


def without_totals(table: InputTable, is_node: Callable[[str], bool], log: Log) -> InputTable:
    """Drop last rows that sum up those above, as their name or their numbers show."""
    for _ in range(3):
        if table.frame.height < 5 or not _ends_in_totals(table.frame, is_node):
            break
        row = [cell for cell in table.frame.row(-1) if cell is not None]
        log.notes.append(f"Skipped the row of totals {listed(row, 4)} in {table.name}.")
        table = _keeping(table, slice(-1))
    return table


def without_units(table: InputTable, log: Log) -> InputTable:
    """Drop a first row of words above numbers, such as "kg" and "cm"."""
    frame = table.frame
    if frame.height < 5:
        return table
    filled = [column for column in frame if column[0] is not None and column.name != names.INDEX]
    filled = [one for one in filled if as_text(one[0]).strip("()[]").lower() not in _NO_UNIT]
    if not filled or not all(not names.is_id(one.name) and _has_unit(one) for one in filled):
        return table
    log.notes.append(f"Skipped the row of units under the header of {table.name}.")
    return _keeping(table, slice(1, None))


def _keeping(table: InputTable, rows: slice) -> InputTable:
    """Keep those rows, and find types again: the stray row may have made a column mixed."""
    columns = [as_column(one) if one.dtype == pl.Object else one for one in table.frame[rows]]
    return replace(table, frame=pl.DataFrame(columns))


def _has_unit(column: pl.Series) -> bool:
    return _is_word_above_numbers(column) and not any(map(str.isdigit, column[0][:2]))


def _is_word_above_numbers(column: pl.Series) -> bool:
    if not isinstance(first := column[0], str) or first.lower() in GAPS or is_number(first):
        return False
    below = [as_text(cell) for cell in column[1:1000] if cell is not None]
    return len(below) > 3 and all(map(is_number, below))


def _ends_in_totals(frame: pl.DataFrame, is_node: Callable[[str], bool]) -> bool:
    cells = zip(frame[:, :200], frame[-1, :200].row(0), strict=True)
    last = [(column, cell) for column, cell in cells if cell is not None]
    titles = [(column, cell) for column, cell in last if _is_title(cell)]
    numbers = [one for one, cell in last if is_number(as_text(cell)) and one.name != names.INDEX]
    if titles:
        column, title = titles[0]
        if is_node(title) or column.to_list().count(title) > 1:
            return False
        sums_up = any(_sums_up(one, named=True) for one in numbers)
        return sums_up or (title.lower() != "all" and _is_unlike(frame.drop(column.name)))
    measures = [column for column in numbers if not names.is_id(column.name)]
    if any(is_node(as_text(cell)) for column, cell in last if names.is_id(column.name)):
        return False
    return len(measures) > 0 and all(_sums_up(column, named=False) for column in measures)


def _is_unlike(frame: pl.DataFrame) -> bool:
    """Whether the last row is half blank, or has a word below numbers."""
    cells = frame.row(-1)
    return cells.count(None) > max(1, len(cells) / 2) or any(
        _is_word_above_numbers(column.tail(1000).reverse()) for column in frame[:, :200]
    )


def _is_title(cell: object) -> bool:
    """Whether it names a total, like "Mean" or "Grand total (EUR)" and unlike "Total Recall"."""
    if not isinstance(cell, str):
        return False
    title = cell.partition("(")[0].strip()
    return names.TOTAL.match(title) is not None or title.lower() in _SUMMARIES


def _sums_up(column: pl.Series, *, named: bool) -> bool:
    """Whether the last value is the sum of the others or, in a row `named` so, their mean."""
    if column.dtype == pl.Object:
        column = as_texts(column)
    values = column.cast(pl.Float64, strict=False).drop_nulls().drop_nans().to_numpy()
    if len(values) < 3 or values[-1] == 0 or not np.abs(values).max() < 1e100:
        return False
    rest, last = values[:-1], values[-1]
    if named:
        return bool(np.isclose([rest.sum(), rest.mean()], last, rtol=5e-3, atol=0).any())
    # A few small numbers, or signed ones, may add up to the last by chance.
    stands_out = np.count_nonzero(rest) > 7 and (last > 2 * np.abs(rest).max() or last % 1 != 0)
    return bool(stands_out and np.isclose(rest.sum(), last, rtol=1e-3 if rest.min() >= 0 else 1e-9))
