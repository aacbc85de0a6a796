"""Depth: a view of what an earlier expert predicts for a node and its neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from graphgoblin.graph import Matrix
from graphgoblin.learners.links import Softmax, log_softmax
from graphgoblin.operators import walk
from graphgoblin.runtime.stored import stored
from graphgoblin.views.backend import Signal
from graphgoblin.views.description import NEARBY, Named, Place, Run
from graphgoblin.views.labels import LabelView
from graphgoblin.views.view import Expert, Source, View, side_by_side
from graphgoblin.views.workspace import Workspace

_MOST_PRODUCTS = 16


@dataclass(frozen=True, eq=False)
class Predicted(Run):
    """What an earlier expert predicts for the node."""

    expert: Expert


@stored("view.earlier_round/1")
@dataclass(frozen=True)
class EarlierRound(LabelView):
    """[z | P z̃ | P² z̃], where z is the prediction, and z̃ has the shown labels in its place.

    With one output there is room for X ⊙ P z̃ too, as its mean and extremes over the neighbours:
    how each neighbour's own columns square with what is predicted around it.
    """

    expert: Expert
    products: int
    """How many leading columns of X take part in those products."""
    name = "neighbours' predictions"
    operators = (walk(1), walk(2))

    @property
    def reach(self) -> int:
        return int(self.expert.view.reach) + 2

    @property
    def needs_whole_graph(self) -> bool:
        return self.expert.view.needs_whole_graph

    @property
    def grounds(self) -> tuple[View, ...]:
        return self.expert.view.grounds

    def columns(self, space: Workspace) -> Iterator[Run]:
        width, near, far, *products = (signal.shape[1] for signal in self.source(space)[1])
        yield Predicted(width, Place(), self.expert)
        text, phrase = "the answers known or predicted", "what is known or predicted for {}"
        yield Named(near + far + sum(products), Place(NEARBY), text, "predictions", phrase=phrase)

    def source(self, space: Workspace) -> Source:
        key = self, space.shown.key, space.shown.visible
        return side_by_side, space.cached(key, lambda: self._signals(space))

    def _signals(self, space: Workspace) -> list[Signal]:
        backend, shown, link = space.backend, space.shown, space.shown.link
        truth, prior = shown.matrix[shown.mask], None
        if isinstance(link, Softmax):
            truth, prior = _informative(truth), link.log_prior
        else:
            truth = link.contrast(truth - link.mean)

        def expected(scores: Matrix) -> Matrix:
            return scores if prior is None else _informative(np.exp(log_softmax(scores + prior)))

        own = backend.map(expected, self.expert.apply(space))
        known = backend.scatter(
            shown.nodes[shown.mask], np.column_stack([truth, np.ones(len(truth))])
        )
        clamped = backend.map(
            lambda own, known: np.where(known[:, -1:], known[:, :-1], own), own, known
        )
        near = backend.apply(walk(1), clamped)
        signals = [own, near, backend.apply(walk(1), near)]
        if self.products and truth.shape[1] == 1:
            width = min(self.products, _MOST_PRODUCTS)
            products = backend.map(
                lambda rows, near: rows[:, :width] * near, space.block("X"), near
            )
            signals += [backend.apply(walk(1), products), backend.extremes(products)]
        return signals


def _informative(chances: Matrix) -> Matrix:
    """Of two classes, one says it all."""
    return chances[:, 1:] if chances.shape[1] == 2 else chances
