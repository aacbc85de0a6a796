"""The values of the types that GraphML and GEXF declare."""

import re
from contextlib import suppress
from typing import Any

_WHOLE = {"int", "integer", "long", "short", "byte", "biginteger"}
_REAL = {"float", "double", "bigdecimal"}


def typed(text: str | None, kind: str) -> Any:
    """A value that is not of its declared type stays text, so that its column shows it."""
    if not text or not text.strip():
        return None
    kind = kind.lower()
    if kind.startswith(("list", "vector_")):
        items = re.split(r"[|,;]", text.strip().removeprefix("[").removesuffix("]"))
        kind = kind.removeprefix("list").removeprefix("vector_")
        return [typed(item.strip(" '\""), kind) for item in items if item.strip()]
    with suppress(ValueError, KeyError):
        if kind == "boolean":
            return {"true": True, "1": True, "false": False, "0": False}[text.strip().lower()]
        if kind in _WHOLE | _REAL:
            return int(text) if kind in _WHOLE and text.strip("-+ \n").isdecimal() else float(text)
    return text
