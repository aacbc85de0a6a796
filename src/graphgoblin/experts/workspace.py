"""What the families share while they work on one task."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from graphgoblin.experts.scoring import Labels
from graphgoblin.experts.sketch import sketch
from graphgoblin.graph import Indices, Matrix, Task
from graphgoblin.operators import Ruler, affordable_horizon
from graphgoblin.runtime.threads import computed_once

_NEAR_BALL = 1500


@dataclass(frozen=True)
class Budget:
    """Bounds on work. They count operations and not seconds, so results are reproducible."""

    fitted_labels: int = 8192
    kernel_labels: int = 3000
    pilot_labels: int = 512
    """With many more labels, every candidate is first fitted on this many."""
    promotions: int = 7
    """How many of those are then fitted on all."""
    unlabelled_sample: int = 1536
    sketch_width: int = 128
    hop_pairs: float = 3e7
    """Pairs of nodes that a pass over hop shells may visit, if that is over 1,500 a node."""
    most_hops: int = 24
    refinements: int = 12


class Workspace:
    """Candidates are fitted and compared on the *probe*: labelled nodes, then unlabelled ones.

    The unlabelled ones show how an expert's inputs vary and how far the experts agree.
    """

    def __init__(self, task: Task, budget: Budget, seed: int) -> None:
        self.task, self.graph, self.budget, self._seed = task, task.graph, budget, seed
        self.fitted = self._sample_labels(max(budget.fitted_labels, 40 * task.class_count))
        """Positions in `task.labelled`, shuffled so that any prefix is a random sample."""
        self.labels = Labels(task.targets[self.fitted], task.class_sizes)
        others = np.delete(np.arange(self.graph.size), task.labelled[self.fitted])
        count = min(budget.unlabelled_sample, len(others))
        sample = self.random("probe").choice(others, count, replace=False)
        self.probe: Indices = np.concatenate([task.labelled[self.fitted], sample])
        self.ruler = Ruler.sampled(self.graph, self.random("ruler"), 15)
        self.horizon = self._horizon(max(budget.hop_pairs / self.graph.size, _NEAR_BALL))
        """How far hop shells reach."""
        self.near_horizon = self._horizon(min(_NEAR_BALL, self.graph.size / 2))
        """How far a node's surroundings reach: past it, they are much the same for all nodes."""
        width = max(budget.sketch_width, 2 * task.class_count)
        features = task.features
        self.sketch = None if features is None else sketch(features, width, self.random("sketch"))
        self.shared = computed_once()
        """`shared(function, *arguments)` calls the function once, whichever families ask."""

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
        if len(order) <= most:
            return order
        # A rare class keeps its first 20 labels, wherever the shuffle has put them.
        by_class = np.argsort(self.task.targets[order], kind="stable")
        sizes = self.task.class_sizes
        rank = np.empty(len(order), int)
        rank[by_class] = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        return order[(np.arange(len(order)) < most) | (rank < 20)]
