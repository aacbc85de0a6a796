"""The CityNetworks labelling (Liang et al. 2025): how far a few turns take one from a junction."""

from heapq import heappop, heappush

import numpy as np
from scipy import sparse

from graphgoblin.graph import Indices, Sparse, Vector
from graphgoblin.runtime.compiler import kernel
from graphgoblin.runtime.threads import blocks, parallel_map


def road_lengths(sources: Indices, targets: Indices, lengths: Vector, size: int) -> Sparse:
    """Two-way roads. Those that join the same nodes merge, with their mean length, be it 0."""
    ends = np.r_[sources, targets].astype(np.int64), np.r_[targets, sources]
    pairs, roads = np.unique(ends[0] * size + ends[1], return_inverse=True)
    means = np.bincount(roads, np.tile(lengths, 2)) / np.bincount(roads)
    return sparse.csr_array((means, np.divmod(pairs, size)), shape=(size, size))


def eccentricities(roads: Sparse, hops: int) -> Vector:
    """For each node, the longest of its shortest paths in the subgraph within `hops` of it."""
    size = roads.shape[0]

    def farthest(block: slice) -> Vector:
        return _farthest(roads.indptr, roads.indices, roads.data, block.start, block.stop, hops)

    return np.concatenate(parallel_map(farthest, blocks(size, max(size // 64, 256))))


def quantiles(values: Vector, count: int) -> Indices:
    """Each value's quantile, from 0 to `count` − 1. Equal values share theirs."""
    # Sums of the same lengths differ in their last bits with the order of the terms.
    values = values.astype(np.float32)
    return np.searchsorted(np.sort(values), values) * count // len(values)


@kernel
def _farthest(
    indptr: Vector, indices: Vector, lengths: Vector, start: int, stop: int, hops: int
) -> Vector:
    farthest = np.zeros(stop - start)
    ball = np.empty(len(indptr) - 1, np.int64)
    # Outside the ball a distance is −1, which no path can better.
    distances = np.full(len(ball), -1.0)
    for source in range(start, stop):
        ball[0], distances[source] = source, 0
        done, count = 0, 1
        for _ in range(min(hops, len(ball))):
            frontier, done = ball[done:count], count
            for node in frontier:
                for other in indices[indptr[node] : indptr[node + 1]]:
                    if distances[other] < 0:
                        ball[count], distances[other] = other, np.inf
                        count += 1
        heap = [(0.0, source)]
        while heap:
            distance, node = heappop(heap)
            if distance > distances[node]:
                continue
            farthest[source - start] = distance  # Dijkstra settles the farthest node last.
            for edge in range(indptr[node], indptr[node + 1]):
                other = indices[edge]
                if distance + lengths[edge] < distances[other]:
                    distances[other] = distance + lengths[edge]
                    heappush(heap, (distances[other], int(other)))
        distances[ball[:count]] = -1
    return farthest
