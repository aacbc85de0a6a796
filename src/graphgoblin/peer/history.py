"""For dated examples: boosted trees on counts, means and sums in four windows, and on recency."""

from dataclasses import replace

import numpy as np

from graphgoblin.arrays import Matrix
from graphgoblin.auto import Plan
from graphgoblin.graph import Folds, Task
from graphgoblin.inference import Settings
from graphgoblin.peer.trees import Booster, boosted, logistic, own_trees
from graphgoblin.runtime.threads import computed_once
from graphgoblin.targets import Tags
from graphgoblin.views.backend import Backend
from graphgoblin.views.view import Joined


class WindowedTrees:
    """Stopped early on the latest fifth of the labels, and then fitted on all."""

    def __init__(self, task: Task, seed: int = 0, booster: Booster = own_trees) -> None:
        self._plan, self._seed = Plan(task, Settings(seed=seed)), seed % 2**31
        assert self._plan.history is not None
        self._view, self._space = Joined(tuple(self._plan.history.conventional())), self._plan.space
        known, target = self._view.rows(self._space), self._plan.target[: self._plan.fitted]
        if isinstance(target, Tags):
            self._model = lambda table: logistic(known, target, table)
        else:
            folds: Folds = self._plan.folds[: self._plan.fitted].last(1)
            self._model = boosted(booster, known, target, folds, self._seed)

    def __call__(self, later: Task | None = None) -> Matrix:
        """For every row of the fitted task, or of a `later` one with the same encoding."""
        space = self._space
        if later is not None:
            shown = replace(
                space.shown, nodes=later.labelled, matrix=space.shown.link.encode(later.target)
            )
            space = replace(space, backend=Backend.of(later), database=later.database)
            space = replace(space, shown=shown, cached=computed_once())
        return self._model(self._view.at(space, np.arange(space.backend.size)))
