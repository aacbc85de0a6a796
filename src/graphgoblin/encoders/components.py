"""Leading eigenvectors of a kernel over the nodes, by randomised subspace iteration."""

from collections.abc import Callable
from math import comb

import numpy as np
from scipy import sparse

from graphgoblin.graph import Features, Graph, Matrix, Sparse, Vector
from graphgoblin.operators import Operator, Powers, Step, gram, multiply, walk

_OVERSAMPLING = 8
_PASSES = 4


def principal_axes(rows: Features, width: int, random: np.random.Generator) -> Matrix:
    """V, shape (columns, at most `width`), such that centred rows V are the leading components."""
    rank = min(width + _OVERSAMPLING, *rows.shape)
    columns = sparse.csr_array(rows.T) if sparse.issparse(rows) else rows.T
    # Starting among the nodes, not the columns, makes the order of the columns immaterial.
    scores = random.random((rows.shape[0], rank), np.float32)
    axes = _orthonormal(multiply(columns, _centred(scores)))
    # After a round trip, the longer a direction has grown, the more variance it has.
    axes = _orthonormal(multiply(columns, _centred(multiply(rows, axes))))
    return np.ascontiguousarray(axes[:, ::-1][:, :width])


def leading_singular_vectors(
    matrix: Sparse, rank: int, random: np.random.Generator
) -> tuple[Vector, Matrix]:
    """Σ and V, shape (columns, `rank`), with matrix ≈ U Σ Vᵀ. Past its own rank, both are 0."""
    transpose = matrix.T.tocsr()
    basis = random.random((matrix.shape[1], rank), np.float32) - np.float32(0.5)
    for _ in range(_PASSES):
        for _ in range(2):
            basis = multiply(transpose, multiply(matrix, basis))
        basis = _orthonormal(basis)
    squares, rotation = np.linalg.eigh(gram(basis, multiply(transpose, multiply(matrix, basis))))
    values = np.sqrt(np.maximum(squares[::-1], 0), dtype=np.float32)
    return values, multiply(basis, rotation[:, ::-1].astype(np.float32))


def leading_directions(kernel: Callable[[Matrix], Matrix], start: Matrix, width: int) -> Matrix:
    """Nyström's Z with Z Zᵀ ≈ the centred kernel, which is given as its product with a signal."""
    image = _centred(kernel(_centred(start)))
    basis = _centred(_orthonormal(image))
    image = _centred(kernel(basis))
    whitening = _whitening(gram(basis, image))
    directions = np.linalg.eigh(whitening.T @ gram(image, image) @ whitening)[1][:, ::-1]
    return multiply(image, (whitening @ directions[:, :width]).astype(np.float32))


def smoothest_eigenvectors(graph: Graph, step: Step, start: Matrix) -> tuple[Vector, Matrix]:
    """As many eigenpairs of a symmetric step as `start` has columns, of the largest eigenvalues."""
    # ((I + M) / 2)⁴ has no large negative eigenvalue, and float32 can follow its spread.
    lazy = Operator("lazy walk", Powers(step), tuple(comb(4, k) / 16 for k in range(5)))
    basis = start
    for _ in range(_PASSES):
        basis = lazy.apply(graph, basis)
        basis = _orthonormal(basis)
    values, rotation = np.linalg.eigh(gram(basis, walk(1, step).apply(graph, basis)))
    return values[::-1].astype(np.float32), multiply(basis, rotation[:, ::-1].astype(np.float32))


def unit_rows(rows: Matrix) -> Matrix:
    """Scale each row to length 1, in place."""
    rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-6)[:, None]
    return rows


def _centred(columns: Matrix) -> Matrix:
    columns -= columns.mean(axis=0, dtype=float).astype(np.float32)
    return columns


def _orthonormal(columns: Matrix) -> Matrix:
    """Their left singular vectors, the strongest last."""
    return multiply(columns, _whitening(gram(columns, columns)))


def _whitening(gram: Matrix) -> Matrix:
    """W with Wᵀ gram W = I, but for zero columns in the directions that rounding has swamped."""
    values, vectors = np.linalg.eigh((gram + gram.T) / 2)
    resolved = values > max(1e-6 * values[-1], 1e-20)
    return (vectors * resolved / np.sqrt(np.where(resolved, values, 1))).astype(np.float32)
