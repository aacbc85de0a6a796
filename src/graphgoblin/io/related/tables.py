"""`Tables`, and the files, sheets or frames that it stands for."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.io import files, names
from graphgoblin.io.formats.workbook import sheet_names
from graphgoblin.io.log import Log
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.related.catalog import Catalog, split
from graphgoblin.io.related.databases import is_sqlite, is_url, read_database, without_secrets
from graphgoblin.io.sources import read_frame
from graphgoblin.wording import listed

Result = TypeVar("Result")

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_TABLES = (".csv", ".tsv", ".parquet", ".pq", ".jsonl", ".ndjson", ".feather", ".arrow")


@dataclass(frozen=True, eq=False, repr=False)
class Tables:
    """Tables that refer to each other by keys. Give it in place of a graph.

    Args:
        source: A mapping of names to data frames or paths, a folder of files, a workbook, a
            SQLite file, or a database URL. It is only read.
        keys: Foreign keys, as in `{"orders.customer_id": "customers.id"}`. Those that a database
            declares need not be given, nor those that names and values make plain.
        times: The column that dates each table's rows, as in `{"orders": "placed_at"}`, or None
            for a table that has no such column. Those that are plain need not be given.
    """

    source: Any
    keys: Mapping[str, str] | None = None
    times: Mapping[str, str | None] | None = None

    def __post_init__(self) -> None:
        if hasattr(self.source, "render_as_string"):  # SQLAlchemy's URL.
            object.__setattr__(self, "source", self.source.render_as_string(hide_password=False))
        if not isinstance(self.source, Mapping | str | os.PathLike):
            raise InputError(
                f"Cannot read tables from a {type(self.source).__name__}. Give a mapping of names "
                "to data frames or paths, a folder, a workbook, a SQLite file or a database URL."
            )
        if not isinstance(self.keys, Mapping | None):
            raise InputError("Give keys as a mapping: {'orders.customer_id': 'customers.id'}.")
        if not isinstance(self.times, Mapping | None):
            raise InputError("Give times as a mapping: {'orders': 'placed_at'}.")

    def __str__(self) -> str:
        if isinstance(self.source, Mapping):
            return listed(list(self.source))
        return without_secrets(self.source) if is_url(self.source) else os.fspath(self.source)

    def __repr__(self) -> str:
        return f"Tables({self})"


def as_tables(graph: Any, keys: Mapping[str, str] | None = None, label: Any = None) -> Any:
    """`graph` as `Tables` if it has keys or names several tables, and otherwise as it is."""
    if isinstance(graph, Tables):
        return graph
    if keys or is_url(graph) or _holds_tables(graph):
        return Tables(graph, keys)
    if not isinstance(graph, str | os.PathLike):
        return graph
    path = Path(os.path.expanduser(graph))  # noqa: PTH111, as Path's fails on an unknown user
    several = False
    if os.path.isdir(path):  # noqa: PTH112, as Path's fails on a long name
        several = not _is_one_table(path)
    elif os.path.isfile(path):  # noqa: PTH113
        with files.reading(path):
            if files.ending(path) in _WORKBOOKS:
                several = split(label, sheet_names(path))[0] is not None
            else:
                several = is_sqlite(path)
    return Tables(graph) if several else graph


def _holds_tables(graph: Any) -> bool:
    """Any other mapping is a graph, from each node to its neighbours."""
    values = islice(graph.values(), 1000) if isinstance(graph, Mapping) else ()
    return any(isinstance(one, os.PathLike) or hasattr(type(one), "columns") for one in values)


def _is_one_table(folder: Path) -> bool:
    """Whether `folder` holds the parts of one table, as Spark, Dask and Arrow write them."""
    entries = _entries(folder)
    if len(entries) < 2 or files.ending(folder) in _TABLES:
        return True
    if any(files.ending(entry) not in (".parquet", ".pq") for entry in entries):
        return False
    starts = {"".join(names.words(entry.name)[:1]) for entry in entries}
    with files.reading(folder):
        columns = {tuple(pl.scan_parquet(entry, glob=False).collect_schema()) for entry in entries}
    return len(columns) == 1 or starts == {"part"}


def _entries(folder: Path) -> list[Path]:
    """Its tables, without hidden files, a spreadsheet's lock files and the marks of a writer."""
    return sorted(
        entry
        for entry in folder.iterdir()
        if entry.name[0] not in "._~"
        and (
            files.ending(entry) in _TABLES + _WORKBOOKS
            or (entry.is_dir() and "=" not in entry.name and any(entry.glob("part*.parquet")))
        )
    )


def with_catalog(
    tables: Tables, use: Callable[[Catalog], Result], options: ReadOptions, log: Log
) -> Result:
    """What `use` makes of the catalog, whose tables can be read only until it returns."""
    source = tables.source
    if is_url(source):
        return read_database(source, use)
    # The other options speak of the edge table, or of the target's.
    plain = ReadOptions(encoding=options.encoding, separator=options.separator, header=True)

    def read(one: Any, sheet: str | None = None) -> pl.DataFrame:
        if isinstance(one, Mapping | list):
            raise InputError(f"A table is a {type(one).__name__}. Give a data frame or a path.")
        return read_frame(one, plain, log, sheet).frame

    if isinstance(source, Mapping):
        readers = {str(name): partial(read, one) for name, one in source.items()}
        return use(Catalog("the tables", readers))
    if os.path.isdir(folder := os.path.expanduser(source)):  # noqa: PTH111, PTH112
        paths = _by_name(_entries(Path(folder)))
        return use(Catalog(folder, {name: partial(read, path) for name, path in paths.items()}))
    path = files.as_path(source)
    assert path is not None
    with files.reading(path):
        sheets = _filled_sheets(path) if files.ending(path) in _WORKBOOKS else []
        is_database = is_sqlite(path)
    if is_database:
        return read_database(path, use)
    if not sheets:
        raise InputError(
            f"{path.name} is neither a workbook nor a SQLite file. Give one of those, or the "
            "folder that holds a file for each table."
        )
    return use(Catalog(path.name, {sheet: partial(read, path, sheet) for sheet in sheets}))


def _filled_sheets(path: Path) -> list[str]:
    import fastexcel

    book = fastexcel.read_excel(files.read_bytes(path, "bytes of markup"))
    return [name for name in book.sheet_names if book.load_sheet(name, n_rows=0).width]


def _by_name(paths: list[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in paths:
        name = Path(path.stem if files.is_gzipped(path) else path.name).stem
        if found.setdefault(name, path) != path:
            raise InputError(
                f"Both {found[name].name} and {path.name} would be the table {name}. Keep one."
            )
    return found
