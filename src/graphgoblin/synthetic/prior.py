"""The distribution of tasks on which the default method's mixer is pretrained."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy import sparse

from graphgoblin.graph import Graph, Indices
from graphgoblin.synthetic import kinds
from graphgoblin.synthetic.communities import communities
from graphgoblin.synthetic.draws import log_uniform, one_of
from graphgoblin.synthetic.example import Example

KINDS = {
    communities: 0.43,
    kinds.blocks: 0.15,
    kinds.pages: 0.08,
    kinds.roles: 0.07,
    kinds.tabular: 0.08,
    kinds.districts: 0.06,
    kinds.regions: 0.04,
    kinds.hops: 0.09,
}


def varied(seed: int) -> tuple[Example, Indices]:
    """A task of 200 to 2,500 nodes, and its labelled nodes, ascending.

    Every class has a labelled node, and about a fifth of its nodes or more are left unlabelled.
    """
    random = np.random.default_rng(seed)
    kind = one_of(KINDS, random)
    example = kind(int(200 + 2300 * random.random() ** 1.3), random)
    if kind is not kinds.hops:
        example = replace(example, classes=_mislabelled(example.classes, random))
    if random.random() < 0.12:
        example = replace(example, graph=_weighted(example, random))
    return example, _labelled(example.classes, random)


def _mislabelled(classes: Indices, random: Generator) -> Indices:
    """Some nodes swap classes, which nothing can predict: a few percent or, at times, most."""
    share = random.uniform(*one_of({(0, 0.07): 0.75, (0.2, 0.9): 0.25}, random))
    nodes = np.flatnonzero(random.random(len(classes)) < share)
    classes = classes.copy()
    classes[nodes] = random.permutation(classes[nodes])
    return classes


def _weighted(example: Example, random: Generator) -> Graph:
    """The graph with weights, which as a rule are larger inside a class, but may be mere noise."""
    graph, classes = example.graph, example.classes
    edges = graph.adjacency.tocoo() if graph.directed else sparse.triu(graph.adjacency)
    boost = max(random.uniform(-1, 2), 0) * (classes[edges.row] == classes[edges.col])
    weights = np.ceil(random.lognormal(boost, random.uniform(0.4, 1.3)))
    return Graph.from_edges(
        edges.row, edges.col, graph.size, weights=weights, directed=graph.directed
    )


def _labelled(classes: Indices, random: Generator) -> Indices:
    """1 to 500 labels a class, evenly or in proportion to the classes' sizes."""
    sizes = np.bincount(classes)
    low, high = one_of({(1, 5): 0.22, (5, 21): 0.43, (21, 501): 0.35}, random)
    wanted = int(log_uniform(low, high, random))
    quotas = np.round(wanted * sizes / sizes.mean()) if random.random() < 0.55 else wanted
    # An even draw must not use up the small classes, or the rest would hardly hold any of them.
    quotas = np.maximum(np.minimum(quotas, sizes * random.uniform(0.5, 0.8)), 1).astype(int)
    chosen = [
        random.choice(np.flatnonzero(classes == label), quota, replace=False)
        for label, quota in enumerate(quotas)
    ]
    return np.sort(np.concatenate(chosen))
