"""Breadth-first search from 64 sources at once, one bit each (Then et al. 2014).

A search lists its *visits*: visit i says that the sources in `masks[i]` first reach `nodes[i]`,
and the visits at hop k are those from `starts[k]` to `starts[k + 1]`. The other kernels read
such a list. Work is in proportion to the part of the graph reached, so roads stay cheap too.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from graphgoblin.graph import Matrix, Vector
from graphgoblin.runtime.compiler import kernel

WORD = 64


def _count_trailing_zeros(context: Any, mask: Any) -> Any:
    """The position of the lowest set bit, in one instruction."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, True))

    return types.uint64(types.uint64), generate


_lowest_bit: Any = intrinsic(_count_trailing_zeros)


@kernel
def search(
    indptr: Vector, indices: Vector, sources: Vector, horizon: int, seen: Vector, arriving: Vector
) -> tuple[Vector, Vector, Vector]:
    """Return (nodes, masks, starts). `seen` and `arriving` are N zero words, and left so."""
    nodes = np.empty(4096, np.int64)
    masks = np.empty(4096, np.uint64)
    starts = [0]
    count = 0
    for bit, source in enumerate(sources):
        if not arriving[source]:
            nodes[count] = source
            count += 1
        arriving[source] |= np.uint64(1) << np.uint64(bit)
    while count > starts[-1]:
        first, last = starts[-1], count
        starts.append(last)
        degree_sum = 0
        for visit in range(first, last):
            node = nodes[visit]
            masks[visit] = arriving[node]
            seen[node] |= arriving[node]
            arriving[node] = 0
            degree_sum += indptr[node + 1] - indptr[node]
        if len(starts) - 2 == horizon:
            break
        room = count + min(degree_sum, len(seen)) + 1
        if room > len(nodes):
            nodes = np.concatenate((nodes, np.empty(room, np.int64)))
            masks = np.concatenate((masks, np.empty(room, np.uint64)))
        for visit in range(first, last):
            node, mask = nodes[visit], masks[visit]
            for entry in range(indptr[node], indptr[node + 1]):
                neighbour = indices[entry]
                new = mask & ~seen[neighbour]
                # Without a branch, which would be unpredictable: always write, sometimes keep.
                nodes[count] = neighbour
                count += (new != 0) & (arriving[neighbour] == 0)
                arriving[neighbour] |= new
    for visit in range(count):
        seen[nodes[visit]] = 0
    return nodes[:count], masks[:count], np.array(starts)


@kernel
def add_dense(nodes: Vector, masks: Vector, starts: Vector, signal: Matrix, sums: Matrix) -> None:
    """sums[hop, source] += signal[node], for every pair visited."""
    for hop in range(len(starts) - 1):
        for visit in range(starts[hop], starts[hop + 1]):
            row, mask = signal[nodes[visit]], masks[visit]
            while mask:
                total = sums[hop, _lowest_bit(mask)]
                for column in range(len(row)):
                    total[column] += row[column]
                mask &= mask - np.uint64(1)


@kernel
def add_sparse(
    nodes: Vector,
    masks: Vector,
    starts: Vector,
    indptr: Vector,
    indices: Vector,
    values: Vector,
    sums: Matrix,
) -> None:
    """`add_dense` for a signal in compressed sparse rows."""
    for hop in range(len(starts) - 1):
        for visit in range(starts[hop], starts[hop + 1]):
            node, mask = nodes[visit], masks[visit]
            while mask:
                total = sums[hop, _lowest_bit(mask)]
                for entry in range(indptr[node], indptr[node + 1]):
                    total[indices[entry]] += values[entry]
                mask &= mask - np.uint64(1)


@kernel
def mark_hops(nodes: Vector, masks: Vector, starts: Vector, distances: Matrix) -> None:
    """distances[source, node] = hop, for every pair visited."""
    for hop in range(len(starts) - 1):
        for visit in range(starts[hop], starts[hop + 1]):
            mask = masks[visit]
            while mask:
                distances[_lowest_bit(mask), nodes[visit]] = hop
                mask &= mask - np.uint64(1)
