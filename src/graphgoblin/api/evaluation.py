"""`evaluate`: cross-validation on the user's own labels."""

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from graphgoblin import methods
from graphgoblin.advice import validation
from graphgoblin.api.job import Job, warn
from graphgoblin.api.options import Column
from graphgoblin.graph import Matrix, Task, Vector
from graphgoblin.io.writing import column
from graphgoblin.operators.custom import OperatorFamily
from graphgoblin.report.summary import Summary, describe_input, evaluation_text
from graphgoblin.runtime.forks import uses_polars


class Evaluation:
    """How well each known label was predicted while its fold was hidden."""

    def __init__(self, job: Job, folds: int) -> None:
        self._job, self._folds = job, folds
        task = job.dataset.task
        split = validation.stratified_folds(task, folds, job.settings.seed)

        def method(task: Task) -> Matrix:
            return methods.run(job.method, task, job.settings).predictions

        def accuracy(name: str, task: Task, score: Callable[[Task], Matrix]) -> float:
            return float(
                np.mean(validation.cross_validated(name, task, split, score) == task.targets)
            )

        self.classes: Vector = job.dataset.classes
        """The user's class values."""
        predicted = validation.cross_validated(job.method, task, split, method)
        self.confusion: Matrix = validation.confusion(task, predicted)
        """How many labels of each class (rows) were predicted as each class (columns)."""
        right = self.confusion.diagonal()
        self.accuracy = float(right.sum() / len(predicted))
        with np.errstate(invalid="ignore"):
            self.precision: Vector = right / self.confusion.sum(axis=0)
            """For each class; NaN for one that was never predicted."""
            self.recall: Vector = right / self.confusion.sum(axis=1)
        self.baselines: dict[str, float | None] = {
            "majority_class": accuracy("majority class", task, validation.majority),
            "features_alone": None
            if task.features is None and task.shards is None
            else accuracy("features alone", validation.without_edges(task), method),
            "label_propagation": accuracy("label propagation", task, validation.label_propagation),
        }
        """Their accuracies on the same folds. Without features, "features_alone" is None."""

    @uses_polars
    def summary(self) -> Summary:
        """What `--json` prints, as plain values."""
        job = self._job
        scores = (pl.Series(each).fill_nan(None) for each in (self.precision, self.recall))
        rows = zip(column(self.classes), self.confusion.sum(axis=1).tolist(), *scores, strict=True)
        return describe_input(job.dataset, job.method, job.settings.seed) | {
            "folds": int(self._folds),
            "accuracy": self.accuracy,
            "baselines": dict(self.baselines),
            "classes": [
                {"class": name, "labelled": labelled, "precision": precision, "recall": recall}
                for name, labelled, precision, recall in rows
            ],
            "confusion": self.confusion.tolist(),
        }

    def __repr__(self) -> str:
        return evaluation_text(self.summary())


def evaluate(
    graph: Any,
    labels: Any = None,
    features: Any = None,
    *,
    folds: int = 5,
    time: Column = None,
    group: Column = None,
    task: str | None = None,
    positive: Any = None,
    coverage: float | None = None,
    nodes: Any = None,
    id: Column = None,
    label: Column = None,
    source: Column = None,
    target: Column = None,
    weight: Column = None,
    directed: bool | None = None,
    ignore: Sequence[str | int] = (),
    unlabelled: Any = None,
    header: bool | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
    separator: str | None = None,
    mask: str | None = None,
    coordinates: Sequence[str | int] | None = None,
    bipartite: bool = False,
    node_type: Column = None,
    edge_type: Column = None,
    names: Column = None,
    text_model: str | None = None,
    method: str = "auto",
    weights: str | PathLike[str] | None = None,
    balanced: bool = False,
    operators: Sequence[OperatorFamily] = (),
    effort: str = "default",
    seed: int = 0,
    threads: int | None = None,
    memory: str | int | None = None,
    device: str = "cpu",
    client: Any = None,
    progress: bool = False,
) -> Evaluation:
    """Cross-validate `method` on the known labels, beside three baselines.

    The labels are split into `folds` parts, and each part is predicted from the others by a run
    that never sees it. The other arguments are those of `predict`.
    """
    with Job.reading(locals()) as job:
        evaluation = Evaluation(job, folds)
    warn(job.dataset.warnings)
    return evaluation
