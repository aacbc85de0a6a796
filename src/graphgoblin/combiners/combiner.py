"""A combiner: which experts count, how they are mixed, and how that becomes a prediction."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from graphgoblin.combiners.mixer import GATE_INPUTS, Mixture, Records, mixture
from graphgoblin.combiners.records import Candidate, records, stacked
from graphgoblin.combiners.stack import bounded_step
from graphgoblin.graph import Indices, Matrix, Vector
from graphgoblin.learners.links import Link
from graphgoblin.learners.scoring import Labels
from graphgoblin.runtime.stored import stored

_MIXER_LABELS = 300
"""Past this many, the stack is reliable and the mixer's say falls as 1 / labels."""
_INERTIA = 0.03
"""A ridge on the weight that moves to the experts that stay, since some are nearly alike."""


@stored("combiner/1")
@dataclass(frozen=True, eq=False)
class Combiner:
    members: Indices
    """Positions among the experts that it was offered, the heaviest first."""
    mixture: Mixture
    link: Link

    def __call__(self, scores: Matrix, degrees: Vector) -> Matrix:
        """Predictions from the members' scores, shape (members, nodes, outputs)."""
        return self.link.predictions(self.mixture.scores(scores, degrees))


def combine(
    candidates: Sequence[Candidate],
    labels: Labels,
    rows: Indices,
    degrees: Vector,
    tensors: Mapping[str, Matrix],
    limits: tuple[int, float],
    hedged: bool = False,
) -> Combiner:
    """Fit to the labels in `rows`. The mixer knows classes only; other targets take the stack.

    `limits` are those of `pruned`.

    If `hedged`, half of the weight is shared evenly by the two best experts. The labels of one
    period err together, so a few periods say less of the weights than their many labels suggest.
    """
    if labels.log_prior is None:
        stack = stacked(candidates, labels, rows)
        mixed = Mixture(stack.weights, np.zeros((len(candidates), GATE_INPUTS)), stack.bias)
    else:
        told = records(candidates, labels, rows)
        mixed = _faded(mixture(tensors, told), told, min(_MIXER_LABELS / max(len(rows), 1), 1))
    if (jitters := np.array([one.jitter for one in candidates])) @ mixed.weights > 0:
        # Experts that spread labels are held out with noise too, so they give up no weight.
        free = np.array([one.jitter > 0 or one.reads != "labels" for one in candidates])
        held_out = np.stack([one.held_out[rows] for one in candidates])
        moved = steadied(free * mixed.weights, held_out, jitters)
        mixed = replace(mixed, weights=np.where(free, moved, mixed.weights))
    if hedged:
        best = np.argsort([-one.score.gains[rows].sum() for one in candidates], kind="stable")[:2]
        even = np.zeros(len(candidates))
        even[best] = [candidates[each].score.factor / len(best) for each in best]
        mixed = replace(mixed, weights=(mixed.weights + even) / 2)
    weights = pruned(mixed.weights, np.stack([one.sample for one in candidates]), *limits)
    kept = np.argsort(-weights, kind="stable")[: max(np.count_nonzero(weights), 1)]
    parts = weights[kept], mixed.gates[kept], mixed.bias
    mixed = Mixture(*(each.astype(np.float32) for each in parts))
    scores = mixed.scores(
        np.stack([candidates[each].held_out[rows] for each in kept]), degrees[rows]
    )
    return Combiner(kept, mixed, labels.link.calibrated(scores, labels.target[rows]))


def steadied(weights: Vector, scores: Matrix, jitters: Vector) -> Vector:
    """The weights that would have been fitted, had the held-out `scores` lacked their jitter.

    A label is held out by one fold's forest, but a node is answered by the steadier mean of all.
    Noise in a regressor draws its weight away to the others, by an amount that can be undone.
    """
    used, result = np.flatnonzero(weights > 0), np.zeros(len(weights))
    flat = (scores[used] - scores[used].mean(axis=1, keepdims=True)).reshape(len(used), -1)
    curvature = flat @ flat.T / flat.shape[1] + np.diag(_INERTIA - jitters[used])
    slope = (jitters * weights)[used]
    result[used] = bounded_step(curvature / _INERTIA, slope / _INERTIA, weights[used])
    return result


def pruned(weights: Vector, scores: Matrix, most: int, least: float) -> Vector:
    """At most `most` weights, of a share of `least` or more, that give much the same sum of scores.

    A dropped expert's weight goes to those that score like it, so that little hangs on the cut.
    """
    order = np.argsort(-weights, kind="stable")[:most]
    kept = order[weights[order] >= min(least * weights.sum(), weights.max())]
    flat, result = scores.reshape(len(scores), -1), np.zeros(len(weights))
    result[kept] = weights[kept]
    overlaps = (flat[kept] @ flat.T).astype(float) / flat.shape[1]
    ridged = overlaps[:, kept] + _INERTIA * np.eye(len(kept))
    result[kept] += np.linalg.solve(ridged, overlaps @ (weights - result))
    return np.maximum(result, 0)


def _faded(mixed: Mixture, told: Records, share: float) -> Mixture:
    weights = share * mixed.weights + (1 - share) * told.stack.weights
    bias = share * mixed.bias + (1 - share) * (told.stack.bias + told.log_prior)
    return Mixture(weights, share * mixed.gates, bias)
