"""How well held-out scores predict labels, once they are multiplied by their best factor."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphgoblin.arrays import Indices, Matrix, Vector
from graphgoblin.learners.links import Link, Softmax, link_for
from graphgoblin.runtime.compiler import kernel
from graphgoblin.targets import Target

FAINTEST = 1e-3
"""Scores of a smaller spread are taken for rounding, which follows a node's own label."""


@dataclass(frozen=True, eq=False)
class Score:
    """Both vectors have an entry for each label, which is 0 if the label is not scored."""

    factor: float
    gains: Vector
    """Log-likelihood over that of the prior alone, in nats."""
    merits: Vector
    """Their mean is the accuracy or, under squared error, R²."""

    @cached_property
    def gain(self) -> float:
        return float(self.gains.sum())


@dataclass(frozen=True, eq=False)
class Labels:
    """A target as learners see it."""

    target: Target
    link: Link

    @classmethod
    def of(cls, target: Target) -> Labels:
        return cls(target, link_for(target))

    def __len__(self) -> int:
        return len(self.target)

    def __getitem__(self, rows: Vector | slice) -> Labels:
        return Labels(self.target[rows], self.link)

    def sample(self, rows: Vector | slice) -> Labels:
        """Those rows, with the classes' prior as they have it: a sample may favour rare ones."""
        return self[rows] if self.log_prior is None else Labels.of(self.target[rows])

    @cached_property
    def contrast(self) -> Matrix:
        """What least squares fits, shape (labels, outputs)."""
        return self.link.contrast(self.link.encode(self.target) - self.link.mean)

    @cached_property
    def deviations(self) -> Matrix:
        """The contrast, less its mean over these labels."""
        return np.subtract(self.contrast, self.contrast.mean(axis=0), dtype=np.float32, order="C")

    @cached_property
    def log_prior(self) -> Vector | None:
        """Of the classes, or None where the loss is the squared error."""
        return self.link.log_prior if isinstance(self.link, Softmax) else None

    @cached_property
    def scored(self) -> Indices:
        """Rows worth scoring. Without its only label, a class cannot be predicted at all."""
        if isinstance(self.link, Softmax):
            return np.flatnonzero(self.link.sizes[self.target.values] > 1)
        return np.arange(len(self))

    def score(self, held_out: Matrix, least_spread: float = 30 * FAINTEST) -> Score:
        if self.log_prior is None:
            return _by_squared_error(held_out, self.contrast, least_spread)
        classes = self.target.values.astype(np.int64, copy=False)
        held_out = np.ascontiguousarray(held_out, np.float32)
        return Score(
            *_by_log_loss(held_out, classes, self.scored, self.log_prior, float(least_spread))
        )


def _by_squared_error(scores: Matrix, truth: Matrix, least_spread: float) -> Score:
    squares = max(float(np.vdot(scores, scores)), least_spread**2 * scores.size)
    factor = max(float(np.vdot(scores, truth)) / squares, 0)
    before, after = (
        np.square(each).sum(axis=1) + 1e-6 for each in (truth, truth - factor * scores)
    )
    merits = (before - after) / before.mean()
    # Under Gaussian noise, whose variance is fitted too. Rows share the total by their merits.
    rate = truth.shape[1] / 2 * np.log(before.mean() / after.mean()) / max(merits.mean(), 1e-9)
    return Score(factor, rate * merits, merits)


@kernel
def _by_log_loss(
    scores: Matrix, classes: Vector, rows: Vector, log_prior: Vector, least_spread: float
) -> tuple[float, Vector, Vector]:
    """Newton's method on t in softmax(t × scores / spread + log prior), with t ≥ 0."""
    count, width = len(rows), scores.shape[1]
    # With the rows last, every inner loop is long and vectorises.
    values, own, squares = np.empty((width, count), np.float32), np.empty(count, np.float32), 0.0
    for place, row in enumerate(rows):
        own[place] = scores[row, classes[row]]
        for column in range(width):
            values[column, place] = scores[row, column]
            squares += scores[row, column] ** 2
    spread = max(np.sqrt(squares / max(count * width, 1)), least_spread)
    factor, cost = 0.9, 0.02  # The cost on t² keeps it finite where the labels are separable.
    for _ in range(12):
        scale = np.float32(factor / spread)
        tops, best, totals, firsts, seconds = _moments(values, scale, log_prior)
        slope, curvature = -cost * factor, cost
        for place in range(count):
            mean = firsts[place] / totals[place]
            slope += (own[place] - mean) / spread
            curvature += max(seconds[place] / totals[place] - mean * mean, 0) / spread**2
        if slope**2 < 0.02 * curvature * (1 + count / 300) or (factor < 0.01 and slope < 0):
            break
        factor = min(max(factor + slope / curvature, factor / 8), factor * 3)
    gains, right = np.zeros(len(scores)), np.zeros(len(scores))
    for place, row in enumerate(rows):
        gains[row] = scale * own[place] - tops[place] - np.log(totals[place])
        right[row] = best[place] == classes[row]
    return factor / spread, gains, right


@kernel
def _moments(values: Matrix, scale: float, log_prior: Vector) -> tuple[Vector, ...]:
    """Each row's top logit and its class, and Σ exp(logit − top) × value^k for k = 0, 1 and 2."""
    width, count = values.shape
    tops, best = np.full(count, -np.inf, np.float32), np.zeros(count, np.int32)
    for column in range(width):
        prior = log_prior[column]
        for row in range(count):
            logit, top = scale * values[column, row] + prior, tops[row]
            tops[row], best[row] = (logit, column) if logit > top else (top, best[row])
    totals, firsts = np.zeros(count, np.float32), np.zeros(count, np.float32)
    seconds = np.zeros(count, np.float32)
    for column in range(width):
        prior = log_prior[column]
        for row in range(count):
            value = values[column, row]
            odds = _exp(scale * value + prior - tops[row])
            totals[row] += odds
            firsts[row] += odds * value
            seconds[row] += odds * value * value
    return tops, best, totals, firsts, seconds


@kernel
def _exp(power: np.float32) -> np.float32:
    """For power ≤ 0, within 1e-5: Taylor's series at a 32nd of it, squared five times.

    The library's takes one number at a time.
    """
    small, one = max(power * np.float32(1 / 32), np.float32(-1)), np.float32(1)
    value = one
    for order in range(5, 0, -1):
        value = one + small * np.float32(1 / order) * value
    for _ in range(5):
        value *= value
    return value
