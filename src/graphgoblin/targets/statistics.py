"""Metrics of weighted labels, each with its sampling error by the delta method.

A label's influence on a metric θ is w ∂θ/∂w, for its weight w. The variance of θ is about the sum
of the squared influences.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, expit, logit, stdtrit

from graphgoblin.arrays import Indices, Vector

_TINY = 1e-300
# A held-out prediction is made from 10 to 20% fewer labels than a final one, and so errs a little
# more. So the optimistic bound of an interval is widened by this, in log odds or in log error.
_LEARNING = 0.05


class Estimate(NamedTuple):
    """A metric, with its 95% interval."""

    value: float
    low: float
    high: float

    def allowing(self, others: list[float]) -> Estimate:
        """For a share: widen the interval by an independent error that may move it to `others`."""
        value, low, high = self
        low = value - np.hypot(value - low, max(value - min(others), 0))
        high = value + np.hypot(high - value, max(max(others) - value, 0))
        return Estimate(value, max(float(low), 0.0), min(float(high), 1.0))

    def reaching(self, low: float, high: float) -> Estimate:
        """For a share: widen the interval until it holds `low` and `high`."""
        return Estimate(self.value, max(min(self.low, low), 0.0), min(max(self.high, high), 1.0))


@dataclass(frozen=True, eq=False)
class Statistic:
    value: float
    influence: Vector
    count: float
    """The effective number of labels that it rests on."""

    @classmethod
    def ratio(cls, top: Vector, bottom: Vector | float, weights: Vector) -> Statistic:
        """Σ w top / Σ w bottom."""
        total = max(float(np.sum(weights * bottom)), _TINY)
        value = float(weights @ top) / total
        return cls(value, weights * (top - value * bottom) / total, kish(weights * bottom))

    @classmethod
    def mean(cls, statistics: Iterable[Statistic]) -> Statistic:
        """The mean of several statistics of the same labels."""
        values, counts, influence = [], [], np.zeros(1)
        for each in statistics:
            values.append(each.value)
            counts.append(each.count)
            influence = influence + each.influence
        size = max(len(values), 1)
        count = size**2 / sum(1 / each for each in counts) if counts else 0
        return cls(sum(values) / size, influence / size, float(count))

    def estimate(self, inflation: float, centre: float | None = None) -> Estimate:
        """The estimate of a share, with Jeffreys' interval and its variance times `inflation`.

        The interval lies around `centre`, if more is known of the share than these labels tell.
        """
        count, variance = max(self.count, 1e-3), self.influence @ self.influence
        # How many coin tosses would give this variance. If it is 0, the number of labels.
        trials = (self.value * (1 - self.value) + 1 / count) / (variance + 1 / count**2) / inflation
        value = float(np.clip(self.value if centre is None else centre, 0, 1))
        low, high = betaincinv(value * trials + 0.5, (1 - value) * trials + 0.5, [0.025, 0.975])
        high = expit(logit(high) + _LEARNING)
        return Estimate(value, min(float(low), value), max(float(high), value))

    def positive_estimate(self, inflation: float) -> Estimate:
        """The estimate of a mean error, with Student's interval for its logarithm."""
        squares = np.square(self.influence / max(self.value, _TINY))
        # Where a few large errors carry the variance, it is known as poorly as from a few labels.
        reach = stdtrit(max(kish(squares), 2), 0.975) * np.sqrt(inflation * squares.sum())
        return Estimate(self.value, *(self.value * np.exp([-reach - _LEARNING, reach])).tolist())

    def toward(self, belief: float, strength: float) -> float:
        """The value, given a prior `belief` that is worth `strength` labels."""
        return (self.count * self.value + strength * belief) / (self.count + strength)


def kish(weights: Vector) -> float:
    """The number of equal weights that would make a mean as precise as these do."""
    return float(weights.sum() ** 2 / max(weights @ weights, _TINY))


@dataclass(frozen=True, eq=False)
class Curve:
    """Labels in descending order of score, with ties pooled."""

    truth: Vector
    weights: Vector
    thresholds: Vector
    """The distinct scores."""
    places: Indices
    """For each label, the place of its score among them."""

    @classmethod
    def of(cls, scores: Vector, truth: Vector, weights: Vector) -> Curve:
        negated, places = np.unique(-scores, return_inverse=True)
        return cls(truth, weights, -negated, places)

    def at(self, counted: Vector | float) -> Vector:
        """The weight of the labels that are `counted`, at each threshold."""
        return np.bincount(self.places, self.weights * counted, len(self.thresholds))

    @property
    def hits(self) -> Vector:
        """The weight of the positives at or above each threshold."""
        return self.at(self.truth).cumsum()

    @property
    def flagged(self) -> Vector:
        """The weight of all labels at or above each threshold."""
        return self.at(1).cumsum()

    def average_precision(self) -> Statistic:
        """The mean, over the positives, of the precision down to each."""
        positives, flagged = self.at(self.truth), self.flagged
        precision = positives.cumsum() / flagged
        direct = Statistic.ratio(self.truth * precision[self.places], self.truth, self.weights)
        # A label also moves the precision of every positive at or below it.
        below, lost = (
            np.cumsum((positives * each / flagged)[::-1])[::-1][self.places]
            for each in (1, precision)
        )
        indirect = self.weights * (self.truth * below - lost) / max(positives.sum(), _TINY)
        return replace(direct, influence=direct.influence + indirect)

    def auc(self) -> Statistic:
        """The chance that a positive outscores a negative (DeLong et al. 1988)."""

        def share_above(counted: Vector) -> Vector:
            weights = self.at(counted)
            return (weights.cumsum() - weights / 2)[self.places] / max(weights.sum(), _TINY)

        truth, others = self.truth, ~self.truth
        wins = Statistic.ratio(truth * (1 - share_above(others)), truth, self.weights)
        losses = Statistic.ratio(others * share_above(truth), others, self.weights)
        count = min(wins.count, losses.count)
        return Statistic(wins.value, wins.influence + losses.influence, count)

    def top(self, share: float) -> Vector:
        """How far each label lies within the top `share` of them, from 0 to 1."""
        weights = self.at(1)
        room = share * weights.sum() - (weights.cumsum() - weights)
        return np.clip(room / weights, 0, 1)[self.places]
