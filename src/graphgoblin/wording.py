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


def counted(count: SupportsInt, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"
