"""One class a node."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from graphgoblin.arrays import Indices, Matrix, Vector
from graphgoblin.errors import InputError
from graphgoblin.runtime.stored import stored
from graphgoblin.targets.base import Base
from graphgoblin.targets.conformal import label_sets
from graphgoblin.targets.predictions import Predictions, Suspects
from graphgoblin.targets.statistics import Estimate, Statistic

# In the estimate, the method's own confidence counts for as much as this many held-out labels.
_CONFIDENCE_LABELS = 20
_OVERCONFIDENT_LABELS = 17


@stored("target.classes/1")
@dataclass(frozen=True, eq=False)
class Classes(Base):
    task: ClassVar[str] = "classification"
    baseline_name: ClassVar[str] = "majority_class"
    lacks: ClassVar[dict[str, str]] = {
        "intervals": "Classes have `label_sets`. To predict numbers, give task='regression'.",
        "scores": "Use `probabilities`, or give positive= to rank the nodes for one class.",
    }

    values: Indices
    """The class of each labelled node, counted from 0."""
    width: int
    """The number of classes. One may have no label, as in a fold of a cross-validation."""

    @cached_property
    def sizes(self) -> Indices:
        """The number of labels in each class."""
        return np.bincount(self.values, minlength=self.width)

    @cached_property
    def matrix(self) -> Matrix:
        """One-hot, shape (labels, classes)."""
        return (self.values[:, None] == np.arange(self.width)).astype(np.float32)

    def check(self) -> None:
        """Refuse labels from which nothing can be learnt."""
        if len(self) == 0:
            raise InputError("No node has a label. Label at least one node of each class.")
        if np.count_nonzero(self.sizes) < 2:
            raise InputError(
                "All labelled nodes have the same class, so there is nothing to tell apart. "
                "Label at least one node of another class."
            )

    @property
    def baseline(self) -> Vector:
        """The best prediction that is the same for every node."""
        return self.sizes / len(self)

    def decide(self, held: Predictions, new: Predictions) -> Classes:
        """An answer for each of the `new` nodes. `held` are these labels' held-out predictions."""
        return replace(self, values=new.matrix.argmax(axis=1))

    def columns(self, matrix: Matrix) -> dict[str, Vector]:
        return {"confidence": np.take_along_axis(matrix, self.values[:, None], axis=1)[:, 0]}

    def metrics(
        self, held: Predictions, answers: Vector, new: Predictions | None, inflation: float
    ) -> dict[str, Estimate]:
        """The metrics, leading one first: as expected on the `new` nodes or, if None, as measured.

        `answers` are the values decided from `held`, and `inflation` multiplies each variance.
        """
        right = answers == self.values
        if new is None:
            return {"accuracy": Statistic.ratio(right, 1, held.weights).estimate(inflation)}
        # A class's only label is always missed when hidden. A few such labels stand for classes
        # that have none yet, and count. Many mean that one of each was labelled on purpose.
        alone = self.sizes[self.values] == 1
        counted = np.where(alone, 1 - alone.mean(), 1)
        accuracy = Statistic.ratio(right * counted, counted, held.weights)
        before = np.average(held.matrix[np.arange(len(self)), answers], weights=held.weights)
        after = self.decide(held, new).columns(new.matrix)["confidence"].mean(dtype=float)
        # From few labels the method is too sure of itself, and the more so the nearer to chance.
        chance = 1 / np.count_nonzero(self.sizes)
        lead = max(after - chance, 0) / (1 - chance)
        belief = chance + (1 - chance) * lead ** (1 + _OVERCONFIDENT_LABELS / len(self))
        # The new nodes may be harder than the held-out ones, but are predicted from more labels.
        moved = replace(accuracy, value=accuracy.value + after - before)
        return {"accuracy": accuracy.estimate(inflation, moved.toward(belief, _CONFIDENCE_LABELS))}

    def regions(
        self, held: Predictions, new: Predictions, coverage: float, per_class: bool, seed: int
    ) -> Matrix:
        """The answers that cannot be ruled out for each of the `new` nodes: a mask of classes."""
        return label_sets(self.matrix > 0, held, new, coverage, per_class, seed)

    def within(self, regions: Matrix) -> Vector:
        """Whether each label lies in its region."""
        return regions[np.arange(len(self)), self.values]

    def doubt(self, new: Predictions) -> Vector:
        """How much there is to learn about each node, up to a common factor."""
        second, first = np.sort(new.matrix, axis=1)[:, -2:].T
        return (1.001 - (first - second)) ** 3

    def suspects(self, held: Predictions) -> Suspects:
        """The labels to which another class is preferred, the least probable first.

        If a slip gives any other class alike, the odds that a label is one are (1 − p) / p times a
        constant, where p is the label's held-out probability: the rival classes do not matter.
        """
        given, rivals = held.matrix[np.arange(len(self)), self.values], held.matrix.argmax(axis=1)
        best, rates = held.matrix.max(axis=1), held.matrix.mean(axis=0)
        found = contradicted(given, best, rates[self.values] / rates[rivals])
        # Held out, the only label of a class is always contradicted, which says nothing against it.
        rows = np.flatnonzero(found & (self.sizes[self.values] > 1))
        rows = rows[np.argsort(given[rows], kind="stable")]
        return Suspects(rows, given[rows], rivals[rows], best[rows])


def contradicted(given: Matrix, rival: Matrix, prior_odds: Matrix) -> Matrix:
    """Whether a label of probability `given` loses to its `rival`, and not for its rarity alone.

    The evidence against a rarer label must be plain: a likelihood ratio of up to 10, the more so
    the rarer it is.
    """
    rarity = np.minimum(prior_odds, 1)
    return given < rival * rarity * np.maximum(np.sqrt(rarity), 0.1)
