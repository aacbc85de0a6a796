"""Links between a target and the scores that experts give, as in a generalised linear model.

A link *encodes* labels as a matrix with a mean. Learners fit the *contrast* of that matrix, its
deviations from the mean in units of each column's spread, and the link turns their combined
scores into predictions. Classes are judged by log loss; numbers and tags by squared error.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from graphgoblin.arrays import Matrix, Vector
from graphgoblin.runtime.stored import stored
from graphgoblin.targets import Classes, Numbers, Tags, Target

_MOST_TRANSFER_CLASSES = 32
_TRANSFER_SPREAD = 0.25
_TAIL_GAIN = 0.15
"""In nats a label. An exponential distribution gains 0.13, and a standard log-normal one 0.35."""


@stored("link.softmax/1")
@dataclass(frozen=True, eq=False)
class Softmax:
    """Probabilities softmax(z + z transfer + shift), where the scores z include the log prior."""

    sizes: Vector
    transfer: Matrix | None = None
    shift: Vector | float = 0.0

    @classmethod
    def fit(cls, target: Classes) -> Softmax:
        return cls(target.sizes)

    @cached_property
    def mean(self) -> Vector:
        return (self.sizes / self.sizes.sum()).astype(np.float32)

    @cached_property
    def log_prior(self) -> Vector:
        sizes = self.sizes + np.where(self.sizes > 0, 0.5, 1e-3)
        return np.log(sizes / sizes.sum()).astype(np.float32)

    def encode(self, target: Target) -> Matrix:
        return target.matrix

    def contrast(self, deviations: Matrix) -> Matrix:
        """A constant added to a node's logits means nothing, so rows sum to 0."""
        present = (self.sizes > 0).astype(np.float32)
        scaled = deviations * (present * np.exp(-self.log_prior / 2))
        scaled -= (scaled @ present / present.sum())[:, None] * present
        return scaled

    def calibrated(self, scores: Matrix, target: Target) -> Softmax:
        """Least squares hides a class that lies between two others, as ordered classes do.

        A multinomial fit to the held-out scores brings it back, and calibrates them.
        """
        width = len(self.sizes)
        if len(scores) == 0 or not 2 < width <= _MOST_TRANSFER_CLASSES:
            return self
        centre = scores.mean(axis=0)
        design = np.vstack([(scores - centre).T, np.full(len(scores), 2, np.float32)])
        # In these coordinates the prior is standard and the curvature about 1: few steps do.
        values, vectors = np.linalg.eigh(design @ design.T * _TRANSFER_SPREAD**2 / (3 * width))
        shrinkage = (1 + np.maximum(values, 0)) ** -0.5
        basis = _TRANSFER_SPREAD * vectors * shrinkage
        design, base, truth = basis.T @ design, scores.T.copy(), target.matrix.T.copy()

        def objective(flat: Vector) -> tuple[float, Vector]:
            weights = flat.reshape(width, -1).astype(np.float32)
            logs = log_softmax(base + weights @ design, axis=0)
            loss = np.square(weights * shrinkage).sum() / 2 - (logs * truth).sum(dtype=float)
            slope = (np.exp(logs) - truth) @ design.T + weights * shrinkage**2
            return loss, slope.ravel().astype(float)

        options = {"maxiter": 15, "ftol": 1e-4}
        start = np.zeros(width * (width + 1))
        best = minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x
        weights = (basis @ best.reshape(width, -1).T).astype(np.float32)
        return replace(self, transfer=weights[:-1], shift=2 * weights[-1] - centre @ weights[:-1])

    def among(self, target: Target) -> Softmax:
        """For the prior of all of `target`, where the sample that was fitted favoured rare ones."""
        return replace(self, shift=self.shift + link_for(target).log_prior - self.log_prior)  # type: ignore[union-attr]

    def predictions(self, scores: Matrix) -> Matrix:
        if self.transfer is not None:
            scores = scores + scores @ self.transfer
        scores = scores + self.shift
        return np.exp(log_softmax(np.where(self.sizes > 0, scores.astype(float), -np.inf)))


@stored("link.logistic/1")
@dataclass(frozen=True, eq=False)
class Logistic:
    """Each tag's probability is expit(slope × score + intercept)."""

    mean: Vector
    slopes: Vector
    intercepts: Vector

    @classmethod
    def fit(cls, target: Tags) -> Logistic:
        shares = (target.matrix.sum(axis=0) + 0.5) / (len(target) + 1)
        # To first order, these make a least-squares score the probability that it stands for.
        slopes = np.minimum((shares * (1 - shares)) ** -0.5, 4)
        return cls(target.matrix.mean(axis=0), slopes, logit(shares))

    def encode(self, target: Target) -> Matrix:
        return target.matrix

    def contrast(self, deviations: Matrix) -> Matrix:
        return deviations / np.sqrt(np.maximum(self.mean * (1 - self.mean), 1e-3))

    def calibrated(self, scores: Matrix, target: Target) -> Logistic:
        """Platt's scaling of each tag, drawn towards the first-order line."""
        slopes, intercepts = self.slopes / 2, self.intercepts.copy()
        for _ in range(8):  # Newton's method, for all tags at once.
            chances = expit(scores * slopes + intercepts)
            errors, weights = chances - target.matrix, chances * (1 - chances)
            by_slope = (errors * scores).sum(axis=0) + slopes - self.slopes
            by_intercept = errors.sum(axis=0) + intercepts - self.intercepts
            a, b, c = ((weights * scores**power).sum(axis=0) for power in (2, 1, 0))
            determinant = (a + 1) * (c + 1) - b * b
            slopes -= np.clip(((c + 1) * by_slope - b * by_intercept) / determinant, -1, 1)
            intercepts -= np.clip(((a + 1) * by_intercept - b * by_slope) / determinant, -1, 1)
        return replace(self, slopes=np.maximum(slopes, 0.05), intercepts=intercepts)

    def predictions(self, scores: Matrix) -> Matrix:
        return expit(scores.astype(float) * self.slopes + self.intercepts)


@stored("link.warp/2")
@dataclass(frozen=True, eq=False)
class Warp:
    """Numbers, standardised. Long tails are first drawn in by asinh((y − origin) / width)."""

    origin: float
    width: float | None
    centre: float
    spread: float
    bounds: tuple[float, float]
    """Of the known scores. Far past them, sinh would magnify any error."""
    errors: Vector
    """Quantiles of the held-out errors, over which a warped prediction is averaged."""
    least: float | None = None
    """No prediction is lower, as none of a count should be under 0."""

    @classmethod
    def fit(cls, target: Numbers, bends: bool = True) -> Warp:
        """Warped if drawing in the farthest tenth alone makes the values much more like normal.

        Values that merely crowd near 0 keep their scale. A warp would stretch their small
        differences, and the experts would be chosen for those and not for the large ones.
        """
        values = target.values
        best, warp = np.log(values.std() + 1e-300) - _TAIL_GAIN, (0.0, None)
        for origin in np.quantile(values, [0, 0.5, 1]) if bends and np.ptp(values) else ():
            offsets = values - origin
            # A scale whose far end is much used, as that of ratings is, has no long tail.
            if np.count_nonzero(np.abs(offsets) == np.abs(offsets).max()) > 4 + len(values) / 100:
                continue
            width, tail = np.quantile(np.abs(offsets[offsets != 0]), [0.5, 0.9])
            entropy = np.log(np.arcsinh(offsets / tail).std() * np.hypot(offsets, tail)).mean()
            if entropy < best and len(np.unique(values)) > 10:
                best, warp = entropy, (float(origin), float(width))  # type: ignore[assignment]
        warped = cls(*warp, 0, 1, (0, 0), np.zeros(1))._warped(values)
        centre, spread = float(warped.mean()), float(warped.std()) or 1.0
        bounds = float(warped.min() - centre) / spread, float(warped.max() - centre) / spread
        least = 0.0 if not bends and values.min() >= 0 else None
        return cls(*warp, centre, spread, bounds, np.zeros(1), least)

    @property
    def mean(self) -> Vector:
        return np.zeros(1, np.float32)

    def encode(self, target: Target) -> Matrix:
        return ((self._warped(target.matrix) - self.centre) / self.spread).astype(np.float32)

    def contrast(self, deviations: Matrix) -> Matrix:
        return deviations

    def calibrated(self, scores: Matrix, target: Target) -> Warp:
        """Duan's smearing: the mean of a skewed number lies above the image of its mean score."""
        errors = self.encode(target) - scores
        return replace(self, errors=np.quantile(errors, (np.arange(20) + 0.5) / 20))

    def predictions(self, scores: Matrix) -> Matrix:
        if self.width is None:
            values = self.centre + self.spread * scores.astype(float)
            return values if self.least is None else np.maximum(values, self.least)
        images = np.sinh(self._unscaled(scores + self.errors))
        return self.origin + self.width * images.mean(axis=1, keepdims=True)

    def slope(self, scores: Matrix) -> Matrix:
        """How many of the user's units a unit of score is worth there."""
        if self.width is None:
            return np.full(scores.shape, self.spread)
        return self.spread * self.width * np.cosh(self._unscaled(scores))

    def _warped(self, values: Matrix) -> Matrix:
        return values if self.width is None else np.arcsinh((values - self.origin) / self.width)

    def _unscaled(self, scores: Matrix) -> Matrix:
        return self.centre + self.spread * np.clip(scores.astype(float), *self.bounds)


Link = Softmax | Logistic | Warp


def link_for(target: Target, bends: bool = True) -> Link:
    """Unless it `bends`, numbers keep their scale."""
    if isinstance(target, Classes):
        return Softmax.fit(target)
    return Warp.fit(target, bends) if isinstance(target, Numbers) else Logistic.fit(target)


def log_softmax(logits: Matrix, axis: int = -1) -> Matrix:
    """SciPy's, without the checks that take most of its time on small arrays."""
    shifted = logits - logits.max(axis=axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=axis, keepdims=True))
