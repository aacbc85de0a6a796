"""`fit`, `load` and the model that they return."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from graphgoblin import io, methods
from graphgoblin.advice import Assessment
from graphgoblin.api import model_file
from graphgoblin.api.fingerprint import Fingerprint, inverse
from graphgoblin.api.job import Job, plain, warn
from graphgoblin.api.options import Column, checked_settings, fields_of
from graphgoblin.api.result import Result
from graphgoblin.api.written import result_of
from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Task, Vector
from graphgoblin.inference import Inference, Settings
from graphgoblin.io.encoding import Encoding
from graphgoblin.io.values import as_text
from graphgoblin.operators.custom import OperatorFamily
from graphgoblin.report.summary import Summary, prediction_text
from graphgoblin.runtime.drafts import check_outputs
from graphgoblin.runtime.stored import stored
from graphgoblin.targets import Estimate, Ranking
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


class Model:
    """What `fit` found, to answer for the same graph, a grown one or another with its columns."""

    def __init__(self, fitted: Fitted, inputs: list[Path], path: Path | None = None) -> None:
        self._fitted, self._inputs, self._path = fitted, inputs, path
        self.task: str = fitted.assessment.target.task
        """As for a result."""
        self.metrics: dict[str, Estimate] = fitted.assessment.metrics
        """As estimated for the unlabelled nodes of the graph that it was fitted on."""

    @property
    def classes(self) -> Vector:
        """The user's classes or tags."""
        self._fitted.assessment.target.require("classes")
        return self._fitted.encoding.class_values

    def predict(
        self,
        graph: Any,
        labels: Any = None,
        features: Any = None,
        *,
        coverage: float | None = None,
        per_class: bool = False,
        top: int | None = None,
        precision: float | None = None,
        recall: float | None = None,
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
        bipartite: bool = False,
        node_type: Column = None,
        edge_type: Column = None,
        names: Column = None,
        text_model: str | None = None,
        threads: int | None = None,
        memory: str | int | None = None,
        device: str = "cpu",
        client: Any = None,
        output: str | PathLike[str] | None = None,
        probabilities: bool = False,
        progress: bool = False,
    ) -> Result:
        """Answer for every node of `graph`, with or without labels there.

        The arguments are those of `graphgoblin.predict`, and columns are matched by name. If
        `graph` is the fitted one, perhaps grown, the fit's labels count beside any new ones.
        """
        arguments = self._with_remembered(locals())
        arguments |= {"model": self._path}
        with Job.reading(arguments, self._fitted.encoding, self._fitted.method) as job:
            origin = self._fitted.graph.origin(job.dataset)
            job, task = self._labelled(job, origin)
            inference = self._inferred(task, job.settings, origin)
            if own := self._can_assess(task, len(job.dataset.task.labelled)):
                assessment = job.assess(task, inference)
            else:
                assessment = self._fitted.assessment
                if origin is None:
                    assessment = self._fitted.without_labels or assessment
                assessment = replace(
                    assessment, target=replace(task.target, values=assessment.target.values)
                )
                job = _told(job, warnings=[_BORROWED])
            findings = job.findings(task, inference, assessment)
        origin = np.full(task.graph.size, -1) if origin is None else origin
        findings = replace(findings, origin=origin, borrowed=not own)
        warn(findings.warnings)
        return result_of(findings, job.inputs)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, whole or not at all. It holds ids, labels and some features."""
        path = Path(path).expanduser()
        check_outputs([(path, [path.suffix.lower()])], self._inputs)
        model_file.write(self._fitted, path)

    def summary(self) -> Summary:
        """That of a prediction on the fitted graph, but for the nodes that it lists."""
        return json.loads(self._fitted.summary)

    def __repr__(self) -> str:
        return prediction_text(self.summary())

    def _with_remembered(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The fit's keywords fill in for those left out, where the input can have such columns."""

        def is_table(name: str) -> bool:
            return isinstance(arguments[name], str | PathLike) or hasattr(
                arguments[name], "columns"
            )

        options = dict(self._fitted.options)
        options["unlabelled"] = list(options["unlabelled"]) or None
        if not is_table("graph"):
            options["source"] = options["target"] = None
        if not any(map(is_table, ("nodes", "labels", "features"))):
            options["id"] = None
        return arguments | {
            name: value for name, value in options.items() if _left_out(name, arguments.get(name))
        }

    def _labelled(self, job: Job, origin: Indices | None) -> tuple[Job, Task]:
        """The job with every label that is known of its graph, and the task to show."""
        fitted, dataset = self._fitted, job.dataset
        if origin is None:
            job = _told(job, notes=[_ANOTHER])
            task = job.task() if len(dataset.task.labelled) else dataset.task
        else:
            task = _merged(dataset.task, fitted, origin, np.ones_like(fitted.known))
            dataset = replace(dataset, task=_merged(dataset.task, fitted, origin, fitted.known))
            new = counted(np.count_nonzero(origin < 0), "new node")
            note = (
                f"This is the graph that the model was fitted on, with {new}, so its labels count."
            )
            job = _told(replace(job, dataset=dataset), notes=[note])
        target = replace(fitted.assessment.target, values=task.target.values)
        if isinstance(target, Ranking):
            target = job.request.applied_to(target)
        return job, replace(task, target=target)

    def _inferred(self, task: Task, settings: Settings, origin: Indices | None) -> Inference:
        fitted = self._fitted
        if origin is None:
            return methods.apply(fitted.method, plain(task), settings, None)
        nodes = inverse(origin, len(fitted.graph.ids))[fitted.labelled]
        held, nodes = fitted.assessment.held[nodes >= 0], nodes[nodes >= 0]
        new = np.flatnonzero(~np.isin(task.labelled, nodes))
        inference = methods.apply(fitted.method, plain(task), settings, origin, new)
        # The model has seen the fit's labels, so only the fit's own predictions hid them.
        held_out, spreads = inference.held_out.copy(), inference.spreads
        held_out[np.searchsorted(task.labelled, nodes)] = held.matrix
        if spreads is not None:
            spreads = spreads.copy()
            spreads[nodes] = held.spreads
        return replace(inference, held_out=held_out, spreads=spreads)

    def _can_assess(self, task: Task, known: int) -> bool:
        try:
            task.target.check()
        except InputError:
            return False
        return known >= min(_ENOUGH_LABELS, int(self._fitted.known.sum()))


def _left_out(name: str, value: Any) -> bool:
    return not value if name in ("ignore", "per_class") else value is None


def _merged(task: Task, fitted: Fitted, origin: Indices, kept: Vector) -> Task:
    """With the fit's labels that are `kept`, on the nodes that `task` gives none."""
    nodes = inverse(origin, len(fitted.graph.ids))[fitted.labelled]
    kept = kept & (nodes >= 0)
    labelled, first = np.unique(np.append(task.labelled, nodes[kept]), return_index=True)
    values = np.concatenate([task.target.values, fitted.assessment.target.values[kept]])
    return task.with_labels(labelled, replace(task.target, values=values[first]))


def _told(job: Job, notes: Sequence[str] = (), warnings: Sequence[str] = ()) -> Job:
    dataset = job.dataset
    dataset = replace(
        dataset, notes=(*dataset.notes, *notes), warnings=(*dataset.warnings, *warnings)
    )
    return replace(job, dataset=dataset)


def fit(
    graph: Any,
    labels: Any = None,
    features: Any = None,
    *,
    task: str | None = None,
    positive: Any = None,
    coverage: float | None = None,
    per_class: bool = False,
    top: int | None = None,
    precision: float | None = None,
    recall: float | None = None,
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
) -> Model:
    """Do the work of `predict`, whose arguments these are, and keep what it finds as a model."""
    arguments = dict(locals())
    if methods.resolve(method, checked_settings(weights=weights)) != "auto":
        raise InputError(
            "Only the method 'auto' makes a model. Leave the method or its weights out, or use "
            "`predict`."
        )
    with Job.reading(arguments) as job:
        shown = job.task()
        inference = methods.run("auto", plain(shown), job.settings, portable=True)
        alone = job.assess(shown, inference.without_labels) if inference.without_labels else None
        inference = replace(inference, without_labels=None)
        findings = job.findings(shown, inference, job.assess(shown, inference), whole=False)
        summary = result_of(findings, job.inputs).summary()
    summary["top_suspects"] = []
    if summary["ranking"]:
        summary["ranking"]["top"] = []
    assert job.dataset.encoding is not None
    fitted = Fitted(
        inference.model,
        job.dataset.encoding,
        _remembered(arguments, job),
        Fingerprint.of(job.dataset, job.settings.seed),
        shown.labelled,
        np.isin(shown.labelled, job.dataset.task.labelled),
        findings.assessment,
        json.dumps(summary),
        alone,
    )
    warn(findings.warnings)
    return Model(fitted, job.inputs)


def _remembered(arguments: dict[str, Any], job: Job) -> dict[str, Any]:
    """How the data is laid out and what is wanted of it, but not how one file was written."""
    options, settings = io.ReadOptions(**fields_of(io.ReadOptions, arguments)), job.settings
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


def load(path: str | PathLike[str]) -> Model:
    """The model that `Model.save` or `graphgoblin fit` wrote.

    Raises:
        InputError: The file is missing, damaged or from a newer release.
    """
    path = Path(path).expanduser().absolute()
    return Model(model_file.read(path, Fitted), [], path)
