"""Leading eigenvectors of a kernel over the nodes, by randomised subspace iteration."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from graphgoblin.graph import Columns, Features, Matrix
from graphgoblin.operators import gram, multiply

_PASSES = 2
_OVERSAMPLING = 8


def principal_components(
    features: Columns, size: int, width: int, random: np.random.Generator
) -> Matrix:
    """The scores of each of `size` nodes on the leading components."""
    rank = min(width + _OVERSAMPLING, size, features.width)
    # Starting among the nodes, not the columns, makes the order of the columns immaterial.
    start = random.standard_normal((size, rank), np.float32)
    return leading_directions(lambda basis: features.total(_project, basis=basis), start, width)


def leading_directions(kernel: Callable[[Matrix], Matrix], start: Matrix, width: int) -> Matrix:
    """Z with Z Zᵀ ≈ the centred kernel, which is given as its product with a signal (Nyström)."""
    image = _centred(start)
    for _ in range(_PASSES):
        basis = _centred(multiply(image, _whitening(gram(image, image))))
        image = _centred(kernel(basis))
    whitening = _whitening(gram(basis, image))
    directions = np.linalg.eigh(whitening.T @ gram(image, image) @ whitening)[1][:, ::-1]
    return multiply(image, (whitening @ directions[:, :width]).astype(np.float32))


def unit_rows(rows: Matrix) -> Matrix:
    """Scale each row to length 1, in place."""
    rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-6)[:, None]
    return rows


def _project(block: Features, basis: Matrix) -> Matrix:
    """X Xᵀ basis, which adds up over the blocks of X."""
    if isinstance(block, np.ndarray):
        return multiply(block, gram(block, basis).astype(np.float32))
    return multiply(block, multiply(sparse.csr_array(block.T), basis))


def _centred(columns: Matrix) -> Matrix:
    columns -= columns.mean(axis=0, dtype=float).astype(np.float32)
    return columns


def _whitening(gram: Matrix) -> Matrix:
    """W with Wᵀ gram W = I, but for zero columns in the directions that rounding has swamped."""
    values, vectors = np.linalg.eigh((gram + gram.T) / 2)
    resolved = values > max(1e-6 * values[-1], 1e-20)
    return (vectors * resolved / np.sqrt(np.where(resolved, values, 1))).astype(np.float32)
