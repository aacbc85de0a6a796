"""Bayesian optimisation over several families with one parameter each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from graphgoblin.graph import Vector
from graphgoblin.published.search.gaussian_process import GaussianProcess
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.threads import parallel_map


class Scored(Protocol):
    @property
    def score(self) -> float:
        """Higher is better, on one scale for all families."""


Key = TypeVar("Key")
Outcome = TypeVar("Outcome", bound=Scored)


@dataclass(frozen=True, eq=False)
class Grid:
    """The values of a family's parameter, in hops."""

    values: Vector
    starts: int
    """How many values to score before any model is fitted: evenly spaced, without the ends."""


def bayesian_search(
    grids: Mapping[Key, Grid],
    evaluate: Callable[[Key, float], Outcome],
    steps: int,
) -> list[Outcome]:
    """Evaluate each grid's starts, then `steps` more points, and return the outcomes in order.

    Each family has its own Gaussian process. A step takes the unvisited point, of any family,
    with the highest mean plus three standard deviations.
    """
    scores: dict[Key, dict[int, float]] = {key: {} for key in grids}
    outcomes: list[Outcome] = []
    bounds: dict[Key, Vector] = {}
    points = [(key, index) for key, grid in grids.items() for index in _starts(grid)]
    total = min(len(points) + steps, sum(len(grid.values) for grid in grids.values()))
    while len(outcomes) < total:
        report(f"searching: {len(outcomes) + len(points)} of {total} operators")
        batch = parallel_map(lambda at: evaluate(at[0], grids[at[0]].values[at[1]]), points)
        outcomes += batch
        for (key, index), outcome in zip(points, batch, strict=True):
            scores[key][index] = outcome.score
        for key in dict(points):
            bounds[key] = _upper_bounds(grids[key].values, scores[key])
        best = max(bounds, key=lambda key: bounds[key].max())
        points = [(best, int(bounds[best].argmax()))]
    return outcomes


def _starts(grid: Grid) -> list[int]:
    positions = np.linspace(0, len(grid.values) - 1, grid.starts + 2)[1:-1]
    return sorted({round(position) for position in positions})


def _upper_bounds(values: Vector, scores: dict[int, float]) -> Vector:
    visited = list(scores)
    process = GaussianProcess.fitted(values[visited], np.array(list(scores.values())))
    mean, deviation = process.predict(values)
    mean[visited] = -np.inf
    return mean + 3 * deviation
