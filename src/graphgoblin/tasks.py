"""The paper's tasks and a generated shop, as plain values that `predict` takes."""

from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from graphgoblin.api.calls import warn
from graphgoblin.benchmarks import datasets, sources
from graphgoblin.benchmarks.protocol import Protocol
from graphgoblin.errors import InputError
from graphgoblin.graph import Features, Graph, Indices, Sparse
from graphgoblin.io import ReadOptions
from graphgoblin.io.network import Edges
from graphgoblin.io.sources import read_bare
from graphgoblin.synthetic.eccentricity import eccentricities, quantiles, road_lengths
from graphgoblin.synthetic.shop import shop

__all__ = ["Problem", "eccentricity_classes", "hop_sign", "load", "shop"]


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """For `predict(problem.graph, problem.labels, problem.features)`. Nodes count from 0."""

    graph: Sparse
    """The adjacency."""
    features: Features | None
    labels: dict[int, int]
    """The classes that a method may see, by node."""
    validation: dict[int, int]
    test: dict[int, int]

    def accuracy(self, labels: Any) -> float:
        """The share of test nodes that `labels`, such as a result's, has right."""
        return float(np.mean([labels[node] == truth for node, truth in self.test.items()]))


def hop_sign(k: int, *, size: int = 1000, seed: int = 0) -> Problem:
    """kHopSign: a node's class is the sign of the sum of the one feature, about `k` hops away.

    The graph is geometric, with about 29 neighbours a node. Half the nodes are labelled, a quarter
    validate and a quarter test.
    """
    _require(k=(k, 0), size=(size, 20), seed=(seed, 0))
    benchmark = datasets.from_arrays("hopsign", sources.generated(k, size, seed))
    if np.ptp(benchmark.classes[benchmark.official[0, 0]]) == 0:
        raise InputError(
            f"On this graph of {size:,} nodes, k = {k} gives all labelled nodes the same class. "
            "Take a larger size or another seed."
        )
    return _problem(benchmark, seed)


def load(name: str, folder: str | PathLike[str], *, seed: int = 0) -> Problem:
    """The benchmark graph `name`, such as "texas" or "city_paris", split as in the paper.

    It is read from `folder`, into which PyG downloads it if it is not there yet. The `seed` draws
    the split of a graph that has no official one.
    """
    _require(seed=(seed, 0))
    if members := datasets.GROUPS.get(name):
        raise InputError(f"{name} is a group of graphs. Load one of: {', '.join(members)}.")
    (path,) = datasets.find(Path(folder).expanduser(), [name], download=True)
    return _problem(datasets.read(path), seed)


def eccentricity_classes(
    graph: Any, *, hops: int = 16, classes: int = 10, **options: Any
) -> dict[Any, int]:
    """Label every node of a road graph as CityNetworks does (Liang et al. 2025).

    A node's eccentricity is the length of the longest of its shortest paths, in the subgraph
    within `hops` of it. Its class is the quantile of that, from 0 to `classes` − 1.

    `graph` and `options` are as for `predict`, with the lengths as weights: `weight="length"`.
    """
    _require(hops=(hops, 1), classes=(classes, 2))
    network, warnings = read_bare(graph, ReadOptions(**options))
    warn(warnings)
    if isinstance(edges := network.edges, Graph):
        pairs = edges.adjacency.tocoo()
        edges = Edges(pairs.row, pairs.col, pairs.data if edges.weighted else None, False)
    if edges.weights is None or not len(edges.weights):
        raise InputError(
            "The edges have no lengths. Name their column or attribute, as in weight='length', "
            "or give a matrix of lengths."
        )
    roads = road_lengths(edges.sources, edges.targets, edges.weights, len(network.ids))
    found = quantiles(eccentricities(roads, hops), classes)
    return dict(zip(network.ids.tolist(), found.tolist(), strict=True))


def _problem(benchmark: datasets.Benchmark, seed: int) -> Problem:
    def classes(nodes: Indices) -> dict[int, int]:
        return {node: int(benchmark.classes[node]) for node in sorted(nodes.tolist())}

    validation, test = (Protocol(validation=each).split(benchmark, seed) for each in (True, False))
    parts = map(classes, (test.task.labelled, validation.scored, test.scored))
    return Problem(benchmark.graph.adjacency, benchmark.features, *parts)


def _require(**values: tuple[Any, int]) -> None:
    for name, (value, least) in values.items():
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"`{name}` must be a whole number, {least} or more, not {value!r}.")
