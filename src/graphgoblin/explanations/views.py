"""A view's columns, traced to the user's columns, the nodes and the known labels that they read.

There is a case for each kind of run that a view may describe, and none for a kind of view.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import singledispatch

import numpy as np

from graphgoblin.explanations.columns import Columns
from graphgoblin.explanations.heads import Attribution, split
from graphgoblin.explanations.terms import UNNAMED, Term, WeightedSum, unopened
from graphgoblin.graph import Features, Indices, Relation, Table, Vector
from graphgoblin.learners.links import Softmax
from graphgoblin.views.description import (
    Focus,
    Named,
    Place,
    Residuals,
    Run,
    ShownLabels,
    Sketched,
    Unsketched,
)
from graphgoblin.views.predictions import Predicted
from graphgoblin.views.topics import Gain, Theme, Topic, theme_of
from graphgoblin.views.view import Expert, View
from graphgoblin.views.workspace import Workspace


@dataclass(frozen=True, eq=False)
class Subject:
    """The node that is explained."""

    focus: Focus
    space: Workspace
    """In which its own label, if it has one, is hidden."""
    shared: Workspace
    """In which all labels are shown."""
    sample: Indices
    """The nodes that it is compared with."""
    gains: Mapping[Topic, Gain] | None = None
    """What helps, if that is known."""

    def row(self, view: View) -> Features:
        return view.at(self.space, np.array([self.focus.node]))

    def sampled(self, view: View) -> Features:
        return self.shared.cached(("sampled", view), lambda: view.at(self.shared, self.sample))

    def weights(self, place: Place) -> Vector:
        assert place.weights is not None
        return place.weights(self.focus)

    def needs(self, holder: Table | Relation) -> bool:
        """Whether any column of the holder's other rows could be a reason."""
        return self.gains is None or any(
            (topic.kind, topic.scope) == ("neighbours", holder.name) for topic in self.gains
        )

    def theme(self, run: Run) -> Theme:
        place, named = run.place, [getattr(run, name, None) for name in ("text", "trail")]
        key = "theme", place.where, place.near, place.path, *named
        return self.shared.cached(key, lambda: theme_of(run, self.shared))


def expert_terms(expert: Expert, row: Features, direction: Vector, subject: Subject) -> list[Term]:
    """They add up to the row's score along `direction`, less the sample's mean score."""
    view, sample = expert.view, subject.sampled(expert.view)
    usual = subject.shared.cached(("usual", expert), lambda: expert.head(sample).mean(axis=0))
    whole, terms, start = split(expert.head, row, sample, direction), list[Term](), 0
    for run in view.columns(subject.space):
        if run.width:
            found = traced(run, whole[start : (start := start + run.width)], subject)
            terms += [term if term.run else replace(term, run=run) for term in found]
    rest = (expert.head(row)[0] - usual) @ direction - sum(term.size for term in terms)
    if len(terms) == 1:
        return [replace(terms[0], size=terms[0].size + rest)]
    return [*terms, Term(UNNAMED, rest)]


@singledispatch
def traced(run: Run, split: Attribution, subject: Subject) -> Iterator[Term]:
    """Terms that add up to the sizes of the run's columns."""
    raise NotImplementedError


@traced.register
def _named(run: Named, split: Attribution, subject: Subject) -> Iterator[Term]:
    term = Term(subject.theme(run), split.total)
    if run.nodes is not None:
        met = np.flatnonzero((split.values != 0) & (run.nodes >= 0))
        term = replace(term, nodes=run.nodes[met], shares=split.sizes[met])
    yield term


@traced.register
def _sketched(run: Sketched, split: Attribution, subject: Subject) -> Iterator[Term]:
    columns, place, node = Columns.of(subject.shared, run.sketch), run.place, subject.focus.node
    unsplit = columns.unsplit(split.sizes, run.sign * (split.values - split.usual), place)
    is_needed = not place.where or subject.needs(columns.holder)
    if not (is_needed or (columns.first == 0 and run.statistic in ("mean", "sum"))):
        yield unopened(columns.holder, split.total)
    elif place.weights is None or not (weights := subject.weights(place)).any():
        yield from unsplit
    elif run.statistic in ("mean", "sum"):
        yield from columns.averaged(split, weights, place, node, opens_others=is_needed)
    elif run.statistic == "compressed sum":
        yield from unsplit
    else:  # The source of an extreme is the row that bears it.
        rows = np.flatnonzero(weights)
        choose = np.argmin if run.statistic == "least" else np.argmax
        bearers = rows[choose(columns.sketched[rows, : run.width], axis=0)]
        for term, row in zip(unsplit, bearers[:, None], strict=False):
            is_own = columns.first == 0 and row == node
            yield term if is_own else columns.shared(term, row, np.array([term.size]))


@traced.register
def _unsketched(run: Unsketched, split: Attribution, subject: Subject) -> Iterator[Term]:
    return Columns.of(subject.shared, "X").whole(split)


@traced.register
def _labels(run: ShownLabels, split: Attribution, subject: Subject) -> Iterator[Term]:
    shown, place = subject.space.shown, run.place
    weights = WeightedSum.of(subject.weights(place)[shown.nodes] * shown.mask)
    if weights.mass <= 0:
        yield Term(subject.theme(run), split.total)
        return
    mean = split[:-1]
    contrasts = shown.link.contrast(shown.matrix[weights.rows] - shown.link.mean)
    shares = weights.values / weights.mass * -np.expm1(-split.values[-1])
    shares *= contrasts @ mean.slopes
    shares += weights.portions * (split.total - mean.values @ mean.slopes)
    yield Term(subject.theme(run), split.total, nodes=shown.nodes[weights.rows], shares=shares)


@traced.register
def _residuals(run: Residuals, split: Attribution, subject: Subject) -> Iterator[Term]:
    """The fit's labels act through dual weights, which cannot be hidden afterwards."""
    shares = subject.weights(run.place)[run.nodes] * (run.duals @ split.slopes)
    others = run.nodes != subject.focus.node
    own = shares[~others].sum()
    yield Term(UNNAMED, own)
    yield Term(
        subject.theme(run), split.total - own, nodes=run.nodes[others], shares=shares[others]
    )


@traced.register
def _predicted(run: Predicted, split: Attribution, subject: Subject) -> Iterator[Term]:
    """The node's own earlier prediction is explained in turn."""
    link, direction, total = subject.space.shown.link, split.slopes, split.total
    if isinstance(link, Softmax):  # Of two classes, the view has the second alone.
        direction = np.pad(direction, (len(link.mean) - run.width, 0))
        direction -= direction.mean()
    terms = expert_terms(run.expert, subject.row(run.expert.view), direction, subject)
    sizes = np.array([term.size for term in terms])
    # Where the terms all but cancel, scaling their sum to the size would magnify each.
    factor = max(total * sizes.sum(), 0) / max(sizes.sum() ** 2, sizes @ sizes, 1e-30)
    # What the link's curve leaves over is shared by magnitude.
    factors = factor + np.sign(sizes) * (total - factor * sizes.sum()) / (abs(sizes).sum() + 1e-30)
    yield from (term.scaled(each) for term, each in zip(terms, factors, strict=True))
    yield Term(UNNAMED, total - factors @ sizes)
