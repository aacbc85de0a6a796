"""Non-negative stacking: the weighted sum of held-out scores that best explains the labels."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from graphgoblin.graph import Matrix, Vector
from graphgoblin.learners.links import log_softmax
from graphgoblin.learners.scoring import Labels

# Standard deviations of the Gaussian priors, which rule where labels are few or say little.
_LEAST_WEIGHT_SPREAD, _MOST_WEIGHT_SPREAD, _BIAS_SPREAD = 0.07, 0.3, 0.3
_MOST_STEPS = 12


@dataclass(frozen=True, eq=False)
class Stack:
    """The combined score is Σ_i weights_i × scores_i + bias, beyond the log prior, if any."""

    weights: Vector
    bias: Vector


def stack(scores: Matrix, factors: Vector, gains: Vector, labels: Labels) -> Stack:
    """Fit to `scores`, shape (experts, labels, outputs), given each expert's factor and gain.

    A priori, each expert is at its own factor, and their weights are the softmax of their gains in
    units of the gains' noise. The more the best one gains, the further the labels may move them.
    """
    count, width = scores.shape[1:]
    best, values = max(gains.max(), 0), max(count, 1) * (width if labels.log_prior is None else 1)
    start = np.exp(log_softmax(gains / np.sqrt(min(values, best + 40))))
    precision = float(np.clip(np.sqrt(best) / 45, _LEAST_WEIGHT_SPREAD, _MOST_WEIGHT_SPREAD)) ** -2
    # Outputs run down the rows, since NumPy reduces fastest over a short leading axis.
    design = (
        np.ascontiguousarray(scores.transpose(0, 2, 1)) * factors.astype(np.float32)[:, None, None]
    )
    if labels.log_prior is None:
        return Stack(
            _least_squares(design, labels.contrast.T, start, precision) * factors, np.zeros(width)
        )
    weights, bias = _multinomial(design, labels.target.matrix.T, labels.log_prior, start, precision)
    return Stack(weights * factors, bias)


def _least_squares(design: Matrix, truth: Matrix, start: Vector, weight_precision: float) -> Vector:
    flat = design.reshape(len(design), -1)
    errors = truth.ravel() - start @ flat
    variance = np.square(errors).mean() + 1e-9
    precision = weight_precision * np.eye(len(flat))
    return bounded_step(flat @ flat.T / variance + precision, flat @ errors / variance, start)


def _multinomial(
    design: Matrix, one_hot: Matrix, log_prior: Vector, start: Vector, weight_precision: float
) -> tuple[Vector, Vector]:
    """Newton's method, whose every step keeps the weights at 0 or more."""
    experts, classes, count = design.shape
    flat = design.reshape(experts, -1)
    # The bias moves a threshold, so it is measured against the size of the logits; and the rarer
    # a class, the further its threshold lies from where the log prior puts it.
    size = max(float(np.linalg.norm(start @ flat)) / np.sqrt(max(one_hot.size, 1)), 0.3)
    rarity = np.exp(-log_prior) / classes * one_hot.any(axis=1)
    bias_precision = (_BIAS_SPREAD * size) ** -2 / np.maximum(rarity, 1)

    def evaluate(weights: Vector, bias: Vector) -> tuple[float, Matrix]:
        logits = (weights.astype(np.float32) @ flat).reshape(classes, count)
        logs = log_softmax(logits + (bias + log_prior).astype(np.float32)[:, None], axis=0)
        cost = weight_precision * np.square(weights - start).sum() + bias_precision @ bias**2
        return cost / 2 - float(np.vdot(logs, one_hot)), np.exp(logs)

    weights, bias = start, np.zeros(classes)
    loss, chances = evaluate(weights, bias)
    for _ in range(_MOST_STEPS):
        errors = one_hot - chances
        centred = design - np.einsum("ecu,cu->eu", design, chances)[:, None]
        weighted = (centred * chances).reshape(experts, -1)
        curvature = weighted @ centred.reshape(experts, -1).T + weight_precision * np.eye(experts)
        coupling = weighted.reshape(design.shape).sum(axis=2)
        bias_curvature = np.diag(chances.sum(axis=1) + bias_precision) - chances @ chances.T
        slope = flat @ errors.ravel() - weight_precision * (weights - start)
        bias_slope = errors.sum(axis=1) - bias_precision * bias
        # The bias is free, so it can be eliminated.
        solved = np.linalg.solve(bias_curvature, np.column_stack([coupling.T, bias_slope]))
        curvature, slope = curvature - coupling @ solved[:, :-1], slope - coupling @ solved[:, -1]
        step = bounded_step(curvature, slope, weights) - weights
        bias_step, previous = solved[:, -1] - solved[:, :-1] @ step, loss
        for length in (1, 0.4, 0.1, 0):
            loss, chances = evaluate(weights + length * step, bias + length * bias_step)
            if loss <= previous:
                break
        weights, bias = weights + length * step, bias + length * bias_step
        if previous - loss < 0.2:
            break
    return weights, bias


def bounded_step(curvature: Matrix, slope: Vector, at: Vector) -> Vector:
    """The w ≥ 0 that minimises ½ dᵀ curvature d − slope · d, where d = w − at.

    An eigenvalue of the curvature counts as 1 at least.
    """
    values, vectors = np.linalg.eigh(curvature)
    roots = np.sqrt(np.maximum(values, 1))
    root = (vectors * roots).T
    return nnls(root, root @ at + slope @ vectors / roots, maxiter=50 * len(at))[0]
