"""A head's score, split over the columns of a row.

The node's row x is compared with each row b of a sample: head(x) − head(b) is written as a sum
with a *rise* for each column. A column's size is its mean rise, so the sizes add up to the node's
score less the sample's mean score.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import singledispatch

import numpy as np
from scipy import sparse

from graphgoblin.graph import Features, Matrix, Vector, dense
from graphgoblin.learners.designs import (
    CosineKernel,
    Head,
    LaplacianKernel,
    Leading,
    Lifted,
    RandomReluFeatures,
    Scaler,
)
from graphgoblin.learners.ridge import Linear
from graphgoblin.learners.trees import Forest
from graphgoblin.views.kriged import KrigedHead


@dataclass(frozen=True, eq=False)
class Attribution:
    """Each field has an entry for each column of a view."""

    values: Vector
    usual: Vector
    """The sample's mean value."""
    sizes: Vector
    slopes: Vector
    """Size for a unit of value: a linear head's weight, and else a least-squares slope."""

    def __getitem__(self, columns: slice) -> Attribution:
        return Attribution(*(each[columns] for each in vars(self).values()))

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def total(self) -> float:
        return float(self.sizes.sum())


def split(head: Head, row: Features, sample: Features, direction: Vector) -> Attribution:
    """`row` has shape (1, columns). The sizes of a sparse row may leave a remainder."""
    values, usual = dense(row)[0].astype(float), np.asarray(sample.mean(axis=0), float)
    if isinstance(head, Linear):
        slopes = head.weights @ direction
        return Attribution(values, usual, slopes * (values - usual), slopes)
    if sparse.issparse(row):
        slopes = np.zeros(len(values))
        if isinstance(head, Lifted) and isinstance(head.lift, CosineKernel):
            # Each kernel value is the cosine, which is linear in the row, times a factor.
            cosines = dense(row @ head.lift.columns)[0]
            factors = _secants(head.lift(row)[0], cosines)
            slopes = head.lift.columns @ (factors * (head.linear.weights @ direction))
        return Attribution(values, usual, slopes * values, slopes)
    parts, steps = rises(head, row, sample, direction), values - sample
    slopes = (parts * steps).sum(axis=0) / (np.square(steps).sum(axis=0) + 1e-20)
    return Attribution(values, usual, parts.mean(axis=0), slopes)


@singledispatch
def rises(
    function: Callable[[Matrix], Matrix], row: Matrix, sample: Matrix, weights: Vector
) -> Matrix:
    """In the shape of `sample`, with rows that sum to (function(row) − function(sample)) @ weights.

    For any function: change the sample into the row a column at a time, in both orders.
    """
    parts = np.zeros(sample.shape)
    for order in (range(row.size), reversed(range(row.size))):
        mixed = sample.copy()
        before = function(mixed) @ weights
        for column in order:
            mixed[:, column] = row[0, column]
            after = function(mixed) @ weights
            parts[:, column] += (after - before) / 2
            before = after
    return parts


@rises.register
def _leading(head: Leading, row: Matrix, sample: Matrix, weights: Vector) -> Matrix:
    return (row - sample) * np.pad(weights, (0, row.size - head.width))


@rises.register
def _lifted(head: Lifted, row: Matrix, sample: Matrix, weights: Vector) -> Matrix:
    return rises(head.lift, row, sample, head.linear.weights @ weights)


@rises.register
def _kriged(head: KrigedHead, row: Matrix, sample: Matrix, weights: Vector) -> Matrix:
    width = len(head.linear.linear.weights)
    features = row[:, :width], sample[:, :width], weights
    parts = rises(head.linear, *features) + rises(head.kernel, *features)
    return np.hstack([parts, (row - sample)[:, width:] * weights])


@rises.register
def _scaled(lift: Scaler, row: Matrix, sample: Matrix, weights: Vector) -> Matrix:
    return (lift(row) - lift(sample)) * weights


@rises.register
def _relu(lift: RandomReluFeatures, row: Matrix, sample: Matrix, weights: Vector) -> Matrix:
    """Integrated gradients: a ReLU's mean slope from one row to another is its secant."""
    steps, outputs = np.hsplit(lift(row) - lift(sample), [row.size])
    secants = _secants(outputs, steps @ lift.directions)
    return steps * (weights[: row.size] + (secants * weights[row.size :]) @ lift.directions.T)


@rises.register
def _kernel(lift: LaplacianKernel, row: Matrix, sample: Matrix, weights: Vector) -> Matrix:
    """The kernel's value for a fitted row f changes by its secant times the change in the squared
    distance, which is a sum over the columns: Σ_j (x_j − b_j)(x_j + b_j − 2 f_j).
    """
    own, others, fitted = (lift.scaler(each).astype(float) for each in (row, sample, lift.fitted))
    steps, sums = own - others, own + others
    changes = (steps * sums).sum(axis=1, keepdims=True) - 2 * steps @ fitted.T
    pulls = _secants(lift(row) - lift(sample), changes) * weights
    return steps * (sums * pulls.sum(axis=1, keepdims=True) - 2 * pulls @ fitted)


@rises.register
def _trees(head: Forest, row: Matrix, sample: Matrix, weights: Vector) -> Matrix:
    """Saabas's paths: a test is credited with the change in the mean leaf of the rows that pass."""
    rows = np.vstack([row, sample])
    (trees, inner), (count, width) = head.columns.shape, rows.shape
    roots, starts = np.arange(trees)[:, None], np.arange(count) * width
    nodes, steps = np.zeros((trees, count), int), []
    for _ in range(inner.bit_length()):
        tests = roots * inner + nodes
        cells = starts + head.columns.take(tests)
        nodes = 2 * nodes + 1 + (rows.take(cells) > head.thresholds.take(tests))
        steps.append((tests, cells))
    parts = np.zeros(rows.size)
    leaves = after = (head.leaves @ weights)[roots, nodes - inner]
    for tests, cells in reversed(steps):
        sums, counts = np.bincount(tests.ravel(), leaves.ravel()), np.bincount(tests.ravel())
        before = (sums / np.maximum(counts, 1))[tests]
        parts += np.bincount(cells.ravel(), (after - before).ravel(), rows.size)
        after = before
    return parts[:width] - parts[width:].reshape(sample.shape)


def _secants(changes: Matrix, steps: Matrix) -> Matrix:
    """0 where the step is lost in rounding."""
    return np.divide(changes, steps, out=np.zeros(steps.shape), where=np.abs(steps) > 1e-6)
