"""What a sample of hop distances tells the search: how far to look, and how far a view looks."""

from functools import cached_property

import numpy as np

from graphgoblin.auto.budget import Budget
from graphgoblin.graph import Indices
from graphgoblin.operators import DistanceSample, Operator, affordable_horizon
from graphgoblin.operators.ranges import range_from_table
from graphgoblin.runtime.threads import computed_once
from graphgoblin.views.backend import Backend
from graphgoblin.views.view import View

_SOURCES = 15
_NEAR_BALL = 1500


class Geometry:
    """Without the whole graph, as on a cluster, the horizons are 0."""

    def __init__(
        self, backend: Backend, labelled: Indices, budget: Budget, random: np.random.Generator
    ) -> None:
        self._sample = (
            DistanceSample.drawn(backend.graph, random, _SOURCES) if backend.graph else None
        )
        self._labelled, self._cached = labelled, computed_once()
        sizes = self._sample.shell_sizes if self._sample else np.ones(1)
        self.diameter = len(sizes) - 1
        """The longest distance in the sample."""

        def horizon(ball: float) -> int:
            return min(affordable_horizon(sizes, ball), budget.most_hops) if self._sample else 0

        self.horizon = horizon(max(budget.hop_pairs / backend.size, budget.hop_ball))
        """How far hop shells reach."""
        self.near_horizon = min(horizon(min(_NEAR_BALL, backend.size / 2)), self.horizon)
        """How far a node's surroundings reach: past it, they are much the same for all nodes."""

    @cached_property
    def hops_to_a_label(self) -> int:
        """The median, over the sampled nodes that have a path to one."""
        if self._sample is None:
            return 1
        distances = self._sample.distances[:, self._labelled]
        nearest = [row[row > 0].min() for row in distances if (row > 0).any()]
        return int(np.median(nearest)) if nearest else 1

    def range(self, view: View) -> float:
        """The mean distance from a node to those whose data the view reads."""
        return float(np.mean([leaf.steps or self._mean_range(leaf) for leaf in view.leaves]))

    def _mean_range(self, view: View) -> float:
        return self._cached(view, lambda: float(np.mean(list(map(self._range, view.operators)))))

    def _range(self, operator: Operator) -> float:
        sample, basis = self._sample, operator.basis
        if sample is None:
            return operator.mean_length
        # A few lengths of table serve all operators over a basis.
        terms = next(each for each in (3, 12, 25, operator.terms) if each >= operator.terms)
        table = self._cached((basis, terms), lambda: sample.table(basis, terms))
        return range_from_table(operator, table)
