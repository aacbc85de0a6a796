"""Conformal prediction, calibrated on the held-out predictions of the known labels.

Each label gets a conformity: how well it fits its prediction. An answer is ruled out if it fits
worse than the k-th lowest of those, with k = ⌊(n + 1)(1 − coverage)⌋. If the n labelled nodes are
a random sample, an unlabelled node's true answer is then ruled out with probability k / (n + 1).
"""

import math

import numpy as np
from scipy.special import expit, logit

from graphgoblin.arrays import Matrix, Vector
from graphgoblin.targets.predictions import Predictions

# Nodes that look alike tie, and would all fall on one side of the threshold: far too many covered.
_JITTER = 0.03
_CERTAIN = 1e-6
_ROUNDING = 1e-9  # In binary, 10 × (1 − 0.9) is just under 1.


def labels_needed(coverage: float) -> int:
    """The fewest labels with which any answer can be ruled out at that coverage."""
    return math.ceil(1 / (1 - coverage) - _ROUNDING) - 1


def least_conformity(conformity: Vector, weights: Vector, coverage: float) -> float:
    """The k-th lowest, where labels count by their weights; −∞ if there are too few."""
    count, order = len(conformity), np.argsort(conformity)
    if coverage == 1 or count < max(labels_needed(coverage), 1):
        return -math.inf
    below = np.cumsum(weights[order]) * (count / weights.sum())
    rank = np.searchsorted(below, (count + 1) * (1 - coverage) + _ROUNDING, side="right")
    return float(conformity[order[max(int(rank) - 1, 0)]])


def label_sets(
    truth: Matrix, held: Predictions, new: Predictions, coverage: float, per_class: bool, seed: int
) -> Matrix:
    """A mask like `new.matrix` that holds all of a node's true columns with chance `coverage`.

    `truth` is such a mask for `held`. With `per_class`, each column has its own threshold, and
    is held with that chance where it is true.
    """
    random = np.random.default_rng(seed)
    own, jitter = (_JITTER * random.standard_normal(len(each)) for each in (held, new))

    def reach(probabilities: Matrix, given: Vector, rows: Vector | slice) -> Matrix:
        conformity = logit(np.clip(given.astype(float), _CERTAIN, 1 - _CERTAIN)) + own
        bar = expit(least_conformity(conformity[rows], held.weights[rows], coverage) - jitter)
        bar = np.select([bar <= _CERTAIN, bar > 1 - _CERTAIN], [0, np.inf], bar)
        return probabilities >= bar[:, None]

    if per_class:
        columns = zip(new.matrix.T[:, :, None], held.matrix.T, truth.T, strict=True)
        return np.hstack([reach(*each) for each in columns])
    return reach(new.matrix, held.matrix.min(axis=1, where=truth, initial=1), slice(None))
