"""What a fit keeps, and the job that answers from it without a search."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphgoblin import methods
from graphgoblin.advice import Assessment
from graphgoblin.api.fingerprint import Fingerprint, inverse
from graphgoblin.api.job import Job, plain
from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Task, Vector
from graphgoblin.inference import Inference
from graphgoblin.io.encoding import Encoding
from graphgoblin.report.findings import Findings
from graphgoblin.runtime.stored import stored
from graphgoblin.targets import Ranking
from graphgoblin.wording import counted

# With fewer labels on a graph, and fewer than the fit had, the fit's are the better guide.
_ENOUGH_LABELS = 30
_ANOTHER = (
    "This is not the graph that the model was fitted on: most ids, edges or features differ. So "
    "the fit's labels do not count here."
)
_BORROWED = (
    "This graph has too few labels to check the model on, so the metrics, thresholds and coverage "
    "are those of the graph that it was fitted on. Here it may do far worse. To measure that, "
    f"label a random sample of {_ENOUGH_LABELS} nodes or more."
)


@stored("model/1")
@dataclass(frozen=True, eq=False)
class Fitted:
    """All that a model file holds."""

    method: Any
    """The experts and their combiner."""
    encoding: Encoding
    options: dict[str, Any]
    """Keywords of the fit, which later calls need not repeat."""
    graph: Fingerprint
    labelled: Indices
    known: Vector
    """Which of those the user labelled. Any others are sampled negatives."""
    assessment: Assessment
    """It has their labels and held-out predictions."""
    summary: str
    """As JSON."""
    without_labels: Assessment | None = None
    """That of the experts which need features only, if they are not all of them."""


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedJob(Job):
    """It applies the fit's experts, and lends the fit's labels or assessment where they count."""

    fitted: Fitted
    origin: Indices | None
    """Each node's place in the fitted graph, or −1. None if this is another graph."""
    shown: Task
    borrowed: bool
    """Whether there are too few labels here, so that the assessment is the fit's."""

    @classmethod
    def of(cls, job: Job, fitted: Fitted) -> FittedJob:
        dataset = job.dataset
        if (origin := fitted.graph.origin(dataset)) is None:
            task, note = job.task() if len(dataset.task.labelled) else dataset.task, _ANOTHER
        else:
            task = _merged(dataset.task, fitted, origin, np.ones_like(fitted.known))
            dataset = replace(dataset, task=_merged(dataset.task, fitted, origin, fitted.known))
            new = counted(np.count_nonzero(origin < 0), "new node")
            note = (
                f"This is the graph that the model was fitted on, with {new}, so its labels count."
            )
        target = replace(fitted.assessment.target, values=task.target.values)
        if isinstance(target, Ranking):
            target = job.request.applied_to(target)
        task = replace(task, target=target)
        borrowed = not _can_assess(task, len(dataset.task.labelled), fitted)
        warnings = (*dataset.warnings, _BORROWED) if borrowed else dataset.warnings
        job = replace(
            job, dataset=replace(dataset, notes=(*dataset.notes, note), warnings=warnings)
        )
        return cls(**vars(job), fitted=fitted, origin=origin, shown=task, borrowed=borrowed)

    def task(self) -> Task:
        return self.shown

    def infer(self, task: Task) -> Inference:
        fitted, origin = self.fitted, self.origin
        if origin is None:
            return methods.apply(fitted.method, plain(task), self.settings, None)
        nodes = inverse(origin, len(fitted.graph.ids))[fitted.labelled]
        held, nodes = fitted.assessment.held[nodes >= 0], nodes[nodes >= 0]
        new = np.flatnonzero(~np.isin(task.labelled, nodes))
        inference = methods.apply(fitted.method, plain(task), self.settings, origin, new)
        # The model has seen the fit's labels, so only the fit's own predictions hid them.
        held_out, spreads = inference.held_out.copy(), inference.spreads
        held_out[np.searchsorted(task.labelled, nodes)] = held.matrix
        if spreads is not None:
            spreads = spreads.copy()
            spreads[nodes] = held.spreads
        return replace(inference, held_out=held_out, spreads=spreads)

    def assess(self, task: Task, inference: Inference) -> Assessment:
        if not self.borrowed:
            return super().assess(task, inference)
        theirs = self.fitted.assessment
        if self.origin is None:
            theirs = self.fitted.without_labels or theirs
        return replace(theirs, target=replace(task.target, values=theirs.target.values))

    def findings(
        self, task: Task, inference: Inference, assessment: Assessment, whole: bool = True
    ) -> Findings:
        origin = np.full(task.graph.size, -1) if self.origin is None else self.origin
        findings = super().findings(task, inference, assessment, whole)
        return replace(findings, origin=origin, borrowed=self.borrowed)


def _can_assess(task: Task, known: int, fitted: Fitted) -> bool:
    try:
        task.target.check()
    except InputError:
        return False
    return known >= min(_ENOUGH_LABELS, int(fitted.known.sum()))


def _merged(task: Task, fitted: Fitted, origin: Indices, kept: Vector) -> Task:
    """With the fit's labels that are `kept`, on the nodes that `task` gives none."""
    nodes = inverse(origin, len(fitted.graph.ids))[fitted.labelled]
    kept = kept & (nodes >= 0)
    labelled, first = np.unique(np.append(task.labelled, nodes[kept]), return_index=True)
    values = np.concatenate([task.target.values, fitted.assessment.target.values[kept]])
    return task.with_labels(labelled, replace(task.target, values=values[first]))
