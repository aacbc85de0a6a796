"""How a table writes its numbers and dates, for the columns that do not show it themselves."""

import polars as pl

from graphgoblin.encoders.parsing import with_gaps

_EITHER = r"^[^\d.,]*(0|[1-9]\d{0,2}([.,]\d{3})?)[^\d.,]*$"
_SHOWING = {
    "decimal comma": r"^\W*([\d.]+,(\d\d?|\d{4,})|0,\d+|\d{1,3}(\.\d{3}){2,3})[\s\p{Sc}%]*$",
    "decimal point": r"^\W*([\d,]+\.(\d\d?|\d{4,})|0\.\d+|\d{1,3}(,\d{3}){2,3})[\s\p{Sc}%]*$",
}
_ORDERS = {
    "day first": r"^(1[3-9]|2\d|3[01])[-/.](0?\d|1[0-2])[-/.](19|20)?\d\d\b",
    "month first": r"^(0?\d|1[0-2])[-/.](1[3-9]|2\d|3[01])[-/.](19|20)?\d\d\b",
}


def date_order(frame: pl.DataFrame) -> str:
    """Day first or month first, if the columns of text that show either agree."""
    columns = [column for column in frame[:, :200] if column.dtype == pl.String]
    found = {
        order
        for column in columns
        if column.drop_nulls().head(100).str.contains(r"^\d\d?[-/.]\d\d?[-/.]\d\d").any()
        for order, pattern in _ORDERS.items()
        if column.str.contains(pattern).any()
    }
    return found.pop() if len(found) == 1 else ""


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
        if (count := column.str.contains(pattern).sum()) and count > with_gaps(column).count() / 4
    }
    return found.pop() if len(found) == 1 else ""
