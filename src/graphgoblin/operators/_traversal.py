"""Breadth-first search from 64 sources at once, one bit each (Then et al. 2014).

A search lists its *visits*: visit i says that the sources in `masks[i]` first reach `nodes[i]`,
and the visits at hop k are those from `starts[k]` to `starts[k + 1]`. The other kernels read
such a list. Work is in proportion to the part of the graph reached, so roads stay cheap too.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe import numbers

from graphgoblin.graph import Matrix, Vector
from graphgoblin.operators._instructions import add_row
from graphgoblin.runtime.compiler import kernel

WORD = 64
_lowest_bit: Any = numbers.trailing_zeros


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
            for entry in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
                neighbour = np.uint64(indices[entry])  # Unsigned, it needs no test for wrapping.
                new = mask & ~seen[neighbour]
                # Without a branch, which would be unpredictable: always write, sometimes keep.
                nodes[np.uint64(count)] = neighbour
                count += (new != 0) & (arriving[neighbour] == 0)
                arriving[neighbour] |= new
    for visit in range(count):
        seen[nodes[visit]] = 0
    return nodes[:count], masks[:count], np.array(starts)


@kernel
def clustered(indptr: Vector, indices: Vector, sources: Vector, horizon: int) -> Vector:
    """Positions in `sources`, ordered so that those of a word lie close and share their visits.

    The first source that is left takes the nearest others, until the word is full.
    """
    places, seen = np.full(len(indptr) - 1, -1, np.int32), np.full(len(indptr) - 1, -1, np.int32)
    for place, source in enumerate(sources):
        places[source] = place
    order, is_taken = np.empty(len(sources), np.int64), np.zeros(len(sources), np.bool_)
    queue, count = np.empty(len(seen), np.int64), 0
    for seed in range(len(sources)):
        if is_taken[seed]:
            continue
        order[count], is_taken[seed], queue[0], seen[sources[seed]] = (
            seed,
            True,
            sources[seed],
            seed,
        )
        count, head, tail, hops, shell_end = count + 1, 0, 1, 0, 1
        while head < tail and hops < horizon and count % WORD:
            for neighbour in indices[indptr[queue[head]] : indptr[queue[head] + 1]]:
                if seen[neighbour] != seed:
                    queue[tail], seen[neighbour], place = neighbour, seed, places[neighbour]
                    tail += 1
                    if place >= 0 and not is_taken[place] and count % WORD:
                        order[count], is_taken[place] = place, True
                        count += 1
            head += 1
            if head == shell_end:
                hops, shell_end = hops + 1, tail
    return order


@kernel
def add_dense(nodes: Vector, masks: Vector, starts: Vector, signal: Matrix, sums: Matrix) -> None:
    """sums[hop, source] += signal[node], for every pair visited."""
    _, sources, width = sums.shape
    for hop in range(len(starts) - 1):
        for visit in range(starts[hop], starts[hop + 1]):
            start, mask = nodes[visit] * width, masks[visit]
            while mask:
                source = np.int64(_lowest_bit(mask))
                add_row(sums, (hop * sources + source) * width, signal, start, width, 1.0)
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
            for entry in range(indptr[nodes[visit]], indptr[nodes[visit] + 1]):
                column, value, mask = indices[entry], values[entry], masks[visit]
                while mask:
                    sums[hop, _lowest_bit(mask), column] += value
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
