"""Features of any kind and width, as a few dense columns that are cheap to propagate.

*Counts* (many sparse, non-negative columns, such as words) get TF-IDF weights and unit rows.
*Measures* (all other columns) are standardised. Either kind, where it is wide, is cut to its
leading principal components: that is faster and, as it uses every node, more accurate too.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphgoblin.experts.components import principal_components, unit_rows
from graphgoblin.graph import Columns, Features, Matrix, Sparse, Vector, dense
from graphgoblin.runtime.threads import blocks, parallel_map

_FEWEST_COUNTS = 65
_OUTLIER = 6


@dataclass(frozen=True, eq=False)
class Sketch:
    columns: Columns
    """Dense, the most telling first."""
    whole: Columns | None
    """The counts or else the measures that were cut, for the expert that reads them all."""
    has_counts: bool


def sketch(features: Columns, size: int, width: int, random: np.random.Generator) -> Sketch:
    """The sketch of `size` nodes' features, with at most `width` columns of each kind."""

    def components(columns: Columns) -> Columns:
        return Columns.of(unit_rows(principal_components(columns, size, width, random)))

    counted = _counted_columns(features)
    columns, whole = Columns([], []), None
    if not counted.all():
        measures = features.select(~counted)
        if measures.width > width:
            whole = measures.map(_standardised)
            columns = components(whole)
        else:
            # Beside counts, a measure weighs about as much as a leading component of theirs.
            columns = measures.map(_standardised_dense, unit=max(measures.width, 16) ** -0.5)
    if counted.any():
        whole = tf_idf(features.select(counted))
        columns += components(whole)
    return Sketch(columns, whole, bool(counted.any()))


def tf_idf(counts: Columns) -> Columns:
    """Damped counts times the rarity of their column, in rows of unit length."""
    counts = counts.map(_without_zeros)
    total, entries = counts.total(_sum_and_count)
    weighted = counts.map(_damped, typical=total / entries if entries else 1)
    return weighted.map(scaled_rows, squares=weighted.total(row_squares))


def rarity(holders: Vector, size: int) -> Vector:
    """The inverse document frequency of columns that so many of `size` rows hold."""
    return (1 + np.log((1 + size) / (1 + holders))).astype(np.float32)


def with_values(rows: Sparse, values: Vector) -> Sparse:
    return sparse.csr_array((values.astype(np.float32), rows.indices, rows.indptr), rows.shape)


def row_squares(rows: Sparse) -> Vector:
    return with_values(rows, np.square(rows.data)).sum(axis=1)


def scaled_rows(rows: Sparse, squares: Vector) -> Sparse:
    """Each row over the root of its entry in `squares`."""
    lengths = np.maximum(np.sqrt(squares), 1e-20)
    return with_values(rows, rows.data / np.repeat(lengths, np.diff(rows.indptr)))


def _counted_columns(features: Columns) -> Vector:
    if features.width < _FEWEST_COUNTS:
        return np.zeros(features.width, bool)
    counted = np.concatenate(features.collect(_count_like))
    return counted & (counted.sum() >= _FEWEST_COUNTS)


def _count_like(block: Features) -> Vector:
    if isinstance(block, np.ndarray):
        filled, negative = np.count_nonzero(block, axis=0), block.min(axis=0) < 0
    else:
        filled, negative = (
            np.bincount(block.indices[entries], minlength=block.shape[1])
            for entries in (block.data != 0, block.data < 0)
        )
    return (negative == 0) & (filled < 0.95 * block.shape[0])


def _without_zeros(block: Features) -> Sparse:
    counts = sparse.csr_array(block, copy=True)
    counts.eliminate_zeros()
    return counts


def _sum_and_count(counts: Sparse) -> Vector:
    return np.array([counts.data.sum(dtype=float), counts.nnz])


def _damped(counts: Sparse, typical: float) -> Sparse:
    rarities = rarity(np.bincount(counts.indices, minlength=counts.shape[1]), counts.shape[0])
    return with_values(
        counts, np.log1p(counts.data / np.float32(typical)) * rarities[counts.indices]
    )


def _standardised(block: Features) -> Features:
    """Unit variance, with outliers clipped. Sparse columns stay so, and are not centred."""
    if isinstance(block, np.ndarray):
        return _standardised_dense(block, 1)
    size, width = block.shape
    mean = np.bincount(block.indices, block.data, width) / size
    squares = np.bincount(block.indices, np.square(block.data - mean[block.indices]), width)
    squares = squares + (size - np.bincount(block.indices, minlength=width)) * mean**2
    centre, scale = (each[block.indices] for each in _centre_and_scale(mean, squares / size))
    clipped = np.clip((block.data - centre) * scale, -_OUTLIER, _OUTLIER)
    return with_values(block, clipped + centre * scale)


def _standardised_dense(block: Features, unit: float) -> Matrix:
    columns = dense(block)
    pieces = blocks(len(columns), (1 << 18) // columns.shape[1])
    sums = parallel_map(lambda rows: columns[rows].sum(axis=0, dtype=float), pieces)
    mean = np.sum(sums, axis=0) / len(columns)
    squares = parallel_map(lambda rows: np.square(columns[rows] - mean).sum(axis=0), pieces)
    centre, scale = _centre_and_scale(mean, np.sum(squares, axis=0) / len(columns))
    out, bound = np.empty(columns.shape, np.float32), _OUTLIER * unit

    def fill(rows: slice) -> None:
        np.clip((columns[rows] - centre) * (scale * unit), -bound, bound, out[rows])

    parallel_map(fill, pieces)
    return out


def _centre_and_scale(mean: Vector, variance: Vector) -> tuple[Vector, Vector]:
    spread = np.sqrt(variance)
    varies = spread > 1e-6 * np.abs(mean) + 1e-30
    # The sign of a sum over many nodes depends on where zero is, so do not move it needlessly.
    centre = np.where(np.abs(mean) > spread / 4, mean, 0)
    return centre, np.divide(1, spread, out=np.zeros_like(spread), where=varies)
