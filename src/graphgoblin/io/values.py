"""Users' own ids and classes: keeping, ordering and matching them.

They are held as int64 arrays where they can be, and otherwise as arrays of Python objects.
"""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from itertools import repeat
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Vector
from graphgoblin.wording import shown

_COUNT = r"^(0|[1-9][0-9]{0,17})$"
"""Text that becomes an integer without loss. Integers are much quicker to number."""
_NOT_SINGLE = "An id or a label is a list. Give a single value for each."


def as_column(values: Any) -> pl.Series:
    """A typed column where the values are of one plain type, else one of objects. NaN is a gap."""
    dtype: Any = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "biufmM":
        array = np.asarray(values)
        array = array.astype(np.float32) if dtype.char == "e" else array
        if dtype.kind in "mM" and np.datetime_data(dtype)[0] not in ("ms", "us", "ns"):
            array = array.astype(f"{dtype.kind}8[ms]")
        return pl.Series(array.astype(array.dtype.newbyteorder("="), copy=False), nan_to_null=True)
    if getattr(dtype, "tz", None) is not None:
        return as_column(values.array.tz_convert(None)).dt.replace_time_zone("UTC")
    if getattr(dtype, "freq", None) is not None:  # pandas' periods stand for their starts.
        return as_column(values.array.to_timestamp())
    if getattr(dtype, "storage", None) == "pyarrow":
        return pl.Series(values)
    if hasattr(values, "isna"):
        values = values.astype(object)  # Or a gap turns categories that are integers into floats.
    items = list(values)
    kinds = set(map(type, items))
    if len(kinds) == 1 and (type(items[0]) is int or isinstance(items[0], np.integer)):
        with suppress(OverflowError):
            return pl.Series(np.array(items, dtype=type(items[0])))
    if not kinds <= {int, str, type(None)}:
        items = [_plain(item) for item in items]
        kinds = set(map(type, items))
    kinds.discard(type(None))
    if kinds == {int} and max(map(abs, filter(None, items)), default=0) < 2**63:
        return pl.Series(items, dtype=pl.Int64)
    if len(kinds) <= 1 and kinds <= {str, float, bool, date, datetime, timedelta}:
        return pl.Series(items)
    return pl.Series(items, dtype=pl.Object)


def _plain(item: Any) -> Any:
    """A NumPy scalar as Python's own, and NaN, NA or NaT as None."""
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
    """A column of ids in its plain type.

    Floats and decimals that are all whole become integers, since one gap makes pandas turn integers
    into floats. Categories become text.
    """
    if column.dtype == pl.Decimal and (column == column.floor()).all():
        whole = column.cast(pl.Int64, strict=False)
        return whole if whole.count() == column.count() else column
    if column.dtype.is_float():
        column = column.fill_nan(None)
        if ((column == column.floor()) & (column.abs() <= 2**53)).all():
            return column.cast(pl.Int64)
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column


def as_whole_numbers(text: pl.Series) -> pl.Series | None:
    """`text` with "7" for "7.0" and "100000" for "1e+05". None unless all are whole numbers."""
    floats = text.str.contains(r"^(0|[1-9]\d*)[.,]0+$|^\d(\.\d+)?[eE]\+\d\d$")
    floats &= ~text.str.contains(r"^\d\.\d{4}[1-9][eE]\+(0[6-9]|[1-9])")  # Rounded to six digits.
    if not floats.any() or not (floats | text.str.contains(_COUNT)).all():
        return None
    whole = as_ids(text.str.replace(",", ".").cast(pl.Float64))
    return whole.cast(pl.String) if whole.dtype.is_integer() else None


def as_text(value: Any) -> str:
    """How a file would spell `value`."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_texts(column: pl.Series) -> pl.Series:
    """`as_text` of each cell. Gaps stay gaps."""
    if column.dtype == pl.String:
        return column
    cells = (column.fill_nan(None) if column.dtype.is_float() else column).to_list()
    texts = [None if cell is None else as_text(cell) for cell in cells]
    return pl.Series(column.name, texts, pl.String)


def as_strings(values: Vector) -> pl.Series | None:
    """`values` as a column, if they are all text."""
    if values.dtype != object or set(map(type, values)) != {str}:
        return None
    return pl.Series(values.tolist(), dtype=pl.String)


def _text_order(column: pl.Series) -> pl.Series:
    text = pl.col("text")
    digits = pl.when(text.str.contains(r"^[0-9]+$")).then(text.str.len_bytes())
    return column.to_frame("text").select(pl.arg_sort_by(digits, text, nulls_last=True)).to_series()


def canonical_order(values: Vector) -> Indices:
    """An order that depends on the values alone, and is the same for 2, 10 as for "2", "10"."""
    if values.dtype != object:
        return np.argsort(values)
    if (text := as_strings(values)) is not None:
        return _text_order(text).to_numpy()
    if set(map(type, values)) in ({date}, {datetime}):  # As their text is ordered.
        return pl.Series(values.tolist()).arg_sort().to_numpy()
    keys = [(0, value, "") if isinstance(value, Real) else (1, 0, repr(value)) for value in values]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), dtype=int)


def numbered(*columns: pl.Series) -> tuple[Vector, list[Indices]]:
    """The distinct values of columns without gaps, in canonical order, and each cell's number."""
    types = {column.dtype for column in columns}
    if types == {pl.String} and all(column.str.contains(_COUNT).all() for column in columns):
        values, codes = numbered(*(column.cast(pl.Int64) for column in columns))
        return pl.Series(values).cast(pl.String).to_numpy(), codes
    if all(dtype.is_integer() for dtype in types):
        ranges: list[Any] = [end or 0 for one in columns for end in (one.min(), one.max())]
        if min(ranges) >= 0 and max(ranges) < min(4 * len(columns[0]), 2**31):
            return _numbered_by_lookup([column.to_numpy() for column in columns], max(ranges))
    if len(types) == 1 and (columns[0].dtype == pl.String or columns[0].dtype.is_integer()):
        distinct = pl.concat(columns).unique()
        distinct = distinct[_text_order(distinct)] if types == {pl.String} else distinct.sort()
        return as_values(distinct), [rows_named(distinct, column) for column in columns]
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
    """Where each of `wanted` is in `values`, which are distinct, or -1.

    Where no value is equal, the text is compared: 7 finds "7", but never "007".
    """
    if values is wanted:
        return np.arange(len(values))
    if values.dtype != object and wanted.dtype != object:
        if np.array_equal(values, np.arange(len(values))):
            return np.where((wanted >= 0) & (wanted < len(values)), wanted, -1)
        return rows_named(pl.Series(values), pl.Series(wanted)).astype(np.int64)
    texts = [
        as_strings(each) if each.dtype == object else pl.Series(each).cast(pl.String)
        for each in (values, wanted)
    ]
    if texts[0] is not None and texts[1] is not None:
        return rows_named(texts[0], texts[1]).astype(np.int64)
    places = _looked_up(values.tolist(), wanted.tolist())
    missing = np.flatnonzero(places < 0)
    if len(missing):
        places[missing] = _looked_up(map(as_text, values), map(as_text, wanted[missing]))
    return places


def rows_named(ids: pl.Series, wanted: pl.Series) -> Indices:
    """`places_in` for columns: the place of each of `wanted` among the distinct `ids`, or -1."""
    if {ids.dtype, wanted.dtype} <= {pl.Int32, pl.Int64} and ids.count() == len(ids) > 0:
        ids, wanted = ids.cast(pl.Int64), wanted.cast(pl.Int64)
        numbers = ids.to_numpy()
        low, high = int(numbers.min()), int(numbers.max())
        if high - low < 4 * len(ids) and -(2**62) < low < 2**62:  # A lookup beats a hash join.
            rows = np.full(high - low + 3, -1, np.int32)
            rows[numbers - (low - 1)] = np.arange(len(ids), dtype=np.int32)
            return rows[(wanted.clip(low - 1, high + 1) - (low - 1)).fill_null(0).to_numpy()]
    elif ids.dtype != wanted.dtype:
        ids, wanted = ids.cast(pl.String), wanted.cast(pl.String)
    index = ids.to_frame("key").with_columns(row=pl.int_range(pl.len(), dtype=pl.Int32))
    found = wanted.to_frame("key").join(index, "key", "left", maintain_order="left")
    return found["row"].fill_null(-1).to_numpy()


def _looked_up(values: Iterable[Any], wanted: Iterable[Any]) -> Indices:
    index = {value: place for place, value in enumerate(values)}
    return np.fromiter(map(index.get, wanted, repeat(-1)), dtype=np.int64)


def lookalikes(values: Vector) -> str:
    """A phrase that names two values which differ only in case, spaces or zeros, or else ""."""
    if values.dtype != object:
        return ""
    text = pl.Series(list(map(str, values)), dtype=pl.String)
    if text.str.contains(_COUNT).all() and text.n_unique() == len(text):
        return ""
    loose = text.str.normalize("NFKC").str.to_lowercase().str.strip_chars()
    loose = loose.str.replace_all(r"^0+\B|\.0*$", "")
    if loose.n_unique() == len(loose):
        return ""
    twins = values[(loose == loose.filter(loose.is_duplicated())[0]).to_numpy()][:2]
    # An accent can be part of a letter, or follow it, and print the same.
    same = len({unicodedata.normalize("NFC", shown(twin)) for twin in twins}) == 1
    return " and ".join(map(ascii if same else shown, twins))
