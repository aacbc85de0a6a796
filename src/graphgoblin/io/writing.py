"""Tables as CSV, xlsx, Parquet or JSON Lines."""

import math
from collections.abc import Callable
from datetime import date, datetime
from io import BytesIO
from pathlib import Path

import numpy as np
import polars as pl

from graphgoblin.caveats import Concern
from graphgoblin.errors import InputError
from graphgoblin.graph import Vector
from graphgoblin.io.column_types import comparable

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS, _CELL_DIGITS = 1_048_576, 16_384, 32_767, 15
_FORMULA = r"^(\s*[=+\-@][\s\S]|[\t\r])"
_NUMBER = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"


def column(values: Vector) -> pl.Series:
    """Ids or classes, in their own type if they share a plain one, and otherwise as text."""
    if values.dtype != object:
        return pl.Series(values)
    if set(map(type, values)) == {str}:  # As from any file, so it skips the loops below.
        return pl.Series(values, dtype=pl.String)
    plain = [value.item() if isinstance(value, np.generic) else value for value in values]
    kinds = set(map(type, plain))
    is_whole = kinds == {int} and max(map(abs, plain)) < 2**63
    if is_whole or kinds in ({str}, {bool}, {float}, {bytes}, {date}, {datetime}):
        return pl.Series(plain)
    texts = list(map(str, plain))
    # The number 1 and the text "1" must stay apart.
    return pl.Series(
        texts if len(set(texts)) == len(texts) else list(map(repr, plain)), dtype=pl.String
    )


def neutralised(table: pl.DataFrame, name: object) -> tuple[pl.DataFrame, list[str]]:
    """The table with ' before any text that a spreadsheet would run, and a warning if so."""
    changed = []
    for texts in table.select(pl.col(pl.String)):
        runs = texts.str.contains(_FORMULA) & ~texts.str.contains(_NUMBER)
        if runs.any():
            changed.append(texts.filter(runs)[0])
            table = table.with_columns(("'" + texts).zip_with(runs, texts).alias(texts.name))
    return table, [
        Concern.NEUTRALISED(
            f"In {name}, text that a spreadsheet would run as a formula, such as "
            f"{example[:40]!r}, has a ' before it. To keep it exact, write another format, or "
            "give --no-neutralise (neutralise=False)."
        )
        for example in changed[:1]
    ]


def spelled(table: pl.DataFrame) -> pl.DataFrame:
    """The table with dates, spans and decimals as text, for the formats that have none."""
    odd = table.select(pl.col(pl.Date, pl.Datetime, pl.Time, pl.Duration, pl.Decimal))
    return table.with_columns(
        each.cast(pl.String) if each.dtype == pl.Decimal else comparable(each) for each in odd
    )


def textual(table: pl.DataFrame) -> pl.DataFrame:
    """Also with bytes as text."""
    return spelled(table).with_columns(map(comparable, table.select(pl.col(pl.Binary))))


def flat(table: pl.DataFrame) -> pl.DataFrame:
    """The table with each list or record as JSON text, for the formats that have neither."""
    # Polars encodes records only: {"": [...]}.
    return table.with_columns(
        cells.to_frame("")
        .to_struct(cells.name)
        .struct.json_encode()
        .str.slice(4)
        .str.strip_suffix("}")
        .set(cells.is_null(), None)
        for cells in table
        if cells.dtype.is_nested()
    )


def without_objects(table: pl.DataFrame) -> pl.DataFrame:
    """No format holds Python's own objects, so they become text."""
    return table.with_columns(comparable(each) for each in table if each.dtype == pl.Object)


def write_table(table: pl.DataFrame, path: Path) -> None:
    """Write `table` as it is, in the format that the name's ending gives."""
    _WRITERS[path.suffix.lower()](without_objects(table), path)


def _write_parquet(table: pl.DataFrame, path: Path) -> None:
    """By way of memory, since Polars would report a full disk as a malformed file."""
    table.write_parquet(content := BytesIO())
    path.write_bytes(content.getbuffer())


def _write_xlsx(table: pl.DataFrame, path: Path) -> None:
    """Cell by cell: Polars' `write_excel` loses the table if two names differ only in case."""
    from xlsxwriter import Workbook

    if table.height >= _SHEET_ROWS or table.width > _SHEET_COLUMNS:
        raise InputError(
            f"The table is too large for {path.name}: a worksheet has {_SHEET_ROWS:,} rows and "
            f"{_SHEET_COLUMNS:,} columns. Write .csv or .parquet."
        )
    content = BytesIO()
    workbook = Workbook(content, {"in_memory": True})
    sheet = workbook.add_worksheet()
    for place, cells in enumerate(textual(flat(table))):
        values = [cells.name, *cells]
        # A cell keeps 15 digits of a number, which would merge long ids.
        if cells.dtype.is_integer() and any(abs(value or 0) >= 10**_CELL_DIGITS for value in cells):
            values = [cells.name, *cells.cast(pl.String)]
        for row, value in enumerate(values):
            if isinstance(value, float) and not math.isfinite(value):  # No cell holds these.
                sheet.write_string(row, place, str(value))
            elif not isinstance(value, str):
                sheet.write(row, place, value)
            elif len(value) > _CELL_CHARACTERS:
                raise InputError(
                    f"'{value[:30]}…' is too long for an .xlsx cell. Write .csv or .parquet."
                )
            elif value.startswith("<r>"):  # `write_string` would take this for its own markup.
                sheet.write_rich_string(row, place, "<", "r", value[2:])
            else:
                sheet.write_string(row, place, value)
    sheet.freeze_panes(1, 0)
    sheet.autofit()
    workbook.close()
    path.write_bytes(content.getbuffer())


_WRITERS: dict[str, Callable[[pl.DataFrame, Path], None]] = {
    ".csv": lambda table, path: textual(flat(table)).write_csv(path),
    ".xlsx": _write_xlsx,
    ".parquet": _write_parquet,
    ".jsonl": lambda table, path: textual(table).write_ndjson(path),
    ".ndjson": lambda table, path: textual(table).write_ndjson(path),
}
TABLE_ENDINGS = tuple(_WRITERS)
