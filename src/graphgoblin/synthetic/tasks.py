"""Named tasks, each of which needs one particular ability."""

import numpy as np
from numpy.random import Generator

from graphgoblin.graph import Graph, Indices, Matrix
from graphgoblin.operators import Operator, gauss
from graphgoblin.runtime.threads import blocks
from graphgoblin.synthetic.example import Example
from graphgoblin.synthetic.graphs import Seed, geometric, popular_nodes, simple


def hop_sign(k: int, *, size: int = 1000, seed: Seed = 0) -> Example:
    """kHopSign: the class is the sign of Gauss(k) x, for one N(0, 1) feature x.

    The graph is geometric: of radius 0.1 at 1,000 nodes, and of the same density at other sizes.
    """
    random = np.random.default_rng(seed)
    graph = geometric(size, np.sqrt(10 / size), seed=random)
    return _signs(graph, gauss(k), random.standard_normal((size, 1), np.float32))


def exact_hop(graph: Graph, k: int, *, noise_columns: int = 0, seed: Seed = 0) -> Example:
    """The class is the sign of the first N(0, 1) column, summed over the exact k-hop shell."""
    shape = (graph.size, 1 + noise_columns)
    return _signs(
        graph, gauss(k, 0), np.random.default_rng(seed).standard_normal(shape, np.float32)
    )


def planted(
    size: int,
    *,
    columns: int = 64,
    class_count: int = 10,
    hub: int = 0,
    inside: float = 0.6,
    seed: Seed = 0,
) -> Example:
    """The task for measuring scale: ten random edges a node, of which `inside` stay in a class.

    Features are unit noise around class means of spread 0.1. With a `hub`, the degrees follow a
    power law, and node 0 has at least that many neighbours.
    """
    random = np.random.default_rng(seed)
    classes = random.permutation(size) % class_count
    graph = _planted_graph(classes, hub, inside, random)
    means = 0.1 * random.standard_normal((class_count, columns), np.float32)
    features = random.standard_normal((size, columns), np.float32)
    for block in blocks(size, 2**14):
        features[block] += means[classes[block]]
    return Example(graph, features, classes)


def _planted_graph(classes: Indices, hub: int, inside: float, random: Generator) -> Graph:
    size, sizes = len(classes), np.bincount(classes)
    order, starts = np.argsort(classes, kind="stable"), np.cumsum(sizes) - sizes
    sources, targets = random.integers(size, size=(2, 10 * size), dtype=np.int32)
    if hub:
        sources[:] = popular_nodes(size, sources.shape, 2.5, random)
    for block in blocks(round(inside * len(sources)), 2**20):
        own = classes[sources[block]]
        targets[block] = order[starts[own] + random.integers(sizes[own])]
    if hub:
        sources[-hub:], targets[-hub:] = 0, 1 + random.choice(size - 1, hub, replace=False)
    return simple(sources, targets, size)


def _signs(graph: Graph, operator: Operator, features: Matrix) -> Example:
    positive = operator.apply(graph, features[:, :1])[:, 0] > 0
    return Example(graph, features, positive.astype(np.int64))
