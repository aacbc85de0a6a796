"""Ridge regression on the labels' contrast, with its exact leave-one-out scores.

A fit has an unpenalised intercept. Its *score* is what it predicts beyond the mean label.
With hat matrix H, leaving row i out turns its residual r_i into r_i / (1 − H_ii).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graphgoblin.graph import Features, Folds, Indices, Matrix, Vector, dense
from graphgoblin.learners import _ridge
from graphgoblin.learners.scoring import Labels
from graphgoblin.operators.device import device, multiply
from graphgoblin.runtime.stored import stored
from graphgoblin.runtime.threads import blocks

# Penalties are multiples of the rows' mean squared distance from their centre.
_RATIO = 4.0
_SMALLEST, _LARGEST = 1e-3, 200.0
# A step along the penalty path must gain this many nats, so that few labels keep the default.
_STEP_COST = 0.7
_PILOT_POINTS = 600
_ROOT_ROWS = 128
# Up to this condition number, float32 serves.
_SINGLE_CONDITION = 1e4
# Rows that differ by less than this share of their squared length differ by rounding alone.
_RESOLUTION = 1e-5


@stored("head.linear/1")
@dataclass(frozen=True, eq=False)
class Linear:
    """The head that scores a row as row @ weights − offset."""

    weights: Matrix
    offset: Vector

    def __call__(self, rows: Features) -> Matrix:
        product = (
            rows @ self.weights if isinstance(rows, np.ndarray) else multiply(rows, self.weights)
        )
        return product - self.offset


@dataclass(frozen=True, eq=False)
class Fit:
    head: Linear
    held_out: Matrix
    """Each fitted row's score, from the fit to all the others."""
    penalty: float


def ridge(rows: Features, labels: Labels, penalty: float = 0.5, *, tune: bool = True) -> Fit:
    """Fit in the primal or the dual, whichever is smaller, tuning the penalty from `penalty`."""
    rows = dense(rows)
    count = len(rows)
    if count < 2:
        return _constant(rows.shape[1], labels, penalty)
    centre = rows.mean(axis=0, dtype=float).astype(np.float32)
    centred = rows - centre
    scale = float(np.vdot(centred, centred)) / count
    if scale <= _RESOLUTION**2 * float(centre @ centre) + 1e-12:
        return _constant(rows.shape[1], labels, penalty)
    if count < rows.shape[1]:
        fit = kernel_ridge(centred @ centred.T, labels, penalty, tune=tune)
        weights = centred.T @ fit.head.weights
        return Fit(Linear(weights, centre @ weights), fit.held_out, fit.penalty)
    gram, targets = device.get().gram(centred, centred), labels.deviations
    moments = centred.T @ targets

    def solve(penalty: float) -> Fit:
        # The condition number is at most count / penalty.
        square = gram.astype(np.float32) if count < _SINGLE_CONDITION * penalty else gram
        margins, shifts = np.zeros(len(gram), np.float32), np.full(len(gram), penalty * scale)
        root = _inverse_root(square, margins, shifts)[0].astype(np.float32, copy=False)
        weights, remainders = root.T @ (root @ moments), np.full(count, 1 - 1 / count, np.float32)
        for part in blocks(len(root), _ROOT_ROWS):  # Right of each part, the root is 0.
            whitened = multiply(centred[:, : part.stop], root[part, : part.stop].T)
            remainders -= np.einsum("ij,ij->i", whitened, whitened)
        held_out = _ridge.held_out(targets, targets - centred @ weights, remainders)
        return Fit(Linear(weights, centre @ weights), held_out, penalty)

    return _tuned(solve, labels, penalty) if tune else solve(penalty)


def kernel_ridge(
    kernel: Matrix,
    labels: Labels,
    penalty: float = 0.5,
    *,
    tune: bool = True,
    points: Indices | None = None,
) -> Fit:
    """The dual fit. A row to score holds a node's kernel values with the fitted points.

    `points` has each label's place in the kernel. The m labels of one point act as their mean under
    1 / m of the penalty, so equal rows cost nothing. By default each label has a point of its own.
    """
    points = np.arange(len(labels)) if points is None else points
    if tune and len(kernel) > 1.5 * _PILOT_POINTS:  # Each penalty costs points³, so try it on few.
        pilot, some = points < _PILOT_POINTS, kernel[:_PILOT_POINTS, :_PILOT_POINTS]
        penalty = kernel_ridge(some, labels[pilot], penalty, points=points[pilot]).penalty
        tune = False
    kernel, targets = np.ascontiguousarray(kernel, np.float32), labels.deviations
    sizes = np.bincount(points)
    centre, mean, diagonal = _ridge.means(kernel, sizes / len(points))
    if diagonal - mean <= 100 * _RESOLUTION * diagonal:
        return _constant(len(kernel), labels, penalty)
    pools = _ridge.pooled(targets, points, sizes)

    def solve(penalty: float) -> Fit:
        root, shifts = _inverse_root(kernel, centre - mean / 2, penalty * (diagonal - mean) / sizes)
        solved = root.T @ (root @ pools)
        weights, held_out = _ridge.dual(root, pools, solved, shifts, targets, points, sizes)
        return Fit(Linear(weights, centre @ weights), held_out, penalty)

    return _tuned(solve, labels, penalty) if tune else solve(penalty)


def ridge_in_folds(
    values: Matrix, labels: Labels, folds: Folds, dual: bool, penalty: float = 0.5, *, tune: bool
) -> Fit:
    """For labels that may not be left out one by one: each fold is scored by a fit without it.

    If `dual`, the values are a kernel with a column for each of the first labels.
    """
    if folds.known is not None and not dual:
        return _ridge_forward(values, labels, folds, penalty, tune)

    def fitted(penalty: float, *hidden: int) -> tuple[Linear, Indices | slice]:
        """The head, and the columns that it reads."""
        rows = np.flatnonzero(folds.shown(*hidden)[: values.shape[1] if dual else None])
        if dual and len(rows) > 1:
            kernel = values[np.ix_(rows, rows)]
            return kernel_ridge(kernel, labels[rows], penalty, tune=False).head, rows
        return ridge(values[rows], labels[rows], penalty, tune=False).head, slice(None)

    def solve(penalty: float) -> Fit:
        held_out = np.zeros(labels.contrast.shape, np.float32)
        for fold in folds:
            head, columns = fitted(penalty, fold)
            held_out[folds.hidden(fold)] = head(values[folds.hidden(fold)][:, columns])
        return Fit(fitted(penalty)[0], held_out, penalty)

    return _tuned(solve, labels, penalty) if tune else solve(penalty)


def _ridge_forward(rows: Matrix, labels: Labels, folds: Folds, penalty: float, tune: bool) -> Fit:
    """Each fold learns from the last one's rows and some more, so one pass serves them all."""
    width, total, moments = rows.shape[1], 0.0, {}
    taken = np.zeros(len(rows), bool)
    for hidden in (*((fold,) for fold in folds), ()):
        new = np.flatnonzero(folds.shown(*hidden) & ~taken)
        taken[new] = True
        block = np.hstack([rows[new], labels.contrast[new], np.ones((len(new), 1))], dtype="f")
        total = total + device.get().gram(block, block).astype(float)
        mean = total[-1] / max(total[-1, -1], 1)
        moments[hidden] = (total - np.outer(total[-1], mean))[:width, :-1], mean, total[-1, -1]
    tested = {fold: rows[folds.hidden(fold)] for fold in folds}

    def head(penalty: float, *hidden: int) -> Linear:
        products, mean, count = moments[hidden]
        gram, shift = products[:, :width], penalty * products.trace() / max(count, 1) + 1e-3
        weights = np.linalg.solve(gram + shift * np.eye(width), products[:, width:])
        return Linear(
            weights.astype(np.float32), (mean[:width] @ weights - mean[width:-1]).astype(np.float32)
        )

    def solve(penalty: float) -> Fit:
        held_out = np.zeros(labels.contrast.shape, np.float32)
        for fold, own in tested.items():
            held_out[folds.hidden(fold)] = head(penalty, fold)(own)
        return Fit(head(penalty), held_out, penalty)

    return _tuned(solve, labels, penalty) if tune else solve(penalty)


def _tuned(solve: Callable[[float], Fit], labels: Labels, penalty: float) -> Fit:
    """Follow the penalty path for as long as the leave-one-out loss falls enough."""
    best = solve(penalty)
    best_gain = labels.score(best.held_out).gain
    for ratio in (1 / _RATIO, _RATIO):
        while _SMALLEST <= best.penalty * ratio <= _LARGEST:
            fit = solve(best.penalty * ratio)
            gain = labels.score(fit.held_out).gain
            if gain < best_gain + _STEP_COST:
                break
            best, best_gain = fit, gain
        if best.penalty != penalty:
            break
    return best


def _constant(width: int, labels: Labels, penalty: float) -> Fit:
    zeros = np.zeros_like(labels.contrast)
    head = Linear(
        np.zeros((width, zeros.shape[1]), np.float32), np.zeros(zeros.shape[1], np.float32)
    )
    return Fit(head, zeros, penalty)


def _inverse_root(gram: Matrix, margins: Vector, shifts: Vector) -> tuple[Matrix, Vector]:
    """The lower-triangular R with RᵀR = `_ridge.shifted`⁻¹, and the shifts that it took."""
    while 0 < shifts[0] < np.inf:
        shifted = np.empty_like(gram)
        _ridge.shifted(gram, margins, shifts, shifted)
        if (root := device.get().inverse_root(shifted)) is not None:
            return root, shifts
        shifts = 10 * shifts  # Rounding outweighed them.
    raise FloatingPointError("A Gram matrix is not finite.")
