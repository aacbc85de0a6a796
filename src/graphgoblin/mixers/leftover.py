"""What the mixture's own logits still say about its errors.

Ordered classes put most of the logits' variance along one line, and what tells neighbouring
classes apart into faint directions, which the stack's prior all but silences. A regression of
the held-out errors on the logits, shrunk alike in every direction, hears them.
"""

import numpy as np

from graphgoblin.experts.scoring import Labels, log_softmax
from graphgoblin.graph import Matrix

# The prior that nothing is left over counts for this many labels.
_PRIOR_LABELS = 100
# Directions with less than this share of the mean variance are shrunk further.
_FAINT = 0.02
_STEPS = (0.5, 1, 1.5, 2, 3, 4, 6, 8)
# In nats. The held-out logits come from five mixtures, whose differences can fake a small gain.
_LEAST_GAIN = 10


def corrected(logits: Matrix, held_out: Matrix, labels: Labels) -> tuple[Matrix, Matrix]:
    """Both sets of logits, changed only if that clearly helps under leave-one-out."""
    rows = labels.scored
    if len(rows) < 2:
        return logits, held_out
    weights, bias, left_out = regression(held_out[rows], labels.one_hot[rows])
    true = (np.arange(len(rows)), labels.targets[rows])
    plain, *stepped = (
        log_softmax(held_out[rows] + step * left_out)[true].sum() for step in (0, *_STEPS)
    )
    if max(stepped) < plain + _LEAST_GAIN:
        return logits, held_out
    step = _STEPS[int(np.argmax(stepped))]
    transfer = (np.eye(len(bias)) + step * weights).astype(np.float32)
    shift = (step * bias).astype(np.float32)
    changed = held_out @ transfer + shift
    changed[rows] = held_out[rows] + step * left_out
    return logits @ transfer + shift, changed


def regression(logits: Matrix, one_hot: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """Errors ≈ logits @ weights + bias, and each row's error as the other rows predict it."""
    count, classes = logits.shape
    errors = one_hot - np.exp(log_softmax(logits.astype(float)))
    centring = np.eye(classes) - 1 / classes  # A constant added to a node's logits means nothing.
    centre = logits.mean(axis=0, dtype=float)
    design = (logits - centre) @ centring
    covariance = design.T @ design / count
    floor = _FAINT * np.trace(covariance) / classes + 1e-9
    gram = (count + _PRIOR_LABELS) * covariance + _PRIOR_LABELS * floor * np.eye(classes)
    solver = np.linalg.solve(gram, design.T)
    weights, mean = solver @ errors, errors.sum(axis=0) / (count + _PRIOR_LABELS)
    leverage = np.einsum("uc,cu->u", design, solver) + 1 / (count + _PRIOR_LABELS)
    left_out = errors - (errors - design @ weights - mean) / (1 - leverage)[:, None]
    return weights, mean - centre @ weights, left_out
