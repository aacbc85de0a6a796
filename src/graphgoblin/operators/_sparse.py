"""Products of sparse matrices. That with a dense signal is fused with a three-term recurrence."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from graphgoblin.graph import Features, Indices, Matrix, Sparse, Vector
from graphgoblin.operators._instructions import add_row, gather_row
from graphgoblin.runtime.compiler import kernel
from graphgoblin.runtime.threads import blocks, parallel_map

# Multiplications in one piece of work: about a millisecond, enough to pay for a thread.
_PIECE = 1 << 22
_FULL_SHARE = 1 / 16


def gather(
    matrix: Sparse,
    signal: Matrix,
    out: Matrix,
    scale: Vector,
    *,
    factor: float = 1.0,
    loop: float = 0.0,
    keep: float = 0.0,
    plus: tuple[Matrix, Vector] | None = None,
) -> None:
    """out ← factor diag(scale) (matrix + loop I) signal + keep out + plus[0] diag(plus[1])."""
    base, weights = plus or (signal, np.empty(0))
    weights = np.array(weights, signal.dtype)
    # Pieces hold equal numbers of entries, not of rows, so that hubs do not stall a thread.
    pieces = min(matrix.nnz * signal.shape[1] // _PIECE + 1, 64)
    shares = np.arange(1, pieces) * matrix.nnz // pieces
    cuts = matrix.indptr.searchsorted(shares.astype(matrix.indptr.dtype))
    arrays = (matrix.indptr, matrix.indices, matrix.data, signal, out, scale, base, weights)
    numbers = np.array([factor, loop, keep], signal.dtype)
    parallel_map(lambda rows: _gather(*arrays, numbers, *rows), pairwise([0, *cuts, len(out)]))


def products(left: Sparse, right: Sparse) -> Matrix:
    """left @ right, dense. The fuller rows of `right` are most of the work, and go as dense."""
    out = np.zeros((left.shape[0], right.shape[1]), np.float32)
    is_full = np.diff(right.indptr) > _FULL_SHARE * right.shape[1]
    if is_full.any():
        full = right[is_full].toarray().astype(np.float32, copy=False)
        gather(left[:, is_full], full, out, np.ones(len(out), np.float32))
    arrays = left.indices, left.data, is_full, right.indptr, right.indices, right.data
    parallel_map(
        lambda rows: _products(left.indptr[rows.start : rows.stop + 1], *arrays, out[rows]),
        blocks(len(out), _PIECE // 8 // max(out.shape[1], 1)),
    )
    return out


def compressed(features: Features) -> Sparse:
    """As `csr_array` does it, in a tenth of the time."""
    if not isinstance(features, np.ndarray):
        return features
    count = np.count_nonzero(features != 0)
    index = np.int32 if count < 2**31 else np.int64
    starts, columns = np.zeros(len(features) + 1, index), np.empty(count + 1, index)
    values = np.empty(count + 1, features.dtype)
    _compress(features, starts, columns, values)
    return sparse.csr_array((values[:-1], columns[:-1], starts), features.shape)


@kernel
def scale_rows(source: Matrix, rows: Indices, scale: Vector, width: int, out: Matrix) -> None:
    """out[i, :width] = scale[rows[i]] × source[rows[i], :width]."""
    for place, row in enumerate(rows):
        factor = scale[row]
        for column in range(width):
            out[place, column] = factor * source[row, column]


@kernel
def _compress(features: Matrix, starts: Vector, columns: Vector, values: Vector) -> None:
    count = np.uint64(0)
    for row in range(len(features)):
        for column in range(features.shape[1]):  # Always write, sometimes keep.
            columns[count], values[count] = column, features[row, column]
            count += np.uint64(features[row, column] != 0)
        starts[row + 1] = count


@kernel
def _products(
    starts: Vector,
    links: Vector,
    weights: Vector,
    skipped: Vector,
    indptr: Vector,
    indices: Vector,
    values: Vector,
    out: Matrix,
) -> None:
    for row in range(len(out)):
        sums = out[row]
        for entry in range(starts[row], starts[row + 1]):
            link, weight = links[entry], weights[entry]
            if skipped[link]:
                continue
            for other in range(np.uint64(indptr[link]), np.uint64(indptr[link + 1])):
                sums[np.uint64(indices[other])] += weight * values[other]


@kernel
def _gather(
    indptr: Vector,
    indices: Vector,
    values: Vector,
    signal: Matrix,
    out: Matrix,
    scale: Vector,
    base: Matrix,
    weights: Vector,
    numbers: Vector,
    start: int,
    stop: int,
) -> None:
    factor, loop, keep = numbers
    width = signal.shape[1]
    for row in range(start, stop):
        span, at = (indptr[row], indptr[row + 1]), row * width
        gather_row(out, signal, indices, values, span, row, (factor * scale[row], keep))
        if loop:
            add_row(out, at, signal, at, width, factor * scale[row] * loop)
        if len(weights):
            add_row(out, at, base, at, len(weights), weights)
