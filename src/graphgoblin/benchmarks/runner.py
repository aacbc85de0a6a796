"""Run methods over benchmark graphs, and measure each run."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

import numpy as np

from graphgoblin.advice import corrected, metrics
from graphgoblin.benchmarks import datasets
from graphgoblin.benchmarks.booster import light_gbm
from graphgoblin.benchmarks.cost import Cost, measured
from graphgoblin.benchmarks.protocol import Protocol, ScoredTask
from graphgoblin.benchmarks.results import Measurement, Results, code_fingerprint, fingerprint
from graphgoblin.errors import InputError
from graphgoblin.graph import Graph, Matrix, Task, Vector
from graphgoblin.inference import Settings
from graphgoblin.methods import METHODS, run
from graphgoblin.peer import BoostedTrees
from graphgoblin.published.trained import BASELINES, tune
from graphgoblin.runtime.extra import require_torch
from graphgoblin.runtime.progress import listening, report
from graphgoblin.runtime.threads import thread_limit
from graphgoblin.targets import Classes

TREES = "trees"
_CALIBRATION_BINS = 15


def run_all(
    paths: Sequence[Path], methods: Sequence[str], protocol: Protocol, seeds: int, output: Path
) -> Iterator[tuple[str, str, list[Measurement]]]:
    """Yield (graph, method, a result for each seed). Runs that `output` holds are not repeated."""
    for method in methods:
        if method == "gcn":
            require_torch("The method 'gcn'")
        elif method not in (*METHODS, TREES):
            known = ", ".join([*METHODS, "gcn", TREES])
            raise InputError(f"There is no method '{method}'. Choose from: {known}.")
    stored, code = Results(output), code_fingerprint()
    for path in paths:
        benchmark = datasets.read(path)
        if (benchmark.classes < 0).all():
            continue
        setting = {"graph": benchmark.name, "data": fingerprint([path]), "code": code}
        for method in methods:
            results = []
            for seed in protocol.seeds(benchmark, seeds):
                description = {**setting, **asdict(protocol), "method": method, "seed": seed}
                if (result := stored.get(description)) is None:
                    report(f"{benchmark.name}: {method}, seed {seed}")
                    with listening(None):
                        result = measure(method, protocol.split(benchmark, seed), seed)
                    stored.add(description, result)
                results.append(result)
            yield benchmark.name, method, results


def measure(method: str, split: ScoredTask, seed: int) -> Measurement:
    warm_up(method)
    # A new graph object, so that no run profits from the views that an earlier one cached.
    task = split.uncached_task()
    with measured() as cost:
        probabilities, estimate = _predict(method, replace(split, task=task), seed)
    return judged(split, probabilities, estimate, cost)


def judged(
    split: ScoredTask, probabilities: Matrix, estimate: float | None, cost: Cost
) -> Measurement:
    scored = probabilities[split.scored]
    right = scored.argmax(axis=1) == split.truth
    error = calibration_error(scored.max(axis=1), right)
    study = {}
    if split.task.target.width == len(np.unique(split.truth)) == 2:
        from sklearn.metrics import roc_auc_score

        study["auc"] = float(roc_auc_score(split.truth, scored[:, 1]))
    return Measurement(
        len(right), float(right.mean()), estimate, error, **asdict(cost), study=study
    )


def calibration_error(confidences: Vector, right: Vector) -> float:
    """The gap between confidence and accuracy in equal-width bins, averaged over the nodes."""
    bins = np.minimum(confidences * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidences - right)).sum() / len(right))


def _predict(method: str, split: ScoredTask, seed: int) -> tuple[Matrix, float | None]:
    task = split.task
    if method == "gcn":
        from graphgoblin.benchmarks.gcn import gcn

        return gcn(task, seed), None
    if method == TREES:
        with thread_limit():
            return BoostedTrees(task, seed, light_gbm)(task), None
    if method in BASELINES and split.validation:
        with thread_limit():
            return tune(method, task, *split.validation, seed).probabilities, None
    inference = corrected(task, run(method, task, Settings(seed=seed)), seed)
    estimate = metrics(task, inference).get("accuracy")
    return inference.predictions, estimate.value if estimate else None


@cache
def warm_up(method: str) -> None:
    """Run on a short path, so that the libraries which a method imports late are not timed."""
    nodes = np.arange(20)
    graph = Graph.from_edges(nodes[:-1], nodes[1:], len(nodes))
    task, rest = Task.on_graph(graph, None, nodes[::2], Classes(nodes[::2] // 10, 2)), nodes[1::2]
    _predict(method, ScoredTask(task, rest, rest // 10, (rest, rest // 10)), 0)
