"""A sheet of an Excel or OpenDocument workbook, as a grid of cells."""

from pathlib import Path
from typing import Any

import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.io import files
from graphgoblin.io.formats.delimited import stripped
from graphgoblin.io.formats.file import File
from graphgoblin.io.table import InputTable
from graphgoblin.wording import listed, shown

_CALLED = {"edge": ("edge", "link"), "node": ("node", "vert")}


def sheet_names(path: Path) -> list[str]:
    with files.reading(path):
        return list(_opened(path).sheet_names)


def filled_sheets(path: Path) -> list[str]:
    book = _opened(path)
    return [name for name in book.sheet_names if book.load_sheet(name, n_rows=0).width]


def read(file: File) -> InputTable:
    """The sheet that is asked for, else that named after the role, else the only table."""
    book = _opened(file.path)
    words = _CALLED.get(file.role, (file.role, "node"))
    called = ([name for name in book.sheet_names if word in name.lower()] for word in words)
    sheets = {
        name: pl.DataFrame(book.load_sheet(name, header_row=None, dtypes="string"))
        for name in ([file.sheet] if file.sheet else next(filter(None, called), book.sheet_names))
    }
    tables = [name for name, cells in sheets.items() if min(cells.shape) > 1] or list(sheets)[:1]
    if len(tables) > 1:
        raise InputError(
            f"{file.name} has several sheets: {listed(tables)}. "
            f"Call the one to read '{file.role}s'."
        )
    if len(book.sheet_names) > 1 and not file.sheet:
        file.log.notes.append(f"Read the sheet {shown(tables[0])} of {file.name}.")
    numbers = pl.DataFrame(book.load_sheet(tables[0], header_row=None, dtypes="float"))
    cells = pl.DataFrame(list(map(_unrounded, sheets[tables[0]], numbers)))
    return InputTable(file.name, stripped(cells), "cells")


def _opened(path: Path) -> Any:
    import fastexcel

    return fastexcel.read_excel(files.read_bytes(path, "bytes of markup"))


def _unrounded(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Restore the digits of small numbers: read as text, a cell has nine decimals at most."""
    error = (text.cast(pl.Float64, strict=False) / numbers - 1).abs().fill_nan(0).fill_null(0)
    return text.zip_with(error < 1e-8, numbers.cast(pl.String))
