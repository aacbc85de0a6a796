"""What the parts of `auto` give: `python -m graphgoblin.benchmarks.ablation FOLDER --part PART`.

FOLDER holds graphs or, for the part `families`, a folder of graphs and one of jobs.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import log_softmax

from graphgoblin import auto, synthetic
from graphgoblin.auto.attempts import Attempt
from graphgoblin.auto.selection import Selection
from graphgoblin.benchmarks import datasets
from graphgoblin.benchmarks.datasets import GROUPS, Benchmark
from graphgoblin.benchmarks.jobs.folder import JobFolder
from graphgoblin.benchmarks.jobs.scores import Output, score
from graphgoblin.benchmarks.parts import Row, run_parts
from graphgoblin.benchmarks.protocol import Protocol
from graphgoblin.combiners.mixer import mixture
from graphgoblin.graph import Indices, Matrix, Task
from graphgoblin.inference import Settings
from graphgoblin.io import Dataset
from graphgoblin.runtime.threads import thread_limit
from graphgoblin.training.episodes import Episode, generated
from graphgoblin.weights import storage

UNSEEN = 10**9  # Pretraining takes its tasks' seeds from 0 upwards.
_LABELS_A_CLASS = (1, 2, 5, 20, 100)
_GRAPHS = ["suite", "development", "hopsign", "cities"]
_SEEDS = 3
_GENERATED, _GENERATED_FOR_FAMILIES = 200, 100
_PAYS = 0.5
"""In points of the task's own metric."""

Scored = tuple[str, Task, Callable[[Matrix], float]]
"""A task with its name, and the validation score of predictions for all its nodes."""


def families(folder: Path) -> Iterator[Row]:
    """What is lost when a family's experts are kept from the combiner, after one search a task."""
    losses: dict[str, dict[str, float]] = defaultdict(dict)
    for name, task, judge in chain(_jobs(folder), _graphs(folder), _generated()):
        with thread_limit():
            for family, lost in _losses(task, judge):
                losses[family][name] = 100 * lost
    for family, loss in sorted(losses.items()):
        real = {name: each for name, each in loss.items() if not name.isdigit()}
        paid = [name.isdigit() for name, each in loss.items() if each >= _PAYS]
        most = sorted(real, key=real.__getitem__, reverse=True)[:2]
        yield {
            "family": family,
            "graphs and jobs": f"{paid.count(False)} of {len(real)}",
            "generated": f"{paid.count(True)} of {len(loss) - len(real)}",
            "largest losses": ", ".join(f"{each} {real[each]:.1f}" for each in most),
        }


def mixer(folder: Path) -> Iterator[Row]:
    """The same searches, mixed in two ways, on graphs and tasks that pretraining never saw."""
    graphs = [datasets.read(path) for path in datasets.find(folder, GROUPS["development"])]
    for count in _LABELS_A_CLASS:
        episodes = [_few_labels(graph, count, seed) for graph in graphs for seed in range(_SEEDS)]
        yield _compared(f"development, {count} a class", episodes)
    yield _compared("generated", [generated(UNSEEN + seed) for seed in range(_GENERATED)])


def mixings(episode: Episode) -> dict[str, Matrix]:
    """The logits of the nodes that `episode` asks about."""
    scores, records = episode.scores.astype(np.float32), episode.records
    mixed = mixture(storage.tensors_for("auto", None), records)
    return {
        "stack": np.tensordot(records.stack.weights, scores, 1)
        + records.stack.bias
        + records.log_prior,
        "mixer": mixed.scores(scores, episode.degrees),
    }


def _losses(task: Task, judge: Callable[[Matrix], float]) -> Iterator[tuple[str, float]]:
    plan = auto.Plan(task, Settings())
    selection = Selection(plan, split := plan.split(), storage.tensors_for("auto", None))

    def scored(without: str) -> float:
        kept = copy(selection)
        kept.found = [pair for pair in selection.found if _kind(pair[0]) != without]
        ensemble = (kept if kept.found else selection).ensemble("nodes", portable=False)
        return judge(ensemble.predict(split.space, plan.mean_log_degree))

    whole, offered = scored(""), {_kind(each) for each, _ in selection.found}
    for kind in set(map(_kind, selection.attempts)):
        yield kind, whole - scored(kind) if kind in offered else 0


def _kind(attempt: Attempt) -> str:
    """A family counts as one on any columns, weights and relations, and so do later rounds."""
    name = re.sub(r"^.*: |^merged |weighted ", "", attempt.family.name)
    return re.sub(r"trees \d", "further rounds", re.sub("trees 1", "trees", name))


def _graphs(folder: Path) -> Iterator[Scored]:
    names = {name for group in _GRAPHS for name in GROUPS[group]}
    for path in sorted(path for path in folder.glob("*/*.npz") if path.stem in names):
        split = Protocol(validation=True).split(datasets.read(path))
        yield path.stem, split.task, partial(_accuracy, split.scored, split.truth)


def _jobs(folder: Path) -> Iterator[Scored]:
    for job in (JobFolder.read(path.parent) for path in sorted(folder.glob("*/*/job.json"))):
        answers = job.answers("validation")
        if job.table and len(answers) and not (job.has_later or job.is_forecast or job.is_links):
            data = job.dataset()
            yield job.path.name, data.task, partial(_job_score, job, data, answers)


def _generated() -> Iterator[Scored]:
    for seed in range(UNSEEN, UNSEEN + _GENERATED_FOR_FAMILIES):
        example, labelled = synthetic.varied(seed)
        rest = np.setdiff1d(np.flatnonzero(example.classes >= 0), labelled)
        yield str(seed), example.task(labelled), partial(_accuracy, rest, example.classes[rest])


def _accuracy(nodes: Indices, truth: Indices, predictions: Matrix) -> float:
    return float(np.mean(predictions[nodes].argmax(axis=1) == truth))


def _job_score(job: JobFolder, data: Dataset, answers: pl.DataFrame, predictions: Matrix) -> float:
    output = Output.of(job.metric, data, predictions)
    return score(job.metric, output, answers, job.options.get("positive"))


def _few_labels(benchmark: Benchmark, count: int, seed: int) -> Episode:
    classes = benchmark.classes
    order = np.random.default_rng(seed).permutation(np.flatnonzero(classes >= 0))
    members = [order[classes[order] == each] for each in np.unique(classes[order])]
    labelled = np.concatenate([each[: min(count, len(each) // 2)] for each in members])
    return Episode.of(benchmark.task(labelled), classes, seed)


def _compared(title: str, episodes: list[Episode]) -> Row:
    figures = defaultdict(list)
    for episode in episodes:
        truth = (np.arange(len(episode.answers)), episode.answers)
        for name, logits in mixings(episode).items():
            figures[f"{name}, % right"].append(100 * np.mean(logits.argmax(axis=1) == truth[1]))
            figures[f"{name}, log loss"].append(-log_softmax(logits, axis=1)[truth].mean())
    styles = {name: ".1f" if "%" in name else ".3f" for name in figures}
    means = {name: format(np.mean(each), styles[name]) for name, each in figures.items()}
    return {"tasks": title, **means}


if __name__ == "__main__":
    run_parts({"families": families, "mixer": mixer}, on_request=["families"])
