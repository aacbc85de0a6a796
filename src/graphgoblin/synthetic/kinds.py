"""The kinds of task in the prior, other than communities."""

import numpy as np
from numpy.random import Generator

from graphgoblin.graph import Graph, Indices, Matrix
from graphgoblin.operators import heat, hop_distances, walk
from graphgoblin.synthetic import graphs
from graphgoblin.synthetic.draws import (
    SMALLEST_CLASS,
    activities,
    edge_count,
    log_uniform,
    one_of,
    random_classes,
    ranked,
)
from graphgoblin.synthetic.example import Example
from graphgoblin.synthetic.features import class_features, table
from graphgoblin.synthetic.tasks import exact_hop, hop_sign


def blocks(size: int, random: Generator) -> Example:
    """A block model whose classes avoid their own kind, mildly prefer it, or link by any rule."""
    classes = random_classes(size, random)
    count, parts = classes.max() + 1, int(random.integers(1, 5))
    groups = classes * parts + random.integers(parts, size=size)
    own_kind = one_of({0.15: 0.35, 1: 0.3, 1 + count / 2: 0.35}, random)
    rule = random.lognormal(0, random.uniform(0.2, 1.2), (count, count)) * own_kind ** np.eye(count)
    compatibility = np.kron(rule, np.ones((parts, parts)))
    compatibility *= random.lognormal(0, random.uniform(0, 1.2), compatibility.shape)
    graph = _block_graph(groups, compatibility, edge_count(size, 4, 50, random), 0.4, random)
    features = class_features(graph, classes, groups, log_uniform(0.35, 1.6, random), 0, random)
    return Example(graph, features if random.random() < 0.85 else None, classes)


def pages(size: int, random: Generator) -> Example:
    """As among web pages, the features tell the class, and the edges tell little or nothing."""
    classes = random_classes(size, random)
    compatibility = random.lognormal(
        0, one_of({0: 0.6, 0.6: 0.4}, random), (classes.max() + 1,) * 2
    )
    graph = _block_graph(classes, compatibility, edge_count(size, 2, 15, random), 0.6, random)
    sites = random.integers(10, size=size)
    features = class_features(graph, classes, sites, log_uniform(0.6, 2, random), 0, random)
    return Example(graph, features, classes)


def roles(size: int, random: Generator) -> Example:
    """As among airports, the class is a level of traffic, which degrees show and regions blur."""
    count, region_count = int(random.integers(2, 7)), int(log_uniform(2, 30, random))
    regions = random.integers(region_count, size=size)
    traffic = random.normal(0, 0.4, region_count)[regions] + random.standard_normal(size)
    classes = ranked(traffic + random.normal(0, random.uniform(0.15, 0.7), size), count, random)
    graph = graphs.block_model(
        regions,
        1 + log_uniform(0.3, 10, random) * region_count * np.eye(region_count),
        edge_count(size, 6, 50, random),
        activity=np.exp(random.uniform(0.8, 1.5) * traffic),
        directed=random.random() < 0.25,
        seed=random,
    )
    if random.random() < 0.7:
        return Example(graph, None, classes)
    features = class_features(graph, classes, regions, random.uniform(0, 0.6), 0.3, random)
    return Example(graph, features, classes)


def tabular(size: int, random: Generator) -> Example:
    """A few dense columns. The class is a small random network of a node's and its neighbours'."""
    graph = _plain_graph(size, random)
    traits = random.standard_normal((graph.size, random.integers(3, 13)))
    traits += random.uniform(0, 1.5) * walk(1).apply(graph, traits)
    inputs = np.hstack([traits, one_of({0: 1, 1: 1, 3: 1}, random) * walk(1).apply(graph, traits)])
    inputs = _standard(inputs @ random.standard_t(2, (inputs.shape[1], random.integers(2, 7))))
    hidden = np.maximum(inputs + random.normal(0, 0.7, inputs.shape[1]), 0)
    scores = _standard(hidden @ random.standard_normal(hidden.shape[1]))
    scores += random.normal(0, random.uniform(0.1, 0.5), graph.size)
    classes = ranked(scores, one_of({2: 0.6, 3: 0.25, 5: 0.15}, random), random)
    return Example(graph, table(_standard(traits), random), classes)


def districts(size: int, random: Generator) -> Example:
    """Roads. The class is a quantile of a smooth field, which each node measures with noise."""
    graph, coordinates = graphs.roads(size, seed=random)
    local = random.standard_normal((graph.size, random.integers(3, 13)))
    local = _standard(heat(log_uniform(0.3, 10, random)).apply(graph, local))
    causes = np.column_stack([local[:, 0], _standard(np.diff(graph.links().indptr))])
    field = heat(log_uniform(5, 100, random)).apply(graph, causes)
    scores = _standard(field @ [1, random.random()])
    scores += random.normal(0, random.uniform(0.02, 0.25), size)
    classes = ranked(scores, int(random.integers(2, 11)), random)
    features = table(local + random.normal(0, random.uniform(0.1, 1), local.shape), random)
    if random.random() < 0.5:
        features = np.hstack([features, coordinates], dtype=np.float32)
    return Example(graph, features if random.random() < 0.85 else None, classes)


def regions(size: int, random: Generator) -> Example:
    """A ring or a mesh, where a node has the class of the nearest of a few capitals."""
    count = int(log_uniform(2, 9, random))
    match random.integers(3):
        case 0:
            graph = graphs.small_world(size, 2 * int(random.integers(1, 4)), 0, seed=random)
        case 1:
            graph = _square_grid(size)
        case _:
            graph = graphs.roads(size, seed=random)[0]
    capitals = random.choice(graph.size, count * int(random.integers(1, 4)), replace=False)
    provinces = hop_distances(graph, capitals).argmin(axis=0)
    classes = provinces % count
    # A class needs a few nodes to be on both sides of a split.
    sizes = np.bincount(classes)
    classes[sizes[classes] < SMALLEST_CLASS] = sizes.argmax()
    classes = np.unique(classes, return_inverse=True)[1]
    if random.random() < 0.6:
        return Example(graph, None, classes)
    features = class_features(graph, classes, provinces, random.uniform(0, 0.8), 0, random)
    return Example(graph, features, classes)


def hops(size: int, random: Generator) -> Example:
    """The class depends on the features at one distance, which most nodes' shells reach."""
    if random.random() < 0.3:
        return hop_sign(int(random.integers(1, np.sqrt(size) / 4 + 1)), size=size, seed=random)
    graph = _plain_graph(size, random)
    distances = hop_distances(graph, random.integers(graph.size, size=16))
    k = int(random.integers(1, np.clip(np.median(distances), 1, 12) + 1))
    return exact_hop(graph, k, noise_columns=int(log_uniform(1, 12, random)) - 1, seed=random)


def _block_graph(
    groups: Indices, compatibility: Matrix, edges: int, directed_share: float, random: Generator
) -> Graph:
    activity, directed = activities(len(groups), random), random.random() < directed_share
    return graphs.block_model(
        groups, compatibility, edges, activity=activity, directed=directed, seed=random
    )


def _plain_graph(size: int, random: Generator) -> Graph:
    """A graph of about `size` nodes that knows nothing of classes."""
    degree = int(log_uniform(4, 20, random))
    match random.integers(6):
        case 0:
            return _square_grid(size)
        case 1:
            return graphs.small_world(size, degree, log_uniform(0.01, 0.2, random), seed=random)
        case 2:
            return graphs.regular(size, 1 + degree // 2, seed=random)
        case 3:
            return graphs.geometric(size, np.sqrt((degree + 3) / np.pi / size), seed=random)
        case 4:
            return graphs.power_law(size, size * degree // 2, seed=random)
    return graphs.roads(size, seed=random)[0]


def _square_grid(size: int) -> Graph:
    side = int(np.clip(np.sqrt(size), 15, 50))
    return graphs.grid(side, side)


def _standard(values: Matrix) -> Matrix:
    return (values - values.mean(axis=0)) / values.std(axis=0)
