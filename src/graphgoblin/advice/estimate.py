"""How good the answers for the unlabelled nodes are, from the held-out predictions."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from graphgoblin.advice.backtest import Backtest, backtest
from graphgoblin.advice.shares import Shares, find_shares, tilted
from graphgoblin.advice.shift import Shift, find_shift
from graphgoblin.graph import Indices, Task, Vector
from graphgoblin.inference import Inference
from graphgoblin.runtime.stored import stored
from graphgoblin.runtime.threads import thread_limit
from graphgoblin.targets import Classes, Estimate, Positives, Predictions, Ranking, Target
from graphgoblin.targets.statistics import kish
from graphgoblin.views.backend import Backend

# Each label helps to predict the others, so held-out errors vary more than independent ones.
_CORRELATION = 1.25
_MOST_UNMATCHED = 0.5
_CAUTION = 0.5
"""A cut assumes class shares that are this many standard errors further from the labels'."""
_FEWEST_COMPARED, _COMPARED, _FETCHED = 100, 5000, 100_000


@stored("assessment/2")
@dataclass(frozen=True, eq=False)
class Assessment:
    """The labels and their held-out predictions, which set all thresholds, and the estimates."""

    target: Target
    held: Predictions
    estimates: dict[str, tuple[float, float, float]]
    differences: tuple[str, ...]
    """The ways in which the labelled nodes differ from a random sample."""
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


def corrected(task: Task, inference: Inference, seed: int = 0) -> Inference:
    """Adjust the probabilities to the classes' shares among the unlabelled nodes, if those differ.

    The model is corrected too, so explanations and later answers agree. A published method, which
    has no model, is left as it was published.
    """
    if inference.model is None:
        return inference
    shares = _shares(task, inference, seed)
    if not (shares and shares.differ and find_shift(task, seed, shares).shares):
        return inference
    offsets = np.log(shares.values() / task.target.baseline)

    def moved(each: Inference) -> Inference:
        return replace(
            each,
            predictions=Backend.of(task).map(partial(tilted, offsets=offsets), each.predictions),
            held_out=tilted(each.held_out, offsets),
            model=each.model.tilted(offsets),
            without_labels=each.without_labels and moved(each.without_labels),
        )

    return moved(inference)


def assess(
    task: Task,
    inference: Inference,
    seed: int = 0,
    known: Indices | None = None,
    *,
    keep_shares: bool = False,
    sampled: bool = False,
) -> Assessment:
    """Estimate the metrics on the unlabelled nodes.

    `known` are the nodes whose labels were given and not assumed, as sampled negatives are. By
    default they are all the labelled ones. With `keep_shares`, the classes are taken to be as
    common among the other nodes as among the labels.
    If `sampled`, no nodes have predictions but the labelled ones and those that are `compared`.
    """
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
    shift, shares = Shift(held.weights), None
    if len(known) == len(task.labelled) and not task.is_dated:
        shares = None if keep_shares else _shares(task, inference, seed)
        shift = find_shift(task, seed, shares)
    held = replace(held, weights=shift.weights)
    # The unlabelled nodes are a sample too. If there are none, the estimate is for new ones.
    inflation = _CORRELATION + (kish(held.weights) / len(others) if len(others) else 0)
    new = _unlabelled(task, everyone, others, seed) if len(others) and not sampled else None
    target = _facing(task.target, held, new, shift.shares, _CAUTION)
    answers = target.decide(held, held).values

    def estimated(shares: Shares | None, deviation: float) -> dict[str, Estimate]:
        weighed = replace(held, weights=shares.weights(target, deviation)) if shares else held
        faced = _facing(task.target, weighed, new, shares, deviation)
        return faced.metrics(weighed, answers, new, inflation)

    estimates = estimated(shift.shares, 0)
    if shares:  # The shares are an estimate too, so the interval allows for their error.
        ends = [estimated(shares, deviation) for deviation in (-2, 2)]
        estimates = {
            name: each.allowing([end[name].value for end in ends])
            for name, each in estimates.items()
        }
    assessment = Assessment(target, held, dict(estimates), shift.differences)
    return _allowing_for(assessment, shift.unmatched) if shift.unmatched else assessment


def measure(
    target: Target, held: Predictions, answers: Vector | None = None
) -> dict[str, Estimate]:
    """The metrics of these very predictions, and of the `answers` that they lead to."""
    answers = target.decide(held, held).values if answers is None else answers
    return target.metrics(held, answers, None, _CORRELATION)


def metrics(task: Task, inference: Inference) -> dict[str, Estimate]:
    """Each of the target's metrics by name, the leading one first; none if they would not hold."""
    return assess(task, inference).metrics


def compared(task: Task, seed: int) -> Indices:
    """The unlabelled nodes whose predictions show the shares of the classes, if any do.
    Sampled negatives say nothing of the shares, and dated examples are no random sample.
    """
    target = task.target
    if not isinstance(target, Classes) or isinstance(target, Positives) or task.is_dated:
        return np.zeros(0, int)
    return _sample(np.delete(np.arange(task.graph.size), task.labelled), _COMPARED, seed)


def _shares(task: Task, inference: Inference, seed: int) -> Shares | None:
    if len(others := compared(task, seed)) < _FEWEST_COMPARED or not isinstance(
        task.target, Classes
    ):
        return None
    with thread_limit():
        held, new = inference.held_out, inference.predictions[others]
        return find_shares(task.target, held, new, task.examples.groups)


def _facing(
    target: Target,
    held: Predictions,
    new: Predictions | None,
    shares: Shares | None,
    deviation: float,
) -> Target:
    """The target or, if it is a ranking, one that also knows the scores of the `new` nodes."""
    if not isinstance(target, Ranking) or new is None:
        return target
    scores, chances = new.matrix[:, target.positive], None
    if shares:
        both = np.where(np.arange(2) == target.positive, scores[:, None], 1 - scores[:, None])
        chances = shares.chances(both, deviation)[:, target.positive]
    return target.facing(held, scores, chances)


def _allowing_for(assessment: Assessment, unmatched: float) -> Assessment:
    """Widen the intervals, as a share `unmatched` of the nodes is like no label and may fail."""
    if unmatched > _MOST_UNMATCHED:
        return assessment.withholding(
            f"The labelled rows are not a random sample: they differ from the others in "
            f"{' and '.join(assessment.differences)}, and {min(unmatched, 0.99):.0%} of the others "
            "are unlike nearly all of them. For an estimate, and a coverage that holds, label some "
            "rows drawn at random."
        )
    estimates, blinds = {}, assessment.baseline.values()
    for (name, (value, *ends)), blind in zip(assessment.estimates.items(), blinds, strict=True):
        # A guess that is as varied as the truth, and unrelated to it, has twice the squared error.
        worst = {"r2": -1, "mae": 2**0.5 * blind, "rmse": 2**0.5 * blind}.get(name, 0)
        ends += [end + unmatched * (far - end) for end in ends for far in (blind, worst)]
        estimates[name] = Estimate(value, min(ends), max(ends))
    return replace(assessment, estimates=dict(estimates))


def _sample(nodes: Indices, most: int, seed: int) -> Indices:
    return np.random.default_rng(seed).choice(nodes, most, False) if len(nodes) > most else nodes


def _unlabelled(task: Task, everyone: Predictions, others: Indices, seed: int) -> Predictions:
    """The predictions of `others`. From a cluster, only as much is fetched as the metrics need."""
    backend, target = Backend.of(task), task.target
    if backend.is_local:
        return everyone[others]
    if isinstance(target, Ranking):
        # A sample would miss the top of a ranking, so fetch every node, but only its score.
        scores = backend.map(partial(np.take, indices=[target.positive], axis=1), everyone.matrix)
        return Predictions.of(np.broadcast_to(scores[:][others], (len(others), target.width)))
    return everyone[_sample(others, _FETCHED, seed)]


def _blind(target: Target, held: Predictions) -> dict[str, float]:
    if isinstance(target, Ranking):
        target = target.by_labels_alone()
    mean = np.average(target.matrix, axis=0, weights=held.weights)
    matrix = np.broadcast_to(mean, held.matrix.shape)
    return {
        name: each.value for name, each in measure(target, replace(held, matrix=matrix)).items()
    }
