"""Data frames of pandas, Polars and Arrow."""

import re
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.io import names
from graphgoblin.io.column_types import allow_any_offset
from graphgoblin.io.table import InputTable, Role, from_mapping
from graphgoblin.io.values import as_column


def is_frame(source: Any) -> bool:
    kinds = hasattr(source, "iloc"), isinstance(source, pl.LazyFrame)
    return any(kinds) or hasattr(source, "__arrow_c_stream__")


def _from_arrow(column: Any) -> pl.Series:
    lacking = re.search(r"decimal256|run_end_encoded|_interval|union<", str(column.type))
    return as_column(column.to_pylist()) if lacking else pl.Series(column)


def from_frame(source: Any, role: Role) -> InputTable:
    name = f"the {role} table"
    allow_any_offset()
    if hasattr(source, "column_names"):
        return InputTable.of(
            name, zip(source.column_names, map(_from_arrow, source.columns), strict=True)
        )
    if not hasattr(source, "iloc"):
        lazy = isinstance(source, pl.LazyFrame)
        return InputTable(name, source.collect() if lazy else pl.DataFrame(source))
    if role == "edge" and source.index.nlevels > 1:  # As grouping by both ends leaves it.
        source = source.reset_index()
    index = source.index.to_flat_index()
    if source.ndim == 1:
        return from_mapping(f"the {role}s", index, source)
    columns = [(title, as_column(column)) for title, column in source.items()]
    if index.name is not None or not np.array_equal(index, np.arange(len(index))):
        title = names.INDEX if index.name is None or index.name in source else index.name
        columns.insert(0, (title, as_column(index)))
    return InputTable.of(name, columns)
