"""Held-out predictions by cross-validation, for methods that have no closed form for them."""

from collections.abc import Sequence

import numpy as np

from graphgoblin.graph import Matrix, Task, Vector
from graphgoblin.published.conclusion import testable

_FOLDS = 5


def deal_folds(task: Task, random: np.random.Generator) -> list[Vector]:
    """Disjoint masks over the labels, to hide in turn. Each leaves a label of every class."""
    order = np.lexsort((random.random(len(task.targets)), task.targets))
    order = order[testable(task)[order]]
    positions = np.arange(len(task.targets))
    return [np.isin(positions, order[start::_FOLDS]) for start in range(min(_FOLDS, len(order)))]


def held_out_scores(task: Task, folds: Sequence[Vector], scores: Sequence[Matrix]) -> Matrix:
    """Each fold's `scores` of the labels that it hid, in the order of all labels; else zeros."""
    held_out = np.zeros(task.one_hot.shape, np.float32)
    for hidden, rows in zip(folds, scores, strict=True):
        held_out[hidden] = rows
    return held_out
