"""What a column holds, whatever type it is stored as: text in a CSV file may be any of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import polars as pl

from graphgoblin.encoders import parsing
from graphgoblin.encoders.parsing import NUMBER, Parsed, with_gaps
from graphgoblin.encoders.styles import reads_two_ways
from graphgoblin.runtime.stored import stored

Content = Literal["number", "flag", "date", "time", "code", "text", "list"]

_NUMBERS = rf"^[\[(]?\s*(?:{NUMBER}(?:[,;|\s]+{NUMBER})*)?[,\s]*[\])]?$"
_FIGURE = r"(?i)\d|inf|na[nt]"
"""What every number, date or time has in it."""
_FEW = 20
_GLANCE = 2000
"""What does not fit this many cells, spread over a column, is not tried on the rest."""


@stored("reading/1")
@dataclass(frozen=True)
class Reading:
    content: Content
    style: str = ""
    """Such as "decimal comma" or "month first", where the column showed it."""
    unit: str = ""

    def read(self, column: pl.Series) -> Parsed | None:
        """`column` as Float64, text or lists, or None if it holds something else."""
        column = _plain(column)
        if column.count() == 0:
            kinds = {"code": pl.String, "text": pl.String, "list": pl.List(pl.String)}
            gaps = pl.Series(column.name, dtype=kinds.get(self.content, pl.Float64))  # type: ignore[arg-type]
            return Parsed(gaps.extend_constant(None, len(column)))
        if self.content == "list":
            return Parsed(column if column.dtype == pl.List else _lists(_text(column)))
        if self.content in ("code", "text"):
            text = _text(column)
            return Parsed(text.str.replace(r"\.0*$", "") if self.content == "code" else text)
        if column.dtype == pl.String:
            return self._parse(column)
        stored_as = _stored_as(column.dtype)
        fits = stored_as == self.content or (stored_as, self.content) == ("number", "flag")
        return Parsed(_numbers(column)) if fits else None

    def _parse(self, text: pl.Series) -> Parsed | None:
        if self.content == "date":
            return parsing.parse_dates(text, self.style)
        if self.content == "time":
            return parsing.parse_clock(text, self.style)
        return parsing.parse_quantities(text, self.style, self.unit) or parsing.parse_booleans(text)


def recognise(
    column: pl.Series, *, key: bool = False, style: str = ""
) -> tuple[Reading, Parsed] | None:
    """How to read `column`, and what that gives.

    The whole numbers of a `key` are codes. Numbers that read two ways follow the table's `style`.
    """
    declared, column = column.dtype in (pl.Categorical, pl.Enum), _plain(column)
    if not is_readable(column):
        return None
    content = _stored_as(column.dtype)
    if key and content in ("number", "text") and column.dtype != pl.Boolean:
        whole = _text(column).str.contains(r"^-?\d+(\.0*)?$").all()
        content = "code" if whole and column.drop_nulls().n_unique() > 2 else content
    if content == "text" and not declared:
        if style and reads_two_ways(column) and (parsed := parsing.parse_quantities(column, style)):
            return Reading("number", style, parsed.unit), parsed
        return _recognise_text(column)
    # Where the fit had fractions, a later 70.125 is one too.
    has_fractions = column.dtype.is_float() and (column.drop_nulls().head(_GLANCE) % 1 > 0).any()
    reading = Reading(content, "decimal point" if has_fractions else "")
    return (reading, parsed) if (parsed := reading.read(column)) else None


def _recognise_text(text: pl.Series) -> tuple[Reading, Parsed]:
    if text.str.contains(r"^\d+$").all() and text.str.contains(r"^0\d").any():
        return Reading("code"), Parsed(text)
    parsers: dict[Content, Callable[[pl.Series], Parsed | None]] = {
        "number": parsing.parse_quantities,
        "flag": parsing.parse_booleans,
        "date": parsing.parse_dates,
        "time": parsing.parse_clock,
    }
    present = text.drop_nulls()
    glance = present.sample(_GLANCE, seed=0) if len(present) > 10 * _GLANCE else None
    if present.str.contains(_FIGURE).sum() < len(present) / 2:  # Most text has none.
        parsers = {"flag": parsing.parse_booleans}
    for content, parse in parsers.items():
        if (glance is None or parse(glance)) and (parsed := parse(text)):
            if parsed.unit and parsed.values.count() < len(present) and text.n_unique() <= _FEW:
                break  # 3G, 4G and Wi-Fi lose nothing as categories.
            return Reading(content, parsed.style, parsed.unit), parsed
    if text.str.contains(_NUMBERS).all() or parsing.are_lists(text):
        return Reading("list"), Parsed(_lists(text))
    mixed = present.str.contains(r"^[\d.,]+ \p{L}+$").all() and text.n_unique() > _FEW
    remark = "has numbers in several units, read as text" if mixed else ""
    return Reading("text"), Parsed(text, remark)


def _plain(column: pl.Series) -> pl.Series:
    """One type for each kind of content, with null for every gap."""
    if column.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        return with_gaps(column.cast(pl.String))
    if column.dtype.is_float():
        return column.fill_nan(None)
    return column.arr.to_list() if column.dtype == pl.Array else column


def is_readable(column: pl.Series) -> bool:
    """Whether its type is one of numbers, text, times, or lists of them."""
    if isinstance(dtype := column.dtype, pl.List | pl.Array):
        return not dtype.inner.is_nested()
    return not (dtype.is_nested() or dtype in (pl.Object, pl.Binary))


def _stored_as(dtype: pl.DataType) -> Content:
    if dtype.is_numeric() or dtype == pl.Boolean:
        return "number"
    if dtype.is_temporal():
        return "date" if dtype in (pl.Date, pl.Datetime) else "time"
    return "list" if dtype == pl.List else "text"


def _numbers(column: pl.Series) -> pl.Series:
    """Dates and times are in seconds, as they are when read from text."""
    per_second = 1.0
    if column.dtype.is_temporal():
        unit = getattr(column.dtype, "time_unit", "day" if column.dtype == pl.Date else "ns")
        per_second = {"day": 1 / 86400, "ms": 1e3, "us": 1e6, "ns": 1e9}[unit]
    return (column.to_physical() if per_second != 1 else column).cast(pl.Float64) / per_second


def _text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.List:
        return column.cast(pl.List(pl.String)).list.join(" ")
    text = column.dt.to_string() if column.dtype == pl.Duration else column.cast(pl.String)
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text


def _lists(text: pl.Series) -> pl.Series:
    numbers = text.str.contains(_NUMBERS).all()
    return text.str.extract_all(NUMBER) if numbers else parsing.parse_lists(text)
