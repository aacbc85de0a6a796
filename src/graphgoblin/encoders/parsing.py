"""Numbers, booleans and dates from text, as people and spreadsheets write them.

Each reader takes a whole column, since one cell rarely tells which convention it follows.
"""

import re
from dataclasses import dataclass

import polars as pl

from graphgoblin.wording import counted, shown

GAPS = {"", "na", "n/a", "n.a.", "nan", "null", "none", "<na>", "?", "-", "--", "\\n"}
GAPS |= {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
"""What stands for a missing feature, in lower case. An id or a label can be any of these."""

_TRUTH = dict.fromkeys(["true", "yes", "t", "y"], 1.0) | dict.fromkeys(
    ["false", "no", "f", "n"], 0.0
)
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_DAY_FIRST = ["%d/%m/%y", "%d/%m/%Y"]
_MONTH_FIRST = ["%m/%d/%y", "%m/%d/%Y"]
_UNMISTAKABLE = ["%Y/%m/%d", "%d/%B/%y", "%d/%B/%Y", "%B/%d/%Y"]
_TIME = r"[T ](\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*([AaPp][Mm])?(?:Z|UTC|([-+])(\d\d):?(\d\d)?)?$"


@dataclass(frozen=True)
class Parsed:
    values: pl.Series
    """Float64, with gaps."""
    doubt: str = ""
    """What the user should check, as the end of a sentence about the column."""


def is_number(text: str) -> bool:
    return re.fullmatch(NUMBER, text) is not None


def with_gaps(text: pl.Series) -> pl.Series:
    if (text.str.len_bytes() > text.str.len_chars()).any():
        text = text.str.normalize("NFKC")
    text = text.str.strip_chars()
    return text.set(text.str.to_lowercase().is_in(GAPS).fill_null(False), None)


def parse_booleans(text: pl.Series) -> Parsed | None:
    values = text.str.to_lowercase().replace_strict(_TRUTH, default=None, return_dtype=pl.Float64)
    return Parsed(values) if values.count() == text.count() else None


def parse_numbers(text: pl.Series) -> Parsed | None:
    """Takes a decimal comma, grouped digits, a currency sign and accountants' negatives."""
    values = text.cast(pl.Float64, strict=False)
    if values.count() == text.count():
        # 345 beside 1.943, and never 1.5, is how a point between thousands looks.
        dotted = text.filter(text.str.contains(".", literal=True))
        if (
            0 < len(dotted) < text.count()
            and text.str.contains(r"^(0|-?[1-9]\d{0,2}(\.\d{3})?)$").all()
        ):
            return Parsed(values, _two_ways(dotted, "with a decimal point"))
        return Parsed(values)
    bare = text.str.replace_all("−", "-", literal=True).str.replace_all(r"[\p{Sc}%]", "")
    bare = bare.str.strip_chars().str.replace(r"^\((.*)\)$|^(.*\d)-$", "-${1}${2}")
    return _best(text, [_grouped(bare, ",", "."), _grouped(bare, ".", ",")], "a number")


def _grouped(text: pl.Series, group: str, point: str) -> pl.Series:
    whole = rf"([1-9]\d{{0,2}}([{group} '’]\d{{3}})+|\d*)"
    fits = text.str.contains(rf"^[-+]?{whole}([{point}]\d*)?([eE][-+]?\d+)?$").fill_null(False)
    digits = text.str.replace_all(f"[{group} '’]", "").str.replace(",", ".", literal=True)
    return digits.set(~fits, None).cast(pl.Float64, strict=False)


def parse_dates(text: pl.Series) -> Parsed | None:
    """Seconds since 1970. A time without a zone is taken as UTC."""
    days = text.str.replace(_TIME, "").str.replace_all(r"[-./, ]+", "/")
    if days.str.contains(r"^\w{1,9}/\w{1,9}/\d{1,4}$").sum() <= text.count() / 2:
        return None
    hour, minute, second, half, sign, *zone = text.str.extract_groups(_TIME).struct.unnest()
    hours, minutes, seconds, zone_hours, zone_minutes = (
        part.cast(pl.Float64).fill_null(0) for part in (hour, minute, second, *zone)
    )
    afternoon = half.str.to_lowercase() == "pm"
    hours = (hours % 12 + 12 * afternoon.cast(pl.Float64)).fill_null(hours)
    offset = (60 * zone_hours + zone_minutes) * (1 - 2 * sign.eq_missing("-").cast(pl.Float64))
    time = 3600 * hours + 60 * (minutes - offset) + seconds
    readings = [_days(days, order + _UNMISTAKABLE) for order in (_DAY_FIRST, _MONTH_FIRST)]
    return _best(text, [86400 * reading + time for reading in readings], "a date")


def _days(text: pl.Series, formats: list[str]) -> pl.Series:
    dates = (text.str.to_date(form, strict=False) for form in formats)
    return pl.select(pl.coalesce(dates)).to_series().cast(pl.Int32).cast(pl.Float64)


def _best(text: pl.Series, readings: list[pl.Series], kind: str) -> Parsed | None:
    """The reading that fits the most cells, if it fits nearly all."""
    best, other = sorted(readings, key=lambda reading: -reading.count())
    unread = text.filter(best.is_null()).drop_nulls()
    if len(unread) > 0.2 * text.count():
        return None
    if len(unread):
        count, example = counted(len(unread), "value"), shown(unread.min())
        return Parsed(best, f"has {count} that cannot be read as {kind}, such as {example}")
    if other.count() == best.count() and not best.equals(other):
        chosen = "day first" if kind == "a date" else "with commas between thousands"
        return Parsed(best, _two_ways(text.filter(best != other), chosen))
    return Parsed(best)


def _two_ways(text: pl.Series, chosen: str) -> str:
    return f"has values such as {shown(text.min())} that read two ways, and were read {chosen}"
