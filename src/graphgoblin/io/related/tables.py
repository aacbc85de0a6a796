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
from graphgoblin.io import files
from graphgoblin.io.formats.workbook import filled_sheets, sheet_names
from graphgoblin.io.log import Log
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.related.catalog import Catalog, split, whole_reader
from graphgoblin.io.related.databases import is_sqlite, is_url, read_database, without_secrets
from graphgoblin.io.related.folders import WORKBOOKS, folder_catalog, is_one_table, read_path
from graphgoblin.io.sources import read_frame
from graphgoblin.wording import listed

Result = TypeVar("Result")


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
        several = not is_one_table(path)
    elif os.path.isfile(path):  # noqa: PTH113
        with files.reading(path):
            if files.ending(path) in WORKBOOKS:
                several = split(label, sheet_names(path))[0] is not None
            else:
                several = is_sqlite(path)
    return Tables(graph) if several else graph


def _holds_tables(graph: Any) -> bool:
    """Any other mapping is a graph, from each node to its neighbours."""
    values = islice(graph.values(), 1000) if isinstance(graph, Mapping) else ()
    return any(isinstance(one, os.PathLike) or hasattr(type(one), "columns") for one in values)


def with_catalog(
    tables: Tables, use: Callable[[Catalog], Result], options: ReadOptions, log: Log
) -> Result:
    """What `use` makes of the catalog, whose tables can be read only until it returns."""
    source = tables.source
    if is_url(source):
        return read_database(source, use)

    def read(one: Any, sheet: str | None = None) -> pl.DataFrame:
        if isinstance(one, Mapping | list):
            raise InputError(f"A table is a {type(one).__name__}. Give a data frame or a path.")
        return read_frame(one, options.for_other_files(), log, sheet).frame

    def read_any(one: Any) -> pl.DataFrame:
        return read_path(path, read) if (path := files.as_path(one)) else read(one)

    if isinstance(source, Mapping):
        readers = {str(name): whole_reader(partial(read_any, one)) for name, one in source.items()}
        origins = {str(name): one for name, one in source.items()}
        return use(Catalog("the tables", readers, origins=origins))
    if os.path.isdir(folder := os.path.expanduser(source)):  # noqa: PTH111, PTH112
        return use(folder_catalog(Path(folder), read))
    path = files.as_path(source)
    assert path is not None
    with files.reading(path):
        sheets = filled_sheets(path) if files.ending(path) in WORKBOOKS else []
        is_database = is_sqlite(path)
    if is_database:
        return read_database(path, use)
    if not sheets:
        raise InputError(
            f"{path.name} is neither a workbook nor a SQLite file. Give one of those, or the "
            "folder that holds a file for each table."
        )
    readers = {sheet: whole_reader(partial(read, path, sheet)) for sheet in sheets}
    return use(Catalog(path.name, readers, origins=dict.fromkeys(sheets, path)))
