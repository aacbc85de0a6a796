"""From the experts' held-out scores to the stack, and to the mixer's inputs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphgoblin.combiners.mixer import INPUTS, Records
from graphgoblin.combiners.stack import Stack, stack
from graphgoblin.graph import Indices, Matrix
from graphgoblin.learners.scoring import Labels, Score

_MOST_STACKED_VALUES = 100_000


@dataclass(frozen=True, eq=False)
class Candidate:
    """An expert, as a combiner sees it. Its scores have a mean square of 1."""

    held_out: Matrix
    """For each label."""
    sample: Matrix
    """For some nodes at large."""
    score: Score
    reads: str
    range: float
    tries: int
    """How many of its family were tried: the best of many is flattered most."""
    jitter: float = 0.0
    """The variance of the noise that `held_out` has and the expert's answers have not."""


def stacked(candidates: Sequence[Candidate], labels: Labels, rows: Indices) -> Stack:
    """The stack for the labels in `rows`, or for as many of them as it needs."""
    rows = rows[: max(_MOST_STACKED_VALUES // labels.contrast.shape[1], 2000)]
    factors, gains = np.array(
        [(one.score.factor, one.score.gains[rows].sum()) for one in candidates]
    ).T
    return stack(np.stack([one.held_out[rows] for one in candidates]), factors, gains, labels[rows])


def records(candidates: Sequence[Candidate], labels: Labels, rows: Indices) -> Records:
    """For classes: what the labels in `rows`, which are all scored, say of the candidates."""
    assert labels.log_prior is not None
    fitted, count = stacked(candidates, labels, rows), max(len(rows), 1)
    share = fitted.weights / max(fitted.weights.sum(), 1e-6)
    gains = np.array([one.score.gains[rows].sum() for one in candidates])
    accuracy = np.array([one.score.merits[rows].sum() for one in candidates]) / count
    sample = np.stack([one.sample for one in candidates])
    flat = sample.reshape(len(sample), -1)
    flat = flat / np.maximum(np.linalg.norm(flat, axis=1, keepdims=True), 1e-6)
    agreement = flat @ flat.T
    prior, classes = np.exp(labels.log_prior), max(int(np.count_nonzero(labels.link.mean)), 2)
    entropy = max(-float(prior @ labels.log_prior), 1e-3)
    choices = [np.bincount(each, minlength=len(prior)) for each in sample.argmax(axis=2)]
    inputs = {
        "gain_over_entropy": gains / (count * entropy),
        "gain": np.arcsinh(gains) / 4,
        "gain_behind_best": np.arcsinh(gains - gains.max()) / 4,
        "gain_behind_best_in_errors": np.tanh((gains - gains.max()) / np.sqrt(count) / 3),
        "accuracy": accuracy,
        "accuracy_behind_best": accuracy - accuracy.max(),
        "factor": np.arcsinh([one.score.factor for one in candidates]),
        "stack_weight": np.arcsinh(fitted.weights),
        "stack_share": np.sqrt(share),
        "mean_agreement": agreement.mean(axis=1),
        "agreement_with_stack": agreement @ share,
        # Past what pretraining saw, more labels, classes, hops or tries change nothing.
        "labels": np.log1p(min(len(rows), 1500)) / 4,
        "labels_a_class": np.log(np.clip(len(labels) / classes, 1, 300)) / 3,
        "classes": np.log(min(classes, 50)) / 2,
        "scored_share": len(labels.scored) / len(labels),
        "class_balance": entropy / np.log(classes),
        **{
            f"reads_{source}": [one.reads == source for one in candidates]
            for source in ("features", "structure", "labels")
        },
        "range": np.log1p([min(one.range, 20) for one in candidates]),
        "tries": np.log([min(one.tries, 30) for one in candidates]) / 2,
        # Low if it speaks up for a few nodes only.
        "evenness": np.sqrt(np.einsum("euc,euc->eu", sample, sample) / len(prior)).mean(axis=1),
        "prior_overlap": np.minimum(np.array(choices) / sample.shape[1], prior).sum(axis=1),
    }
    columns = np.empty((len(candidates), len(INPUTS)), np.float32)
    for place, name in enumerate(INPUTS):
        columns[:, place] = inputs[name]
    return Records(columns, agreement, fitted, labels.log_prior)
