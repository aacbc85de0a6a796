"""Probabilities from logits, at the temperature that suits held-out labels."""

import numpy as np
from scipy.special import log_softmax, softmax

from graphgoblin.graph import Indices, Matrix

_SHARPNESSES = np.geomspace(0.1, 100, 31)


def fit_sharpness(logits: Matrix, targets: Indices) -> float:
    """The inverse temperature for least-squares `logits`, which are held out."""
    gaps, true = _gaps(logits), (np.arange(len(targets)), targets)
    losses = [-log_softmax(each * gaps, axis=1)[true].sum() for each in _SHARPNESSES]
    # The weak prior keeps a few labels that are all right from being certain.
    return float(_SHARPNESSES[np.argmin(losses + np.log(_SHARPNESSES / 3) ** 2)])


def probabilities(logits: Matrix, sharpness: float) -> Matrix:
    """Rows that sum to 1, with the same best class as `logits`."""
    return softmax(sharpness * _gaps(logits), axis=1)


def _gaps(logits: Matrix) -> Matrix:
    """How far each class trails the best. The targets are 0 and 1, so more than 1 is noise."""
    return np.maximum(logits - logits.max(axis=1, keepdims=True), -1, dtype=float)
