"""A saved model on dated examples, whose evidence is the history that each call brings."""

from dataclasses import replace

import numpy as np

from graphgoblin import methods
from graphgoblin.api import drift
from graphgoblin.api.fitted import Fitted
from graphgoblin.api.job import Job, plain
from graphgoblin.caveats import Concern
from graphgoblin.graph import Indices
from graphgoblin.graph.examples import FORECASTS
from graphgoblin.report.findings import Findings
from graphgoblin.targets import Ranking

_REMEDY = "To measure it here, fit again."
_SEEN = (
    "The model learnt from what happened after this date. To see how well it could have been "
    "foreseen, make a new forecast as of it."
)
_NO_LABELS = Concern.MISSING_EVIDENCE(
    "The model reads the labels that were known by each row's date, and here there are none. Keep "
    "the earlier rows, with their labels, beside those to predict."
)


def answer_dated(job: Job, fitted: Fitted, asked: Indices | None) -> Findings:
    """The estimate and the thresholds stay those of the fit's backtest, unless the data drifted."""
    dataset, theirs = job.dataset, fitted.assessment
    target = theirs.target
    target = job.request.applied_to(target) if isinstance(target, Ranking) else target
    task = replace(dataset.task, target=replace(target, values=dataset.task.target.values))
    experts = fitted.method.ensembles["nodes"].experts
    reads_labels = any(leaf.reads_known_labels for each in experts for leaf in each.view.leaves)
    drifted = drift.drift(fitted.profiles or {}, task.database, dataset.encoding)
    doubts = [f"{drift.sentence(drifted)} {_REMEDY}"] if drifted else []
    if reads_labels and not len(task.labelled):
        job = replace(job, dataset=replace(dataset, warnings=(*dataset.warnings, _NO_LABELS)))
        doubts.append("The fit's is for rows that have earlier labels to read.")
    if task.table.name == FORECASTS and theirs.backtest and task.table.time is not None:
        is_past = task.table.time[0] <= theirs.backtest.starts[-1]
        doubts += [_SEEN] * bool(is_past)
    if doubts:
        theirs = theirs.withholding(" ".join(doubts))
        job = replace(job, request=replace(job.request, coverage=None))
    origin = np.full(task.table.size, -1)
    inference = methods.apply(fitted.method, plain(task), job.settings, origin, asked)
    # The fit may have learnt from these labels, so none of them counts as held out.
    blind = np.broadcast_to(target.baseline, inference.held_out.shape)
    inference = replace(inference, held_out=blind, tested=np.zeros(len(blind)))
    findings = job.findings(task, inference, replace(theirs, target=target))
    return replace(findings, facts=findings.facts | {"drift": drifted}, borrowed=not doubts)
