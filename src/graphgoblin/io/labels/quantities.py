"""Whether labels that are numbers measure something, or only name classes."""

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.graph import Vector
from graphgoblin.io import names
from graphgoblin.io.features import typed
from graphgoblin.io.labels.cells import Cells
from graphgoblin.io.labels.numbers import parsed_numbers
from graphgoblin.io.log import Log
from graphgoblin.wording import listed, option

_CODES = {"class", "classes", "category", "code", "id", "type", "kind", "group", "cluster"}
_CODES |= {"community", "segment", "zip", "zipcode", "postcode", "topic", "region", "district"}
_MEASURES = {"price", "cost", "amount", "cents", "revenue", "sales", "income", "salary", "spend"}
_MEASURES |= {"year", "age", "days", "minutes", "seconds", "duration", "count", "total", "quantity"}
_MEASURES |= {"score", "views", "visits", "votes", "citations", "population", "n", "num"}


def are_quantities(cells: Cells, log: Log) -> bool:
    column = typed(cells.column)
    if column.dtype.is_nested() or not (parsed := parsed_numbers(column.unique(), cells.style)):
        return False
    values = (parsed_numbers(column, cells.style) or parsed).values.drop_nulls().to_numpy()
    distinct, sizes = np.unique(values[np.isfinite(values)], return_counts=True)
    found = f"{len(distinct):,} different values among {len(column):,}"
    if (distinct % 1).any():
        verdict: bool | None = len(distinct) > min(20, max(len(column) / 2, 4))
        if verdict and len(distinct) > len(column) / 2:
            return True
    elif len(distinct) <= 10 or (column.dtype == pl.String and column.str.contains(r"^0\d").any()):
        return False
    elif len(distinct) > 20 and column.dtype == pl.String and _have_units(column):
        verdict = True
    else:
        verdict = _by_name(cells.title, len(distinct))
        verdict = _by_spread(distinct, sizes) if verdict is None else verdict
    if verdict is None:
        raise InputError(
            f"The labels in {cells.where} may be amounts or codes: there are {found}, such as "
            f"{listed(column.head(3))}. Give 'regression' or 'classification' to {option('task')}."
        )
    taken, other = ("numbers", "classification") if verdict else ("classes", "regression")
    log.notes.append(
        f"The labels in {cells.where} were taken as {taken}: there are {found}. If that is wrong, "
        f"give '{other}' to {option('task')}."
    )
    return verdict


def _have_units(text: pl.Series) -> bool:
    return text.str.contains(r"[\p{Sc}%]|\d[., ]\d{3}\b|\d \p{L}").sum() > len(text) / 2


def _by_name(title: str, count: int) -> bool | None:
    """Whether the column's name suggests a quantity. None if it suggests nothing.

    The last telling word decides: a "price class" is a class, and a "class size" is not.
    """
    for word in reversed(names.words(title)):
        if word in _CODES:
            return False
        if word in _MEASURES | {"size"} and count > 12:
            return True
    return None


def _by_spread(distinct: Vector, sizes: Vector) -> bool | None:
    """Whether the values are spread like a quantity. None if that cannot be told.

    Neighbouring values of a quantity are about as common as each other, and codes are not.
    `distinct` are whole numbers in ascending order, and `sizes` say how often each occurs.
    """
    if len(distinct) <= min(20, sizes.sum() / 2):
        return False
    step = np.gcd.reduce(np.diff(distinct).clip(max=2**53).astype(np.int64))
    filled = len(distinct) / (np.ptp(distinct) / step + 1)
    numbering = distinct[0] in (0, 1) and step == 1 and filled > 0.5
    roots = np.sqrt(sizes) - np.sqrt(sizes).mean()
    smooth = roots[1:] @ roots[:-1] > 0.6 * (roots @ roots) and sizes.var() > sizes.mean()
    if numbering:  # Classes may be numbered by their size, but then none is skipped.
        return bool(smooth and (filled < 1 or (np.diff(sizes) > 0).any()))
    even = sizes.var() < 2 * sizes.mean() and (filled > 0.5 or sizes.mean() < 5)
    if smooth or ((even or np.median(sizes) == 1) and not _recur(distinct, sizes, step)):
        return True
    return False if len(distinct) <= 100 else None


def _recur(distinct: Vector, sizes: Vector, step: int) -> bool:
    """Whether values repeat far more often than close values occur, and not for being round."""
    sizes = np.where(sizes > 10, 1, sizes)  # A zero, a cap or the head of a long tail.
    ties = sizes * (sizes - 1) / 2
    below = np.cumsum(sizes)
    near = sizes @ (below[distinct.searchsorted(distinct + 5 * step, "right") - 1] - below) / 5
    is_round = np.isin(distinct / step % 10, (0, 5, 9))
    return bool(ties.sum() > 20 + 2 * near and ties[is_round].sum() < 0.6 * ties.sum())
