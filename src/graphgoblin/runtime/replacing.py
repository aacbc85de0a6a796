"""Which existing files an output may replace: only those that were outputs themselves."""

import csv
import json
import re
import zipfile
from contextlib import suppress
from pathlib import Path

WORKBOOK_MARK = "Written by graphgoblin"
"""It stands among the properties of each workbook that is written."""

_KEYS = {"node", "source"}
_ANSWERS = {"known", "uninformed", "guess", "label_probability", "range", "rank", "score"}
_TOP = 2**20


def is_replaceable(path: Path) -> bool:
    with path.open("rb") as file:
        top = file.read(_TOP)
    ending = path.suffix.lower()
    if not top.strip() or b'"__metadata__":{"graphgoblin' in top[:100]:
        return True
    if ending in (".html", ".htm"):
        return b".graphgoblin" in top or b"<" not in top
    with suppress(Exception):  # A parser may raise anything at a file that is not ours.
        if ending == ".xlsx":
            return _is_own_workbook(path)
        if ending == ".parquet" and top.startswith(b"PAR1"):
            import polars as pl

            return _are_own(list(pl.read_parquet_schema(path)))
        first, _, rest = top.decode("utf-8-sig", "replace").partition("\n")
        if "\0" in first + rest:
            return False
        if not rest.strip() and len(first) < 100 and "," not in first:  # A placeholder.
            return True
        if ending in (".jsonl", ".ndjson"):
            return _are_own(list(json.loads(first)))
        return ending == ".csv" and _are_own(next(csv.reader([first])))
    return False


def _are_own(columns: list[str]) -> bool:
    """A user's own table with the answers beside it starts with any column."""
    return "known" in columns or (columns[0] in _KEYS and not _ANSWERS.isdisjoint(columns))


def _is_own_workbook(path: Path) -> bool:
    """Whether it has one sheet, and either our mark or, from earlier releases, our columns."""
    with zipfile.ZipFile(path) as book:
        if sum(bool(re.fullmatch(r"xl/worksheets/[^/]+", name)) for name in book.namelist()) > 1:
            return False
        if WORKBOOK_MARK.encode() in book.read("docProps/core.xml"):
            return True
    import fastexcel

    header = fastexcel.read_excel(path).load_sheet(0, n_rows=0).available_columns()
    return header[0].name == "node" and _are_own([column.name for column in header])
