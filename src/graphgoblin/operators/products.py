"""Threaded matrix products."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from graphgoblin.graph import Features, Matrix, Sparse, Vector
from graphgoblin.runtime.compiler import kernel
from graphgoblin.runtime.threads import blocks, parallel_map

# Multiplications in one piece of work: a millisecond or two, enough to pay for a thread.
_PIECE = 1 << 23


def multiply(matrix: Features, signal: Matrix) -> Matrix:
    """matrix @ signal, for a sparse or dense matrix and a dense signal, in the signal's type."""
    if sparse.issparse(matrix):
        return gather(matrix, signal, np.ones(matrix.shape[0], signal.dtype))
    out = np.empty((matrix.shape[0], signal.shape[1]), signal.dtype)
    parallel_map(
        lambda rows: np.matmul(matrix[rows], signal, out=out[rows]),
        blocks(len(out), max(256, 16 * _PIECE // max(signal.size, 1))),
    )
    return out


def gather(matrix: Sparse, signal: Matrix, scale: Vector, loop: float = 0.0) -> Matrix:
    """diag(scale) (matrix + loop I) signal, in one pass."""
    signal = np.require(signal, requirements=["C_CONTIGUOUS", "WRITEABLE"])
    out = np.empty((matrix.shape[0], signal.shape[1]), signal.dtype)
    # Pieces hold equal numbers of entries, not of rows, so that hubs do not stall a thread.
    pieces = min(matrix.nnz * signal.shape[1] // _PIECE + 1, 64)
    cuts = np.searchsorted(matrix.indptr, np.linspace(0, matrix.nnz, pieces + 1)[1:-1])
    arrays = (matrix.indptr, matrix.indices, matrix.data, signal, scale, signal.dtype.type(loop))
    parallel_map(lambda rows: _gather(*arrays, *rows, out), pairwise([0, *cuts, len(out)]))
    return out


@kernel
def _gather(
    indptr: Vector,
    indices: Vector,
    values: Vector,
    signal: Matrix,
    scale: Vector,
    loop: float,
    start: int,
    stop: int,
    out: Matrix,
) -> None:
    columns = signal.shape[1]
    for row in range(start, stop):
        total = out[row]
        if loop:
            for column in range(columns):
                total[column] = loop * signal[row, column]
        else:
            total[:] = 0
        entry, end = indptr[row], indptr[row + 1]
        # Four neighbours at a time: fewer stores, and four cache misses in flight.
        while entry + 4 <= end:
            a, b = signal[indices[entry]], signal[indices[entry + 1]]
            c, d = signal[indices[entry + 2]], signal[indices[entry + 3]]
            p, q, r, s = values[entry], values[entry + 1], values[entry + 2], values[entry + 3]
            for column in range(columns):
                total[column] += p * a[column] + q * b[column] + r * c[column] + s * d[column]
            entry += 4
        for rest in range(entry, end):
            a, p = signal[indices[rest]], values[rest]
            for column in range(columns):
                total[column] += p * a[column]
        factor = scale[row]
        for column in range(columns):
            total[column] *= factor
