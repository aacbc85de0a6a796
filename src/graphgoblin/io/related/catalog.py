"""What a source of tables offers, before any of them is read."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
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
class Catalog:
    name: str
    readers: Mapping[str, Callable[[], pl.DataFrame]]
    primary: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The primary keys that are declared."""
    keys: Sequence[Key] = ()
    """The foreign keys that are declared."""
    views: Collection[str] = ()
    """Tables that are read only if they are named, as they repeat what others hold."""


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
