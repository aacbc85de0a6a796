"""Ridge by conjugate gradients, for sparse rows with too many labels and columns to factorise."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from graphgoblin.graph import Matrix, Sparse, Vector
from graphgoblin.learners.ridge import Linear
from graphgoblin.operators import multiply

_STEPS = 20


def ridges(rows: Sparse, targets: Matrix, masks: Sequence[Vector], penalty: float) -> list[Linear]:
    """For each mask, the fit to its rows. All share each pass over the rows.

    A mask's W solves (Xᵀ H X + penalty I) W = Xᵀ H Y, where H keeps its rows and centres them.
    """
    columns, count = sparse.csr_array(rows.T), len(masks)
    kept = np.repeat(np.column_stack(masks), targets.shape[1], axis=1).astype(np.float32)
    sizes = kept.sum(axis=0)

    def mean(values: Matrix) -> Matrix:
        return np.einsum("uc,uc->c", values, kept) / sizes

    def back(values: Matrix) -> Matrix:
        return multiply(columns, (values - mean(values)) * kept)

    residual = back(np.tile(targets, count))
    weights, direction = np.zeros_like(residual), residual.copy()
    squares = np.einsum("dc,dc->c", residual, residual)
    for _ in range(_STEPS):
        image = back(multiply(rows, direction)) + np.float32(penalty) * direction
        length = squares / (np.einsum("dc,dc->c", direction, image) + 1e-30)
        weights += length * direction
        residual -= length * image
        previous, squares = squares, np.einsum("dc,dc->c", residual, residual)
        direction = residual + squares / (previous + 1e-30) * direction
    offsets = mean(multiply(rows, weights))
    return list(map(Linear, np.hsplit(weights, count), np.split(offsets, count)))
