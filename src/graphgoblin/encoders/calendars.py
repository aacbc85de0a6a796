"""The words in dates: months and weekdays in many languages, and the names of time zones."""

import re
from functools import cache
from zoneinfo import available_timezones

import polars as pl

_LANGUAGES = "en es fr de it pt nl sv da nb fi pl cs sk hu ro hr sl tr el ru uk bg ca id ms ar he"
_ENGLISH = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_FILLERS = {"de", "del", "d", "of", "the", "le", "den", "г", "года", "р", "r", "kl", "um", "at"}
_FILLERS |= {"st", "nd", "rd", "th", "er", "º", "a", "las", "à", "feira"}
_WORD = r"[\p{L}\p{M}]+"
_HOURS_AHEAD = {
    "WEST": 1.0,
    "BST": 1,
    "CET": 1,
    "CEST": 2,
    "MEZ": 1,
    "MESZ": 2,
    "EET": 2,
    "EEST": 3,
}
_HOURS_AHEAD |= {"MSK": 3, "IST": 5.5, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10}
_HOURS_AHEAD |= {"AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3, "EDT": -4, "EST": -5, "CDT": -5}
_HOURS_AHEAD |= {"CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}


def in_english(days: pl.Series) -> pl.Series:
    """Dates with a name for the month as "5/jan/2016", in the language that has most of them."""
    for pattern in (r"\p{L}{3}", r"(^|[^0-9])([0-9]{2}){1,2}([^0-9]|$)"):
        if (days.str.contains(pattern) & (days.str.len_chars() < 60)).sum() <= days.count() / 2:
            return days
    distinct = days.drop_nulls().unique()
    tokens = distinct.str.to_lowercase().str.extract_all(rf"{_WORD}|\d+")
    words = {
        word for word in tokens.explode().drop_nulls().unique() if word[0].isalpha()
    } - _FILLERS
    if not 1 <= len(words) <= 100:
        return days
    best: dict[str, str] = {}
    for language in _LANGUAGES.split():
        best = max(best, _names(language), key=lambda names: len(words & names.keys()))
        if words <= best.keys():
            break
    spelled = pl.element().replace(dict.fromkeys(_FILLERS, "") | best)
    joined = tokens.list.eval(spelled.filter(spelled != "")).list.join("/")
    return days.replace(distinct, joined)


@cache
def _names(language: str) -> dict[str, str]:
    """The English for each name of a month, and nothing for that of a weekday."""
    from babel import Locale

    locale, found = Locale(language), {"sept": "sep"}
    for names, english in ((locale.days, [""] * 7), (locale.months, ["", *_ENGLISH])):
        for context in ("format", "stand-alone"):
            for width in ("abbreviated", "wide"):
                for number, name in names[context][width].items():
                    word = re.findall(r"[^\s.'’-]+", name.lower().removesuffix("-feira"))[-1]
                    found[word] = english[number]
    return found


def zone_offsets(zones: pl.Series, seconds: pl.Series) -> pl.Series:
    """How many seconds each clock is ahead of UTC. An unknown name of a zone counts as UTC."""
    hours = list(map(float, _HOURS_AHEAD.values()))
    offsets = 3600 * zones.replace_strict(list(_HOURS_AHEAD), hours, default=0.0)
    regions = [zone for zone in zones.drop_nulls().unique() if "/" in zone]
    for zone in available_timezones().intersection(regions) if regions else ():
        clock = (1000 * seconds).cast(pl.Int64).cast(pl.Datetime("ms"))
        local = clock.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        ahead = (local.dt.base_utc_offset() + local.dt.dst_offset()).dt.total_seconds()
        offsets = ahead.cast(pl.Float64).zip_with(zones.eq_missing(zone), offsets)
    return offsets.fill_null(0)
