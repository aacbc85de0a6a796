"""Which existing files an output may replace: only those that were outputs themselves."""

import csv
import json
import re
import zipfile
from contextlib import suppress
from pathlib import Path

_LAYOUTS = (
    # A row for each node, alone or after the user's own columns.
    r"node (name )?label (score )?(confidence )?known ",
    r"(\S* )*label (label_id )?(score )?(confidence )?known uninformed "
    r"(label_set |low high )?(probability_\S* )*",
    # Links, likewise.
    r"source target rank score (source_name )?(target_name )?",
    r"(\S* )*rank score (source_name )?(target_name )?known ",
    # Suspects, what to label next, and ranges.
    r"node (name )?label label_probability suggested (suggested_probability )?",
    r"node (name )?guess (score )?(confidence )?",
    r"node range ",
)
"""The columns of each table that is written. One more, such as notes, makes it the user's."""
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
    header = "".join(re.sub(r"^(predicted_)+|\s", "", name) + " " for name in columns)
    return any(re.fullmatch(layout, header) for layout in _LAYOUTS)


def _is_own_workbook(path: Path) -> bool:
    """Whether it has one sheet, with our columns."""
    with zipfile.ZipFile(path) as book:
        if sum(bool(re.fullmatch(r"xl/worksheets/[^/]+", name)) for name in book.namelist()) > 1:
            return False
    import fastexcel

    header = fastexcel.read_excel(path).load_sheet(0, n_rows=0).available_columns()
    return _are_own([column.name for column in header])
