"""Any number of tags a node."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from graphgoblin.arrays import Indices, Matrix, Vector
from graphgoblin.errors import InputError
from graphgoblin.runtime.stored import stored
from graphgoblin.targets.base import Base
from graphgoblin.targets.classes import contradicted
from graphgoblin.targets.conformal import label_sets
from graphgoblin.targets.predictions import Predictions, Suspects
from graphgoblin.targets.statistics import Curve, Estimate, Statistic

# Calibrated probabilities give the best F1 at half that F1. Of equal merits, the first wins.
_LEVELS = np.append(np.geomspace(0.5, 0.02, 40), np.linspace(0.55, 0.9, 8))


@stored("target.tags/1")
@dataclass(frozen=True, eq=False)
class Tags(Base):
    task: ClassVar[str] = "multilabel"
    baseline_name: ClassVar[str] = "base_rate"
    lacks: ClassVar[dict[str, str]] = dict.fromkeys(
        ("confidence", "scores"), "Each tag has its own column in `probabilities`."
    ) | {
        "intervals": "Tags have `label_sets`.",
        "accuracy": "`metrics` has the macro average precision and F1.",
    }

    values: Matrix
    """Whether each labelled node has each tag, shape (labels, tags)."""

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    @cached_property
    def matrix(self) -> Matrix:
        return self.values.astype(np.float32)

    def check(self) -> None:
        """Refuse labels from which nothing can be learnt."""
        if not (self.values.any(axis=0) & ~self.values.all(axis=0)).any():
            raise InputError(
                "All labelled nodes have the same tags, so there is nothing to tell apart. "
                "Label a node with other tags, or give an empty list for one that has none."
            )

    @cached_property
    def sizes(self) -> Indices:
        """The number of labels with each tag."""
        return np.count_nonzero(self.values, axis=0)

    @property
    def baseline(self) -> Vector:
        return self.sizes / len(self)

    @property
    def strata(self) -> Vector:
        """Each node's rarest tag, or −1."""
        rarest = np.where(self.values, self.sizes, len(self) + 1).argmin(axis=1)
        return np.where(self.values.any(axis=1), rarest, -1)

    def decide(self, held: Predictions, new: Predictions) -> Tags:
        return Tags(new.matrix >= self.thresholds(held))

    def thresholds(self, held: Predictions) -> Vector:
        """For each tag, c × rate^γ, with the c and γ that give the best micro plus macro F1.

        A free threshold for each tag would fit the noise in its few labels.
        """
        rates = (self.sizes + 1) / (self.sizes.max() + 1)
        candidates = np.vstack([_LEVELS[:, None] * rates**power for power in (0, 0.25, 0.5)])
        hits, both = np.empty((2, *candidates.shape))
        for tag, curve in enumerate(self._curves(held)):
            passed = np.searchsorted(-curve.thresholds, -candidates[:, tag], side="right")
            found, flagged = np.append(0, curve.hits), np.append(0, curve.flagged)
            hits[:, tag], both[:, tag] = found[passed], flagged[passed] + found[-1] + 1e-12
        merits = hits.sum(axis=1) / both.sum(axis=1) + (hits / both).mean(axis=1)
        return candidates[merits.argmax()]

    def metrics(
        self, held: Predictions, answers: Vector, new: Predictions | None, inflation: float
    ) -> dict[str, Estimate]:
        each = (curve.average_precision() for curve in self._curves(held) if curve.truth.any())
        hits = (answers & self.values).sum(axis=1)
        both = answers.sum(axis=1) + self.values.sum(axis=1)
        return {
            "macro_average_precision": Statistic.mean(each).estimate(inflation),
            "f1": Statistic.ratio(2 * hits, both, held.weights).estimate(inflation),
        }

    def regions(
        self, held: Predictions, new: Predictions, coverage: float, per_class: bool, seed: int
    ) -> Matrix:
        """A mask of the tags that cannot be ruled out."""
        return label_sets(self.values, held, new, coverage, per_class, seed)

    def within(self, regions: Matrix) -> Vector:
        return np.count_nonzero(self.values & ~regions, axis=1) == 0

    def doubt(self, new: Predictions) -> Vector:
        return (new.matrix * (1 - new.matrix)).sum(axis=1) + 1e-9

    def suspects(self, held: Predictions) -> Suspects:
        """The nodes with a tag too many or too few, the least probable first."""
        given = np.where(self.values, held.matrix, 1 - held.matrix)
        odds = (self.sizes + 1) / (len(self) - self.sizes + 1)
        wrong = contradicted(given, 1 - given, np.where(self.values, odds, 1 / odds))
        wrong &= self.sizes > 1
        least = given.min(axis=1, where=wrong, initial=1)
        rows = np.argsort(least, kind="stable")[: np.count_nonzero(wrong.any(axis=1))]
        return Suspects(rows, least[rows], (self.values ^ wrong)[rows], 1 - least[rows])

    def _curves(self, held: Predictions) -> Iterator[Curve]:
        for scores, truth in zip(held.matrix.T, self.values.T, strict=True):
            yield Curve.of(scores, truth, held.weights)
