"""Features of any kind and width, as a few dense columns that are cheap to propagate.

*Counts* (many sparse, non-negative columns, such as words) get TF-IDF weights and unit rows.
*Measures* (all other columns) are standardised. Either kind, where it is wide, is cut to its
leading principal components: that is faster and, as it uses every node, more accurate too.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphgoblin.graph import Features, Matrix, Sparse, Vector, dense
from graphgoblin.operators import multiply
from graphgoblin.runtime.threads import blocks, parallel_map

_FEWEST_COUNTS = 65
_PASSES = 2


@dataclass(frozen=True, eq=False)
class Sketch:
    columns: Matrix
    """(nodes, width), the most telling first."""
    counts: Sparse | None
    """All the counts, weighted, for the expert that reads them at full rank."""


def sketch(features: Features, width: int, random: np.random.Generator) -> Sketch:
    counted = _counted_columns(features)
    counts, parts = None, []
    if not counted.all():
        measures = standardised(dense(features[:, ~counted] if counted.any() else features))
        if measures.shape[1] > width:
            parts.append(unit_rows(principal_components(measures, width, random)))
        else:
            # Beside counts, a measure weighs about as much as a leading component of theirs.
            measures *= max(measures.shape[1], 16) ** -0.5
            parts.append(measures)
    if counted.any():
        counts = tf_idf(sparse.csr_array(features if counted.all() else features[:, counted]))
        parts.append(unit_rows(principal_components(counts, width, random)))
    return Sketch(np.hstack(parts) if len(parts) > 1 else parts[0], counts)


def standardised(columns: Matrix) -> Matrix:
    """Unit variance, with outliers clipped. A column that is about centred keeps its zero."""
    pieces = blocks(len(columns), 1 << 14)
    mean = sum(parallel_map(lambda rows: columns[rows].sum(axis=0, dtype=float), pieces))
    mean = np.asarray(mean) / len(columns)
    squares = parallel_map(lambda rows: np.square(columns[rows] - mean).sum(axis=0), pieces)
    spread = np.sqrt(sum(squares) / len(columns))
    varies = spread > 1e-6 * np.abs(mean) + 1e-30
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=varies)
    # The sign of a sum over many nodes depends on where zero is, so do not move it needlessly.
    centre = np.where(np.abs(mean) > spread / 4, mean, 0)
    out = np.empty(columns.shape, np.float32)
    parallel_map(lambda rows: np.clip((columns[rows] - centre) * scale, -6, 6, out[rows]), pieces)
    return out


def tf_idf(counts: Sparse) -> Sparse:
    """Damped counts times the rarity of their column, in rows of unit length."""
    counts = counts.copy()
    counts.eliminate_zeros()
    counts.data = np.log1p(counts.data / (np.median(counts.data) if counts.nnz else 1))
    holders = np.bincount(counts.indices, minlength=counts.shape[1])
    return weighted_rows(counts, rarity(holders, counts.shape[0]))


def rarity(holders: Vector, size: int) -> Vector:
    """The inverse document frequency of columns that so many of `size` rows hold."""
    return (1 + np.log((1 + size) / (1 + holders))).astype(np.float32)


def weighted_rows(rows: Sparse, column_weights: Vector) -> Sparse:
    """Weigh the columns, then scale each row to length 1, in place."""
    rows.data = rows.data * column_weights[rows.indices]
    lengths = np.sqrt(rows.power(2).sum(axis=1))
    rows.data /= np.repeat(np.maximum(lengths, 1e-20), np.diff(rows.indptr))
    return rows


def principal_components(features: Features, width: int, random: np.random.Generator) -> Matrix:
    """Each node's scores on the leading components, by randomised subspace iteration."""
    columns = sparse.csr_array(features.T) if sparse.issparse(features) else features.T
    size, rank = features.shape[0], min(width + 8, *features.shape)
    # Starting among the nodes, not the columns, makes the order of the columns immaterial.
    start = random.standard_normal((size, rank), np.float32)
    scores = leading_directions(lambda basis: multiply(features, multiply(columns, basis)), start)
    return np.ascontiguousarray(scores[:, :width])


def leading_directions(kernel: Callable[[Matrix], Matrix], start: Matrix) -> Matrix:
    """Z with Z Zᵀ ≈ the centred kernel, which is given as its product with a signal (Nyström)."""
    image = _centred(start)
    for _ in range(_PASSES):
        basis = _centred(multiply(image, _whitening(_gram(image, image))))
        image = _centred(kernel(basis))
    whitening = _whitening(_gram(basis, image))
    directions = np.linalg.eigh(whitening.T @ _gram(image, image) @ whitening)[1][:, ::-1]
    return multiply(image, (whitening @ directions).astype(np.float32))


def unit_rows(rows: Matrix) -> Matrix:
    """Scale each row to length 1, in place."""
    rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-6)[:, None]
    return rows


def _counted_columns(features: Features) -> Matrix:
    if features.shape[1] < _FEWEST_COUNTS:
        return np.zeros(features.shape[1], bool)
    if isinstance(features, np.ndarray):
        filled, negative = np.count_nonzero(features, axis=0), features.min(axis=0) < 0
    else:
        filled, negative = (
            np.bincount(features.indices[entries], minlength=features.shape[1])
            for entries in (features.data != 0, features.data < 0)
        )
    counted = (negative == 0) & (filled < 0.95 * features.shape[0])
    return counted & (counted.sum() >= _FEWEST_COUNTS)


def _centred(columns: Matrix) -> Matrix:
    columns -= columns.mean(axis=0, dtype=float).astype(np.float32)
    return columns


def _gram(left: Matrix, right: Matrix) -> Matrix:
    parts = parallel_map(lambda rows: left[rows].T @ right[rows], blocks(len(left), 1 << 13))
    return np.sum(parts, axis=0, dtype=float)


def _whitening(gram: Matrix) -> Matrix:
    """W with Wᵀ gram W = I, but for zero columns in the directions that rounding has swamped."""
    values, vectors = np.linalg.eigh((gram + gram.T) / 2)
    resolved = values > max(1e-6 * values[-1], 1e-20)
    return (vectors * resolved / np.sqrt(np.where(resolved, values, 1))).astype(np.float32)
