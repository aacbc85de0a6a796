"""Boosted trees in one setting: five models, each stopped early on its own fifth of the labels."""

from collections.abc import Callable

import numpy as np

from graphgoblin.arrays import Matrix, Vector
from graphgoblin.graph import Folds, Task
from graphgoblin.learners.links import link_for
from graphgoblin.learners.scoring import Labels
from graphgoblin.learners.trees import Forest, boosted_trees, stopped_together
from graphgoblin.peer.columns import (
    Reduction,
    aggregates,
    merged_links,
    spectral_embedding,
    target_means,
)
from graphgoblin.runtime.threads import parallel_map
from graphgoblin.targets import Classes, Numbers, Tags, Target

_FOLDS = 5
MOST_ROUNDS = 1000

Predictor = Callable[[Matrix], Matrix]
Booster = Callable[[Matrix, Classes | Numbers, Folds, int], Predictor]
"""From the labelled rows, their target, their folds and a seed.

It gives the mean of a model for each fold or, forward in time, one on all labels as long as that.
"""


def own_trees(known: Matrix, target: Classes | Numbers, folds: Folds, seed: int) -> Predictor:
    """The `Booster` that needs no extra. A gap counts as less than any value."""
    least, most = (extreme.reduce(known, initial=0) for extreme in (np.fmin, np.fmax))
    gap, labels = 2 * least - most - 1, Labels(target, link_for(target, bends=False))
    known = np.where(np.isnan(known), gap, known)

    def grown(fold: int) -> tuple[Forest, Vector]:
        used = (shown := folds.shown(fold)) | (folds.numbers == fold)
        return boosted_trees(known[used], labels[used], shown[used], seed + fold, MOST_ROUNDS)

    forest = Forest.mean(stopped_together(parallel_map(grown, list(folds))))
    if folds.kind == "time":
        everyone = np.ones(len(known), bool)
        forest = boosted_trees(known, labels, everyone, seed, len(forest.leaves))[0]
    prior = 0 if labels.log_prior is None else labels.log_prior
    return lambda table: labels.link.predictions(
        prior + forest(np.where(np.isnan(table), gap, table))
    )


class BoostedTrees:
    """Holds the columns that read no label, so that one object serves any labels on its graph."""

    def __init__(self, task: Task, seed: int = 0, booster: Booster = own_trees) -> None:
        self._seed, self._booster = seed % 2**31, booster
        self._reduce = Reduction.fit(task.features, task.table.blocks, self._seed)
        self._links = merged_links(task)
        self._embedding = spectral_embedding(self._links[0], self._seed)[: task.graph.size]
        self._table = self._flattened(task)

    def __call__(self, task: Task) -> Matrix:
        """Shape (nodes, target's width): probabilities of classes or tags, or numbers."""
        parts = [self._table, self._embedding]
        if not isinstance(task.target, Tags):
            parts.append(self._target_means(task, _folds(task.target, self._seed)))
        table = np.hstack(parts)
        return self._predictions(table[task.labelled], task.target, table)

    def transfer(self, task: Task, other: Task) -> Matrix:
        """Predictions on another graph, from the columns that mean the same there."""
        return self._predictions(self._table[task.labelled], task.target, self._flattened(other))

    def _predictions(self, known: Matrix, target: Target, table: Matrix) -> Matrix:
        if isinstance(target, Tags):
            return logistic(known, target, table)
        return boosted(self._booster, known, target, _folds(target, self._seed), self._seed)(table)

    def _flattened(self, task: Task) -> Matrix:
        own = self._reduce(task.features, task.graph.size)
        if isinstance(task.target, Tags):
            return own
        return np.hstack([own, *aggregates(task, own, self._seed)], dtype=np.float32)

    def _target_means(self, task: Task, folds: Folds) -> Matrix:
        """A labelled node sees the other folds' labels, and any other node all of them."""
        nodes, targets = task.labelled, task.target.matrix
        size, parts = task.graph.size, []
        for links in self._links:
            parts.append(means := target_means(links, nodes, targets)[:size])
            for fold in folds:
                shown, hidden = folds.shown(fold), nodes[folds.hidden(fold)]
                means[hidden] = target_means(links, nodes[shown], targets[shown])[hidden]
        return np.hstack(parts)


def _folds(target: Classes | Numbers, seed: int) -> Folds:
    """Dealt in the order of the target, so that each fold has its share of every class."""
    return Folds.at_random(_FOLDS, np.random.default_rng(seed).random(len(target)), target.values)


def boosted(
    booster: Booster, known: Matrix, target: Classes | Numbers, folds: Folds, seed: int
) -> Predictor:
    if len(np.unique(target.values)) < 2:
        return lambda table: np.tile(target.matrix[0], (len(table), 1))
    return booster(known, target, folds, seed)


def logistic(known: Matrix, tags: Tags, table: Matrix) -> Matrix:
    """One logistic regression for each tag, on standardised columns."""
    from sklearn.linear_model import LogisticRegression

    centre, spread = known.mean(axis=0), known.std(axis=0)
    known, table = ((rows - centre) / np.where(spread > 1e-6, spread, 1) for rows in (known, table))

    def probabilities(has: Matrix) -> Matrix:
        if has.all() or not has.any() or not table.shape[1]:
            return np.full(len(table), has.mean())
        return LogisticRegression(C=0.01).fit(known, has).predict_proba(table)[:, 1]

    return np.column_stack(parallel_map(probabilities, tags.values.T))
