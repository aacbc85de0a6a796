"""The paper's linear expert: W = F⁺ Y, minimum-norm least squares without a bias."""

import numpy as np
import psutil
from scipy import sparse

from graphgoblin.errors import InputError
from graphgoblin.graph import Features, Matrix, Task

# Singular values under this × max(rows, columns) × the largest are dropped, which regularises.
_CUT_OFF = 1.2e-7


class LeastSquares:
    """The fit of `targets` (labels, classes) on `rows` (labels, columns).

    It comes from the eigenvectors of the smaller Gram matrix, F Fᵀ or Fᵀ F. That squares the
    singular values, so it takes float64 to resolve the cut-off.
    """

    def __init__(self, rows: Matrix, targets: Matrix) -> None:
        self._rows, self._targets = rows.astype(float), targets.astype(float)
        self._dual = rows.shape[0] <= rows.shape[1]
        wide = self._rows if self._dual else self._rows.T
        values, self._vectors = np.linalg.eigh(wide @ wide.T)
        self._values = np.maximum(values, 0)
        self._floor = (_CUT_OFF * max(rows.shape)) ** 2 * self._values[-1] or 1.0

    def weights(self) -> Matrix:
        """W, shape (columns, classes)."""
        kept = np.where(self._values > self._floor, self._values, np.inf)
        return self._weights(1 / kept).astype(np.float32)

    def held_out(self) -> Matrix:
        """Each row's logits from a fit on the others, shape (labels, classes).

        A hard cut-off has no closed form for this. These are exact for the ridge whose penalty
        is the squared cut-off, which differs only in the directions near it.
        """
        inverse = 1 / (self._values + self._floor)
        if self._dual:
            residuals = self._solve(inverse, self._targets)
            slack = self._vectors**2 @ inverse
        else:
            residuals = self._targets - self._rows @ self._weights(inverse)
            slack = np.maximum(1 - (self._rows @ self._vectors) ** 2 @ inverse, 1e-16)
        # Where the others say nothing, only rounding error is left, and it would betray the label.
        return (self._targets - residuals / slack[:, None]).round(5).astype(np.float32)

    def _weights(self, inverse: Matrix) -> Matrix:
        if self._dual:
            return self._rows.T @ self._solve(inverse, self._targets)
        return self._solve(inverse, self._rows.T @ self._targets)

    def _solve(self, inverse: Matrix, right: Matrix) -> Matrix:
        return self._vectors @ (inverse[:, None] * (self._vectors.T @ right))


def raw_features(task: Task) -> Features:
    """X as the paper takes it: unchanged, or the identity for a graph without features."""
    if task.features is None:
        return sparse.eye_array(task.graph.size, dtype=np.float32, format="csr")
    largest = max(task.features.max(), -task.features.min()) or 1
    # The fit does not depend on the scale, but float32 sums and weights could overflow.
    return task.features if 1e-15 < largest < 1e15 else task.features / largest


def check_memory(terms: int, labels: int, columns: int) -> None:
    """Refuse fits on `terms` tables of shape (labels, columns) where they cannot be held."""
    # The float32 tables, and the float64 rows and Gram matrices of four fits at once.
    needed = labels * columns * (4 * terms + 4 * 20) + min(labels, columns) ** 2 * 4 * 32
    available = psutil.virtual_memory().available
    if needed > available:
        raise InputError(
            f"This method needs {needed / 2**30:,.1f} GiB for {labels:,} labels and "
            f"{columns:,} feature columns, but {available / 2**30:,.1f} GiB are free. Use the "
            "method 'auto', or fewer labels or columns; without features, each node is a column."
        )
