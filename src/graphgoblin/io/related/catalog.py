"""What a source of tables offers, before any of them is read."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.io import names
from graphgoblin.io.schema import Key
from graphgoblin.wording import listed, shown

Frames = Mapping[str, pl.DataFrame]
Primary = dict[str, tuple[str, ...]]
"""The columns of each table's primary key."""

KEYS = "--key TABLE.COLUMN=TABLE.COLUMN (keys= in Python)"


@dataclass(frozen=True, eq=False)
class Reader:
    columns: Callable[[], list[str]]
    without: Callable[[Collection[str]], pl.DataFrame]
    """Reads the table without those columns, which a database is then not asked for."""


def whole_reader(read: Callable[[], pl.DataFrame]) -> Reader:
    """A reader of a file or a data frame, which is read once and whole."""
    once = cache(read)
    return Reader(lambda: once().columns, lambda columns: once().drop(columns))


@dataclass(frozen=True, eq=False)
class Catalog:
    name: str
    readers: Mapping[str, Reader]
    primary: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The primary keys that are declared."""
    keys: Sequence[Key] = ()
    """The foreign keys that are declared."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """What else the source holds, and why it is left out. One with a reader is read if named."""
    doubtful: Collection[str] = ()
    """Files that may be no tables at all, and are left out if they cannot be read."""
    equals: Callable[[Key, int], dict[str, str] | None] = lambda *_: None
    """For a column of a declared key: each value that the database matches to another spelling."""
    origins: Mapping[str, Any] = field(default_factory=dict)
    """The data frame or the path that each table is read from."""
    connection: Any = None
    """Or else that to their database."""


def find(wanted: Any, among: Iterable[str]) -> str | None:
    """That name, or else the only one that differs from it in letter case or punctuation."""
    among = list(among)
    alike = [name for name in among if names.plain(name) == names.plain(wanted)]
    return str(wanted) if str(wanted) in among else alike[0] if len(alike) == 1 else None


def require(wanted: Any, among: Iterable[str], kind: str, where: str) -> str:
    among = list(among)
    if (found := find(wanted, among)) is None:
        raise InputError(
            f"There is no {kind} {shown(wanted)} in {where}. Give one of: {listed(among, 30)}."
        )
    return found


def split(path: Any, tables: Iterable[str]) -> tuple[str | None, str]:
    """The table of "table.column", if it names one, and the rest. Both may have dots in them."""
    text, tables = str(path), list(tables)
    for place in reversed(range(len(text))):
        if text[place] == "." and (table := find(text[:place], tables)):
            return table, text[place + 1 :]
    return None, text
