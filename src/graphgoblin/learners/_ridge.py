"""The loops of `ridge`. A search solves hundreds of small problems, so each call counts."""

import numpy as np

from graphgoblin.graph import Matrix, Vector
from graphgoblin.runtime.compiler import kernel


@kernel
def means(matrix: Matrix, shares: Vector) -> tuple[Vector, float, float]:
    """Of each row, of the whole and of the diagonal, where rows and columns have those `shares`."""
    size = len(matrix)
    rows, whole, diagonal = np.empty(size, np.float32), 0.0, 0.0
    for row in range(size):
        total = 0.0
        for column in range(size):
            total += shares[column] * matrix[row, column]
        rows[row] = total
        whole, diagonal = whole + shares[row] * total, diagonal + shares[row] * matrix[row, row]
    return rows, whole, diagonal


@kernel
def shifted(gram: Matrix, margins: Vector, shifts: Vector, out: Matrix) -> None:
    """out[i, j] = gram[i, j] − margins[i] − margins[j], plus `shifts` on the diagonal."""
    for row in range(len(gram)):
        for column in range(len(gram)):
            out[row, column] = gram[row, column] - (margins[row] + margins[column])
        out[row, row] += shifts[row]


@kernel
def pooled(targets: Matrix, points: Vector, sizes: Vector) -> Matrix:
    """[Each point's mean target | 1]."""
    pools = np.zeros((len(sizes), targets.shape[1] + 1), np.float32)
    for row, point in enumerate(points):
        pools[point, -1], share = 1, np.float32(1 / sizes[point])
        for output in range(targets.shape[1]):
            pools[point, output] += share * targets[row, output]
    return pools


@kernel
def dual(
    root: Matrix,
    pools: Matrix,
    solved: Matrix,
    shifts: Vector,
    targets: Matrix,
    points: Vector,
    sizes: Vector,
) -> tuple[Matrix, Matrix]:
    """The points' dual weights and the labels' held-out scores, from R and `solved` = RᵀR pools.

    The intercept is eliminated here, as rounding has left the kernel not quite centred.
    """
    count, width = len(root), targets.shape[1]
    totals, diagonal = np.zeros(width + 1), np.zeros(count, np.float32)
    for point in range(count):
        for output in range(width + 1):
            totals[output] += solved[point, output]
        for column in range(point + 1):
            diagonal[column] += root[point, column] * root[point, column]
    weights = np.empty((count, width), np.float32)
    for point in range(count):
        share = solved[point, width] / totals[width]
        diagonal[point] -= share * solved[point, width]
        for output in range(width):
            weights[point, output] = solved[point, output] - share * totals[output]
    # A point's labels share its leverage, and each also errs by its distance from their mean.
    residuals, remainders = np.empty_like(targets), np.empty(len(targets), np.float32)
    for row, point in enumerate(points):
        remainders[row] = (sizes[point] - 1 + shifts[point] * diagonal[point]) / sizes[point]
        for output in range(width):
            within = targets[row, output] - pools[point, output]
            residuals[row, output] = within + shifts[point] * weights[point, output]
    return weights, held_out(targets, residuals, remainders)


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
