"""The paper's search space on one task: Gauss(μ), Heat(τ) and the fixed P²."""

from functools import cached_property

import numpy as np

from graphgoblin.graph import Matrix, Task
from graphgoblin.operators import (
    Basis,
    DistanceSample,
    Operator,
    Step,
    affordable_horizon,
    gauss,
    heat,
    walk,
)
from graphgoblin.published.least_squares import check_memory, raw_features
from graphgoblin.published.search.bayesian import Grid

TWO_STEPS = walk(2, Step("out", loops="stored"))

# Additions that the hop shells may cost: some tens of seconds.
_WORK_BUDGET = 5e10
# Where the budget rules out all pairs, the paper's horizon for its road networks applies too.
_LONGEST_CUT_HORIZON = 16


class SearchSpace:
    """The two families' grids, and (S X)_L for any operator S in them."""

    def __init__(self, task: Task, sample: DistanceSample) -> None:
        self._task = task
        self.features = raw_features(task)
        self.horizon = self._horizon(sample)
        """The most hops that a Gauss reaches, or None if the work budget does not cut it."""
        top = _largest_mu(sample, self.horizon)
        self.grids = {
            "Gauss": Grid(np.linspace(0, top, 250), starts=5),
            "Heat": Grid(np.linspace(0, min(top, np.sqrt(10)), 50), starts=2),
        }

    def operator(self, family: str, hops: float) -> Operator:
        """The member of `family` whose μ, or √τ, is `hops`."""
        return gauss(hops, horizon=self.horizon) if family == "Gauss" else heat(hops**2)

    def labelled_rows(self, operator: Operator) -> Matrix:
        """(S X)_L, shape (labelled, columns)."""
        return operator.from_table(self._tables[operator.basis])

    @cached_property
    def _tables(self) -> dict[Basis, Matrix]:
        """One pass for each family, with as many terms as its widest member has."""
        graph, labelled = self._task.graph, self._task.labelled
        widest = [self.operator(family, grid.values[-1]) for family, grid in self.grids.items()]
        widest.append(TWO_STEPS)
        check_memory(sum(each.terms for each in widest), len(labelled), self.features.shape[1])
        return {
            each.basis: each.basis.table(graph, self.features, labelled, each.terms)
            for each in widest
        }

    def _horizon(self, sample: DistanceSample) -> int | None:
        task = self._task
        size = task.graph.size
        # A pair costs a row of X in the search, and a row of up to three X W in the prediction.
        work = len(task.labelled) * self.features.size / size + size * 3 * task.target.width
        affordable = affordable_horizon(sample.shell_sizes, _WORK_BUDGET / work)
        wanted = min(gauss(_largest_mu(sample, None)).terms, len(sample.shell_sizes)) - 1
        return None if affordable >= wanted else min(affordable, _LONGEST_CUT_HORIZON)


def mean_distance(sample: DistanceSample, horizon: int | None = None) -> float:
    """The mean hop distance between the connected pairs within the horizon."""
    pairs = sample.shell_sizes[1:][:horizon]
    return float(np.average(np.arange(len(pairs)) + 1, weights=pairs)) if len(pairs) else 1.0


def _largest_mu(sample: DistanceSample, horizon: int | None) -> float:
    return min(1.25 * mean_distance(sample, horizon), horizon or np.inf)
