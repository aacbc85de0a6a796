"""The types of columns, settled as a table is read, and their values as keys are compared."""

import json
import os
from functools import cache
from uuid import UUID
from zoneinfo import available_timezones

import polars as pl

from graphgoblin.encoders.parsing import GAPS, parse_dates
from graphgoblin.io.values import as_ids, as_text, as_whole_numbers

_WHOLE = r"^(0|-?[1-9][0-9]{0,17})(\.0+)?$"
_UUID = r"^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"
_ISO_DATE = r"^\d{4}-\d\d-\d\d"
_GLANCE = 1000
_named_zones = cache(available_timezones)


def allow_any_offset() -> None:
    """Polars panics at a zone such as +05:30 unless it is told not to, in the environment."""
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")


def settled(frame: pl.DataFrame) -> pl.DataFrame:
    """`frame` with rare types, such as Arrow's extensions, converted to the usual ones."""
    odd = [name for name, dtype in frame.schema.items() if _is_odd(dtype)]
    return frame.with_columns(_settled(frame[name]) for name in odd) if odd else frame


def _is_odd(dtype: pl.DataType) -> bool:
    zone = getattr(dtype, "time_zone", None)
    is_offset = zone not in (None, "UTC") and zone not in _named_zones()
    return is_offset or isinstance(dtype, pl.BaseExtension | pl.Float16)


def _settled(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if isinstance(dtype, pl.BaseExtension):
        column = column.ext.storage()
        if dtype.ext_name() == "pandas.period":
            return _period_starts(column, json.loads(dtype.ext_metadata() or "{}")["freq"])
        return column.cast(pl.Boolean) if dtype.ext_name() == "arrow.bool8" else column
    return column.cast(pl.Float32) if dtype == pl.Float16 else column.dt.convert_time_zone("UTC")


def _period_starts(periods: pl.Series, frequency: str) -> pl.Series:
    """The first day of each of pandas' periods, which count from 1970. Shorter ones stay counts."""
    unit = frequency.partition("-")[0]
    if months := {"Y": 12, "A": 12, "Q": 3, "M": 1}.get(unit):
        count = pl.lit(periods) * months
        return pl.select(pl.date(1970 + count // 12, count % 12 + 1, 1).alias(periods.name))[:, 0]
    return periods.cast(pl.Int32).cast(pl.Date) if unit == "D" else periods


def spelled_bytes(value: bytes) -> str:
    """Bytes as a database exports them: as a UUID, or else as hexadecimal digits."""
    return str(UUID(bytes=value)) if len(value) == 16 else f"\\x{value.hex()}"


def are_gaps(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.to_lowercase().is_in(GAPS).fill_null(True)


def comparable(column: pl.Series) -> pl.Series:
    """A key's values as Int64 or text, spelled the same whatever format stored them.

    A word such as NA is a gap among numbers and dates. Among other words it may be Namibia.
    """
    column = as_ids(column)
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds()
    if column.dtype.is_integer():
        whole = column.cast(pl.Int64, strict=False)
        return whole if whole.null_count() == column.null_count() else column.cast(pl.String)
    if column.dtype in (pl.Date, pl.Datetime):
        return _spelled_dates(column)
    if column.dtype in (pl.Object, pl.Binary) or column.dtype.is_nested():
        column = pl.Series(column.name, list(map(_spelled, column.to_list())), pl.String)
    text = column.cast(pl.String)
    if column.dtype == pl.Decimal or column.dtype.is_float():
        return text.str.replace(r"(\.\d*[1-9])0+$|\.0+$", "${1}")
    return _from_text(text.replace("", None))


def _from_text(text: pl.Series) -> pl.Series:
    first = text.drop_nulls().head(_GLANCE)
    if not (first.str.contains(rf"^-?\d|{_UUID}") | are_gaps(first)).all():
        return text
    if text.str.contains(_WHOLE).all():
        return text.str.replace(r"\.0+$", "").cast(pl.Int64)
    present = text.set(are_gaps(text), None)
    if present.count() == 0:
        return text
    if first.str.contains(",").any() and present.str.contains(r"^[1-9]\d{0,2}(,\d{3})*$").all():
        present = present.str.replace_all(",", "")  # As a spreadsheet shows whole numbers.
    if (whole := as_whole_numbers(present)) is not None or present.str.contains(_WHOLE).all():
        return (present if whole is None else whole).str.replace(r"\.0+$", "").cast(pl.Int64)
    if present.str.contains(_UUID).all():
        return present.str.to_lowercase()
    if present.str.contains(rf"{_ISO_DATE}$").all():
        return present
    if present.str.contains(_ISO_DATE).all() and (dates := from_dates(present)) is not None:
        return dates
    return present if present.cast(pl.Float64, strict=False).count() == present.count() else text


def from_dates(text: pl.Series) -> pl.Series | None:
    """`text` as `comparable` spells dates, or None unless all are unambiguous dates."""
    if (dates := parse_dates(text)) is None or dates.doubt:
        return None
    moments = (1e6 * dates.values).round().cast(pl.Int64).cast(pl.Datetime("us"))
    return _spelled_dates(moments).alias(text.name)


def _spelled_dates(dates: pl.Series) -> pl.Series:
    return dates.cast(pl.Datetime("us")).dt.to_string("%F %T%.f").str.strip_suffix(" 00:00:00")


def _spelled(value: object) -> str | None:
    if value is None:
        return None
    return spelled_bytes(value) if isinstance(value, bytes) else as_text(value)


def are_numbers(values: pl.Series) -> bool:
    """Whether at least half are numbers. One stray word says nothing about the others."""
    return 2 * values.cast(pl.Float64, strict=False).count() >= values.count()


def are_fractions(values: pl.Series) -> bool:
    """Whether `comparable` values have decimals, and so are measures and not ids."""
    if values.dtype == pl.Int64:
        return False
    first = values.drop_nulls().head(_GLANCE).cast(pl.String)
    return bool(first.str.contains(r"[.,]").any() and first.str.contains(r"^\W?[\d.,]+$").all())


def are_dates(values: pl.Series) -> bool:
    return bool(values.drop_nulls().head(_GLANCE).cast(pl.String).str.contains(_ISO_DATE).all())
