"""The loops of `ridge`. A search solves hundreds of small problems, so each call counts."""

import numpy as np

from graphgoblin.graph import Matrix, Vector
from graphgoblin.runtime.compiler import kernel


@kernel
def means(matrix: Matrix) -> tuple[Vector, float, float]:
    """Of each row, of the whole and of the diagonal."""
    size = len(matrix)
    rows, whole, diagonal = np.empty(size, np.float32), 0.0, 0.0
    for row in range(size):
        total = 0.0
        for column in range(size):
            total += matrix[row, column]
        rows[row], whole, diagonal = total / size, whole + total, diagonal + matrix[row, row]
    return rows, whole / size**2, diagonal / size


@kernel
def shifted(gram: Matrix, margins: Vector, shift: float, out: Matrix) -> None:
    """out[i, j] = gram[i, j] − margins[i] − margins[j], plus `shift` on the diagonal."""
    for row in range(len(gram)):
        for column in range(len(gram)):
            out[row, column] = gram[row, column] - (margins[row] + margins[column])
        out[row, row] += shift


@kernel
def dual(root: Matrix, solved: Matrix, targets: Matrix, shift: float) -> tuple[Matrix, Matrix]:
    """The dual weights and the held-out scores, from R and RᵀR [targets | 1].

    The intercept is eliminated here, as rounding has left the kernel not quite centred.
    """
    count, width = targets.shape
    totals, diagonal = np.zeros(width + 1), np.zeros(count, np.float32)
    for row in range(count):
        for output in range(width + 1):
            totals[output] += solved[row, output]
        for column in range(row + 1):
            diagonal[column] += root[row, column] * root[row, column]
    weights = np.empty((count, width), np.float32)
    for row in range(count):
        share = solved[row, width] / totals[width]
        diagonal[row] = shift * (diagonal[row] - share * solved[row, width])
        for output in range(width):
            weights[row, output] = solved[row, output] - share * totals[output]
    return weights, held_out(targets, np.float32(shift) * weights, diagonal)


@kernel
def held_out(targets: Matrix, residuals: Matrix, one_minus_leverages: Vector) -> Matrix:
    """The prediction without row i, less the mean label without row i."""
    count, width = targets.shape
    scores = np.empty((count, width), np.float32)
    for row in range(count):
        inflation = 1 / max(one_minus_leverages[row], 1e-7)
        for output in range(width):
            error = inflation * residuals[row, output]
            scores[row, output] = targets[row, output] * (count / (count - 1)) - error
    return scores
