"""Two maps that are not linear: extremes over neighbours, and the nearest of some sources."""

import numpy as np

from graphgoblin.graph import Indices, Matrix, Sparse, Vector
from graphgoblin.operators._instructions import extreme_row
from graphgoblin.operators.hops import UNREACHED
from graphgoblin.runtime.compiler import kernel
from graphgoblin.runtime.threads import blocks, parallel_map


def extremes(
    links: Sparse, signal: Matrix, width: int | None = None, signs: tuple[int, ...] = (-1, 1)
) -> Matrix:
    """Of `width` columns over the entries of each row of `links`, or 0 where it has none.

    For each of the `signs` in turn, the least (−1) or the greatest (1).
    """
    signal = np.ascontiguousarray(signal, np.float32)
    out = np.zeros((links.shape[0], len(signs) * (width or signal.shape[1])), np.float32)
    arrays = links.indptr, links.indices, signal, np.array(signs, np.float32), out
    parallel_map(lambda rows: _extremes(*arrays, rows.start, rows.stop), blocks(len(out), 1 << 14))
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
    indptr: Vector,
    indices: Vector,
    signal: Matrix,
    signs: Vector,
    out: Matrix,
    start: int,
    stop: int,
) -> None:
    width = out.shape[1] // len(signs)
    for row in range(start, stop):
        span = indptr[row], indptr[row + 1]
        for side in range(len(signs) if span[0] < span[1] else 0):
            at = (row * len(signs) + side) * width
            extreme_row(out, at, width, signal, indices, span, signs[side])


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
