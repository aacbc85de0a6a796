"""What a fit keeps, and the job that answers from it without a search."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphgoblin import methods
from graphgoblin.advice import Assessment
from graphgoblin.advice.estimate import compared, measure
from graphgoblin.advice.shift import SHARES
from graphgoblin.api import drift
from graphgoblin.api.afresh import afresh
from graphgoblin.api.fingerprint import inverse
from graphgoblin.api.job import Job, plain
from graphgoblin.caveats import Concern
from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Matrix, Task, Vector
from graphgoblin.inference import Inference
from graphgoblin.io.encoding import Encoding
from graphgoblin.report.findings import Findings
from graphgoblin.runtime.stored import stored
from graphgoblin.targets import Ranking, Tags
from graphgoblin.views.backend import Backend
from graphgoblin.wording import counted, option

# With fewer labels on a graph, and fewer than the fit had, the fit's are the better guide.
_ENOUGH_LABELS, _ENOUGH_POSITIVES = 30, 5
_LEAST_LOSS = 0.02
"""A smaller fall of the leading metric is no drift, however narrow its interval."""
_HANDICAP = 0.005
"""What experts that read labels lose by a hidden fold, as a share of the labels' variance."""
_MOST_NEW = 0.25
"""The share of new nodes up to which the fit's estimate speaks for a grown graph."""
_ANOTHER = (
    "This is not the graph that the model was fitted on: most ids, edges or features differ. So "
    "the fit's labels do not count here."
)
_REMEDY = f"To measure it here, give the labels of {_ENOUGH_LABELS} random rows or more."
_ASK_FOR_ALL = f"To measure it here, leave {option('only')} out."
_UNCHECKED = Concern.UNCHECKED(
    "This graph has too few labels to check the model on, so there are no metrics, label sets or "
    "intervals."
)


@stored("model/2")
@dataclass(frozen=True, eq=False)
class Fitted:
    """All that a model file holds."""

    method: Any
    """The experts and their combiner."""
    encoding: Encoding
    options: dict[str, Any]
    """Keywords of the fit, which later calls need not repeat."""
    graph: Any
    """A `Fingerprint`. For dated examples it is None, and none of them are kept."""
    labelled: Indices
    known: Vector
    """Which of those the user labelled. Any others are sampled negatives."""
    assessment: Assessment
    """It has their labels and held-out predictions."""
    summary: str
    """As JSON."""
    without_labels: Assessment | None
    """That of the experts which need features only, if they are not all of them."""
    profiles: dict[str, drift.Profile] | None
    """Those of the fit's data. Early releases kept none."""
    remembered: Matrix | None
    """What the model says of the labelled nodes with their folds hidden. See `afresh`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedJob(Job):
    """It applies the fit's experts. The data set has the labels of this call, and no others."""

    fitted: Fitted
    origin: Indices | None
    """Each node's place in the fitted graph, or −1. None if this is another graph."""
    shown: Task
    """With the fit's labels too, where they count."""
    nodes: Indices | None = None
    """Those that the experts are applied to, if not all."""
    is_checked: bool = True
    """Whether they include every labelled node, so that the model can be checked on those."""

    @classmethod
    def of(cls, job: Job, fitted: Fitted) -> FittedJob:
        dataset = job.dataset
        if (origin := fitted.graph.origin(dataset)) is None:
            task, note = job.task() if len(dataset.task.labelled) else dataset.task, _ANOTHER
        else:
            task = _merged(dataset.task, fitted, origin)
            new = counted(np.count_nonzero(origin < 0), "new node")
            note = (
                f"This is the graph that the model was fitted on, with {new}. Each of the fit's "
                "labels is evidence for the other nodes, and never for its own."
            )
        target = replace(fitted.assessment.target, values=task.target.values)
        if isinstance(target, Ranking):
            target = job.request.applied_to(target)
        shown = replace(task, target=target)
        return cls(**vars(job), fitted=fitted, origin=origin, shown=shown)._saying(note)

    def task(self) -> Task:
        return self.shown

    def narrowed(self, asked: Indices) -> FittedJob:
        """With no more nodes than it takes to give the `asked` ones their usual answers.

        A threshold or a coverage rests on every label. So does the answer for a node that the fit
        learnt from, and the choice of experts on another graph.
        """
        task, is_measured = self.shown, self._has_enough_labels()
        measured = task.target[self._measurable()]
        if is_measured and isinstance(measured, Ranking) and measured.has_few_positives:
            return self  # Its cut flags a share of all the nodes.
        recalled = np.setdiff1d(task.labelled, self.dataset.task.labelled)
        if not (
            self.request.coverage
            or (is_measured and isinstance(task.target, Ranking | Tags))
            or np.isin(asked, recalled).any()
            or self.origin is None
            or self.fitted.remembered is None
        ):
            return replace(self, nodes=asked, is_checked=False)
        sample = compared(task.keeping(self._measurable()), self.settings.seed)
        nodes = np.concatenate([asked, task.labelled, sample if is_measured else asked])
        return replace(self, nodes=np.unique(nodes))

    def answer(self) -> Findings:
        """With the estimate of this call's labels; failing that, the fit's; failing that, none."""
        task, job = self.shown, self
        drifted = drift.drift(self.fitted.profiles or {}, task.database, self.dataset.encoding)
        inference = self.infer(task)
        drifted += self._drift_of_nodes(inference)
        difference = drift.sentence(drifted)
        if is_measured := self.is_checked and self._has_enough_labels():
            assessment = self._measured(inference)
            is_ranking = isinstance(task.target, Ranking)
            if self.nodes is not None and is_ranking and SHARES in assessment.differences:
                return replace(self, nodes=None).answer()  # Its cut is planned on all the scores.
            if difference:
                job = self._saying(f"{difference} The estimate is from the labels given here.")
        else:
            assessment = self._borrowed()
            if doubt := difference or self._doubt(inference):
                remedy = _ASK_FOR_ALL if self._has_enough_labels() else _REMEDY
                assessment = assessment.withholding(f"{doubt} {remedy}")
                unchecked = [_UNCHECKED] * (remedy is _REMEDY)
                dataset = replace(self.dataset, warnings=(*self.dataset.warnings, *unchecked))
                job = replace(self, dataset=dataset, request=replace(self.request, coverage=None))
        findings = job.findings(task, inference, assessment)
        return replace(
            findings,
            facts=findings.facts | {"drift": drifted},
            origin=np.full(task.graph.size, -1) if self.origin is None else self.origin,
            borrowed=not is_measured and not assessment.withheld,
        )

    def _saying(self, note: str) -> FittedJob:
        return replace(self, dataset=replace(self.dataset, notes=(*self.dataset.notes, note)))

    def infer(self, task: Task) -> Inference:
        if self.origin is None:
            return self._on_another_graph(plain(task))
        fitted = self.fitted
        inference = methods.apply(
            fitted.method, plain(task), self.settings, self.origin, self.nodes
        )
        present, rows = self._fitted_rows()
        held, held_out = fitted.assessment.held[present], inference.held_out.copy()
        remembered = None if fitted.remembered is None else fitted.remembered[present]
        held_out[rows], unmoved = afresh(
            fitted.assessment.target[present], held_out[rows], remembered, held.matrix
        )
        if remembered is None and not self._worse_answers(held_out):
            unmoved = self._measurable()[rows]  # For all that such a model can tell.
        held_out[rows[unmoved]] = held.matrix[unmoved]
        if (spreads := inference.spreads) is not None:
            spreads = spreads.copy()
            spreads[task.labelled[rows[unmoved]]] = held.spreads[unmoved]
        return replace(inference, held_out=held_out, spreads=spreads)

    def _on_another_graph(self, task: Task) -> Inference:
        """The experts that read labels answer only if those labels show that they do better."""
        model = self.fitted.method
        inference = methods.apply(model, task, self.settings, None, self.nodes)
        alone = model.ensembles.get("features")
        if not len(task.labelled) or alone in (None, model.ensembles["labels"]):
            return inference
        blind = replace(model, ensembles=model.ensembles | {"labels": alone})
        rival = methods.apply(blind, task, self.settings, None, self.nodes)
        ours, theirs = (
            np.square(each.held_out - task.target.matrix).sum(axis=1) for each in (inference, rival)
        )
        gains = theirs - ours + _HANDICAP * task.target.matrix.var(axis=0).sum()
        # A few labels must show it by a standard error.
        margin = gains.std() / np.sqrt(max(len(gains) - 1, 1)) * (len(gains) < _ENOUGH_LABELS)
        return inference if len(gains) > 1 and gains.mean() > margin else rival

    def _fitted_rows(self) -> tuple[Vector, Indices]:
        """Which of the fit's labelled nodes are answered for, and their places in `shown`."""
        assert self.origin is not None
        nodes = inverse(self.origin, len(self.fitted.graph.digests))[self.fitted.labelled]
        present = nodes >= 0 if self.nodes is None else np.isin(nodes, self.nodes)
        return present, np.searchsorted(self.shown.labelled, nodes[present])

    def _drift_of_nodes(self, inference: Inference) -> list[dict[str, Any]]:
        """What no column shows: many new nodes, or other answers for the fitted ones."""
        if self.origin is None:
            return []
        found, table = self._worse_answers(inference.held_out), self.shown.table.name
        if np.mean(self.origin < 0) > _MOST_NEW:
            sizes = len(self.fitted.graph.digests), len(self.origin)
            found.append(drift.entry("nodes", table, table, "its many new rows", sizes, ""))
        return found

    def _worse_answers(self, held_out: Matrix) -> list[dict[str, Any]]:
        """An item of drift, if they match the fit's labels worse than its interval allows."""
        present, rows = self._fitted_rows()
        target, held = self.fitted.assessment.target[present], self.fitted.assessment.held[present]
        if not (self.is_checked and _is_valid(target)):
            return []
        name, then = next(iter(measure(target, held).items()))
        now = measure(target, replace(held, matrix=held_out[rows]))[name].value
        if not now < min(then.low, then.value - _LEAST_LOSS):
            return []
        title, table = "how well the answers match the fit's labels", self.shown.table.name
        return [drift.entry("answers", table, name, title, (then.value, now), "")]

    def _doubt(self, inference: Inference) -> str | None:
        """Why the fit's estimate may not hold, although nothing has drifted."""
        if self.origin is not None:
            return None
        if any(each.range > 0 for each in inference.experts):
            # Features that are averaged over the links also tell a node's region in that graph.
            return "What the links told on the fitted graph, they may not tell on another."
        if self.fitted.profiles is None:
            return "The model is from an earlier release, which kept nothing to compare data with."
        return None

    def _borrowed(self) -> Assessment:
        theirs = self.fitted.assessment
        if self.origin is None:
            theirs = self.fitted.without_labels or theirs
        return replace(theirs, target=replace(self.shown.target, values=theirs.target.values))

    def _has_enough_labels(self) -> bool:
        fitted, target = self.fitted, self.shown.target[self._measurable()]
        if not _is_valid(target):
            return False
        if isinstance(target, Ranking):
            needed = min(_ENOUGH_POSITIVES, fitted.assessment.target.sizes[target.positive])
            if target.sizes[target.positive] < needed:
                return False
        return len(self.dataset.task.labelled) >= min(_ENOUGH_LABELS, int(fitted.known.sum()))

    def _measurable(self) -> Vector:
        """Of the labels shown, all but the fit's own, which may be out of date."""
        kept = np.ones(len(self.shown.labelled), bool)
        if self.origin is not None:
            present, rows = replace(self, nodes=None)._fitted_rows()
            kept[rows] = ~self.fitted.known[present]
        return kept | np.isin(self.shown.labelled, self.dataset.task.labelled)

    def _measured(self, inference: Inference) -> Assessment:
        task, kept = self.shown, self._measurable()
        predictions = inference.predictions
        if not kept.all():  # The fit's labelled nodes are among those to be predicted.
            backend, rows = Backend.of(task), inference.held_out[~kept]
            flagged = np.column_stack([rows, np.ones(len(rows), rows.dtype)])
            marks = backend.scatter(task.labelled[~kept], flagged)
            predictions = backend.map(_overlaid, predictions, marks)
        own = replace(inference, predictions=predictions, held_out=inference.held_out[kept])
        return self.assess(task.keeping(kept), own, sampled=self.nodes is not None)


def _overlaid(rows: Matrix, marks: Matrix) -> Matrix:
    return np.where(marks[:, -1:] > 0, marks[:, :-1], rows)


def _is_valid(target: Any) -> bool:
    try:
        target.check()
    except InputError:
        return False
    return True


def _merged(task: Task, fitted: Fitted, origin: Indices) -> Task:
    """With the fit's labels, on the nodes that `task` gives none."""
    nodes = inverse(origin, len(fitted.graph.digests))[fitted.labelled]
    labelled, first = np.unique(np.append(task.labelled, nodes[nodes >= 0]), return_index=True)
    values = np.concatenate([task.target.values, fitted.assessment.target.values[nodes >= 0]])
    return task.with_labels(labelled, replace(task.target, values=values[first]))
