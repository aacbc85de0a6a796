"""A part of a graph that is small enough to draw, and where to draw its nodes."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from graphgoblin.graph import Indices, Matrix, Sparse, Vector
from graphgoblin.runtime.compiler import kernel

_STEPS = 120
_PIVOTS = 50


def sample_nodes(links: Sparse, count: int, random: np.random.Generator) -> Indices:
    """About `count` nodes, in patches grown from random ones: a uniform sample has no edges."""
    size = links.shape[0]
    if size <= count:
        return np.arange(size)
    chosen: set[int] = set()
    while len(chosen) < count:
        frontier, full = [int(random.integers(size))], len(chosen) + count // 25
        chosen.update(frontier)
        while frontier and len(chosen) < full:
            node = frontier.pop(0)
            neighbours = links.indices[links.indptr[node] : links.indptr[node + 1]]
            # A few neighbours only, or one hub would fill the patch.
            some = random.choice(neighbours, min(len(neighbours), 4), replace=False).tolist()
            frontier += [neighbour for neighbour in some if neighbour not in chosen]
            chosen.update(some)
    return np.array(sorted(chosen))


def positions(links: Sparse, random: np.random.Generator) -> Matrix:
    """Points in the unit square, shape (nodes, 2). Nodes repel as 1/d, and edges pull as d.

    No answer takes part: classes that were pulled together would look right even if wrong.
    NetworkX's layouts take several times as long, and separate communities less clearly.
    """
    size = links.shape[0]
    # With edges shared out by degree, hubs do not drag everything into one ball.
    scale = sparse.diags_array(np.maximum(links.sum(axis=1), 1) ** -0.5)
    springs = sparse.coo_array(scale @ links @ scale)
    laplacian = (sparse.diags_array(springs.sum(axis=1)) - springs).astype(np.float32)
    points = _scaled_distances(springs, random) + 0.01 * random.standard_normal((size, 2))
    points = points.astype(np.float32)
    for step in np.geomspace(0.2, 0.004, _STEPS, dtype=np.float32):
        force = _repulsion(*points.T.copy()) / size - 12 * (laplacian @ points) - 0.6 * points
        points += step * force / np.maximum(np.linalg.norm(force, axis=1, keepdims=True), 1e-9)
    points -= points.min(axis=0)
    return points / np.maximum(points.max(axis=0), 1e-9)


@kernel
def _repulsion(x: Vector, y: Vector) -> Matrix:
    force = np.empty((len(x), 2), np.float32)
    for node in range(len(x)):
        right = up = np.float32(0)
        for other in range(len(x)):
            across, down = x[node] - x[other], y[node] - y[other]
            push = np.float32(1) / (across * across + down * down + np.float32(1e-4))
            right, up = right + push * across, up + push * down
        force[node, 0], force[node, 1] = right, up
    return force


def _scaled_distances(springs: Sparse, random: np.random.Generator) -> Matrix:
    """Classical scaling of the distances to some pivots: a start that is already untangled.

    A weak spring is long.
    """
    size = springs.shape[0]
    # One pivot has an edge, so that the others' distances have a scale.
    pivots = np.append(random.permutation(size)[:_PIVOTS], springs.row[0])
    hops = dijkstra(springs.tocsr().power(-0.5), indices=pivots)
    squares = np.minimum(hops, hops[np.isfinite(hops)].max() + 1) ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    return np.linalg.svd(squares, full_matrices=False)[2][:2].T * np.sqrt(size / 2)
