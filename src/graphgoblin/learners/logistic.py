"""Logistic regression with a ridge penalty, by Newton's method."""

import numpy as np
from scipy.special import expit, logit

from graphgoblin.graph import Matrix, Vector
from graphgoblin.learners.ridge import Linear
from graphgoblin.operators import gram

_STEPS, _TOLERANCE = 12, 0.02


def logistic_ridge(
    rows: Matrix, truth: Vector, penalty: float, start: Vector | None = None
) -> Linear:
    """The head whose score, added to `start`, is the log odds of `truth`.

    The penalty is on the weights of standardised columns. The intercept has next to none.
    """
    count, start = max(len(rows), 1), np.zeros(len(rows), np.float32) if start is None else start
    centre = (rows.sum(axis=0, dtype=float) / count).astype(np.float32)
    design = np.hstack([rows - centre, np.ones((len(rows), 1), np.float32)])
    spreads = np.sqrt(np.einsum("ij,ij->j", design, design) / count) + np.float32(1e-4)
    design /= spreads
    penalties, weights = np.append(np.full(len(centre), penalty), 0.01), np.zeros(len(spreads))
    weights[-1] = logit((truth.sum() + 0.5) / (len(truth) + 1)) - start.sum() / count
    for _ in range(_STEPS):
        chances = expit(design @ weights.astype(np.float32) + start)
        weighted = design * np.sqrt(chances * (1 - chances), dtype=np.float32)[:, None]
        slope = (truth - chances).astype(np.float32) @ design - penalties * weights
        step = np.linalg.solve(gram(weighted, weighted) + np.diag(penalties), slope)
        weights += step / max(np.abs(step).max(), 1)  # A long step would overshoot.
        if np.abs(step).max() < _TOLERANCE:
            break
    weights = (weights / spreads).astype(np.float32)
    return Linear(weights[:-1, None], centre @ weights[:-1] - weights[-1:])
