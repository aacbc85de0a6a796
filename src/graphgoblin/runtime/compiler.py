"""The decorator that turns a loop into a kernel."""

from collections.abc import Callable
from typing import Any

import numba

# Reassociation lets sums vectorise; NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"reassoc", "contract"}}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` at its first call, and keep the machine code on disk if possible."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # Neither the install nor the home folder is writable.
        return numba.njit(**_OPTIONS)(function)
