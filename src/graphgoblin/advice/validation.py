"""Cross-validation on the known labels, and the baselines that a method should beat."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse

from graphgoblin.errors import InputError
from graphgoblin.graph import Graph, Indices, Matrix, Task
from graphgoblin.operators import Operator, Powers, Step
from graphgoblin.runtime.progress import listening, report

_SPREADING = Operator(
    "label spreading", Powers(Step(symmetric=True, weighted=True)), tuple(0.9 ** np.arange(50))
)


def stratified_folds(task: Task, count: int, seed: int) -> Indices:
    """The fold of each known label. Each class is dealt round the folds, as cards are."""
    if np.count_nonzero(task.class_sizes > 1) < 2:
        raise InputError(
            "Cross-validation needs two classes with at least two labels each. Label more nodes."
        )
    if not isinstance(count, int | np.integer) or not 2 <= count <= len(task.targets):
        raise InputError(
            f"Cannot split {len(task.targets):,} labels into {count!r} folds. "
            f"Ask for 2 to {len(task.targets):,} folds."
        )
    shuffled = np.random.default_rng(seed).permutation(len(task.targets))
    return np.argsort(np.lexsort((shuffled, task.targets))) % count


def cross_validated(
    name: str, task: Task, folds: Indices, score: Callable[[Task], Matrix]
) -> Indices:
    """Each labelled node's best class by `score`, which never sees the labels of its fold."""
    predicted = np.empty_like(task.targets)
    for fold in np.unique(folds):
        hidden = folds == fold
        report(f"{name}: fold {fold + 1} of {folds.max() + 1}")
        with listening(None):  # The fold says more about the time left than its stages do.
            scores = score(task.keeping(~hidden))
        predicted[hidden] = scores[task.labelled[hidden]].argmax(axis=1)
    return predicted


def confusion(task: Task, predicted: Indices) -> Matrix:
    """How many known labels of each class (rows) were predicted as each class (columns)."""
    counts = np.zeros((task.class_count, task.class_count), int)
    np.add.at(counts, (task.targets, predicted), 1)
    return counts


def majority(task: Task) -> Matrix:
    """Scores of shape (nodes, classes) that put the most common class first everywhere."""
    return np.broadcast_to(task.class_sizes, (task.graph.size, task.class_count))


def label_propagation(task: Task) -> Matrix:
    """Σ_k (0.9 D^-½ A D^-½)^k Y (Zhou et al. 2004), and the majority where no label reaches."""
    seeds = np.zeros((task.graph.size, task.class_count), np.float32)
    seeds[task.labelled] = task.one_hot
    spread = _SPREADING.apply(task.graph, seeds)
    return np.where(spread.any(axis=1, keepdims=True), spread, majority(task))


def without_edges(task: Task) -> Task:
    size = task.graph.size
    return replace(task, graph=Graph.from_adjacency(sparse.csr_array((size, size))))
