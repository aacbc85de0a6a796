"""How a table writes its numbers, for the columns that do not show it themselves."""

import polars as pl

from graphgoblin.encoders.parsing import with_gaps

_EITHER = r"^[^\d.,]*(0|[1-9]\d{0,2}([.,]\d{3})?)[^\d.,]*$"
_SHOWING = {
    "decimal comma": r"^\W*([\d.]+,(\d\d?|\d{4,})|0,\d+|\d{1,3}(\.\d{3}){2,3})[\s\p{Sc}%]*$",
    "decimal point": r"^\W*([\d,]+\.(\d\d?|\d{4,})|0\.\d+|\d{1,3}(,\d{3}){2,3})[\s\p{Sc}%]*$",
}


def reads_two_ways(text: pl.Series) -> bool:
    """Whether each point or comma has three digits after it, as in 49.670."""
    if not with_gaps(text.drop_nulls().head(100)).str.contains(_EITHER).all():
        return False
    text = with_gaps(text)
    return bool(text.str.contains(_EITHER).all() and text.str.contains(r"\d[.,]\d").any())


def number_style(frame: pl.DataFrame) -> str:
    """A decimal comma or point, if the columns of text that show either agree."""
    columns = [column.head(1000) for column in frame[:, :200] if column.dtype == pl.String]
    found = {
        style
        for column in columns
        for style, pattern in _SHOWING.items()
        if column.str.contains(pattern).sum() > with_gaps(column).count() / 4
    }
    return found.pop() if len(found) == 1 else ""
