"""The small random choices that the kinds of task in the prior share."""

from typing import TypeVar

import numpy as np
from numpy.random import Generator

from graphgoblin.graph import Indices, Vector

Option = TypeVar("Option")

_MOST_EDGES = 28_000
SMALLEST_CLASS = 5


def log_uniform(low: float, high: float, random: Generator) -> float:
    return float(low * (high / low) ** random.random())


def one_of(odds: dict[Option, float], random: Generator) -> Option:
    weights = np.array(list(odds.values()))
    return list(odds)[random.choice(len(odds), p=weights / weights.sum())]


def edge_count(size: int, low: float, high: float, random: Generator) -> int:
    """Enough edges for a mean degree between `low` and `high`, as far as the budget goes."""
    return int(min(size * log_uniform(low, high, random) / 2, _MOST_EDGES))


def activities(size: int, random: Generator) -> Vector:
    """Each node's appetite for edges, with a tail from mild to that of a web graph."""
    return np.minimum(random.pareto(random.uniform(1.2, 2.6), size) + 0.2, size / 10)


def random_classes(size: int, random: Generator) -> Indices:
    """2 to 50 classes, mostly under 16, from balanced to strongly imbalanced."""
    low, high = one_of({(2, 3): 0.15, (3, 16): 0.77, (16, 51): 0.08}, random)
    count = min(int(log_uniform(low, high, random)), size // 20)
    return ranked(random.random(size), count, random)


def ranked(scores: Vector, count: int, random: Generator) -> Indices:
    """Cut the nodes, in order of score, into `count` classes of random sizes."""
    shares = random.lognormal(0, one_of({0: 0.2, 0.4: 0.4, 0.8: 0.3, 1.5: 0.1}, random), count)
    spare = len(scores) - SMALLEST_CLASS * count
    sizes = SMALLEST_CLASS + random.multinomial(spare, shares / shares.sum())
    return np.repeat(np.arange(count), sizes)[np.argsort(np.argsort(scores))]
