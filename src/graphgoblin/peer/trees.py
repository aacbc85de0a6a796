"""LightGBM in one setting: five models, each stopped early on its own fifth of the labels."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from graphgoblin.arrays import Matrix
from graphgoblin.errors import InputError
from graphgoblin.graph import Folds, Task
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
_MOST_ROUNDS = 1000
_PATIENCE = 30
# Models share the pool, a thread each: OpenMP's own threads would hang a forked child.
_SETTING = {
    "learning_rate": 0.1,
    "feature_fraction": 0.5,
    "min_data_in_leaf": 10,
    "lambda_l2": 1,
    "max_bin": 63,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}


class BoostedTrees:
    """Holds the columns that read no label, so that one object serves any labels on its graph."""

    def __init__(self, task: Task, seed: int = 0) -> None:
        self._seed = seed % 2**31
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
        return boosted(known, target, _folds(target, self._seed), self._seed)(table)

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
    known: Matrix, target: Classes | Numbers, folds: Folds, seed: int
) -> Callable[[Matrix], Matrix]:
    """The mean of a model for each fold or, forward in time, one on all labels as long as that."""
    if len(np.unique(target.values)) < 2:
        return lambda table: np.tile(target.matrix[0], (len(table), 1))
    lightgbm, values, centre, scale = _lightgbm(), target.values, 0, 1
    setting: dict[str, Any] = {"objective": "multiclass", "num_class": target.width}
    if isinstance(target, Numbers):  # LightGBM holds targets as float32.
        setting, centre, scale = {"objective": "regression"}, values.mean(), values.std()
    elif target.width == 2:
        setting = {"objective": "binary"}
    setting |= _SETTING | {"seed": seed}
    binned = lightgbm.Dataset(known, (values - centre) / scale, params=setting).construct()

    def fitted(fold: int) -> Any:
        shown, hidden = (
            binned.subset(rows) for rows in (np.flatnonzero(folds.shown(fold)), folds.hidden(fold))
        )
        stopping = lightgbm.early_stopping(_PATIENCE, verbose=False)
        model = lightgbm.train(setting, shown, _MOST_ROUNDS, [hidden], callbacks=[stopping])
        return (
            lightgbm.train(setting, binned, model.best_iteration) if folds.kind == "time" else model
        )

    models = parallel_map(fitted, list(folds))

    def predictions(table: Matrix) -> Matrix:
        each = parallel_map(lambda model: model.predict(table, num_threads=1), models)
        mean = centre + scale * np.mean(each, axis=0).reshape(len(table), -1)
        return np.hstack([1 - mean, mean]) if setting["objective"] == "binary" else mean

    return predictions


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


def _lightgbm() -> ModuleType:
    try:
        import lightgbm
    except OSError:
        raise InputError(
            "Boosted trees need LightGBM, which cannot load without OpenMP. "
            "Install it: `brew install libomp` on macOS, or `apt install libgomp1` on Debian."
        ) from None
    return lightgbm
