"""Probabilities from least-squares logits, at the temperature that suits held-out labels."""

import numpy as np
from scipy.special import log_softmax, softmax

from graphgoblin.graph import Indices, Matrix

_SHARPNESSES = np.geomspace(0.1, 100, 31)


def fit_sharpness(logits: Matrix, targets: Indices) -> float:
    """The inverse temperature with the least log loss on held-out `logits`."""
    gaps = _gaps(logits)
    true = (np.arange(len(targets)), targets)

    def loss(sharpness: float) -> float:
        # The second term, a weak prior, keeps a few labels that are all right from being certain.
        return -log_softmax(sharpness * gaps, axis=1)[true].sum() + np.log(sharpness / 3) ** 2

    return float(min(_SHARPNESSES, key=loss))


def probabilities(logits: Matrix, sharpness: float) -> Matrix:
    """Rows that sum to 1, with the same best class as `logits`."""
    return softmax(sharpness * _gaps(logits), axis=1)


def _gaps(logits: Matrix) -> Matrix:
    """How far each class trails the best. The targets are 0 and 1, so more than 1 is noise."""
    return np.maximum(logits - logits.max(axis=1, keepdims=True), -1, dtype=float)
