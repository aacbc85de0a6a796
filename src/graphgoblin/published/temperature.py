"""Probabilities from logits, at the temperature that suits held-out labels."""

import numpy as np
from scipy.special import log_softmax, softmax

from graphgoblin.graph import Indices, Matrix, Vector

_SHARPNESSES = np.geomspace(0.1, 100, 31)
_CORRECTIONS = np.geomspace(0.5, 2, 21)


def fit_sharpness(logits: Matrix, targets: Indices) -> float:
    """The inverse temperature for least-squares `logits`, which are held out."""
    # The weak prior keeps a few labels that are all right from being certain.
    return _likeliest(_SHARPNESSES, np.log(_SHARPNESSES / 3) ** 2, _gaps(logits), targets)


def fit_correction(logits: Matrix, targets: Indices) -> float:
    """The factor, near 1, for held-out `logits` that are meant to be calibrated already."""
    return _likeliest(_CORRECTIONS, 12 * np.log(_CORRECTIONS) ** 2, logits, targets)


def probabilities(logits: Matrix, sharpness: float) -> Matrix:
    """Rows that sum to 1, with the same best class as `logits`."""
    return softmax(sharpness * _gaps(logits), axis=1)


def _likeliest(factors: Vector, costs: Vector, logits: Matrix, targets: Indices) -> float:
    true = (np.arange(len(targets)), targets)
    losses = [-log_softmax(factor * logits, axis=1)[true].sum() for factor in factors]
    return float(factors[np.argmin(losses + costs)])


def _gaps(logits: Matrix) -> Matrix:
    """How far each class trails the best. The targets are 0 and 1, so more than 1 is noise."""
    return np.maximum(logits - logits.max(axis=1, keepdims=True), -1, dtype=float)
