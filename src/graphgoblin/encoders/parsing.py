"""Numbers, booleans, times and lists from text, as people and spreadsheets write them.

Each reader takes a whole column, since one cell rarely tells which convention it follows. Where
a column reads two ways, the `style` of an earlier one decides.
"""

import re
from dataclasses import dataclass, replace

import polars as pl

from graphgoblin.encoders.calendars import in_english, zone_offsets
from graphgoblin.errors import InputError
from graphgoblin.wording import counted, option, shown

GAPS = {"", "na", "n/a", "n.a.", "nan", "null", "none", "<na>", "?", "-", "--", "\\n"}
GAPS |= {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#nv", "#n/d", "#n/b"}
GAPS |= {".", "(null)", "[null]", "<null>", "(blank)", "<nil>"}
"""What stands for a missing feature, in lower case. An id or a label can be any of these."""

_TRUTH = dict.fromkeys(["true", "yes", "t", "y"], 1.0) | dict.fromkeys(
    ["false", "no", "f", "n"], 0.0
)
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_DAY_FIRST = ["%d/%m/%y", "%d/%m/%Y"]
_MONTH_FIRST = ["%m/%d/%y", "%m/%d/%Y"]
_UNMISTAKABLE = ["%Y/%m/%d", "%d/%B/%y", "%d/%B/%Y", "%B/%d/%Y", "%Y/%B/%d"]
_TIME = (
    r"[T :](\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*([AaPp][Mm])?\s*(?:Z|UTC|GMT)?"
    r"(?:([-+])(\d\d?):?(\d\d)?)?\s*[\[(]?([A-Z]{3,5}|[A-Z]\w+/[\w/-]+)?[\])]?$"
)
_YEAR = r"((?:1[89]|20)\d\d)"
_CLOCK = r"^(?:(\d+) days?,? )?(\d+):([0-5]\d)(?::([0-5]\d))?(\.\d+)?\s*([AaPp][Mm])?$"
_UNIT = r"\s*[\p{L}°][\p{L}°/. ]{0,15}[23]?$"
_QUOTED = r"""'[^']*'|"[^"]*\""""
_TWO_WAYS = {
    "a number": ("as thousands or as decimals", "Write them without marks between thousands"),
    "a date": ("day first or month first", "Write them as 2024-01-31"),
    "a time": ("as hours or as minutes", "Write them all with hours, minutes and seconds"),
}


@dataclass(frozen=True)
class Parsed:
    values: pl.Series
    """Float64, with gaps."""
    doubt: str = ""
    """What the user should check, as the end of a sentence about the column."""
    style: str = ""
    """Which of two conventions the column follows, if it shows that."""
    unit: str = ""
    remedy: str = ""
    """How to write the column instead, if it reads two ways and nothing shows which is meant."""

    def check(self, where: str, remedy: str = "") -> None:
        """Refuse a column that reads two ways. `where` names it. `remedy` is another way out."""
        if self.remedy:
            other = remedy or f"give the column to {option('ignore')}"
            fault = f"{where[0].upper()}{where[1:]} {self.doubt}"
            raise InputError(f"{fault}. {self.remedy}, or {other}.")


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


def parse_numbers(text: pl.Series, style: str = "") -> Parsed | None:
    """Takes a decimal comma, grouped digits, a currency sign and accountants' negatives."""
    values = text.cast(pl.Float64, strict=False)
    if values.count() == text.count() and style != "decimal comma":
        dotted = text.str.contains(".", literal=True).any()
        if style or not dotted or not text.str.contains(r"^(0|-?[1-9]\d{0,2}(\.\d{3})?)$").all():
            return Parsed(values, style="decimal point" if dotted else "")
    bare = text.str.replace_all("−", "-", literal=True).str.replace_all(r"[\p{Sc}%]", "")
    bare = bare.str.strip_chars().str.replace(r"^\((.*)\)$|^(.*\d)-$", "-${1}${2}")
    readings = {
        "decimal point": _grouped(bare, ",", "."),
        "decimal comma": _grouped(bare, ".", ","),
    }
    parsed = _best(text, readings, style, "a number")
    if parsed and parsed.remedy and (style := _by_thousands(bare, readings)):
        return _best(text, readings, style, "a number")
    return parsed


def _by_thousands(text: pl.Series, readings: dict[str, pl.Series]) -> str:
    """The style of numbers whose every mark has three digits after it, if it shows or is moot."""
    point, comma = readings.values()
    marked, plain = text.filter(point != comma), point.filter((point == comma) & (point != 0))
    if len(plain) == 0:  # Both readings have the same order and ratios.
        return "decimal point"
    # Whoever writes 345 for 345.000 writes 1.5 for 1.500 too, and seldom has a whole number.
    if plain.n_unique() > 2 or marked.str.ends_with("0").any():
        return max(readings, key=lambda name: readings[name].abs().sum())
    return ""


def parse_quantities(text: pl.Series, style: str = "", unit: str = "") -> Parsed | None:
    """Numbers, bare or in one unit, as in "57 kg". A value in another unit is not read."""
    if parsed := parse_numbers(text, style):
        return parsed
    text = text.str.replace(r"^([A-Z]{3}) ([^\p{L}]*\d)$", "${2} ${1}")  # A currency, as in USD 12.
    units = text.str.extract(rf"^[^\p{{L}}]*\d\s*%?({_UNIT[:-1]})$").str.strip_chars(" .")
    units = units.str.to_lowercase().str.replace(r"(\p{L}{2})s$", "$1")
    if units.count() == 0:
        return None
    unit = unit or units.drop_nulls().mode().sort()[0]
    parsed = parse_numbers(_without(unit, units, text), style)
    return parsed and replace(parsed, unit=unit)


def _without(unit: str, units: pl.Series, text: pl.Series) -> pl.Series:
    """Beside "1.2k", a bare 950 is in another unit. Only 0 is the same in all."""
    others = text.zip_with(units.is_not_null() | (text == "0"), text + " (no unit)")
    return text.str.replace(_UNIT, "").zip_with(units.eq_missing(unit), others)


def _grouped(text: pl.Series, group: str, point: str) -> pl.Series:
    whole = rf"([1-9]\d{{0,2}}([{group} '’]\d{{3}})+|\d*)"
    whole = rf"({whole}|[1-9]\d?(,\d\d)+,\d{{3}})" if group == "," else whole  # India's 12,34,567.
    # The digits of other scripts would not be read, and make the pattern slow to compile.
    pattern = rf"^[-+]?{whole}([{point}]\d*)?([eE][-+]?\d+)?$".replace(r"\d", "[0-9]")
    fits = text.str.contains(pattern).fill_null(False)
    digits = text.str.replace_all(f"[{group} '’]", "").str.replace(",", ".", literal=True)
    return digits.set(~fits, None).cast(pl.Float64, strict=False)


def parse_dates(text: pl.Series, style: str = "") -> Parsed | None:
    """Seconds since 1970. A time without a zone is taken as UTC."""
    no_dates = text.str.contains(r"^(-?infinity|NaT|0000-00-00.*)$").fill_null(False)
    text = text.set(no_dates, None)  # As PostgreSQL, pandas and MySQL write a gap.
    # C, Java and Twitter put the year last: Tue Jan 05 09:15:00 CET 2016.
    moments = text.str.replace(rf"( \d\d:\d\d:\d\d(?: \S+)?) {_YEAR}$", " ${2}${1}")
    days = in_english(moments.str.replace(_TIME, "")).str.replace_all(r"[-./, 年月日년월일]+", "/")
    days = _first_days(days.str.strip_suffix("/"))
    if days.str.contains(r"^\w{1,9}/\w{1,9}/\d{1,4}$").sum() <= text.count() / 2:
        return None
    hour, minute, second, half, sign, *zone, name = moments.str.extract_groups(
        _TIME
    ).struct.unnest()
    hours, minutes, seconds, zone_hours, zone_minutes = (
        part.cast(pl.Float64).fill_null(0) for part in (hour, minute, second, *zone)
    )
    hours = _of_24(hours, half)
    offset = (60 * zone_hours + zone_minutes) * (1 - 2 * sign.eq_missing("-").cast(pl.Float64))
    time = 3600 * hours + 60 * (minutes - offset) + seconds
    readings = {
        name: 86400 * _days(days, order + _UNMISTAKABLE) + time
        for name, order in {"day first": _DAY_FIRST, "month first": _MONTH_FIRST}.items()
    }
    if (name := name.set(sign.is_not_null(), None)).count():
        readings = {order: each - zone_offsets(name, each) for order, each in readings.items()}
    return _best(text, readings, style or _usual_order(text, days), "a date")


def _usual_order(text: pl.Series, days: pl.Series) -> str:
    """Points are only written day first. A 1 that stays over the years is the first of a month."""
    first, second, year = days.str.extract_groups(r"^0?(\d+)/0?(\d+)/(\d+)$").struct.unnest()
    if year.n_unique() > 1 + year.has_nulls() and (first == "1").all() != (second == "1").all():
        return "day first" if (first == "1").all() else "month first"
    return "day first" if text.str.contains(r"^\d\d?\. ?\d\d?\.").any() else ""


def _first_days(days: pl.Series) -> pl.Series:
    """A month or a quarter stands for its first day: 2020/01, Jan/2020, 2020/Q1."""
    if not days.str.contains(r"^\w+/?\w+$").any():
        return days
    days = days.str.replace(rf"^[Qq]([1-4])/?{_YEAR}$", "${2}Q${1}")
    for quarter in range(1, 5):
        days = days.str.replace(rf"^{_YEAR}/?[Qq]{quarter}$", f"${{1}}/{3 * quarter - 2:02}")
    days = days.str.replace(rf"^{_YEAR}/(\d\d?)$|^(\d\d?)/{_YEAR}$", "${1}${4}/${2}${3}/01")
    return days.str.replace(rf"^(\p{{L}}+/{_YEAR})$", "01/${1}")


def _of_24(hours: pl.Series, half: pl.Series) -> pl.Series:
    afternoon = half.str.to_lowercase() == "pm"
    return (hours % 12 + 12 * afternoon.cast(pl.Float64)).fill_null(hours)


def parse_clock(text: pl.Series, style: str = "") -> Parsed | None:
    """Times of day and durations, in seconds. 8:07 is hours, but beside 1:02:03 it is minutes."""
    *parts, half = text.str.extract_groups(_CLOCK).struct.unnest()
    days, first, second, third, fraction = (part.cast(pl.Float64) for part in parts)
    values = 3600 * _of_24(first, half) + 60 * second + third.fill_null(0)
    short = first.is_not_null() & third.is_null() & half.is_null()
    unclear = False
    if not style and short.any():
        style = "minutes" if third.count() or fraction.count() else "hours"
        # Durations that mostly lack hours have few of them. Times of day do not.
        unclear = (first.filter(third.is_not_null()) > 5).any() and (first.filter(short) < 24).all()
    if style == "minutes":
        values = (values / 60).zip_with(short, values)
    values += 86400 * days.fill_null(0) + fraction.fill_null(0)
    parsed = _best(text, {"": values}, "", "a time")
    if parsed and unclear:
        return _two_ways(values, text.filter(short), "a time")
    return parsed and replace(parsed, style=style)


def are_lists(text: pl.Series) -> bool:
    """Whether every cell is in brackets, as Python, JSON and databases write a list."""
    return bool(text.str.contains(r"(?s)^(\[.*\]|\{[^:]*\}|set\(\))$").all())


def parse_lists(text: pl.Series, separators: str = ";|,") -> pl.Series:
    """`jazz;folk` or `['jazz', 'folk']` as a list, split at the first of `separators` in use."""
    if text.str.contains(r"^\(.*\)$").all() or are_lists(text):
        text = text.str.replace(r"(?s)^set\(\)$|^.(.*).$", "${1}")
        if text.str.contains(rf"^(({_QUOTED})[,\s]*)*$").all():
            items = text.str.extract_all(_QUOTED)
            return items.list.eval(pl.element().str.slice(1).str.head(-1))
        separators = ",;|"
    text = text.str.replace(r"^\[(.*)\]$", "${1}")
    used = (mark for mark in separators if text.str.contains(mark, literal=True).any())
    spaced = text.str.contains(rf"^(\s*{NUMBER}(\s+{NUMBER})*\s*)?$").all()
    mark = next(used, r"\s" if spaced else r"\n")
    item = pl.element().str.strip_chars(' \t"').str.replace(r"^'(.*)'$", "${1}")
    return text.str.extract_all(f"[^{mark}]+").list.eval(item.filter(item != ""))


def _days(text: pl.Series, formats: list[str]) -> pl.Series:
    dates = (text.str.to_date(form, strict=False) for form in formats)
    return pl.select(pl.coalesce(dates)).to_series().cast(pl.Int32).cast(pl.Float64)


def _best(text: pl.Series, readings: dict[str, pl.Series], style: str, kind: str) -> Parsed | None:
    """The reading that fits the most cells, if it fits nearly all."""
    ranked = sorted(readings, key=lambda name: (-readings[name].count(), name != style))
    best, other = readings[ranked[0]], readings[ranked[-1]]
    unread = text.filter(best.is_null()).drop_nulls()
    if len(unread) > 0.2 * text.count():
        return None
    shows = ranked[0] if best.count() > other.count() else ""
    if not (shows or style) and (best != other).any():
        return _two_ways(best, text.filter(best != other), kind)
    if len(unread):
        count, example = counted(len(unread), "value"), shown(unread.min())
        doubt = f"has {count} that cannot be read as {kind}, such as {example}"
        return Parsed(best, doubt, shows or style)
    return Parsed(best, style=shows or (style if (best != other).any() else ""))


def _two_ways(values: pl.Series, unclear: pl.Series, kind: str) -> Parsed:
    ways, remedy = _TWO_WAYS[kind]
    doubt = f"has values such as {shown(unclear.min())} that cannot be read for certain: {ways}"
    return Parsed(values, doubt, remedy=remedy)
