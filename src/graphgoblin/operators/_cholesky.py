"""The inverse of a Cholesky factor, by Gaussian elimination on [A | I] in the room of A.

SciPy's LAPACK holds the GIL, and so would stall every other expert. Here the work is in products.
"""

import numpy as np

from graphgoblin.graph import Matrix
from graphgoblin.operators._instructions import LANES, add_row
from graphgoblin.runtime.compiler import kernel
from graphgoblin.runtime.threads import blocks, parallel_map

_BLOCK = 128


def inverse_root(matrix: Matrix) -> Matrix | None:
    """The lower-triangular R with RᵀR = matrix⁻¹, in place, or None if that is not definite.

    Left of the pivots, the lower triangle holds R so far. From them on, it holds what remains of A.
    """
    if len(matrix) <= _BLOCK:
        return matrix if _eliminate(matrix) else None
    pieces = blocks(len(matrix), _BLOCK)
    for done, pivots in enumerate(pieces, 1):
        corner, below = matrix[pivots, pivots].copy(), slice(pivots.stop, None)
        if not _eliminate(corner):
            return None
        rows = matrix[pivots]
        rows[:, : pivots.start] = corner @ rows[:, : pivots.start]
        rows[:, pivots], rows[:, below] = corner, corner @ matrix[below, pivots].T
        matrix[below, pivots] = 0

        def update(block: slice, rows: Matrix = rows) -> None:
            matrix[block, : block.stop] -= rows[:, block].T @ rows[:, : block.stop]

        parallel_map(update, reversed(pieces[done:]))
        rows[:, below] = 0
    return matrix


@kernel
def _eliminate(matrix: Matrix) -> bool:
    """The same, with one pivot at a time. Returns whether the matrix was definite."""
    size = len(matrix)
    for pivot in range(size):
        if not matrix[pivot, pivot] > 0:
            return False
        scale, matrix[pivot, pivot] = 1 / np.sqrt(matrix[pivot, pivot]), 1
        for column in range(pivot + 1):
            matrix[pivot, column] *= scale
        for row in range(pivot + 1, size):
            matrix[pivot, row], matrix[row, pivot] = matrix[row, pivot] * scale, 0
        for row in range(pivot + 1, size):
            width = min(row // LANES * LANES + LANES, size)  # The upper triangle is not read.
            add_row(matrix, row * size, matrix, pivot * size, width, -matrix[pivot, row])
        for column in range(pivot + 1, size):
            matrix[pivot, column] = 0
    return True
