"""TS-GNN's affine maps between features and labels, fitted by least squares on the known labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from graphgoblin.graph import Matrix

_RIDGE = 1e-4


@dataclass(frozen=True, eq=False)
class Conversions:
    """Map 0 reads only the mean of a row. A map's last row is its bias."""

    to_labels: Matrix
    """Shape (maps, columns + 1, classes)."""
    to_features: Matrix
    """Shape (maps, classes + 1, columns)."""

    @classmethod
    def fit(cls, views: Sequence[Matrix], labels: Matrix) -> "Conversions":
        """`views` are the labelled rows of X and then of its propagated forms."""
        to_labels = [_from_mean(views[0], labels), *(_affine(view, labels) for view in views)]
        to_features = [_from_mean(labels, views[0]), *(_affine(labels, view) for view in views)]
        return cls(np.array(to_labels, np.float32), np.array(to_features, np.float32))


def _from_mean(inputs: Matrix, outputs: Matrix) -> Matrix:
    slope, bias = _affine(inputs.mean(axis=1, keepdims=True, dtype=float), outputs)
    return np.vstack([np.tile(slope / inputs.shape[1], (inputs.shape[1], 1)), bias])


def _affine(inputs: Matrix, outputs: Matrix) -> Matrix:
    rows = np.column_stack([inputs, np.ones(len(inputs))])
    dual = rows.shape[0] < rows.shape[1]
    gram = rows @ rows.T if dual else rows.T @ rows
    gram[np.diag_indices_from(gram)] += _RIDGE
    solution = linalg.cho_solve(linalg.cho_factor(gram), outputs if dual else rows.T @ outputs)
    return rows.T @ solution if dual else solution
