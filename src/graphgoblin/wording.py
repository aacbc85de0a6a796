"""Options, values and counts as messages spell them."""

import re
from collections.abc import Sequence
from typing import Any, SupportsInt

import numpy as np

_IRREGULAR = {"person": "people", "child": "children", "movie": "movies"} | {
    word: word for word in ("staff", "series", "species", "data", "media", "equipment", "aircraft")
}
STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being between both but
    by can could did do does each for from had has have he her here him his how i if in into is it
    its may me more most much my no nor not of on one only or other our out over s she should so
    some such t than that the their them then there these they this those through to too under up
    us very was we were what when where which while who why will with would you your
    da das de del der des di die du e el en et il la le les los o un una und une van von y
    """.split()  # noqa: SIM905
)
"""Words that no reader takes for a reason, in English and in names from other languages."""


def option(name: str) -> str:
    """An option as both kinds of user spell it."""
    return f"--{name.replace('_', '-')} ({name}= in Python)"


def shown(value: Any) -> str:
    """A user's value, quoted and cut short, with control characters escaped."""
    text = repr(value.item() if isinstance(value, np.generic) else value)
    return text if len(text) <= 60 else text[:57] + "..."


def listed(values: Any, most: int = 12) -> str:
    return ", ".join(map(shown, values[:most])) + (" and more" if len(values) > most else "")


def series(texts: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def amount(value: float, digits: int = 4) -> str:
    """To so many digits, but a whole number under a million is never rounded."""
    size = abs(value)
    if size >= 1e15 or size < 10 ** (digits - 1):
        return f"{value + 0:.{digits}g}"
    for name, unit in (("trillion", 1e12), ("billion", 1e9), ("million", 1e6)):
        if size >= unit:
            return f"{value / unit:.{digits}g} {name}"
    return f"{value:,.0f}" if size >= 10_000 else f"{value:.0f}"  # A year has no comma.


def on_average(counts: Any) -> str:
    return f", against {amount(counts.mean(), 3)} on average"


def rate(share: float) -> str:
    """Only 0 and 1 are 0% and 100%."""
    least = min(share, 1 - share)
    digits = 0 if least >= 0.01 or least <= 0 else min(-int(np.floor(np.log10(least))) - 2, 6)
    return f"{share:.{digits}%}"


def duration(seconds: float) -> str:
    """In the largest of days, hours, minutes and seconds that it has one of."""
    units = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}
    unit = next((name for name, size in units.items() if seconds >= size), "second")
    count = seconds / units[unit]
    text = f"{count:,.0f}" if count >= 10 else f"{count:.2g}"
    return f"{text} {unit}{'' if text == '1' else 's'}"


def day(seconds: float) -> str:
    """A date, with its time in UTC unless that is midnight."""
    return str(np.datetime64(int(seconds), "s")).removesuffix("T00:00:00").replace("T", " ")


def counted(count: SupportsInt, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"


def plural(table: str) -> str:
    """What to call the rows of a table: "invoice lines" for InvoiceLine."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", table).lower().split() or ["row"]
    *first, last = words[len(words) > 1 and words[0] in ("dim", "fact", "tbl") :]
    if not (last.isascii() and last.isalpha()) or len(last) < 3:
        first, last = [*first, last], "rows"
    elif last in _IRREGULAR:
        last = _IRREGULAR[last]
    elif last not in _IRREGULAR.values() and not re.search("[^su]s$", last):
        last = re.sub("(?<=[^aeiou])y$", "ie", last)
        last += "es" if re.search("(s|x|ch|sh)$", last) else "s"
    return " ".join([*first, last])


def singular(nouns: str) -> str:
    """The inverse of `plural`."""
    first, space, last = nouns.rpartition(" ")
    regular = re.sub(
        "(?:(?<=ss)|(?<=x)|(?<=[cs]h)|(?<=[^o]us))es$|s$", "", re.sub("ies$", "y", last)
    )
    return first + space + next((one for one in _IRREGULAR if _IRREGULAR[one] == last), regular)


def count_of(count: SupportsInt, nouns: str) -> str:
    """As `counted`, for what `plural` gave."""
    return f"{int(count):,} {singular(nouns) if count == 1 else nouns}"
