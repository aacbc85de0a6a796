"""Options, values and counts as messages spell them."""

import re
from typing import Any, SupportsInt

import numpy as np

_IRREGULAR = {"person": "people", "child": "children", "movie": "movies"} | {
    word: word for word in ("staff", "series", "species", "data", "media", "equipment", "aircraft")
}


def option(name: str) -> str:
    """An option as both kinds of user spell it."""
    return f"--{name.replace('_', '-')} ({name}= in Python)"


def shown(value: Any) -> str:
    """A user's value, quoted and cut short, with control characters escaped."""
    text = repr(value.item() if isinstance(value, np.generic) else value)
    return text if len(text) <= 60 else text[:57] + "..."


def listed(values: Any, most: int = 12) -> str:
    return ", ".join(map(shown, values[:most])) + (" and more" if len(values) > most else "")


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
