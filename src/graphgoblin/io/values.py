"""Users' own ids and classes: keeping, ordering and matching them.

They are held as int64 arrays where they can be, and otherwise as arrays of Python objects.
"""

from collections.abc import Iterable
from datetime import date, datetime
from itertools import repeat
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Vector

_NOT_SINGLE = "An id or a label is a list. Give a single value for each."


def as_column(values: Iterable[Any]) -> pl.Series:
    """A typed column where the values are of one plain type, else one of objects. NaN is a gap."""
    dtype: Any = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        array = np.asarray(values)
        return pl.Series(array.astype(dtype.newbyteorder("="), copy=False), nan_to_null=True)
    if getattr(dtype, "storage", None) == "pyarrow":
        return pl.from_pandas(values)  # type: ignore[call-overload]
    if hasattr(values, "isna"):
        values = values.to_numpy(dtype=object, na_value=None)  # type: ignore[attr-defined]
    items = list(values)
    kinds = set(map(type, items))
    if not kinds <= {int, str, type(None)}:
        items = [_plain(item) for item in items]
        kinds = set(map(type, items))
    kinds.discard(type(None))
    if kinds == {int} and max(map(abs, filter(None, items)), default=0) < 2**63:
        return pl.Series(items, dtype=pl.Int64)
    if len(kinds) <= 1 and kinds <= {str, float, bool, date, datetime}:
        return pl.Series(items)
    return pl.Series(items, dtype=pl.Object)


def _plain(item: Any) -> Any:
    if isinstance(item, np.generic) or getattr(item, "ndim", None) == 0:
        item = item.item()
    gap = type(item).__name__ in ("NAType", "NaTType") or (isinstance(item, float) and item != item)
    return None if gap else item


def objects(items: Iterable[Any]) -> Vector:
    return np.fromiter(items, dtype=object)


def as_values(column: pl.Series) -> Vector:
    """The values of a column without gaps."""
    if column.dtype.is_nested():
        raise InputError(_NOT_SINGLE)
    if (
        column.dtype.is_integer()
        and (whole := column.cast(pl.Int64, strict=False)).null_count() == 0
    ):
        return whole.to_numpy()
    return column.to_numpy() if column.dtype == pl.String else objects(column.to_list())


def as_ids(column: pl.Series) -> pl.Series:
    """A gap turns a pandas column of integers into floats: turn it back."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
        if ((column == column.floor()) & (column.abs() <= 2**53)).all():
            return column.cast(pl.Int64)
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column


def as_text(value: Any) -> str:
    """How a file would spell `value`."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def canonical_order(values: Vector) -> Indices:
    """An order that depends on the values alone, and is the same for 2, 10 as for "2", "10"."""
    if values.dtype != object:
        return np.argsort(values)
    if set(map(type, values)) == {str}:
        text = pl.col("text")
        digits = pl.when(text.str.contains(r"^[0-9]+$")).then(text.str.len_bytes())
        order = pl.arg_sort_by(digits, text, nulls_last=True)
        return pl.DataFrame({"text": values.tolist()}).select(order).to_series().to_numpy()
    keys = [(0, value, "") if isinstance(value, Real) else (1, 0, repr(value)) for value in values]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), dtype=int)


def numbered(*columns: pl.Series) -> tuple[Vector, list[Indices]]:
    """The distinct values of columns without gaps, in canonical order, and each cell's number."""
    if all(column.dtype.is_integer() for column in columns):
        low = min(int(column.min() or 0) for column in columns)  # type: ignore[arg-type]
        high = max(int(column.max() or 0) for column in columns)  # type: ignore[arg-type]
        if 0 <= low <= high < min(4 * len(columns[0]), 2**31):
            return _numbered_by_lookup([column.to_numpy() for column in columns], high)
    types = {column.dtype for column in columns}
    if len(types) == 1 and (columns[0].dtype == pl.String or columns[0].dtype.is_integer()):
        distinct = pl.concat([column.unique() for column in columns]).unique()
        values = as_values(distinct)
        order = canonical_order(values)
        places = pl.Series(np.arange(len(order), dtype=np.int32))
        codes = [column.replace_strict(distinct[order], places).to_numpy() for column in columns]
        return values[order], codes
    cells = [column.to_list() for column in columns]
    try:
        values = as_values(as_column(dict.fromkeys(cell for column in cells for cell in column)))
    except TypeError as error:
        raise InputError(_NOT_SINGLE) from error
    values = values[canonical_order(values)]
    return values, [places_in(values, objects(column)) for column in cells]


def _numbered_by_lookup(columns: list[Indices], high: int) -> tuple[Vector, list[Indices]]:
    present = np.zeros(high + 1, bool)
    for column in columns:
        present[column] = True
    if present.all():
        return np.arange(high + 1), columns
    places = np.cumsum(present, dtype=np.int32) - 1
    return np.flatnonzero(present), [places[column] for column in columns]


def places_in(values: Vector, wanted: Vector) -> Indices:
    """Where each of `wanted` is in `values`, or -1. Failing an equal, 7 finds "7", never "007"."""
    if values.dtype != object and wanted.dtype != object and len(values):
        if np.array_equal(values, np.arange(len(values))):
            return np.where((wanted >= 0) & (wanted < len(values)), wanted, -1)
        order = np.argsort(values, kind="stable")
        nearest = order[np.searchsorted(values[order], wanted).clip(max=len(values) - 1)]
        return np.where(values[nearest] == wanted, nearest, -1)
    places = _looked_up(values.tolist(), wanted.tolist())
    missing = np.flatnonzero(places < 0)
    if len(missing) and {*map(type, values), *map(type, wanted[missing])} != {str}:
        places[missing] = _looked_up(map(as_text, values), map(as_text, wanted[missing]))
    return places


def _looked_up(values: Iterable[Any], wanted: Iterable[Any]) -> Indices:
    index = {value: place for place, value in enumerate(values)}
    return np.fromiter(map(index.get, wanted, repeat(-1)), dtype=np.int64)


def lookalikes(values: Vector) -> list[str]:
    """Two texts that differ only in what a typist or a spreadsheet may change, if there are any."""
    if values.dtype != object:
        return []
    text = pl.Series([value for value in values if isinstance(value, str)], dtype=pl.String)
    loose = text.str.normalize("NFKC").str.to_lowercase().str.strip_chars()
    loose = loose.str.replace_all(r"^0+\B|\.0*$", "")
    twins = loose.filter(loose.is_duplicated())
    return text.filter(loose == twins[0]).to_list()[:2] if len(twins) else []
