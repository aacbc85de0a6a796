"""Cross-validation on the known labels, and the baselines that a method should beat."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from graphgoblin.errors import InputError
from graphgoblin.graph import Folds, Indices, Matrix, Task
from graphgoblin.operators import Operator, Powers, Step
from graphgoblin.runtime.progress import listening, report
from graphgoblin.views.backend import Backend

_SPREADING = Operator(
    "label spreading", Powers(Step(symmetric=True, weighted=True)), tuple(0.9 ** np.arange(50))
)
_Outcome = TypeVar("_Outcome")


def folds_for(task: Task, count: int, seed: int) -> Folds:
    """`Folds.of`, with each class spread evenly. Refuses folds that leave nothing to learn from."""
    examples, target = task.examples, task.target
    if examples.groups is None:
        _check_count(count, len(examples), "labels")
    else:
        _check_count(count, len(np.unique(examples.groups)), "groups")
    draws = np.random.default_rng(seed).permutation(len(examples))
    folds = Folds.of(examples, count, draws, target.strata)
    for fold in folds:
        try:
            target[folds.shown(fold)].check()
        except InputError:
            raise InputError(
                f"The labels that fold {fold + 1} is predicted from are all alike. "
                "Cross-validation needs two classes with at least two labels each, or values that "
                "vary. Label more nodes, or split them in another way."
            ) from None
    return folds


def each_fold(
    name: str, task: Task, folds: Folds, run: Callable[[Task, Indices], _Outcome]
) -> Iterator[_Outcome]:
    """What `run` makes of the task with a fold's labels hidden, and of that fold's nodes."""
    for fold in folds:
        report(f"{name.replace('_', ' ')}: fold {fold + 1} of {len(folds)}")
        with listening(None):  # The fold says more about the time left than its stages do.
            outcome = run(task.keeping(folds.shown(fold)), task.labelled[folds.hidden(fold)])
        yield outcome


def as_it_was(task: Task, hidden: Indices) -> Task:
    """The task without the edges from the first `hidden` row's date on, for undated methods.

    An edge stays if it was made together with its row, as a key is, up to the last hidden row.
    """
    if not task.is_dated or (time := task.table.time) is None:
        return task
    database, first, last = task.database, time[hidden].min(), time[hidden].max()
    relations = []
    for each in database.relations:
        times = database.times(each)
        kept = times < first
        for table, rows in ((each.source, each.starts), (each.target, each.ends)):
            if table == task.table.name:
                kept |= (times == time[rows]) & (times <= last)
        relations.append(each.keeping(kept))
    examples = replace(task.examples, dates=None)
    return replace(task, database=replace(database, relations=tuple(relations)), examples=examples)


def confusion(task: Task, predicted: Indices) -> Matrix:
    """How many known labels of each class (rows) were predicted as each class (columns)."""
    counts = np.zeros((task.target.width, task.target.width), int)
    np.add.at(counts, (task.target.values, predicted), 1)
    return counts


def constant(task: Task) -> Matrix:
    """The target's baseline at every node."""
    return np.broadcast_to(task.target.baseline, (task.graph.size, task.target.width))


def label_propagation(task: Task) -> Matrix:
    """The mean of the labels, weighted by Σ_k (0.9 D^-½ A D^-½)^k (Zhou et al. 2004)."""
    baseline, width = task.target.baseline, task.target.width

    def mean(rows: Matrix) -> Matrix:
        sums, weights = np.hsplit(rows, [width])
        return baseline + np.divide(sums, weights, out=np.zeros_like(sums), where=weights > 0)

    backend, ones = Backend.of(task), np.ones(len(task.labelled))
    seeds = backend.scatter(task.labelled, np.column_stack([task.target.matrix - baseline, ones]))
    return backend.map(mean, backend.apply(_SPREADING, seeds))


def without_edges(task: Task) -> Task:
    return replace(task, database=task.database.alone(task.table.name))


def _check_count(count: int, most: int, noun: str) -> None:
    if not isinstance(count, int | np.integer) or not 2 <= count <= most:
        remedy = f"Ask for 2 to {most:,} folds." if most > 2 else "Ask for 2 folds."
        remedy = remedy if most > 1 else f"It takes two {noun} or more."
        raise InputError(f"Cannot split {most:,} {noun} into {count!r} folds. {remedy}")
