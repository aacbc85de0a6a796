"""The product of a sparse matrix with a dense signal, fused with a three-term recurrence."""

from itertools import pairwise

import numpy as np

from graphgoblin.graph import Matrix, Sparse, Vector
from graphgoblin.operators._instructions import add_row, prefetch
from graphgoblin.runtime.compiler import kernel
from graphgoblin.runtime.threads import parallel_map

# Multiplications in one piece of work: about a millisecond, enough to pay for a thread.
_PIECE = 1 << 22
# On a large graph each neighbour's row is a cache miss, so this many are kept in flight.
_LOOKAHEAD = 16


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
    width, last, line = signal.shape[1], len(indices) - 1, 64 // signal.itemsize
    total = np.empty(width, signal.dtype)
    for row in range(start, stop):
        for column in range(width):
            total[column] = 0
        if loop:
            add_row(total, 0, signal, row * width, width, loop)
        for entry in range(indptr[row], indptr[row + 1]):
            ahead = indices[min(entry + _LOOKAHEAD, last)] * width
            for column in range(0, width, line):
                prefetch(signal, ahead + column)
            add_row(total, 0, signal, indices[entry] * width, width, values[entry])
        for column in range(width):
            out[row, column] = keep * out[row, column] if keep else 0
        for column in range(len(weights)):
            out[row, column] += weights[column] * base[row, column]
        add_row(out, row * width, total, 0, width, factor * scale[row])
