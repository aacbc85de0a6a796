"""What the families share while they work on one task."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from graphgoblin.experts.budget import Budget
from graphgoblin.experts.scoring import Labels
from graphgoblin.experts.sketch import sketch
from graphgoblin.graph import Columns, Indices, Matrix, Task
from graphgoblin.operators import Ruler, affordable_horizon
from graphgoblin.runtime.threads import computed_once

_NEAR_BALL = 1500
_PILOT_QUOTA = 10


class Workspace:
    """Candidates are fitted and compared on the *probe*: labelled nodes, then unlabelled ones.

    The unlabelled ones show how an expert's inputs vary and how far the experts agree.
    """

    def __init__(self, task: Task, budget: Budget, seed: int) -> None:
        self.task, self.graph, self.budget, self._seed = task, task.graph, budget, seed
        self.pilot = max(budget.pilot_labels, _PILOT_QUOTA * task.class_count)
        self.fitted = self._sample_labels(max(budget.fitted_labels, 40 * task.class_count))
        """Positions in `task.labelled`, shuffled so that a pilot fit can take a prefix."""
        self.labels = Labels(task.targets[self.fitted], task.class_sizes)
        others = np.delete(np.arange(self.graph.size), task.labelled[self.fitted])
        count = min(budget.unlabelled_sample, len(others))
        sample = self.random("probe").choice(others, count, replace=False)
        self.probe: Indices = np.concatenate([task.labelled[self.fitted], sample])
        self.ruler = Ruler.sampled(self.graph, self.random("ruler"), 15)
        self.horizon = self._horizon(max(budget.hop_pairs / self.graph.size, budget.hop_ball))
        """How far hop shells reach."""
        self.near_horizon = min(self._horizon(min(_NEAR_BALL, self.graph.size / 2)), self.horizon)
        """How far a node's surroundings reach: past it, they are much the same for all nodes."""
        width = max(budget.sketch_width, 2 * task.class_count)
        features = task.shards if task.features is None else Columns.of(task.features)
        random = self.random("sketch")
        self.sketch = sketch(features, self.graph.size, width, random) if features else None
        self._once = computed_once()

    def shared(self, function: Callable[..., Any], *arguments: Hashable) -> Any:
        """`function(self, *arguments)`, computed once, whichever families ask."""
        # With `self` in the key or the outcome, a run's memory would await a garbage collection.
        return self._once((function, arguments), lambda: function(self, *arguments))

    def random(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that threads may run in any order."""
        return np.random.default_rng([self._seed, *purpose.encode()])

    def with_held_out(self, evidence: Matrix, held_out: Matrix) -> Matrix:
        """The probe's evidence, with the fitted rows replaced by their held-out values."""
        return np.concatenate([held_out, evidence[len(held_out) :]], dtype=np.float32)

    def _horizon(self, ball: float) -> int:
        return min(affordable_horizon(self.ruler.shell_sizes, ball), self.budget.most_hops)

    def _sample_labels(self, most: int) -> Indices:
        order = self.random("labels").permutation(len(self.task.labelled))
        if len(order) <= self.pilot:
            return order
        by_class = np.argsort(self.task.targets[order], kind="stable")
        sizes = self.task.class_sizes
        rank = np.empty(len(order), int)
        rank[by_class] = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        # However rare a class, some of its labels are in every pilot fit, and more in the full one.
        tiers = np.digitize(rank, [_PILOT_QUOTA, 2 * _PILOT_QUOTA])
        kept = (np.arange(len(order)) < most) | (tiers < 2)
        return order[kept][np.argsort(tiers[kept] > 0, kind="stable")]
