"""Ridge regression on one-hot labels, with its exact leave-one-out predictions.

A fit has an unpenalised intercept. What it predicts beyond the mean label is its *evidence*.
With hat matrix H, leaving row i out turns its residual r_i into r_i / (1 − H_ii).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graphgoblin.experts.scoring import Labels, score
from graphgoblin.graph import Features, Matrix, Vector, dense
from graphgoblin.operators.device import device

# Penalties are multiples of the rows' mean squared distance from their centre.
_RATIO = 4.0
_SMALLEST, _LARGEST = 1e-3, 200.0
# A step along the penalty path must gain this many nats, so that few labels keep the default.
_STEP_COST = 0.7
_PILOT_ROWS = 700
# From about this density on, BLAS beats a sparse product.
_DENSE_ENOUGH = 0.03


@dataclass(frozen=True, eq=False)
class Fit:
    """The evidence for a row is row @ weights − offset."""

    weights: Matrix
    offset: Vector
    held_out: Matrix
    """Each fitted row's evidence, from the fit to all the others."""
    penalty: float

    def __call__(self, rows: Features) -> Matrix:
        return rows @ self.weights - self.offset


def ridge(rows: Features, labels: Labels, penalty: float = 0.5, *, tune: bool = True) -> Fit:
    """Fit in the primal or the dual, whichever is smaller, tuning the penalty from `penalty`."""
    if rows.shape[0] < rows.shape[1]:
        if rows.size > _DENSE_ENOUGH * rows.shape[0] * rows.shape[1]:
            rows = dense(rows)
        fit = kernel_ridge(_inner_products(rows), labels, penalty, tune=tune)
        return Fit(rows.T @ fit.weights, fit.offset, fit.held_out, fit.penalty)
    rows = dense(rows)
    centre = rows.mean(axis=0, dtype=float).astype(np.float32)
    centred = rows - centre
    gram = device.get().gram(centred, centred)
    targets = _centred_targets(labels)
    moments = centred.T @ targets

    def solve(penalty: float) -> Fit:
        root = _inverse_root(gram, penalty * _scale(gram, len(labels))).astype(np.float32)
        whitened = centred @ root.T
        slack = 1 - 1 / len(labels) - np.einsum("ij,ij->i", whitened, whitened)
        weights = root.T @ (root @ moments)
        held_out = _held_out(targets, targets - centred @ weights, slack)
        return Fit(weights, centre @ weights, held_out, penalty)

    return _tuned(solve, labels, penalty) if tune else solve(penalty)


def kernel_ridge(kernel: Matrix, labels: Labels, penalty: float = 0.5, *, tune: bool = True) -> Fit:
    """The dual fit. A row to predict holds a node's kernel values with the fitted nodes."""
    count = len(labels)
    if tune and count > 1.5 * _PILOT_ROWS:
        pilot = slice(_PILOT_ROWS)  # Each penalty costs count³, so choose it on fewer rows.
        penalty = kernel_ridge(kernel[pilot, pilot], labels[pilot], penalty).penalty
        tune = False
    centre = kernel.mean(axis=1, dtype=float).astype(np.float32)
    gram = kernel - centre
    gram -= (centre - centre.mean())[:, None]
    targets = _centred_targets(labels)

    def solve(penalty: float) -> Fit:
        shift = penalty * _scale(gram, count)
        root = _inverse_root(gram, shift)
        weights = root.T @ (root @ targets)
        weights -= weights.mean(axis=0)  # Zero but for rounding, which the kernel would amplify.
        slack = shift * np.einsum("ij,ij->j", root, root) - 1 / count
        return Fit(weights, centre @ weights, _held_out(targets, shift * weights, slack), penalty)

    return _tuned(solve, labels, penalty) if tune else solve(penalty)


def _tuned(solve: Callable[[float], Fit], labels: Labels, penalty: float) -> Fit:
    """Follow the penalty path for as long as the leave-one-out log loss falls enough."""
    best = solve(penalty)
    best_gain = score(labels.contrast(best.held_out), labels).gain
    for ratio in (1 / _RATIO, _RATIO):
        while _SMALLEST <= best.penalty * ratio <= _LARGEST:
            fit = solve(best.penalty * ratio)
            gain = score(labels.contrast(fit.held_out), labels).gain
            if gain < best_gain + _STEP_COST:
                break
            best, best_gain = fit, gain
        if best.penalty != penalty:
            break
    return best


def _inner_products(rows: Features) -> Matrix:
    if isinstance(rows, np.ndarray):
        return device.get().gram(rows.T, rows.T).astype(np.float32)
    return dense(rows @ rows.T)


def _centred_targets(labels: Labels) -> Matrix:
    return labels.one_hot - labels.one_hot.mean(axis=0)


def _scale(gram: Matrix, count: int) -> float:
    return max(float(np.trace(gram)) / count, 1e-8)


def _held_out(targets: Matrix, residuals: Matrix, slack: Vector) -> Matrix:
    """The prediction without row i, less the mean label without row i."""
    count = len(targets)
    return targets * (count / (count - 1)) - residuals / np.maximum(slack, 1e-7)[:, None]


def _inverse_root(gram: Matrix, shift: float) -> Matrix:
    """The lower-triangular R with RᵀR = (gram + shift I)⁻¹."""
    while True:
        shifted = gram.copy()
        shifted.flat[:: len(gram) + 1] += shift
        if (root := device.get().inverse_root(shifted)) is not None:
            return root
        shift *= 10  # Rounding outweighed the shift: the rows are all but equal.
