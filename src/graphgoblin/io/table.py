"""A user's table, from a file or from any kind of data frame."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.io import names
from graphgoblin.io.column_types import settled
from graphgoblin.io.values import as_column
from graphgoblin.wording import listed, option, shown

Role = Literal["edge", "node", "label", "feature"]


@dataclass(frozen=True, eq=False)
class InputTable:
    name: str
    frame: pl.DataFrame
    form: Literal["cells", "named", "unnamed", "mapping"] = "named"
    """With "cells", any header is still among the rows. A "mapping" has columns id and values."""
    directed: bool | None = None
    """Whether its edges have a direction, where the file says."""
    separator: str = ""
    """The separator of the cells, if it was delimited text."""

    def __post_init__(self) -> None:
        # Polars takes these names for patterns, in every operation on such a column.
        titles = self.frame.columns
        if patterns := {name for name in titles if name == "*" or name[:1] + name[-1:] == "^$"}:
            frame = self.frame.clone()
            frame.columns = [f"{name} " if name in patterns else name for name in titles]
            object.__setattr__(self, "frame", frame)
        object.__setattr__(self, "frame", settled(self.frame))

    @classmethod
    def of(
        cls, name: str, columns: Iterable[tuple[Any, pl.Series]], form: Any = "named"
    ) -> "InputTable":
        """A table of those named columns. A name that repeats gets a number, as in "age (2)"."""
        seen: Counter[str] = Counter()
        renamed = []
        for title, column in columns:
            seen[title := str(title)] += 1
            renamed.append(column.alias(title if seen[title] == 1 else f"{title} ({seen[title]})"))
        return cls(name, pl.DataFrame(renamed), form)

    def __bool__(self) -> bool:
        return self.frame.width > 0

    def find(self, wanted: str | int | None) -> str | None:
        """The column of that name, else of that name in another spelling, else in that place."""
        columns, text = self.frame.columns, str(wanted)
        if wanted is None or text in columns:
            return None if wanted is None else text
        if f"{text} " in columns:
            return f"{text} "
        if text.removeprefix("-").isdecimal():
            columns = (
                columns[1:] if self.form == "named" and columns[:1] == [names.INDEX] else columns
            )
            place = int(text)
            return columns[place - (place > 0)] if 0 < abs(place) <= len(columns) else None
        alike = self.called({names.plain(text)})
        return alike[0] if len(alike) == 1 else None

    def require(self, wanted: str | int, flag: str) -> str:
        found = self.find(wanted)
        if found is None:
            raise InputError(f"There is no column {shown(wanted)} in {self.name}. {self.ask(flag)}")
        return found

    def called(self, spellings: Collection[str]) -> list[str]:
        return [name for name in self.frame.columns if names.plain(name) in spellings]

    def ask(self, flag: str) -> str:
        """The remedy for a column that cannot be found."""
        if self.form == "unnamed":
            return f"It has no header: give {option(flag)} a position from 1 to {self.frame.width}."
        return f"Give {option(flag)} one of: {listed(self.frame.columns)}."


def from_mapping(name: str, keys: Iterable[Any], values: Iterable[Any]) -> InputTable:
    ids, column = as_column(keys), as_column(values)
    if column.dtype == pl.Object and all(isinstance(value, dict) for value in column):
        records = from_records(name, column.to_list()).frame
        return InputTable.of(name, [(names.INDEX, ids), *records.to_dict().items()])
    return InputTable.of(name, [("id", ids), (names.VALUES, column)], "mapping")


def from_records(
    name: str, rows: list[dict[Any, Any]], defaults: Mapping[Any, Any] | None = None
) -> InputTable:
    """A table with a row for each dict. `defaults` fill in the keys that some rows lack."""
    keys = {key: (defaults or {}).get(key) for key in {key: None for row in rows for key in row}}
    columns = ((key, as_column(row.get(key, gap) for row in rows)) for key, gap in keys.items())
    return InputTable.of(name, columns)
