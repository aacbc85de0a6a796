"""The ids in the user's other tables, by which a reader tells a node from a header or a gap."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from graphgoblin.encoders.parsing import is_number
from graphgoblin.graph import Vector
from graphgoblin.io.table import InputTable


class Mentions:
    def __init__(self, tables: Sequence[InputTable]) -> None:
        self._tables = tables

    def __call__(self, ids: Sequence[str] | Vector) -> int:
        """The most of these ids that any one column holds."""
        wanted = pl.Series(ids, dtype=pl.String).implode()
        return max((key.filter(key.is_in(wanted)).n_unique() for key in self._keys), default=0)

    @cached_property
    def _keys(self) -> list[pl.Series]:
        """The columns that could be ids, without a first cell that could be a header."""
        found = []
        for table in self._tables:
            top = table.frame.row(0)[:2] if table.form == "cells" and table.frame.height else None
            headed = top is not None and (top == ("0", "1") or not is_number(top[0] or ""))
            for column in table.frame[int(headed) :, :20]:
                if column.dtype in (pl.String, pl.Categorical) or column.dtype.is_integer():
                    text = column.cast(pl.String)
                    if 2 * text.head(1000).n_unique() > text.head(1000).count():
                        found.append(text)
        return found
