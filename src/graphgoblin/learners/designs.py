"""The closed-form learners. Each is a way to make a design matrix for the one ridge solver.

A design needs no labels, so one serves every fit that hides some of them. It is made from the
rows of some sampled nodes, which show how the inputs vary, followed by the labelled nodes' rows.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from graphgoblin.graph import Features, Indices, Matrix, Sparse, Vector, dense
from graphgoblin.learners.ridge import Linear
from graphgoblin.operators import products
from graphgoblin.runtime.stored import stored
from graphgoblin.runtime.threads import blocks, parallel_map

_COVARIANCE_ROWS = 2048
RANDOM_FEATURES = 448
_OUTLIER = 5
_PRODUCT_SCALE, _LEVEL_PENALTY = 0.25, 200.0
# From about this density on, BLAS beats a sparse product.
_DENSE_ENOUGH = 0.1
_CACHED_VALUES = 1 << 18


class Head(Protocol):
    def __call__(self, rows: Features) -> Matrix:
        """The scores of those rows, shape (rows, outputs)."""


@dataclass(frozen=True, eq=False)
class Design:
    values: Matrix
    """A row for each scored row. A kernel has a column for each distinct fitted row, or *point*."""
    points: Indices | None
    """Of a kernel: each fitted row's column."""
    head: Callable[[Linear, Indices], Head]
    """From a ridge fit to those rows or points, the head that takes the rows as they were given."""


@dataclass(frozen=True)
class DesignRows:
    scored: slice
    """The rows that the design is for."""
    fitted: slice
    """The labelled rows that a kernel may compare the others with."""
    seed: int


@stored("scaler/1")
@dataclass(frozen=True, eq=False)
class Scaler:
    """Standardises columns, and clips outliers."""

    centre: Vector
    scale: Vector

    @classmethod
    def fit(cls, rows: Matrix) -> Scaler:
        spread = rows.std(axis=0)
        return cls(rows.mean(axis=0), (spread > 1e-5) / np.maximum(spread, 1e-5))

    @classmethod
    def lenient(cls, rows: Matrix) -> Scaler:
        """To a spread of a third, so that outliers are clipped only three times as far out."""
        usual = cls.fit(rows[: 8 * _COVARIANCE_ROWS])
        return cls(usual.centre, usual.scale / 3)

    def __call__(self, rows: Features) -> Matrix:
        return np.clip((rows - self.centre) * self.scale, -_OUTLIER, _OUTLIER)


@stored("lift.random_relu/1")
@dataclass(frozen=True, eq=False)
class RandomReluFeatures:
    """[x | max(x directions − biases, 0)] for standardised x."""

    scaler: Scaler
    directions: Matrix
    biases: Vector

    def __call__(self, rows: Features) -> Matrix:
        rows = self.scaler(rows)
        lifted = np.empty((len(rows), rows.shape[1] + len(self.biases)), np.float32)
        lifted[:, : rows.shape[1]], hidden = rows, lifted[:, rows.shape[1] :]
        for block in _cached_blocks(lifted):
            sums = rows[block] @ self.directions
            np.maximum(np.subtract(sums, self.biases, out=sums), 0, out=hidden[block])
        return lifted


@stored("lift.proportional/1")
@dataclass(frozen=True, eq=False)
class ProportionalFeatures:
    """[x | x × level] for standardised x, where the level is a first guess at the answer."""

    scaler: Scaler
    level: Linear
    """Of x. Its scores have a spread of 1."""

    def __call__(self, rows: Features) -> Matrix:
        rows, width = self.scaler(rows), rows.shape[1]
        lifted = np.empty((len(rows), 2 * width), np.float32)
        lifted[:, :width] = rows
        level = _PRODUCT_SCALE * self.level(rows).clip(-4, 4)
        np.multiply(rows.clip(-1, 1), level, out=lifted[:, width:])
        return lifted


@stored("lift.laplacian/1")
@dataclass(frozen=True, eq=False)
class LaplacianKernel:
    """exp(−2 r) or, if `smooth`, exp(−2 r²), where r is 1 for a typical pair of rows."""

    scaler: Scaler
    fitted: Matrix
    smooth: bool

    def __call__(self, rows: Features) -> Matrix:
        # In float64, or cancellation would blur the cusp that tells twins from near-twins.
        points, others = (self._points(each) for each in (rows, self.fitted))
        others = np.vstack([-2 * others[:, :-2].T, others[:, -1], others[:, -2]])
        values = np.empty((len(points), len(self.fitted)), np.float32)

        def fill(block: slice) -> None:
            part = np.abs(points[block] @ others, dtype=np.float32, out=values[block])
            if not self.smooth:
                np.sqrt(part, out=part)
            part *= -2
            np.exp(part, out=part)

        parallel_map(fill, _cached_blocks(values))
        return values

    def _points(self, rows: Features) -> Matrix:
        points = self.scaler(rows) / np.sqrt(2.0 * rows.shape[1], dtype=float)
        return np.column_stack([points, np.square(points).sum(axis=1), np.ones(len(points))])


@stored("lift.cosine/1")
@dataclass(frozen=True, eq=False)
class CosineKernel:
    """cosine + cosine⁴ of sparse unit rows: rows that nearly coincide count for much more."""

    columns: Sparse
    """The fitted rows, transposed."""

    def __call__(self, rows: Features) -> Matrix:
        values = products(sparse.csr_array(rows), self.columns)

        def lift(block: slice) -> None:
            values[block] += np.square(np.square(values[block]))

        parallel_map(lift, _cached_blocks(values))
        return values


@stored("head.leading/1")
@dataclass(frozen=True, eq=False)
class Leading:
    """The head that learns nothing, for a view whose first columns are scores already."""

    width: int

    def __call__(self, rows: Features) -> Matrix:
        return dense(rows)[:, : self.width]


@stored("head.lifted/1")
@dataclass(frozen=True, eq=False)
class Lifted:
    """The head that is linear in a transform of the rows."""

    lift: Scaler | ProportionalFeatures | RandomReluFeatures | LaplacianKernel | CosineKernel
    linear: Linear

    def __call__(self, rows: Features) -> Matrix:
        return self.linear(self.lift(rows))


def covariance_ridge(rows: Features, design_rows: DesignRows) -> Design:
    """Weights are drawn a priori from N(0, Σ), where Σ is the rows' covariance.

    Classes tend to differ along the directions in which all nodes differ most, and with few
    labels this prior is worth a point or two of accuracy.
    """
    sample = rows[:_COVARIANCE_ROWS] - rows[:_COVARIANCE_ROWS].mean(axis=0)
    covariance = (sample.T @ sample).astype(float)
    covariance /= np.trace(covariance) + 1e-30
    covariance.flat[:: len(covariance) + 1] += 1e-4  # Far above what rounding can take away.
    root = np.linalg.cholesky(covariance).astype(np.float32)
    return Design(
        rows[design_rows.scored] @ root,
        None,
        lambda fit, _: Linear(root @ fit.weights, fit.offset),
    )


def standard_ridge(rows: Features, design_rows: DesignRows) -> Design:
    """For columns in unlike units."""
    scaler = Scaler.fit(dense(rows))
    return Design(scaler(rows[design_rows.scored]), None, lambda fit, _: Lifted(scaler, fit))


def lenient_ridge(rows: Features, design_rows: DesignRows) -> Design:
    """The same for sums with long tails."""
    scaler = Scaler.lenient(dense(rows))
    return Design(scaler(rows[design_rows.scored]), None, lambda fit, _: Lifted(scaler, fit))


def proportional_ridge(
    early: Indices, answers: Matrix, rows: Features, design_rows: DesignRows
) -> Design:
    """For amounts, which a cause moves by a share and not by a sum.

    The level is fitted to the `answers` of the `early` rows, which no fold may hold out.
    """
    scaler = Scaler.lenient(dense(rows))
    known = scaler(rows[early])
    centre = known.mean(axis=0)
    gram = (known - centre).T @ (known - centre)
    weights = np.linalg.solve(
        gram + _LEVEL_PENALTY * np.eye(len(gram)), (known - centre).T @ answers
    )
    weights = (weights / max((known @ weights).std(), 1e-9)).astype(np.float32)
    lift = ProportionalFeatures(scaler, Linear(weights, centre @ weights))
    return Design(lift(rows[design_rows.scored]), None, lambda fit, _: Lifted(lift, fit))


def wide_ridge(rows: Features, design_rows: DesignRows) -> Design:
    """For rows as they are, which may be sparse and have more columns than there are labels."""
    rows, fitted = rows[design_rows.scored], rows[design_rows.fitted]
    if rows.shape[1] <= fitted.shape[0]:
        return Design(dense(rows), None, lambda fit, _: fit)
    if rows.size > _DENSE_ENOUGH * rows.shape[0] * rows.shape[1]:
        values = dense(rows) @ dense(fitted).T
    else:
        values = products(sparse.csr_array(rows), sparse.csr_array(fitted.T))
    points = np.arange(fitted.shape[0])
    return Design(values, points, lambda fit, at: Linear(fitted[at].T @ fit.weights, fit.offset))


def random_relu(rows: Features, design_rows: DesignRows) -> Design:
    """Each feature reads at most three columns.

    Like shallow trees, such features find interactions without mixing in the idle columns, and
    their cost, unlike a kernel's, is linear in the labels.
    """
    random, scaler = np.random.default_rng(design_rows.seed), Scaler.fit(dense(rows))
    directions = np.zeros((rows.shape[1], RANDOM_FEATURES), np.float32)
    chosen = random.integers(rows.shape[1], size=(3, RANDOM_FEATURES))
    directions[chosen, np.arange(RANDOM_FEATURES)] = random.standard_normal(chosen.shape)
    directions /= np.linalg.norm(directions, axis=0)
    knots = scaler(rows[random.integers(rows.shape[0], size=RANDOM_FEATURES)])
    lift = RandomReluFeatures(scaler, directions, np.einsum("hc,ch->h", knots, directions))
    return Design(lift(rows[design_rows.scored]), None, lambda fit, _: Lifted(lift, fit))


def laplacian_kernel(rows: Features, design_rows: DesignRows, smooth: bool = False) -> Design:
    labelled = dense(rows[design_rows.fitted])
    scaler, (fitted, points) = Scaler.fit(labelled), _distinct(labelled)
    values = LaplacianKernel(scaler, fitted, smooth)(rows[design_rows.scored])
    return Design(
        values, points, lambda fit, at: Lifted(LaplacianKernel(scaler, fitted[at], smooth), fit)
    )


def gaussian_kernel(rows: Features, design_rows: DesignRows) -> Design:
    return laplacian_kernel(rows, design_rows, smooth=True)


def cosine_kernel(rows: Features, design_rows: DesignRows) -> Design:
    fitted, points = _distinct(rows[design_rows.fitted])
    values = CosineKernel(sparse.csr_array(fitted.T))(rows[design_rows.scored])
    return Design(
        values, points, lambda fit, at: Lifted(CosineKernel(sparse.csr_array(fitted[at].T)), fit)
    )


def _distinct(rows: Features) -> tuple[Features, Indices]:
    """The distinct rows, in the order in which they first come, and each row's place among them."""
    keys = rows @ np.random.default_rng(0).random(rows.shape[1])
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return rows[np.sort(firsts)], np.argsort(np.argsort(firsts))[places]


def _cached_blocks(values: Matrix) -> list[slice]:
    """Of rows, small enough to stay in the cache from one pass to the next."""
    return blocks(len(values), _CACHED_VALUES // max(values.shape[1], 1))
