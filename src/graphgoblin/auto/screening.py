"""Of the thousands of figures that the search of a history tried, those for the joint experts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from graphgoblin.auto.attempts import Split
from graphgoblin.graph import Indices, Matrix
from graphgoblin.learners.designs import Scaler
from graphgoblin.views.history import DatedView

_COLUMNS, _VIEWS = 192, 32
_PENALTY = 1.0
"""For each label. It is heavy, so that a telling figure's variants are taken too, as trees like."""
_NEW_VIEW = 0.6
"""A further view costs a pass over its rows, so the gain of its figures counts only this much."""


def screened(
    views: Sequence[DatedView], split: Split, sure: Mapping[DatedView, Sequence[int]]
) -> Iterator[DatedView]:
    """With the figures that a greedy ridge fit to the labels takes, and those that are `sure`."""
    pilot = split.first(split.budget.pilot_labels)
    # So many choices would flatter the held-out labels, so few of those take part.
    used = ~pilot.folds.tested | (pilot.rows < len(split.rows) / 8) | (pilot.folds.kind != "time")
    parts = [view.rows(pilot.space)[pilot.rows[used]] for view in views]
    owners = np.repeat(np.arange(len(views)), [part.shape[1] for part in parts])
    rows = np.hstack(parts)
    chosen = greedy_columns(Scaler.fit(rows)(rows), pilot.labels[used].deviations, owners)
    for place, (view, part) in enumerate(zip(views, parts, strict=True)):
        taken = chosen[owners[chosen] == place] - np.searchsorted(owners, place)
        kept = sorted({*taken.tolist(), *sure.get(view, ())} & {*range(part.shape[1])})
        if kept:
            yield replace(
                view, kept=tuple(kept if view.kept is None else map(view.kept.__getitem__, kept))
            )


def greedy_columns(rows: Matrix, targets: Matrix, owners: Indices) -> Indices:
    """Forward selection for a ridge, by a pivoted Cholesky factor of the centred rows' Gram matrix.

    `owners` has the view of each column.
    """
    columns, moments = np.ascontiguousarray(rows.T), (rows.T @ targets).astype(float)
    left, penalty = np.einsum("cu,cu->c", columns, columns).astype(float), _PENALTY * len(rows)
    is_free, is_open = left > 0, np.zeros(owners.max() + 1, bool)
    factor, chosen = np.zeros((_COLUMNS, len(columns))), []
    for step in range(_COLUMNS):
        shares = np.where(is_open[owners], 1, _NEW_VIEW * (is_open.sum() < _VIEWS)) * is_free
        gains = shares * np.square(moments).sum(axis=1) / (left + penalty)
        if not gains[best := int(gains.argmax())] > 0:
            break
        chosen.append(best)
        is_free[best], is_open[owners[best]] = False, True
        root = np.sqrt(left[best] + penalty)
        factor[step] = (columns @ columns[best] - factor[:step, best] @ factor[:step]) / root
        moments -= np.outer(factor[step], moments[best] / root)
        left = np.maximum(left - factor[step] ** 2, 0)
    return np.array(chosen, int)
