"""Held-out predictions by cross-validation, for methods that have no closed form for them."""

from collections.abc import Sequence

import numpy as np

from graphgoblin.graph import Folds, Matrix, Task, Vector
from graphgoblin.graph.folds import NEVER
from graphgoblin.published.conclusion import testable

_FOLDS = 5


def deal_folds(task: Task, random: np.random.Generator) -> list[Vector]:
    """Disjoint masks over the labels, to hide in turn. Each leaves a label of every class."""
    tested, numbers = testable(task), np.full(len(task.target), NEVER)
    draws, classes = random.random(len(task.target)), task.target.values
    numbers[tested] = Folds.at_random(_FOLDS, draws[tested], classes[tested]).numbers
    folds = Folds(numbers)
    return [~folds.shown(fold) for fold in folds]


def held_out_scores(task: Task, folds: Sequence[Vector], scores: Sequence[Matrix]) -> Matrix:
    """Each fold's `scores` of the labels that it hid, in the order of all labels; else zeros."""
    held_out = np.zeros(task.target.matrix.shape, np.float32)
    for hidden, rows in zip(folds, scores, strict=True):
        held_out[hidden] = rows
    return held_out
