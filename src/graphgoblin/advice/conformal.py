"""Conformal label sets, calibrated on the held-out predictions of the known labels.

A class is in a node's set if its probability is at least the k-th lowest that a labelled node
gave its own class, with k = ⌊(n + 1)(1 − coverage)⌋. If the n labelled nodes are a random sample,
an unlabelled node's true class then falls short with probability k / (n + 1).
"""

import math

import numpy as np
from scipy.special import expit, logit

from graphgoblin.graph import Matrix, Task, Vector
from graphgoblin.inference import Inference

# Nodes that look alike tie, and would all fall on one side of the threshold: far too many covered.
_JITTER = 0.03
_CERTAIN = 1e-6
_ROUNDING = 1e-9  # In binary, 10 × (1 − 0.9) is just under 1.


def labels_needed(coverage: float) -> int:
    """The fewest labels with which any class can be ruled out at that coverage."""
    return math.ceil(1 / (1 - coverage) - _ROUNDING) - 1


def label_sets(task: Task, inference: Inference, coverage: float, seed: int = 0) -> Matrix:
    """A mask of shape (nodes, classes). A labelled node's set is its label; others may be empty."""
    count = len(task.labelled)
    if count < labels_needed(coverage):
        sets = np.ones(inference.predictions.shape, bool)
    else:
        jitter = _JITTER * np.random.default_rng(seed).standard_normal(task.graph.size, np.float32)
        own = _log_odds(inference.held_out[np.arange(count), task.targets]) + jitter[task.labelled]
        rank = np.clip(int((count + 1) * (1 - coverage) + _ROUNDING), 1, count)
        sets = inference.predictions >= _least_probability(np.sort(own)[rank - 1] - jitter)[:, None]
    sets[task.labelled] = task.one_hot
    return sets


def _log_odds(probabilities: Vector) -> Vector:
    return logit(np.clip(probabilities.astype(float), _CERTAIN, 1 - _CERTAIN))


def _least_probability(log_odds: Vector) -> Vector:
    """The lowest whose `_log_odds` reach these: one bound a node, not a logarithm a class."""
    least = expit(log_odds)
    return np.select([least <= _CERTAIN, least > 1 - _CERTAIN], [0, np.inf], least)
