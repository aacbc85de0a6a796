"""The tables of a folder: its files, whatever their endings, and its folders of parts."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.io import files, names
from graphgoblin.io.formats.columnar import is_parquet, parts_of, scan_parquet, with_partitions
from graphgoblin.io.formats.delta import is_delta
from graphgoblin.io.formats.workbook import filled_sheets
from graphgoblin.io.related.catalog import Catalog, Reader, whole_reader
from graphgoblin.io.table import InputTable, from_records
from graphgoblin.io.values import as_column

Read = Callable[..., pl.DataFrame]
"""From a path, and for a workbook a sheet, to its table."""

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TABLES = (".csv", ".tsv", ".parquet", ".pq", ".jsonl", ".ndjson", ".feather", ".arrow", *WORKBOOKS)
"""A file with one of these endings that cannot be read is an error. Any other is left out."""
_NO_TABLES = {".md", ".rst", ".pdf", ".docx", ".html", ".png", ".jpg", ".svg", ".log", ".goblin"}
_NO_TABLES |= {".py", ".ipynb", ".r", ".sql", ".sh", ".yml", ".yaml", ".toml"}
_PROSE = {"readme", "license", "licence", "copying", "changelog"}


def is_one_table(folder: Path) -> bool:
    """Whether `folder` holds the parts of one table, as Spark, Dask and Arrow write them."""
    entries = list(filter(_may_be_table, _entries(folder)))
    is_marked = files.ending(folder) in _TABLES or is_delta(folder) or _are_parts(entries)
    if is_marked or len(entries) < 2:
        return True
    with files.reading(folder):
        if not all(map(is_parquet, entries)):
            return False
        return len({tuple(scan_parquet(entry).collect_schema()) for entry in entries}) == 1


def _are_parts(entries: list[Path]) -> bool:
    """Whether all are called like "part-0001" or "year=2024"."""
    return all("=" in each.name or names.words(each.name)[:1] == ["part"] for each in entries)


def _entries(folder: Path) -> list[Path]:
    """The folder's entries, without hidden files, lock files and marks such as _SUCCESS."""
    return sorted(entry for entry in folder.iterdir() if entry.name[0] not in "._~")


def _may_be_table(entry: Path) -> bool:
    # The export of an empty table may still hold a byte-order mark, quotes or a line's end.
    is_filled = entry.is_dir() or (
        entry.is_file()
        and (entry.stat().st_size > 8 or bool(entry.read_bytes().strip(b'\xef\xbb\xbf"\r\n ')))
    )
    return (
        is_filled and files.ending(entry) not in _NO_TABLES and _name(entry).lower() not in _PROSE
    )


def _name(path: Path) -> str:
    return Path(path.stem if files.is_gzipped(path) else path.name).stem


def folder_catalog(folder: Path, read: Read) -> Catalog:
    entries = sorted(_entries(folder), key=lambda entry: files.ending(entry) not in _TABLES)
    readers: dict[str, Reader] = {}
    origins: dict[str, Path] = {}
    others, doubtful = [], []
    for entry in entries:
        if not _may_be_table(entry) or (entry.is_dir() and not _holds_one_table(entry, origins)):
            others.append(entry.name)
            continue
        is_sure = files.ending(entry) in _TABLES
        for name, one in _tables_in(entry, read).items():
            if origins.setdefault(name, entry) == entry:
                readers[name] = whole_reader(one)
                doubtful += [] if is_sure else [name]
            elif is_sure:
                raise InputError(
                    f"Both {origins[name].name} and {entry.name} would be the table {name}. "
                    "Keep one."
                )
            else:
                others.append(entry.name)
    left_out = dict.fromkeys(others, "no table of its own")
    return Catalog(str(folder), readers, left_out=left_out, doubtful=doubtful, origins=origins)


def _holds_one_table(folder: Path, tables: dict[str, Path]) -> bool:
    """Whether a subfolder is a table. It is not if it holds an old copy of one of `tables`."""
    entries = list(filter(_may_be_table, _entries(folder)))
    return bool(entries) and tables.keys().isdisjoint(map(_name, entries)) and is_one_table(folder)


def _tables_in(entry: Path, read: Read) -> dict[str, Callable[[], pl.DataFrame]]:
    """A reader for each table of a file, by name. A workbook has a table for each sheet."""
    if entry.is_dir() or files.ending(entry) not in WORKBOOKS:
        return {_name(entry): partial(read_path, entry, read)}
    with suppress(InputError), files.reading(entry):  # Its reader will tell, unless it is ignored.
        sheets = filled_sheets(entry)
        return {one if sheets[1:] else _name(entry): partial(read, entry, one) for one in sheets}
    return {_name(entry): partial(read, entry)}


def read_path(path: Path, read: Read) -> pl.DataFrame:
    """Read one of several tables, which may also be a folder of text parts or JSON columns."""
    with files.reading(path):
        if path.is_dir() and not is_parquet(path):
            parts = [with_partitions(read(path / part).lazy(), part) for part in parts_of(path)]
            return pl.concat(parts, how="diagonal_relaxed").collect()
        if files.ending(path) == ".json" and files.start(path, "utf-8").lstrip()[:1] == "{":
            with suppress(json.JSONDecodeError):  # It has a record on each line.
                if table := _json_table(path.name, json.loads(files.read_bytes(path))):
                    return table.frame
    return read(path)


def _json_table(name: str, document: dict[str, Any]) -> InputTable | None:
    """A list of records under one name, or a list of values for each column, as pandas writes."""
    columns = [
        list(one.values()) if isinstance(one, dict) and all(map(str.isdecimal, one)) else one
        for one in document.values()
    ]
    lists = [one for one in columns if isinstance(one, list)]
    if len(lists) == 1 and all(isinstance(row, dict) for row in lists[0]):
        return from_records(name, lists[0])
    if len(lists) == len(columns) and len(set(map(len, lists))) == 1 and "data" not in document:
        return InputTable.of(name, zip(document, map(as_column, lists), strict=True))
    return None
