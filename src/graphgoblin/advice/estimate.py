"""How good the answers for the unlabelled nodes are, from the held-out predictions."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from graphgoblin.advice.backtest import Backtest, backtest
from graphgoblin.advice.shift import Shift, find_shift
from graphgoblin.graph import Indices, Task, Vector
from graphgoblin.inference import Inference
from graphgoblin.runtime.stored import stored
from graphgoblin.targets import Estimate, Predictions, Ranking, Target
from graphgoblin.targets.statistics import kish
from graphgoblin.views.backend import Backend

# Each label helps to predict the others, so held-out errors vary more than independent ones.
_CORRELATION = 1.25
_UNMATCHED_LOSS = 0.5
_FETCHED = 100_000


@stored("assessment/2")
@dataclass(frozen=True, eq=False)
class Assessment:
    """Labels and their held-out predictions, which set every threshold, and what they promise."""

    target: Target
    held: Predictions
    estimates: dict[str, tuple[float, float, float]]
    differences: tuple[str, ...]
    """In what the labelled nodes are no random sample."""
    withheld: str | None = None
    """If there are no estimates: why, and the remedy, as sentences for the user."""
    backtest: Backtest | None = None
    """For dated examples. The labels are then only those that were held out."""

    def withholding(self, reason: str) -> "Assessment":
        """The same thresholds, with no claim about how well they do."""
        return replace(self, estimates={}, withheld=reason)

    @property
    def metrics(self) -> dict[str, Estimate]:
        return {name: Estimate(*each) for name, each in self.estimates.items()}

    @property
    def baseline(self) -> dict[str, float]:
        """The metrics of a prediction that is the same for every node."""
        return {} if self.withheld else _blind(self.target, self.held)


def assess(
    task: Task, inference: Inference, seed: int = 0, known: Indices | None = None
) -> Assessment:
    """`known` are the labelled nodes whose labels are no mere assumption: by default, all."""
    known = task.labelled if known is None else known
    everyone = Predictions.of(inference.predictions, inference.spreads)
    others = np.delete(np.arange(task.graph.size), known)
    held = replace(everyone[task.labelled], matrix=inference.held_out)
    if inference.tested is not None:
        rows = np.flatnonzero(inference.tested)
        held = replace(held[rows], weights=inference.tested[rows] / inference.tested[rows].mean())
        record, found = backtest(
            task.keeping(rows), held, everyone[others] if len(others) else None
        )
        return Assessment(task.target[rows], held, dict(found), (), backtest=record)
    is_comparable = len(known) == len(task.labelled) and not task.is_dated
    shift = find_shift(task, seed) if is_comparable else Shift(held.weights)
    held = replace(held, weights=shift.weights)
    # The unlabelled nodes are a sample too. If there are none, the estimate is for new ones.
    inflation = _CORRELATION + (kish(held.weights) / len(others) if len(others) else 0)
    new = _unlabelled(task, everyone, others, seed) if len(others) else None
    estimates = task.target.metrics(held, task.target.decide(held, held).values, new, inflation)
    if shift.unmatched:
        # No weights can speak for those nodes, so allow that they lose part of the lead.
        loss, blinds = _UNMATCHED_LOSS * shift.unmatched, _blind(task.target, held).values()
        for (name, (value, *ends)), blind in zip(estimates.items(), blinds, strict=True):
            ends += [end + loss * (blind - end) for end in ends]
            estimates[name] = Estimate(value, min(ends), max(ends))
    return Assessment(task.target, held, dict(estimates), shift.differences)


def measure(
    target: Target, held: Predictions, answers: Vector | None = None
) -> dict[str, Estimate]:
    """The metrics of these very predictions, and of the `answers` that they lead to."""
    answers = target.decide(held, held).values if answers is None else answers
    return target.metrics(held, answers, None, _CORRELATION)


def metrics(task: Task, inference: Inference) -> dict[str, Estimate]:
    """Each of the target's metrics by name, the leading one first; none if they would not hold."""
    return assess(task, inference).metrics


def _unlabelled(task: Task, everyone: Predictions, others: Indices, seed: int) -> Predictions:
    """Their predictions or, from a cluster, as little of them as the metrics need."""
    backend, target = Backend.of(task), task.target
    if backend.is_local:
        return everyone[others]
    if isinstance(target, Ranking):
        # No sample has the top of a ranking. It is measured on the scores alone.
        scores = backend.map(partial(np.take, indices=[target.positive], axis=1), everyone.matrix)
        return Predictions.of(np.broadcast_to(scores[:][others], (len(others), target.width)))
    if len(others) > _FETCHED:
        others = np.random.default_rng(seed).choice(others, _FETCHED, replace=False)
    return everyone[others]


def _blind(target: Target, held: Predictions) -> dict[str, float]:
    matrix = np.broadcast_to(target.baseline, held.matrix.shape)
    return {
        name: each.value for name, each in measure(target, replace(held, matrix=matrix)).items()
    }
