"""One number a node."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import stdtr, stdtrit

from graphgoblin.arrays import Indices, Matrix, Vector
from graphgoblin.errors import InputError
from graphgoblin.runtime.stored import stored
from graphgoblin.targets.base import Base
from graphgoblin.targets.conformal import least_conformity
from graphgoblin.targets.predictions import Predictions, Suspects
from graphgoblin.targets.statistics import Estimate, Statistic

# Errors are judged by Student's t, as real ones have longer tails than a normal distribution.
_DEGREES_OF_FREEDOM = 4
_SYMMETRY_LABELS = 20


@stored("target.numbers/1")
@dataclass(frozen=True, eq=False)
class Numbers(Base):
    task: ClassVar[str] = "regression"
    baseline_name: ClassVar[str] = "mean"
    lacks: ClassVar[dict[str, str]] = dict.fromkeys(
        ("classes", "probabilities", "confidence", "label_sets", "scores"),
        "The numbers are in `labels`, and coverage=0.9 gives them `intervals`. To treat them as "
        "classes, give task='classification'.",
    ) | {"accuracy": "`metrics` has R², MAE and RMSE."}
    width: ClassVar[int] = 1

    values: Vector
    """The number of each labelled node: float64, finite, in the user's units."""

    @property
    def matrix(self) -> Matrix:
        """Shape (labels, 1)."""
        return self.values[:, None]

    def check(self) -> None:
        """Refuse labels from which nothing can be learnt."""
        if len(np.unique(self.values)) < 2:
            raise InputError(
                "The known values are all the same, so there is nothing to learn. "
                "Give at least two different values."
            )

    @property
    def sizes(self) -> Indices:
        """There are no classes to count."""
        return np.zeros(0, int)

    @property
    def baseline(self) -> Vector:
        return self.matrix.mean(axis=0)

    def decide(self, held: Predictions, new: Predictions) -> Numbers:
        return Numbers(new.matrix[:, 0].astype(float))

    def metrics(
        self, held: Predictions, answers: Vector, new: Predictions | None, inflation: float
    ) -> dict[str, Estimate]:
        deviations = self.values - np.average(self.values, weights=held.weights)
        unit = float(np.abs(deviations).max()) or 1.0  # Squares must neither overflow nor vanish.
        errors = np.abs(self.values - held.matrix[:, 0]) / unit
        unexplained, absolute, squared = (
            Statistic.ratio(top, bottom, held.weights).positive_estimate(inflation)
            for top, bottom in ((errors**2, (deviations / unit) ** 2), (errors, 1), (errors**2, 1))
        )
        return {
            "r2": Estimate(1 - unexplained.value, 1 - unexplained.high, 1 - unexplained.low),
            "mae": Estimate(*(unit * each for each in absolute)),
            "rmse": Estimate(*(unit * each**0.5 for each in squared)),
        }

    def regions(
        self, held: Predictions, new: Predictions, coverage: float, per_class: bool, seed: int
    ) -> Matrix:
        """Intervals, shape (nodes, 2), in proportion to the spreads."""
        errors, sides = self._scaled_errors(held)
        reach = -least_conformity(-np.abs(errors), held.weights, coverage)
        intervals = new.matrix + (reach * new.spreads)[:, None] * sides * (-1, 1)
        if self.values.min() >= 0 and np.isfinite(reach):  # Such as prices and counts.
            intervals[:, 0] = np.maximum(intervals[:, 0], np.minimum(new.matrix[:, 0], 0))
        return intervals

    def within(self, regions: Matrix) -> Vector:
        return (regions[:, 0] <= self.values) & (self.values <= regions[:, 1])

    def doubt(self, new: Predictions) -> Vector:
        return new.spreads / new.spreads.mean()

    def suspects(self, held: Predictions) -> Suspects:
        """The labels with errors so large that their probability is under 1%."""
        sizes = np.abs(self._scaled_errors(held)[0])
        scale = np.quantile(sizes, 0.8) / stdtrit(_DEGREES_OF_FREEDOM, 0.9)
        tails = 2 * stdtr(_DEGREES_OF_FREEDOM, -sizes / max(scale, 1e-9))
        rows = np.argsort(-sizes, kind="stable")[: np.count_nonzero(tails < 0.01)]
        return Suspects(rows, tails[rows], held.matrix[rows, 0], None)

    def _scaled_errors(self, held: Predictions) -> tuple[Vector, Vector]:
        """The errors in units of the spread and of their sign's usual size, and those two sizes."""
        errors = (self.values - held.matrix[:, 0]) / held.spreads
        sizes, above = np.abs(errors), (errors > 0).astype(int)
        sizes = np.minimum(sizes, np.quantile(sizes, 0.98, method="lower"))
        usual = sizes.mean() or np.abs(errors).mean() or 1.0
        # Few labels say little of skew, so both sides start out alike.
        counts = np.bincount(above, minlength=2) + _SYMMETRY_LABELS
        sides = (np.bincount(above, sizes, 2) + _SYMMETRY_LABELS * usual) / counts
        return errors / sides[above], sides
