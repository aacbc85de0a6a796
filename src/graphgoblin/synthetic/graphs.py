"""Random graphs, undirected unless asked otherwise, in time near linear in their edges."""

import numpy as np
from numpy.random import Generator
from scipy import sparse
from scipy.spatial import KDTree

from graphgoblin.graph import Graph, Indices, Matrix, Vector

Seed = int | Generator


def geometric(size: int, radius: float, *, seed: Seed = 0) -> Graph:
    """Random points in the unit square, joined where they lie within `radius`."""
    points = np.random.default_rng(seed).random((size, 2))
    sources, targets = KDTree(points).query_pairs(radius, output_type="ndarray").T
    return simple(sources, targets, size)


def grid(rows: int, columns: int) -> Graph:
    """A square lattice, numbered row by row."""
    return simple(*_lattice(rows, columns), rows * columns)


def small_world(size: int, degree: int, rewired: float, *, seed: Seed = 0) -> Graph:
    """A ring lattice of even `degree`, with the share `rewired` of its edges sent anywhere."""
    random = np.random.default_rng(seed)
    sources, steps = np.divmod(np.arange(size * (degree // 2)), degree // 2)
    targets = (sources + steps + 1) % size
    moved = random.random(len(sources)) < rewired
    targets[moved] = random.integers(size, size=moved.sum())
    return simple(sources, targets, size)


def regular(size: int, degree: int, *, seed: Seed = 0) -> Graph:
    """Edge ends paired at random. Loops and repeats leave about degree² / 2 nodes an edge short."""
    ends = np.random.default_rng(seed).permutation(size * degree) // degree
    return simple(ends[:-1:2], ends[1::2], size)


def roads(size: int, *, seed: Seed = 0) -> tuple[Graph, Matrix]:
    """A connected planar graph of mean degree 2.6, and its coordinates, about a unit an edge.

    It is a random spanning tree of a shaken lattice, with some of the other edges put back.
    """
    random = np.random.default_rng(seed)
    side = int(np.ceil(np.sqrt(size)))
    sources, targets = _lattice(side, side)
    sources, targets = sources[targets < size], targets[targets < size]
    costs = random.uniform(1, 2, len(sources))
    tree = sparse.csgraph.minimum_spanning_tree(
        sparse.coo_array((costs, (sources, targets)), shape=(size, size)).tocsr()
    )
    # The tree has half of the lattice's 2 N edges; three tenths of the rest make 1.3 N.
    extra = random.random(len(sources)) < 0.3
    rows, columns = tree.nonzero()
    graph = simple(np.r_[rows, sources[extra]], np.r_[columns, targets[extra]], size)
    coordinates = np.column_stack(np.divmod(np.arange(size), side))
    return graph, coordinates + random.uniform(-0.24, 0.24, (size, 2))


def block_model(
    blocks: Indices,
    compatibility: Matrix,
    edge_count: int,
    *,
    activity: Vector | None = None,
    directed: bool = False,
    seed: Seed = 0,
) -> Graph:
    """Each edge joins u to v with odds activity[u] × compatibility[block u, block v] × activity[v].

    Edges are drawn with replacement, so somewhat fewer than `edge_count` are distinct.
    """
    random = np.random.default_rng(seed)
    activity = np.ones(len(blocks)) if activity is None else activity
    masses = np.bincount(blocks, activity, len(compatibility))
    odds = (masses[:, None] * compatibility * masses).ravel()
    pairs = random.choice(len(odds), edge_count, p=odds / odds.sum())
    sources, targets = members(blocks, activity, np.array(np.divmod(pairs, len(masses))), random)
    return simple(sources, targets, len(blocks), directed=directed)


def power_law(size: int, edge_count: int, *, exponent: float = 2.5, seed: Seed = 0) -> Graph:
    """A graph with hubs: the share of nodes of degree d falls as d^−exponent."""
    random = np.random.default_rng(seed)
    sources, targets = popular_nodes(size, (2, edge_count), exponent, random)
    return simple(sources, targets, size)


def popular_nodes(size: int, shape: tuple[int, ...], exponent: float, random: Generator) -> Indices:
    """Random edge ends that give degrees a power law, with an `exponent` above 2."""
    ranks = size * random.random(shape) ** ((exponent - 1) / (exponent - 2))
    return random.permutation(size).astype(np.int32)[ranks.astype(np.int32)]


def members(groups: Indices, odds: Vector, wanted: Indices, random: Generator) -> Indices:
    """For each group named in `wanted`, one of its members, drawn in proportion to `odds`."""
    order = np.argsort(groups, kind="stable")
    masses = np.bincount(groups, odds)
    marks = np.cumsum(masses)[wanted] - masses[wanted] * random.random(wanted.shape)
    return order[np.searchsorted(np.cumsum(odds[order])[:-1], marks)]


def simple(
    sources: Indices,
    targets: Indices,
    size: int,
    *,
    weights: Vector | None = None,
    directed: bool = False,
) -> Graph:
    """The graph of these edges, without self-loops."""
    kept = sources != targets
    weights = None if weights is None else weights[kept]
    return Graph.from_edges(sources[kept], targets[kept], size, weights=weights, directed=directed)


def _lattice(rows: int, columns: int) -> tuple[Indices, Indices]:
    nodes = np.arange(rows * columns).reshape(rows, columns)
    return np.append(nodes[:, :-1], nodes[:-1]), np.append(nodes[:, 1:], nodes[1:])
