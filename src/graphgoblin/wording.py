"""Options, values and counts as messages spell them."""

from typing import Any, SupportsInt

import numpy as np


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
