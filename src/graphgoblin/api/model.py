"""`fit`, `load` and the model that they return."""

import json
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from graphgoblin import io, methods
from graphgoblin.api import drift, model_file
from graphgoblin.api.calls import method_takes, takes, warn
from graphgoblin.api.dated import answer_dated
from graphgoblin.api.fingerprint import Fingerprint
from graphgoblin.api.fitted import Fitted, FittedJob
from graphgoblin.api.job import Job, plain
from graphgoblin.api.links import FittedLinks, LinkModel
from graphgoblin.api.only import asked_nodes
from graphgoblin.api.options import checked_settings
from graphgoblin.api.result import Result
from graphgoblin.errors import InputError
from graphgoblin.explanations.importance import Importance, importance
from graphgoblin.graph import Vector
from graphgoblin.io.values import as_text
from graphgoblin.options import FitCall, ModelCall, SearchOptions, WholeCall, part
from graphgoblin.report.findings import Findings
from graphgoblin.report.summary import Summary, caveats, warned
from graphgoblin.report.text import summary_text
from graphgoblin.runtime.drafts import check_outputs
from graphgoblin.targets import Estimate
from graphgoblin.wording import option


class Model:
    """What `fit` found, to answer for the same graph, a grown one or another with its columns."""

    def __init__(
        self, fitted: Fitted, inputs: list[Path], summary: str, path: Path | None = None
    ) -> None:
        self._fitted, self._inputs, self._summary, self._path = fitted, inputs, summary, path
        self.task: str = fitted.assessment.target.task
        """As for a result."""
        self.metrics: dict[str, Estimate] = fitted.assessment.metrics
        """As estimated for the unlabelled nodes of the graph that it was fitted on."""

    @property
    def classes(self) -> Vector:
        """The user's classes or tags."""
        self._fitted.assessment.target.require("classes")
        return self._fitted.encoding.class_values

    @property
    def importance(self) -> tuple[Importance, ...]:
        """What mattered on the graph that it was fitted on, as for a result."""
        question = self._fitted.encoding.schema.question
        return importance(
            self._fitted.method.ensembles["nodes"].gains, question.outcome if question else None
        )

    @method_takes(ModelCall)
    def predict(self, call: ModelCall) -> Result:
        """Answer for every node of `graph`, with or without labels there.

        Columns are matched by name. A node is `known` only if this call gives its label. If `graph`
        is the fitted one, perhaps grown, the fit's labels are evidence for the other nodes.
        With `only`, the result has those ids alone, with the answers that a whole run gives them.
        """
        fitted = self._fitted
        if call.only is not None and call.client is not None:
            raise InputError(f"A cluster answers for every node. Leave it or {option('only')} out.")
        with (
            model_file.blamed(self._path),
            Job.reading(self._completed(call), fitted.encoding, fitted.method, self._path) as job,
        ):
            asked, unknown = (
                (None, ()) if call.only is None else asked_nodes(call.only, job.dataset)
            )
            if job.dataset.task.is_dated:
                findings = answer_dated(job, fitted, asked)
            else:
                whole = FittedJob.of(job, fitted)
                findings = (whole if asked is None else whole.narrowed(asked)).answer()
            findings = findings if asked is None else findings.only(asked, unknown)
            result = Result(findings, job.inputs, job.dataset.own)
        warn(findings.warnings)
        return result

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, whole or not at all. It holds no id and no row in the clear."""
        path = Path(path).expanduser()
        check_outputs([(path, [path.suffix.lower()])], self._inputs)
        model_file.write(replace(self._fitted, encoding=self._fitted.encoding.veiled()), path)

    def summary(self) -> Summary:
        """That of a prediction on the fitted graph, but for the nodes that it lists.

        A file keeps no note or warning on how the input was read, since those may quote a cell.
        """
        return json.loads(self._summary)

    def __repr__(self) -> str:
        return summary_text(self.summary())

    def _completed(self, call: ModelCall) -> WholeCall:
        """The fit's keywords fill in for those left out, where the input can have such columns."""
        options = dict(self._fitted.options)
        options["unlabelled"] = list(options["unlabelled"]) or None
        if not _is_table(call.graph):
            options["source"] = options["target"] = None
        if not any(map(_is_table, (call.nodes, call.labels, call.features))):
            options["id"] = None
        missing = {name: value for name, value in options.items() if _left_out(call, name)}
        return part(WholeCall, call, **missing)


def _is_table(source: Any) -> bool:
    return isinstance(source, str | PathLike) or hasattr(source, "columns")


def _left_out(call: ModelCall, name: str) -> bool:
    value = getattr(call, name, None)
    return not value if name in ("ignore", "per_class") else value is None


@takes(FitCall)
def fit(call: FitCall) -> Model:
    """Do the work of `predict`, and keep what it finds as a model."""
    if (
        methods.resolve(call.method, checked_settings(SearchOptions(weights=call.weights)))
        != "auto"
    ):
        raise InputError(
            "Only the method 'auto' makes a model. Leave the method or its weights out, or use "
            "`predict`."
        )
    model, findings = searched(call)
    warn(findings.warnings)
    return model


def searched(call: FitCall) -> tuple[Model, Findings]:
    """The model, and what it says of the input that it was fitted on."""
    with Job.reading(call) as job:
        task = job.task()
        inference = methods.run("auto", task, job.settings, portable=True)
        inference = job.corrected(task, inference)
        alone = job.assess(task, inference.without_labels) if inference.without_labels else None
        inference = replace(inference, without_labels=None)
        findings = job.findings(task, inference, job.assess(task, inference), whole=False)
        summary = Result(findings, job.inputs, job.dataset.own).summary()
        remembered, unmoved = None, np.arange(task.table.size)
        if not task.is_dated:  # Dated examples are never answered for again.
            remembered = methods.apply(inference.model, plain(task), job.settings, unmoved).held_out
        fingerprint = None if task.is_dated else Fingerprint.of(job.dataset, job.settings.seed)
        profiles = drift.profiles(task.database, job.dataset.encoding, task.is_dated)
    summary["top_suspects"] = []
    if summary["ranking"]:
        summary["ranking"]["top"] = []
    quoting = {*job.dataset.notes, *job.dataset.warnings}
    kept = warned(summary, (each for each in caveats(summary) if each not in quoting))
    kept["notes"] = [each for each in summary["notes"] if each not in quoting]
    fitted = Fitted(
        inference.model,
        job.dataset.encoding,
        _kept_options(call, job),
        fingerprint,
        labelled := task.labelled[:0] if task.is_dated else task.labelled,
        np.isin(labelled, job.dataset.task.labelled),
        findings.assessment,
        json.dumps(kept),
        alone,
        profiles,
        remembered,
    )
    return Model(fitted, job.inputs, json.dumps(summary)), findings


def _kept_options(call: FitCall, job: Job) -> dict[str, Any]:
    """How the data is laid out and what is wanted of it, but not how one file was written."""
    options, settings = part(io.ReadOptions, call), job.settings
    layout = "id", "source", "target", "weight", "directed"
    marks = options.unlabelled
    marks = marks if isinstance(marks, list | set | tuple) else [marks]
    return {name: getattr(options, name) for name in layout} | {
        # The encoding knows which columns are features, but weights are found anew.
        "ignore": tuple(name for name in options.ignore if str(name).lower() == "weight"),
        "unlabelled": tuple(as_text(mark) for mark in marks if mark is not None),
        "coverage": job.request.coverage,
        "per_class": bool(job.request.per_class),
        "balanced": settings.balanced,
        "effort": settings.effort,
        "seed": settings.seed,
    }


def load(path: str | PathLike[str]) -> Any:
    """The model that `Model.save` or `graphgoblin fit` wrote, or a `LinkModel`.

    Raises:
        InputError: The file is missing, damaged or from a newer release.
    """
    path = Path(path).expanduser().absolute()
    fitted = model_file.read(path, Fitted | FittedLinks)
    with model_file.blamed(path):
        if isinstance(fitted, FittedLinks):
            return LinkModel(fitted, [], path)
        model = Model(fitted, [], fitted.summary, path)
        repr(model)  # What is wrong with its summary shows now, and not in the user's hands.
    return model
