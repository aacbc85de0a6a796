"""From scores to probabilities, for the paper's methods."""

from collections.abc import Sequence

import numpy as np

from graphgoblin.graph import Matrix, Task, Vector
from graphgoblin.inference import ExpertSummary, Inference, Settings, Trial
from graphgoblin.operators import DistanceSample, Operator
from graphgoblin.published import temperature

_NOTHING_HELD_OUT = (
    "With one label a class, no label can be held out: nothing was compared, "
    "and the estimated accuracy is only that of a guess."
)


def testable(task: Task) -> Vector:
    """A mask over the labels. A lone label cannot be held out: its class would vanish with it."""
    return task.target.sizes[task.target.values] > 1


def conclude(
    task: Task,
    settings: Settings,
    scores: Matrix,
    experts: Sequence[ExpertSummary],
    trials: Sequence[Trial] = (),
    notes: Sequence[str] = (),
) -> Inference:
    """`scores` estimate one-hot classes: a row for each node, then one for each held-out label."""
    tested = testable(task)
    probabilities = _probabilities(task, scores, tested, settings.balanced)
    probabilities, held_out = np.split(probabilities, [task.graph.size])
    notes = (*notes, *([] if tested.any() else [_NOTHING_HELD_OUT]))
    return Inference(probabilities, held_out, tuple(experts), tuple(trials), notes)


def sole_expert(name: str, task: Task, operator: Operator, seed: int) -> list[ExpertSummary]:
    """A network as the only expert, with the range of the `operator` that it is built on."""
    sample = DistanceSample.drawn(task.graph, np.random.default_rng(seed))
    return [ExpertSummary(name, 1.0, sample.range(operator), (operator,))]


def _probabilities(task: Task, scores: Matrix, tested: Vector, balanced: bool) -> Matrix:
    seen = task.target.sizes > 0
    prior = task.target.sizes / len(task.target.values)
    scores = np.where(scores.any(axis=1, keepdims=True), scores, prior)  # No expert has a view.
    scores[:, ~seen] = -np.inf
    held_out = scores[task.graph.size :]
    sharpness = temperature.fit_sharpness(held_out[tested], task.target.values[tested])
    odds = temperature.probabilities(scores, sharpness) * seen
    if balanced:
        odds[:, seen] /= prior[seen]
    return odds / odds.sum(axis=1, keepdims=True)
