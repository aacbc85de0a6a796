"""What a run tells beyond its accuracy: how far it looked, and what its mixer was worth."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from graphgoblin.advice import metrics
from graphgoblin.benchmarks import runner
from graphgoblin.benchmarks.cost import measured
from graphgoblin.benchmarks.protocol import ScoredTask
from graphgoblin.benchmarks.results import Measurement
from graphgoblin.graph import Matrix, Task
from graphgoblin.inference import Inference, Settings
from graphgoblin.methods import run
from graphgoblin.operators import Operator, apply_together, multiply
from graphgoblin.published.least_squares import LeastSquares, raw_features
from graphgoblin.runtime.threads import parallel_map, thread_limit


def mixture_range(_: ScoredTask, inference: Inference) -> dict[str, Any]:
    experts = inference.experts
    return {
        "range": sum(expert.weight * expert.range for expert in experts),
        "experts": [expert.name for expert in experts],
    }


def ablation(split: ScoredTask, inference: Inference) -> dict[str, Any]:
    """The accuracy of `goblin`'s own experts in a plain mean, and of the best one alone.

    The best is the one that was most often right on the search's scoring half.
    """
    task, experts = split.task, inference.experts
    scores = {(trial.name, trial.range): trial.score for trial in inference.trials}
    best = int(np.argmax([scores[expert.name, expert.range] for expert in experts]))
    logits = _logits(task, [expert._operators[0] for expert in experts])[:, split.scored]

    def accuracy(logits: Matrix) -> float:
        # As in `goblin`, a node of which no expert has a view gets the most common class.
        logits = np.where(logits.any(axis=1, keepdims=True), logits, task.target.sizes)
        choices = np.where(task.target.sizes > 0, logits, -np.inf).argmax(axis=1)
        return float(np.mean(choices == split.truth))

    return mixture_range(split, inference) | {
        "best_range": experts[best].range,
        "best_accuracy": accuracy(logits[best]),
        "mean_accuracy": accuracy(logits.mean(axis=0)),
    }


STUDIES: dict[str, Callable[[ScoredTask, Inference], dict[str, Any]]] = {
    "auto": mixture_range,
    "goblin": ablation,
}


def measure_and_study(method: str, split: ScoredTask, seed: int) -> Measurement:
    """`runner.measure`, and then the method's study of the same run, which is not timed."""
    runner.warm_up(method)
    task = split.uncached_task()
    with measured() as cost:
        inference = run(method, task, Settings(seed=seed))
    with thread_limit():
        study = STUDIES[method](split, inference)
    estimate = metrics(task, inference).get("accuracy")
    result = runner.judged(split, inference.predictions, estimate.value if estimate else None, cost)
    return replace(result, study=result.study | study)


def _logits(task: Task, operators: list[Operator]) -> Matrix:
    """Shape (experts, nodes, classes)."""
    features = raw_features(task)

    def signal(operator: Operator) -> Matrix:
        rows = operator.at(task.graph, features, task.labelled)
        return multiply(features, LeastSquares(rows, task.target.matrix).weights())

    return np.stack(apply_together(task.graph, operators, parallel_map(signal, operators)))
