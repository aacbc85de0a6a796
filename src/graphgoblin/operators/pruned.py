"""Sparse products that keep each row's largest entries, and products at chosen entries only.

With them a walk from one node costs the same on a graph of any size. Values are float32 and not
negative, and the entries of a pruned row are in no order.
"""

import numpy as np
from scipy import sparse

from graphgoblin.graph import Indices, Matrix, Sparse, Vector
from graphgoblin.operators._instructions import gather_row
from graphgoblin.runtime.compiler import kernel

_DROPPED_BITS = 19
"""Values are compared on their leading bits, which tell apart those that differ by 6%."""


def pruned_product(left: Sparse, right: Sparse, keep: int, skip: Sparse | None = None) -> Sparse:
    """The `keep` largest entries in each row of left @ right, outside the pattern of `skip`."""
    shape = left.shape[0], right.shape[1]
    skip = sparse.csr_array(shape, dtype=np.float32) if skip is None else skip
    parts = _pruned_product(*_arrays(left), *_arrays(right), *_arrays(skip)[:2], keep, shape[1])
    return sparse.csr_array(parts, shape)


def largest(matrix: Sparse, keep: int) -> Sparse:
    """The `keep` largest entries in each row."""
    if np.diff(matrix.indptr).max(initial=0) <= keep:
        return matrix
    return sparse.csr_array(_largest(*_arrays(matrix), keep), matrix.shape)


def product_at(left: Sparse, right: Sparse, pairs: Sparse, values: Matrix | None = None) -> Matrix:
    """left @ rightᵀ at the entries of `pairs`: shape (pairs, 1).

    `values`, of shape (entries of `left`, columns), stand in turn for those of `left`.
    """
    values = np.ascontiguousarray(left.data[:, None] if values is None else values, np.float32)
    arrays = *_arrays(left)[:2], values, *_arrays(right), *_arrays(pairs)[:2]
    return _product_at(*arrays, left.shape[1])


def values_at(matrix: Sparse, pairs: Sparse) -> Matrix:
    """Its values at the entries of `pairs`: shape (pairs, 1)."""
    return _values_at(*_arrays(matrix), *_arrays(pairs)[:2], matrix.shape[1])


def dots_at(left: Matrix, right: Matrix, pairs: Sparse, ends: list[int] | None = None) -> Matrix:
    """left[:, :end] @ right[:, :end]ᵀ at the entries of `pairs`, for each of the rising `ends`."""
    left, right = (np.ascontiguousarray(each, np.float32) for each in (left, right))
    return _dots_at(left, right, *_arrays(pairs)[:2], np.array(ends or [left.shape[1]]))


def first_outside(order: Indices, skip: Sparse, counts: Indices) -> Sparse:
    """In row i, the first counts[i] columns in `order` that `skip` lacks, valued 1, 2, ..."""
    arrays = order.astype(np.int32, copy=False), *_arrays(skip)[:2], counts.astype(np.int64)
    return sparse.csr_array(_first_outside(*arrays, skip.shape[1]), skip.shape)


def _arrays(matrix: Sparse) -> tuple[Indices, Indices, Vector]:
    """Always of the same types, so that each kernel is compiled once."""
    indptr, indices = (
        each.astype(np.int32, copy=False) for each in (matrix.indptr, matrix.indices)
    )
    return indptr, indices, matrix.data.astype(np.float32, copy=False)


@kernel
def _pruned_product(
    starts: Indices,
    links: Indices,
    weights: Vector,
    indptr: Indices,
    indices: Indices,
    values: Vector,
    skip_starts: Indices,
    skipped: Indices,
    keep: int,
    width: int,
) -> tuple[Vector, Indices, Indices]:
    count = len(starts) - 1
    sums, found = np.zeros(width, np.float32), np.empty(width + 1, np.float32)
    touched, tally = np.empty(width + 1, np.int32), np.zeros(1 << 31 - _DROPPED_BITS, np.int32)
    room, ends = count * min(keep, width) + 1, np.zeros(count + 1, np.int32)
    data, columns = np.empty(room, np.float32), np.empty(room, np.int32)
    for row in range(count):
        used = 0
        for entry in range(starts[row], starts[row + 1]):
            link, weight = links[entry], weights[entry]
            for other in range(np.uint64(indptr[link]), np.uint64(indptr[link + 1])):
                column = np.uint64(indices[other])
                touched[used] = column  # Always write, sometimes keep.
                used += sums[column] == 0
                sums[column] += max(weight * values[other], np.float32(1e-30))
        for entry in range(skip_starts[row], skip_starts[row + 1]):
            sums[skipped[entry]] = 0
        kept = 0
        for place in range(used):
            column = np.uint64(touched[place])
            touched[kept], found[kept] = column, sums[column]
            kept += sums[column] > 0
            sums[column] = 0
        ends[row + 1] = _append(found[:kept], touched[:kept], keep, tally, data, columns, ends[row])
    return data[: ends[count]], columns[: ends[count]], ends


@kernel
def _largest(
    indptr: Indices, indices: Indices, values: Vector, keep: int
) -> tuple[Vector, Indices, Indices]:
    tally, ends = np.zeros(1 << 31 - _DROPPED_BITS, np.int32), np.zeros(len(indptr), np.int32)
    data, columns = np.empty(len(values) + 1, np.float32), np.empty(len(values) + 1, np.int32)
    for row in range(len(indptr) - 1):
        low, high = indptr[row], indptr[row + 1]
        own, links = values[low:high], indices[low:high]
        ends[row + 1] = _append(own, links, keep, tally, data, columns, ends[row])
    return data[: ends[-1]], columns[: ends[-1]], ends


@kernel
def _append(
    values: Vector,
    links: Indices,
    keep: int,
    tally: Vector,
    data: Vector,
    columns: Indices,
    at: int,
) -> int:
    """Copy the `keep` largest `values` to data[at:], by one pass of a radix selection."""
    bits, level, room = values.view(np.int32), -1, keep
    if len(values) > keep:
        for each in bits:
            tally[each >> _DROPPED_BITS] += 1
            level = max(level, each >> _DROPPED_BITS)
        while tally[level] < room:
            room, level = room - tally[level], level - 1
    end = np.int64(at)
    for place in range(len(values)):
        own = bits[place] >> _DROPPED_BITS
        is_tied = (own == level) & (room > 0)
        data[end], columns[end], tally[own] = values[place], links[place], 0
        end, room = end + ((own > level) | is_tied), room - is_tied
    return int(end)


@kernel
def _product_at(
    starts: Indices,
    links: Indices,
    weights: Matrix,
    indptr: Indices,
    indices: Indices,
    values: Vector,
    pair_starts: Indices,
    targets: Indices,
    width: int,
) -> Matrix:
    out = np.zeros((len(targets), weights.shape[1]), np.float32)
    slots = np.zeros(width, np.int32)  # One more than each column's entry in this row of `left`.
    shared, factors = np.zeros(width + 1, np.int32), np.empty(width + 1, np.float32)
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            slots[links[entry]] = entry + 1
        for pair in range(np.int64(pair_starts[row]), np.int64(pair_starts[row + 1])):
            count, target = 0, targets[pair]
            for other in range(np.uint64(indptr[target]), np.uint64(indptr[target + 1])):
                slot = slots[np.uint64(indices[other])]
                shared[count], factors[count] = slot - 1, values[other]
                count += slot > 0
            gather_row(
                out, weights, shared, factors, (0, count), pair, (np.float32(1), np.float32(0))
            )
        for entry in range(starts[row], starts[row + 1]):
            slots[links[entry]] = 0
    return out


@kernel
def _values_at(
    indptr: Indices, indices: Indices, values: Vector, starts: Indices, targets: Indices, width: int
) -> Matrix:
    out, whole_row = np.empty((len(targets), 1), np.float32), np.zeros(width, np.float32)
    for row in range(len(starts) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            whole_row[indices[entry]] = values[entry]
        for pair in range(starts[row], starts[row + 1]):
            out[pair, 0] = whole_row[targets[pair]]
        for entry in range(indptr[row], indptr[row + 1]):
            whole_row[indices[entry]] = 0
    return out


@kernel
def _dots_at(
    left: Matrix, right: Matrix, starts: Indices, targets: Indices, ends: Indices
) -> Matrix:
    out = np.empty((len(targets), len(ends)), np.float32)
    for row in range(len(left)):
        for pair in range(starts[row], starts[row + 1]):
            own, other, total, first = left[row], right[targets[pair]], np.float32(0), 0
            for place in range(len(ends)):
                for column in range(np.uint64(first), np.uint64(ends[place])):
                    total += own[column] * other[column]
                out[pair, place], first = total, ends[place]
    return out


@kernel
def _first_outside(
    order: Indices, starts: Indices, skipped: Indices, counts: Indices, width: int
) -> tuple[Vector, Indices, Indices]:
    marks, ends = np.zeros(width, np.int32), np.zeros(len(starts), np.int32)
    ranks, columns = np.empty(counts.sum(), np.float32), np.empty(counts.sum(), np.int32)
    for row in range(len(counts)):
        for entry in range(starts[row], starts[row + 1]):
            marks[skipped[entry]] = row + 1
        end = ends[row]
        for column in order:
            if end - ends[row] == counts[row]:
                break
            if marks[column] != row + 1:
                ranks[end], columns[end] = end - ends[row] + 1, column
                end += 1
        ends[row + 1] = end
    return ranks[: ends[-1]], columns[: ends[-1]], ends
