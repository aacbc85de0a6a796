"""From the scores of the paper's methods to probabilities, at a fitted temperature."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax, softmax

from graphgoblin.graph import Indices, Matrix, Task, Vector
from graphgoblin.inference import ExpertSummary, Inference, Settings, Trial
from graphgoblin.operators import DistanceSample, Step, walk

_SHARPNESSES = np.geomspace(0.1, 100, 31)
_NOTHING_HELD_OUT = (
    "With one label a class, no label can be held out: nothing was compared, "
    "and the estimated accuracy is only that of a guess."
)


def testable(task: Task) -> Vector:
    """Which labels can be held out. A class's only label cannot, as the class would vanish."""
    return task.target.sizes[task.target.values] > 1


def conclude(
    task: Task,
    settings: Settings,
    scores: Matrix,
    experts: Sequence[ExpertSummary],
    trials: Sequence[Trial] = (),
    notes: Sequence[str] = (),
) -> Inference:
    """The method's result. `scores` has a row for each node, then one for each held-out label."""
    tested = testable(task)
    probabilities = _probabilities(task, scores, tested, settings.balanced)
    probabilities, held_out = np.split(probabilities, [task.graph.size])
    notes = (*notes, *([] if tested.any() else [_NOTHING_HELD_OUT]))
    return Inference(probabilities, held_out, tuple(experts), tuple(trials), notes)


def sole_expert(name: str, task: Task, seed: int) -> list[ExpertSummary]:
    """A two-layer network as the only expert, with the range of a two-step walk."""
    operator = walk(2, Step(loops="added"))
    sample = DistanceSample.drawn(task.graph, np.random.default_rng(seed))
    return [ExpertSummary(name, 1.0, sample.range(operator), (operator,))]


def _probabilities(task: Task, scores: Matrix, tested: Vector, balanced: bool) -> Matrix:
    seen = task.target.sizes > 0
    prior = task.target.sizes / len(task.target.values)
    scores = np.where(
        scores.any(axis=1, keepdims=True), scores, prior
    )  # Where all experts are silent.
    scores[:, ~seen] = -np.inf
    held_out = scores[task.graph.size :]
    sharpness = _sharpness(held_out[tested], task.target.values[tested])
    odds = softmax(sharpness * _gaps(scores), axis=1) * seen
    if balanced:
        odds[:, seen] /= prior[seen]
    return odds / odds.sum(axis=1, keepdims=True)


def _sharpness(logits: Matrix, targets: Indices) -> float:
    """The inverse temperature for least-squares `logits`, which are held out."""
    gaps, true = _gaps(logits), (np.arange(len(targets)), targets)
    losses = [-log_softmax(each * gaps, axis=1)[true].sum() for each in _SHARPNESSES]
    # The weak prior keeps a few labels that are all right from being certain.
    return float(_SHARPNESSES[np.argmin(losses + np.log(_SHARPNESSES / 3) ** 2)])


def _gaps(logits: Matrix) -> Matrix:
    """How far each class trails the best. The targets are 0 and 1, so more than 1 is noise."""
    return np.maximum(logits - logits.max(axis=1, keepdims=True), -1, dtype=float)
