"""Two maps that are not linear: extremes over neighbours, and the nearest of some sources."""

import numpy as np

from graphgoblin.graph import Indices, Matrix, Sparse, Vector
from graphgoblin.operators._instructions import widen_row
from graphgoblin.operators.hops import UNREACHED
from graphgoblin.runtime.compiler import kernel
from graphgoblin.runtime.threads import blocks, parallel_map


def extremes(links: Sparse, signal: Matrix, width: int | None = None) -> Matrix:
    """[least | greatest] of `width` columns over the entries of each row of `links`, or 0."""
    signal = np.ascontiguousarray(signal, np.float32)
    out = np.zeros((links.shape[0], 2 * (width or signal.shape[1])), np.float32)
    parallel_map(
        lambda rows: _extremes(links.indptr, links.indices, signal, out, rows.start, rows.stop),
        blocks(len(out), 1 << 14),
    )
    return out


def hops_to_nearest(
    links: Sparse, sources: Indices, count: int, horizon: int
) -> tuple[Matrix, Matrix]:
    """For each node, the hops to its `count` nearest sources, and their positions in `sources`.

    Both have shape (nodes, count), the nearest first, and are UNREACHED past the horizon. One
    breadth-first search serves all sources, as a node passes on only the first `count` it hears of.
    """
    hops, positions = np.full((2, links.shape[0], count), UNREACHED, np.int32)
    _nearest(links.indptr, links.indices, sources.astype(np.int64), horizon, hops, positions)
    return hops, positions


@kernel
def _extremes(
    indptr: Vector, indices: Vector, signal: Matrix, out: Matrix, start: int, stop: int
) -> None:
    width, stride = out.shape[1] // 2, signal.shape[1]
    for row in range(start, stop):
        if indptr[row] < indptr[row + 1]:
            for column in range(width):
                out[row, column] = out[row, width + column] = signal[indices[indptr[row]], column]
        for entry in range(indptr[row] + 1, indptr[row + 1]):
            widen_row(out, row * 2 * width, signal, indices[entry] * stride, width)


@kernel
def _nearest(
    indptr: Vector, indices: Vector, sources: Vector, horizon: int, hops: Matrix, positions: Matrix
) -> None:
    size, count = hops.shape
    heard = np.zeros(size, np.uint8)
    queue = np.empty(size * count, np.int64)  # Of node × count + rank.
    head = tail = 0
    for position, source in enumerate(sources):
        hops[source, 0], positions[source, 0], heard[source] = 0, position, 1
        queue[tail] = source * count
        tail += 1
    while head < tail < len(queue):
        node, rank = divmod(queue[head], count)
        head += 1
        if hops[node, rank] == horizon:
            break
        position = positions[node, rank]
        for entry in range(indptr[node], indptr[node + 1]):
            neighbour = indices[entry]
            free = heard[neighbour]
            is_news = free < count
            for earlier in range(free if is_news else 0):
                is_news &= positions[neighbour, earlier] != position
            if is_news:
                hops[neighbour, free], positions[neighbour, free] = hops[node, rank] + 1, position
                heard[neighbour] += 1
                queue[tail] = neighbour * count + free
                tail += 1
