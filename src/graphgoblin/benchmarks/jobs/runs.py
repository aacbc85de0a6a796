"""Run methods over jobs. A run's time is from the files to an answer for every node."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import graphgoblin as gg
from graphgoblin import io
from graphgoblin.benchmarks.booster import light_gbm
from graphgoblin.benchmarks.cost import measured
from graphgoblin.benchmarks.jobs.folder import JobFolder
from graphgoblin.benchmarks.jobs.links import CLOSED_FORM, score_links
from graphgoblin.benchmarks.jobs.scores import METRICS, Output, score
from graphgoblin.benchmarks.results import Measurement, Results, code_fingerprint, fingerprint
from graphgoblin.benchmarks.runner import TREES, warm_up
from graphgoblin.errors import InputError
from graphgoblin.graph import Folds, dense
from graphgoblin.methods import METHODS
from graphgoblin.peer import BoostedTrees, WindowedTrees
from graphgoblin.runtime.threads import thread_limit
from graphgoblin.targets import Classes, Numbers

FEATURES = "features"


@dataclass(frozen=True)
class JobOutcome:
    job: JobFolder
    results: dict[str, list[Measurement]]
    """By method, one for each seed. A method that refused the job has no entry."""
    refusals: list[str]


def with_text_model(jobs: list[JobFolder], text_model: str | None) -> list[JobFolder]:
    """`jobs`, and then those of the group "text" again, with sentence embeddings."""
    return jobs + [
        replace(job, group="text, embedded", options=job.options | {"text_model": text_model})
        for job in jobs
        if text_model and job.group == "text"
    ]


def run_all(
    jobs: Sequence[JobFolder], methods: Sequence[str], split: str, seeds: int, output: Path
) -> Iterator[JobOutcome]:
    """Runs that `output` holds are not repeated. A job with no answer in `split` is left out."""
    known = [*METHODS, TREES, FEATURES, CLOSED_FORM]
    if unknown := [method for method in methods if method not in known]:
        raise InputError(f"No method '{unknown[0]}' runs jobs. Choose from: {', '.join(known)}.")
    if all(job.answers(split).is_empty() for job in jobs):
        raise InputError(f"None of these jobs has an answer in the split '{split}'. Name others.")
    stored, code = Results(output), code_fingerprint()
    for job in jobs:
        if (answers := job.answers(split)).is_empty():
            continue
        data = fingerprint(path for path in sorted(job.path.rglob("*")) if path.is_file())
        setting = {"job": job.path.name, "data": data, "code": code, "split": split, **job.options}
        outcome = JobOutcome(job, {}, [])
        for method in methods:
            results = []
            for seed in range(seeds):
                description = {**setting, "method": method, "seed": seed}
                if (result := stored.get(description)) is None:
                    try:
                        result = measure_job(job, method, seed, answers)
                    except InputError as error:
                        outcome.refusals.append(f"{method} refused {job.path.name}: {error}")
                        break
                    stored.add(description, result)
                results.append(result)
            else:
                outcome.results[method] = results
        yield outcome


def measure_job(job: JobFolder, method: str, seed: int, answers: pl.DataFrame) -> Measurement:
    if job.is_links:
        with warnings.catch_warnings(action="ignore", category=UserWarning), measured() as cost:
            value, estimate = score_links(job, method, seed, answers)
        return Measurement(len(answers), value, estimate, 0.0, **asdict(cost))
    if method == CLOSED_FORM:
        raise InputError("It is for links only.")
    warm_up("auto" if method == FEATURES else method)
    with warnings.catch_warnings(action="ignore", category=UserWarning), measured() as cost:
        if job.is_forecast:
            output, answers = _forecasts(job, method, seed, answers)
        elif method == FEATURES:
            output = _with_features(job, seed)
        else:
            output = _trees(job, seed) if method == TREES else _public(job, method, seed)
    value = score(
        job.metric, output, answers, job.options.get("positive", 1 if job.is_forecast else None)
    )
    return Measurement(len(answers), value, output.estimate, 0.0, **asdict(cost))


def _forecasts(
    job: JobFolder, method: str, seed: int, answers: pl.DataFrame
) -> tuple[Output, pl.DataFrame]:
    """Fit at the first date, and apply that at the others. An id is joined to its date's number."""
    tables, dates, estimate = job.inputs()[0], answers["as_of"].unique().sort(), None
    if method == TREES:
        data = io.load(tables, options=io.ReadOptions(as_of=dates[0], **job.options))
        options = (io.ReadOptions(as_of=date) for date in dates[1:])
        later = [io.load(tables, options=each, encoding=data.encoding) for each in options]
        with thread_limit():
            trees, asked = WindowedTrees(data.task, seed, light_gbm), slice(data.task.labelled[0])
            found = [(data.nodes[asked], trees()[asked, -1])]
            found += [(each.nodes, trees(each.task)[:, -1]) for each in later]
    elif method == "auto":
        first = gg.forecast(tables, as_of=dates[0], seed=seed, **job.options)
        results = [first, *(first.model.predict(tables, as_of=date) for date in dates[1:])]
        found = [(one.nodes, getattr(one, "scores", one.labels)) for one in results]
        estimate = first.metrics[METRICS[job.metric]].value
    else:
        raise InputError("Only auto and trees forecast.")
    nodes = [
        f"{number} {node}" for number, (ids, _) in enumerate(found, 1) for node in ids.tolist()
    ]
    output = Output(np.array(nodes), np.zeros(0), np.hstack([each for _, each in found]), estimate)
    return output, answers.with_columns(id=pl.format("{} {}", pl.col("as_of").rank("dense"), "id"))


def _public(job: JobFolder, method: str, seed: int) -> Output:
    graph, labels, keywords = job.inputs()
    keywords |= job.options | {"method": method, "seed": seed}
    if job.has_later:
        with TemporaryDirectory() as folder:
            gg.fit(graph, labels, **keywords).save(path := Path(folder, "model.goblin"))
            graph, labels, keywords = job.inputs(later=True)
            result = gg.load(path).predict(graph, labels, **keywords)
    else:
        result = gg.predict(graph, labels, **keywords)
    values = getattr(
        result,
        {"ap": "scores", "auc": "scores", "macro_ap": "probabilities"}.get(job.metric, "labels"),
    )
    classes = result.classes if job.metric == "macro_ap" else np.zeros(0)
    estimate = result.metrics.get(METRICS[job.metric])
    return Output(result.nodes, classes, values, estimate.value if estimate else None)


def _with_features(job: JobFolder, seed: int) -> Output:
    """The peer's LightGBM, on the table's own columns and those of `GraphFeatures`."""
    from graphgoblin.sklearn import GraphFeatures

    (graph, label, keywords), data = job.inputs(), job.dataset()
    if job.has_later or not isinstance(target := data.task.target, Classes | Numbers):
        raise InputError("It is for classes and numbers, on the graph that has their labels.")
    keywords.setdefault("label", label)
    transformer = GraphFeatures(graph, **keywords, **job.options, seed=seed)
    rows = transformer.fit(data.nodes[data.task.labelled]).transform(data.nodes)
    rows = rows if data.task.features is None else np.hstack([dense(data.task.features), rows])
    draws = np.random.default_rng(seed).permutation(len(target))
    folds = Folds.of(data.task.examples, 5, draws, target.strata)
    with thread_limit():
        predict = light_gbm(rows[data.task.labelled], target, folds, seed)
        return Output.of(job.metric, data, predict(rows))


def _trees(job: JobFolder, seed: int) -> Output:
    """The peer starts from the same encoded columns and links as the product."""
    data = job.dataset()
    with thread_limit():
        if data.task.is_dated and not job.has_later:
            return Output.of(job.metric, data, WindowedTrees(data.task, seed, light_gbm)())
        task, trees = data.task, BoostedTrees(data.task, seed, light_gbm)
        if job.has_later:
            graph, labels, keywords = job.inputs(later=True)
            options = io.ReadOptions(**keywords, directed=job.options.get("directed"))
            data = io.load(graph, labels, None, options=options, encoding=data.encoding)
        values = trees.transfer(task, data.task) if job.has_later else trees(task)
    return Output.of(job.metric, data, values)
