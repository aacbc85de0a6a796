"""An attempt is one expert, fitted, with a held-out score for each label."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from graphgoblin.auto.budget import COMPARED_NODES, FEW_LABELS, Budget
from graphgoblin.graph import Features, Folds, Indices, Matrix
from graphgoblin.learners.designs import Design, DesignRows, Head, Leading
from graphgoblin.learners.ridge import kernel_ridge, ridge, ridge_in_folds
from graphgoblin.learners.scoring import FAINTEST, Labels, Score
from graphgoblin.runtime.progress import report
from graphgoblin.views.view import Expert, View
from graphgoblin.views.workspace import Workspace

Learner = Callable[[Features, DesignRows], Design]
_LEAST_SPREAD = 0.1
"""Of the held-out scores, beside all nodes'. A few odd nodes can make up most of the latter."""


def _nowhere(point: Hashable) -> Sequence[Hashable]:
    return ()


@dataclass(frozen=True, eq=False)
class Family:
    """Experts whose views differ in a *point*: any hashable value, such as some parameters."""

    name: str
    view: Callable[..., View]
    learner: Learner | None
    """None where the view's rows are scores as they stand."""
    starts: Sequence[Hashable] = (None,)
    around: Callable[..., Sequence[Hashable]] = _nowhere
    """The points to try next, if this one is the family's best and shows promise."""
    title: str = "{}"
    """Makes an expert's name of its view's."""
    places: int = 3
    """How many of its experts the combiner is offered."""


@dataclass(frozen=True, eq=False)
class Split:
    """What one fit works with: the labels of the workspace's visible folds."""

    space: Workspace
    rows: Indices
    """Their positions among the probe's labelled nodes."""
    labels: Labels
    budget: Budget
    seed: int

    def first(self, count: int) -> Split:
        """For a pilot: those of its labels that are among the probe's first `count`."""
        space = replace(self.space, stop=self.space.sampled + count)
        count = int(np.searchsorted(self.rows, count))
        return replace(
            self, space=space, rows=self.rows[:count], labels=self.labels.sample(slice(count))
        )

    @cached_property
    def frugal(self) -> Split:
        """The same, where a kernel takes two fifths of its labels, at a fifteenth of the cost."""
        kernel_labels = self.budget.kernel_labels * 2 // 5
        return replace(self, budget=replace(self.budget, kernel_labels=kernel_labels))

    @cached_property
    def compared(self) -> int:
        """How many sampled nodes are scored, ahead of the labelled ones."""
        return min(self.space.sampled, COMPARED_NODES)

    @cached_property
    def design_rows(self) -> DesignRows:
        sampled, most = self.space.sampled, self.budget.compared_labels(self.space.backend.size)
        return DesignRows(
            slice(sampled - self.compared, None), slice(sampled, sampled + most), self.seed
        )

    @cached_property
    def folds(self) -> Folds:
        return self.space.shown.folds[self.rows]


@dataclass(frozen=True, eq=False)
class Attempt:
    family: Family
    point: Hashable
    view: View
    head: Callable[[], Head]
    """Most attempts lose, so their heads are never built."""
    scale: float
    scores: Matrix
    """For the compared nodes and then the labelled ones, at a mean square of 1.

    No row depends on that node's own label.
    """
    score: Score
    jitter: float = 0.0
    """The variance of the folds' heads about their mean, where that mean is the head."""

    @classmethod
    def of(
        cls,
        family: Family,
        point: Hashable,
        view: View,
        head: Callable[[], Head],
        scores: Matrix,
        split: Split,
    ) -> Attempt:
        spread = float(np.sqrt(np.vdot(scores, scores) / scores.size))
        scale = 1 / spread if spread > FAINTEST else 0.0
        scores = np.multiply(scores, scale, dtype=np.float32)
        score = split.labels.score(scores[split.compared + split.rows], least_spread=_LEAST_SPREAD)
        return cls(family, point, view, head, scale, scores, score)

    @property
    def name(self) -> str:
        return self.family.title.replace("{}", self.view.name)

    @cached_property
    def expert(self) -> Expert:
        return Expert(self.view, self.head(), self.name, self.scale)


def attempt(family: Family, point: Hashable, split: Split, *, tune: bool) -> Attempt:
    report(f"trying experts: {family.name}")
    view, learner = family.view(point), family.learner
    if learner is None:
        fixed = Leading(split.labels.contrast.shape[1])
        scores = fixed(view.rows(split.space)[split.design_rows.scored])
        return Attempt.of(family, point, view, lambda: fixed, scores, split)
    if view.reads != "labels":
        return Attempt.of(family, point, view, *_without_labels(view, learner, split, tune), split)

    def learn(rows: Matrix, fitted: Indices) -> Head:
        design = learner(rows, split.design_rows)
        values = design.values[split.compared + split.rows[fitted]]
        return design.head(ridge(values, split.labels[fitted], 2.0, tune=tune).head, fitted)

    rows = view.rows(split.space)
    head = learn(rows, np.arange(len(split.rows)))
    scores = head(rows[split.design_rows.scored])
    # A node's label is an input in its neighbours' rows, where leaving its own row out would not
    # hide it. So each fold is scored by a fit for which that fold's labels were never there.
    for fold in split.folds:
        hidden, shown = split.rows[split.folds.hidden(fold)], split.folds.shown(fold)
        blind = learn(view.rows(split.space.hiding(fold)), np.flatnonzero(shown))
        scores[split.compared + hidden] = blind(rows[split.space.sampled + hidden])
    return Attempt.of(family, point, view, lambda: head, scores, split)


def cross_fitted(family: Family, heads: Sequence[Head], rows: Features, split: Split) -> Attempt:
    """From the mean head, and then each fold's, which was fitted on the other folds."""
    rows, folds = rows[split.design_rows.scored], split.space.folds[split.design_rows.scored]
    scores = np.empty((len(folds), split.labels.contrast.shape[1]), np.float32)
    unseen = ~np.isin(folds, list(split.folds))
    scores[unseen] = heads[0](rows[unseen])
    for fold, head in zip(split.folds, heads[1:], strict=True):
        scores[folds == fold] = head(rows[folds == fold])
    tried = Attempt.of(family, None, family.view(None), lambda: heads[0], scores, split)
    if scores.shape[1] > 2:  # With more outputs, to allow for jitter loses as often as it gains.
        return tried
    variance = np.var([head(rows[:COMPARED_NODES]) for head in heads[1:]], axis=0).mean()
    return replace(tried, jitter=float(variance) * tried.scale**2)


def taken(values: Matrix, rows: Indices) -> Matrix:
    """values[rows], without a copy where the rows are consecutive."""
    is_run = len(rows) and (np.diff(rows) == 1).all()
    return values[rows[0] : rows[-1] + 1] if is_run else values[rows]


def _without_labels(
    view: View, learner: Learner, split: Split, tune: bool
) -> tuple[Callable[[], Head], Matrix]:
    """The head and the scores for a view that reads no label, whose rows serve every fold."""
    space = split.space

    def prepare() -> Design:
        return learner(view.rows(space), split.design_rows)

    refitted = len(space.shown.nodes) <= FEW_LABELS
    design: Design = space.cached((view, learner), prepare) if refitted else prepare()
    values, rows, finish, points = design.values, split.rows, design.head, design.points
    columns = rows
    if points is not None:
        rows = rows[rows < len(points)]
        columns = points[rows]
        if split.folds.allow_leave_one_out:
            columns, firsts, points = np.unique(columns, return_index=True, return_inverse=True)
        if not np.array_equal(columns, np.arange(values.shape[1])):
            values = values[:, columns]
    if not split.folds.allow_leave_one_out:
        labelled = taken(values, split.compared + split.rows)
        fit = ridge_in_folds(labelled, split.labels, split.folds, points is not None, tune=tune)
    elif points is None:
        fit = ridge(taken(values, split.compared + rows), split.labels, tune=tune)
    else:
        labels = split.labels if len(rows) == len(split.rows) else split.labels[: len(rows)]
        kernel = taken(values, split.compared + rows[firsts])
        fit = kernel_ridge(kernel, labels, tune=tune, points=points)
    scores, linear = fit.head(values), fit.head
    scores[split.compared + split.rows[: len(fit.held_out)]] = fit.held_out
    if len(rows) < len(split.rows):  # The first labels favour rare classes.
        mean = scores[split.compared + split.rows].mean(axis=0)
        scores, linear = scores - mean, replace(linear, offset=linear.offset + mean)
    return lambda: finish(linear, columns), scores
