"""`evaluate`: cross-validation on the user's own labels."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from graphgoblin.advice import assess, measure, validation
from graphgoblin.api.calls import takes, warn
from graphgoblin.api.job import Job, plain
from graphgoblin.api.link_evaluation import LinkEvaluation
from graphgoblin.errors import InputError
from graphgoblin.graph import Examples, Indices, Matrix, Task, Vector
from graphgoblin.io import ReadOptions
from graphgoblin.io.writing import column
from graphgoblin.options import EvaluateCall, part
from graphgoblin.report.summary import (
    Summary,
    describe_input,
    describe_metrics,
    describe_regions,
)
from graphgoblin.report.text import summary_text
from graphgoblin.runtime.forks import uses_polars
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.threads import thread_limit
from graphgoblin.targets import Estimate, Predictions
from graphgoblin.views.backend import Backend
from graphgoblin.wording import counted, option


class Evaluation:
    """How well each known label was predicted while its fold was hidden."""

    def __init__(self, job: Job, folds: int, is_timed: bool = False) -> None:
        self._job, self._notes, task = job, list[str](), job.task()
        task = replace(task, examples=_examples(job, task))
        self._folds = validation.folds_for(task, folds, job.settings.seed)
        if self._folds.kind != "time" and is_timed:
            raise InputError(
                "All labels have the same time. Give another column, or split at random."
            )
        self._tested = task.keeping(np.concatenate(list(map(self._folds.hidden, self._folds))))
        if task.is_dated and not job.dataset.task.is_dated:
            task = replace(task, examples=replace(task.examples, dates=None))
            self._notes.append("On a cluster the folds follow time, but later rows stay in view.")
        parts = zip(*validation.each_fold(job.method, task, self._folds, self._run), strict=True)
        matrix, answers, regions = map(np.concatenate, parts)
        self._answers = replace(task.target, values=answers)
        self._regions = None if job.request.coverage is None else regions

        self.task: str = task.target.task
        """As for a result."""
        self.metrics: dict[str, Estimate] = measure(
            self._tested.target, Predictions.of(matrix), answers
        )
        """By name, the leading one first: (value, low, high)."""
        self.coverage: float | None = None
        """If one was asked for: the share of hidden labels that their sets or intervals held."""
        if self._regions is not None:
            self.coverage = float(self._tested.target.within(regions).mean())
        with thread_limit(job.settings.threads):
            self.baseline_metrics: dict[str, dict[str, float] | None] = self._baselines(task)
            """Each baseline's metrics on the same folds; None where it cannot run."""
        self.baselines: dict[str, float | None] = {
            name: next(iter(each.values())) if each else None
            for name, each in self.baseline_metrics.items()
        }
        """Each baseline's leading metric, which for classes is the accuracy."""

    @property
    def accuracy(self) -> float:
        self._answers.require("accuracy")
        return self.metrics["accuracy"].value

    @property
    def classes(self) -> Vector:
        """The user's classes or tags."""
        self._answers.require("classes")
        return self._job.dataset.classes

    @cached_property
    def confusion(self) -> Matrix:
        """How many labels of each class (rows) were predicted as each class (columns)."""
        self._answers.require("accuracy")
        return validation.confusion(self._tested, self._answers.values)

    @property
    def precision(self) -> Vector:
        """For each class or tag; NaN for one that was never predicted."""
        self._answers.require("precision")
        return self._hits_among(self._answers.sizes)

    @property
    def recall(self) -> Vector:
        """For each class or tag."""
        return self._hits_among(self._tested.target.sizes)

    @uses_polars
    def summary(self) -> Summary:
        """What `--json` prints, as plain values."""
        job, of_classes = self._job, "accuracy" in self.metrics
        summary = describe_input(job.dataset, job.method, job.settings.seed) | {
            "folds": len(self._folds),
            "split": self._folds.kind,
            "metrics": describe_metrics(self.metrics),
            "accuracy": self.accuracy if of_classes else None,
            "baselines": dict(self.baselines),
            "baseline_metrics": dict(self.baseline_metrics),
            "classes": [],
            "confusion": self.confusion.tolist() if of_classes else None,
            **describe_regions(self._answers, job.request.coverage, self._regions, slice(None)),
            "covered": self.coverage,
            "notes": [*job.dataset.notes, *self._notes],
        }
        if hasattr(self, "precision"):
            columns = {
                "class": column(self.classes),
                "labelled": self._tested.target.sizes,
                "precision": self.precision,
                "recall": self.recall,
            }
            summary["classes"] = pl.DataFrame(columns, nan_to_null=True).to_dicts()
        return summary

    def __repr__(self) -> str:
        return summary_text(self.summary())

    def _run(self, task: Task, hidden: Indices) -> tuple[Matrix, Vector, Matrix]:
        """The hidden nodes' predictions, answers and regions, as `predict` would give them."""
        job, seed = self._job, self._job.settings.seed
        task = task if job.method == "auto" else validation.as_it_was(task, hidden)
        inference = job.infer(task)
        assessment = assess(task, inference, seed, keep_shares=True)  # Those of the hidden labels.
        target, held = assessment.target, assessment.held
        new = Predictions.of(inference.predictions, inference.spreads)[hidden]
        regions = np.zeros(0)
        if coverage := job.request.coverage:
            regions = target.regions(held, new, coverage, job.per_class, seed)
        return new.matrix, target.decide(held, new).values, regions

    def _baselines(self, task: Task) -> dict[str, dict[str, float] | None]:
        from graphgoblin.peer import BoostedTrees, WindowedTrees  # scikit-learn is slow to import.

        def scored(
            name: str, shown: Task, predict: Callable[[Task, Indices], Matrix]
        ) -> dict[str, float]:
            parts = validation.each_fold(
                name, shown, self._folds, lambda fold, nodes: predict(fold, nodes)[nodes]
            )
            found = measure(self._tested.target, Predictions.of(np.vstack(list(parts))))
            return {metric: each.value for metric, each in found.items()}

        def method(fold: Task, nodes: Indices) -> Matrix:
            is_auto = self._job.method == "auto"
            return self._job.infer(
                fold if is_auto else validation.as_it_was(fold, nodes)
            ).predictions

        def propagation(fold: Task, nodes: Indices) -> Matrix:
            return validation.label_propagation(validation.as_it_was(fold, nodes))

        def trees(fold: Task, nodes: Indices) -> Matrix:
            return timeless(fold) if timeless else WindowedTrees(fold, self._job.settings.seed)()

        task, blind = plain(task), task.target.baseline_name
        found: dict[str, dict[str, float] | None] = {
            blind: scored(blind, task, lambda fold, _: validation.constant(fold)),
            "features_alone": None,
            "label_propagation": None,
            "boosted_trees": None,
        }
        if task.graph.edge_count or task.database.is_plain:
            found["label_propagation"] = scored("label propagation", task, propagation)
        if task.features is not None:
            found["features_alone"] = scored(
                "features alone", validation.without_edges(task), method
            )
        if not Backend.of(task).is_local:
            self._notes.append("The boosted trees run on one machine only, and were left out.")
            return found
        report("boosted trees: deriving their columns")
        timeless = None if task.is_dated else BoostedTrees(task, self._job.settings.seed)
        found["boosted_trees"] = scored("boosted trees", task, trees)
        return found

    def _hits_among(self, counts: Vector) -> Vector:
        self._answers.require("classes")
        hits = np.count_nonzero(self._tested.target.matrix * self._answers.matrix, axis=0)
        with np.errstate(invalid="ignore"):
            return hits / counts


def _examples(job: Job, task: Task) -> Examples:
    """With the dates or the groups that the folds are to follow."""
    times, groups = job.dataset.times, job.dataset.groups
    if times is not None and groups is not None:
        raise InputError(f"Split in one way: give {option('time')} or {option('group')}.")
    if times is not None:
        _refuse_gaps(np.isnan(times[task.labelled]), "time")
        return replace(task.examples, dates=times[task.labelled])
    if groups is not None:
        _refuse_gaps(np.array([value is None for value in groups[task.labelled]]), "group")
        return replace(task.examples, groups=np.unique(groups[task.labelled], False, True)[1])
    return task.examples


def _refuse_gaps(gaps: Vector, name: str) -> None:
    if gaps.any():
        raise InputError(
            f"{option(name)} has a gap at {counted(gaps.sum(), 'labelled node')}. "
            "Fill those in, or leave their labels out."
        )


@takes(EvaluateCall)
def evaluate(call: EvaluateCall) -> Evaluation:
    """Cross-validate `method` on the known labels, beside four baselines.

    The labels are split into `folds` parts, and each part is predicted from the others by a run
    that never sees it. With `task="links"`, so many folds of the edges are hidden in turn, and
    the result has `metrics`, `baselines`, `baseline_metrics` and `summary`.
    """
    if call.task == "links":
        return LinkEvaluation(call)  # type: ignore[return-value]
    if call.relation is not None or call.new:
        given = option("new" if call.new else "relation")
        raise InputError(f"{given} is for links. Leave it out, or set {option('task')} to links.")
    with Job.reading(call) as job:
        evaluation = Evaluation(job, call.folds, bool(part(ReadOptions, call).time))
    warn(job.dataset.warnings)
    return evaluation
