"""The route of every answer: read the input, pose the task, infer, assess, and sum up."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from graphgoblin import advice, io, methods
from graphgoblin.api.options import Request, checked_settings, input_paths
from graphgoblin.errors import InputError
from graphgoblin.graph import Task
from graphgoblin.graph.examples import FORECASTS
from graphgoblin.graph.twins import grouped
from graphgoblin.inference import Inference, Settings
from graphgoblin.io.encoding import Encoding
from graphgoblin.methods.hardware import hardware
from graphgoblin.options import EvaluateCall, FitCall, OutputOptions, part
from graphgoblin.report.findings import Findings, input_facts
from graphgoblin.report.terminal import showing_progress
from graphgoblin.runtime.forks import uses_polars
from graphgoblin.runtime.progress import report
from graphgoblin.targets import Classes, Positives, Ranking
from graphgoblin.wording import option

_NEGATIVES, _NEGATIVES_A_POSITIVE = 2000, 5


@dataclass(frozen=True, eq=False)
class Job:
    dataset: io.Dataset
    method: str
    settings: Settings
    request: Request
    inputs: list[Path]
    output: Path | None = None
    """The folder for a cluster's workers to write the predictions into."""
    probabilities: bool = False

    @classmethod
    @contextmanager
    def reading(
        cls,
        call: FitCall,
        encoding: Encoding | None = None,
        model: Any = None,
        model_path: Path | None = None,
    ) -> Iterator["Job"]:
        """The job that `call` describes, with progress shown if asked."""
        settings = checked_settings(call)
        method = methods.resolve(call.method, settings)
        request, options = part(Request, call), part(io.ReadOptions, call)
        if method != "auto" or settings.client is not None:
            options = _undated(options, isinstance(call, EvaluateCall))
        given = call.graph, call.labels, call.features, options
        inputs = input_paths(*given[:3], call.nodes, call.weights, model_path)
        written = part(OutputOptions, call)
        output = (
            None if written.output is None else _checked_output(written.output, settings, inputs)
        )
        with showing_progress() if call.progress else nullcontext():
            report("reading the input")
            with hardware(settings):
                if settings.client is None:
                    dataset = _load_here(*given, encoding)
                else:
                    whole = bool(settings.operators or (model and model.needs_whole_graph))
                    dataset = _cluster().load(settings.client, *given, encoding, whole)
                dataset = _with_twins(dataset, settings.seed)
            job = cls(dataset, method, settings, request, inputs, output, written.probabilities)
            job._check(options)
            yield job

    def task(self) -> Task:
        """The data set's. With a positive class its target is a ranking, which has negatives."""
        task, positive = self.dataset.task, self.dataset.positive
        if positive is None:
            return task
        view = Ranking
        if self.dataset.only_positives:
            task, view = with_negatives(task, positive, self.settings.seed), Positives
        target = view(task.target.values, task.target.width, positive)
        return replace(task, target=self.request.applied_to(target))

    def infer(self, task: Task) -> Inference:
        return methods.run(self.method, task, self.settings)

    def corrected(self, task: Task, inference: Inference) -> Inference:
        """For the classes' shares among the other nodes, unless equal ones were asked for."""
        if self.settings.balanced:
            return inference
        with hardware(self.settings):
            return advice.corrected(task, inference, self.settings.seed)

    def assess(self, task: Task, inference: Inference, sampled: bool = False) -> advice.Assessment:
        report("estimating how good the answers are")
        with hardware(self.settings):
            known = self.dataset.task.labelled
            return advice.assess(task, inference, self.settings.seed, known, sampled=sampled)

    def findings(
        self, task: Task, inference: Inference, assessment: advice.Assessment, whole: bool = True
    ) -> Findings:
        """Unless they are to be `whole`, a cluster sums its predictions up and keeps none."""
        dataset, settings = self.dataset, self.settings
        with hardware(settings):
            uninformed = advice.uninformed(task)
        known = np.zeros(task.table.size, bool)
        known[dataset.task.labelled] = True
        facts = input_facts(dataset, self.method, settings.seed)
        findings = Findings(
            facts=facts | {"uninformed": int(uninformed.sum())},
            nodes=dataset.nodes,
            names=dataset.names,
            classes=dataset.classes,
            positive=dataset.positive,
            labelled=task.labelled,
            labels=task.target,
            known=known,
            uninformed=uninformed,
            inference=inference,
            assessment=assessment,
            seed=settings.seed,
            threads=settings.threads,
            balanced=settings.balanced,
            coverage=self.request.coverage,
            per_class=self.per_class,
            task=task,
            dataset=dataset,
        )
        if settings.client is None:
            return findings.of_forecast() if task.table.name == FORECASTS else findings
        if whole and self.output is None:
            return _cluster().gathered(findings)
        return _cluster().written(findings, self.output, self.probabilities)

    @property
    def per_class(self) -> bool:
        """Always in a ranking, whose label sets could otherwise do without the positive class."""
        return self.request.per_class or self.dataset.positive is not None

    def _check(self, options: io.ReadOptions) -> None:
        task, request = self.dataset.task, self.request
        typed = options.edge_type is not None or len(task.database.tables) > 1
        if self.method != "auto" and (typed or task.target.task != Classes.task):
            raise InputError(
                f"The method '{self.method}' takes classes, and one type of node and edge. "
                "For numbers, tags, types or related tables, use 'auto'."
            )
        if self.probabilities and self.output is None:
            raise InputError("`probabilities` is for an `output`. Here, give it to `result.save`.")
        if self.probabilities:
            self.task().target.require("probabilities")
        if self.settings.balanced and task.target.task != Classes.task:
            raise InputError(f"{option('balanced')} is for classes. Leave it out.")
        for name in ("top", "precision", "recall"):
            if getattr(request, name) is not None and self.dataset.positive is None:
                raise InputError(f"{option(name)} is for a ranking. Give {option('positive')} too.")
        encoding = self.dataset.encoding
        if encoding and encoding.only_positives and (request.coverage or request.precision):
            raise InputError(
                "With only positives known, no precision or coverage can be measured. Ask for "
                f"{option('recall')}, or label a random sample of nodes as well and start anew."
            )


def plain(task: Task) -> Task:
    """To a method, a ranking is just classes."""
    target = task.target
    if isinstance(target, Ranking):
        return replace(task, target=Classes(target.values, target.width))
    return task


def with_negatives(task: Task, positive: int, seed: int) -> Task:
    """With some random unlabelled nodes taken for the other class, as most of them are."""
    others = np.delete(np.arange(task.graph.size), task.labelled)
    count = min(max(_NEGATIVES, _NEGATIVES_A_POSITIVE * len(task.labelled)), -(-len(others) // 2))
    values = np.full(task.graph.size, -1)
    values[np.random.default_rng(seed).choice(others, count, replace=False)] = 1 - positive
    values[task.labelled] = task.target.values
    labelled = np.flatnonzero(values >= 0)
    return task.with_labels(labelled, Classes(values[labelled], 2))


def _with_twins(dataset: io.Dataset, seed: int) -> io.Dataset:
    """The hidden positives of a ranking are among the rows to predict, and cannot be compared."""
    if dataset.only_positives or dataset.task.is_dated:
        return dataset
    task, causes = grouped(dataset.task, np.random.default_rng(seed))
    notes = [
        f"Labelled rows that {cause} were held out together, as the rows to predict have fewer "
        "such twins among the labels."
        for cause in causes
    ]
    return replace(dataset, task=task, notes=(*dataset.notes, *notes))


def _undated(options: io.ReadOptions, evaluating: bool) -> io.ReadOptions:
    """For a method or a machine that cannot heed each example's date. Folds in time still can."""
    if options.time and evaluating:
        return options
    if options.time or options.horizon or options.outcome:
        raise InputError(
            "Only the method 'auto', on one machine, answers as of a date. Leave the method, its "
            "weights or the cluster out."
        )
    return replace(options, time=False)


def _cluster() -> Any:
    from graphgoblin import cluster  # It imports Dask, which is an extra.

    return cluster


def _checked_output(given: str | PathLike[str], settings: Settings, inputs: list[Path]) -> Path:
    if settings.client is None:
        raise InputError(
            "An `output` is a folder for a cluster's workers to write. Without a `client`, use "
            "`result.save`."
        )
    _cluster().check_folder(output := Path(given).expanduser().absolute(), inputs)
    return output


@uses_polars
def _load_here(
    graph: Any, labels: Any, features: Any, options: io.ReadOptions, encoding: Encoding | None
) -> io.Dataset:
    return io.load(graph, labels, features, options=options, encoding=encoding)
