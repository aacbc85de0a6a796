"""Cross-validation on the known labels, and the baselines that a method should beat."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from graphgoblin.errors import InputError
from graphgoblin.graph import Graph, Indices, Matrix, Task, Vector
from graphgoblin.operators import Operator, Powers, Step
from graphgoblin.runtime.progress import listening, report
from graphgoblin.targets import Target
from graphgoblin.views.backend import Backend

_SPREADING = Operator(
    "label spreading", Powers(Step(symmetric=True, weighted=True)), tuple(0.9 ** np.arange(50))
)
_Outcome = TypeVar("_Outcome")


class Fold(NamedTuple):
    shown: Vector
    """A mask over the labels."""
    hidden: Indices
    """The positions of those to predict."""


def stratified_folds(target: Target, count: int, seed: int) -> list[Fold]:
    """The labels, sorted by stratum, are dealt round the folds as cards are."""
    _check_count(count, len(target), "labels")
    shuffled = np.random.default_rng(seed).permutation(len(target))
    return _folds(np.argsort(np.lexsort((shuffled, target.strata))) % count)


def group_folds(groups: Indices, count: int, seed: int) -> list[Fold]:
    """Each group, the largest first, joins the smallest fold. Groups are numbered from 0."""
    sizes = np.bincount(groups)
    _check_count(count, len(sizes), "groups")
    places, filled = np.empty_like(sizes), np.zeros(count)
    for group in np.lexsort((np.random.default_rng(seed).random(len(sizes)), -sizes)):
        places[group] = filled.argmin()
        filled[places[group]] += sizes[group]
    return _folds(places[groups])


def time_folds(times: Vector, count: int) -> list[Fold]:
    """Up to `count` + 1 periods of like size. Each but the first is predicted from those before."""
    _check_count(count, len(times), "labels")
    ordered = np.sort(times)
    starts = np.searchsorted(ordered, times) * (count + 1) // len(times)  # Ties stay together.
    if not starts.any():
        starts = times == ordered[-1]
    folds = [Fold(starts < each, np.flatnonzero(starts == each)) for each in np.unique(starts)[1:]]
    if not folds:
        raise InputError("All labels have the same time. Give another column, or split at random.")
    return folds


def checked(folds: list[Fold], target: Target) -> list[Fold]:
    """The folds, if the labels that each shows leave something to learn."""
    for number, fold in enumerate(folds, 1):
        try:
            target[fold.shown].check()
        except InputError:
            raise InputError(
                f"The labels that fold {number} is predicted from are all alike. Cross-validation "
                "needs two classes with at least two labels each, or values that vary. Label more "
                "nodes, or split them in another way."
            ) from None
    return folds


def each_fold(
    name: str, task: Task, folds: list[Fold], run: Callable[[Task, Indices], _Outcome]
) -> Iterator[_Outcome]:
    """What `run` makes of the task with a fold's labels shown, and of its hidden nodes."""
    for number, fold in enumerate(folds, 1):
        report(f"{name.replace('_', ' ')}: fold {number} of {len(folds)}")
        with listening(None):  # The fold says more about the time left than its stages do.
            outcome = run(task.keeping(fold.shown), task.labelled[fold.hidden])
        yield outcome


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
    size = task.graph.size
    return replace(task, graph=Graph.from_adjacency(sparse.csr_array((size, size))), schema=None)


def _folds(places: Indices) -> list[Fold]:
    return [Fold(places != each, np.flatnonzero(places == each)) for each in np.unique(places)]


def _check_count(count: int, most: int, noun: str) -> None:
    if not isinstance(count, int | np.integer) or not 2 <= count <= most:
        remedy = f"Ask for 2 to {most:,} folds." if most > 2 else "Ask for 2 folds."
        remedy = remedy if most > 1 else f"It takes two {noun} or more."
        raise InputError(f"Cannot split {most:,} {noun} into {count!r} folds. {remedy}")
