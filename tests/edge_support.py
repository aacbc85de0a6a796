"""Tasks in which only the edges' weights, or their directions, tell the class."""

import numpy as np

from graphgoblin.synthetic import Example
from graphgoblin.synthetic.graphs import block_model, simple


def weights_only(size=1000, seed=0):
    """Three classes and no features. Edges ignore the classes, but are heavy inside one."""
    random = np.random.default_rng(seed)
    classes = random.integers(3, size=size)
    sources, targets = random.integers(size, size=(2, 10 * size))
    weights = random.lognormal(3.0 * (classes[sources] == classes[targets]), 0.5)
    return Example(simple(sources, targets, size, weights=weights), None, classes)


def directions_only(size=1000, seed=0):
    """Three classes and no features. Edges ignore the classes, but point as 0 → 1 → 2 → 0."""
    random = np.random.default_rng(seed)
    classes = random.integers(3, size=size)
    cycle = np.array([[1, 2, 0], [0, 1, 2], [2, 0, 1]])  # Plus its transpose, it is constant.
    return Example(
        block_model(classes, cycle, 10 * size, directed=True, seed=random), None, classes
    )
