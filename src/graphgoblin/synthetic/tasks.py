"""Named tasks, each of which needs one particular ability."""

import numpy as np

from graphgoblin.graph import Graph, Matrix
from graphgoblin.operators import Operator, gauss
from graphgoblin.synthetic.example import Example
from graphgoblin.synthetic.graphs import Seed, geometric


def hop_sign(k: int, *, size: int = 1000, seed: Seed = 0) -> Example:
    """kHopSign: the class is the sign of Gauss(k) x, for one N(0, 1) feature x.

    The graph is geometric: of radius 0.1 at 1,000 nodes, and of the same density at other sizes.
    """
    random = np.random.default_rng(seed)
    graph = geometric(size, np.sqrt(10 / size), seed=random)
    return _signs(graph, gauss(k), random.standard_normal((size, 1), np.float32))


def exact_hop(graph: Graph, k: int, *, noise_columns: int = 0, seed: Seed = 0) -> Example:
    """The class is the sign of the first N(0, 1) column's sum over the nodes exactly k hops away."""
    shape = (graph.size, 1 + noise_columns)
    return _signs(
        graph, gauss(k, 0), np.random.default_rng(seed).standard_normal(shape, np.float32)
    )


def _signs(graph: Graph, operator: Operator, features: Matrix) -> Example:
    positive = operator.apply(graph, features[:, :1])[:, 0] > 0
    return Example(graph, features, positive.astype(np.int64))
