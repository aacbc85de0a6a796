"""Gradient-boosted trees on binned columns, with a vector of outputs in each leaf.

All classes or tags share each tree, so forty of them cost little more than one. A tree is a heap:
node i tests one column, and its children are 2i + 1 and 2i + 2.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphgoblin.graph import Features, Matrix, Vector
from graphgoblin.learners import _boosting
from graphgoblin.learners._boosting import BINS
from graphgoblin.learners.scoring import Labels
from graphgoblin.runtime.stored import stored

_PATIENCE, _LEAST_FALL = 20, 0.002
"""In that many trees, the held-out loss must fall by that share."""
_MOST_ROWS = 6000
"""Each tree's splits are chosen on about two thirds of the rows, or on this many."""
_MANY_ROWS = 4000
"""Past this many, trees are deeper and learn twice as fast."""
_MOST_COLUMNS = 32
"""Each tree may test another third of the columns, or this many."""


@stored("head.forest/1")
@dataclass(frozen=True, eq=False)
class Forest:
    """The head that sums a leaf of each tree. A row goes right where it exceeds the threshold."""

    columns: Matrix
    thresholds: Matrix
    """Both have shape (trees, 2^depth − 1)."""
    leaves: Matrix
    """Shape (trees, 2^depth, outputs)."""

    def __call__(self, rows: Features) -> Matrix:
        rows = np.ascontiguousarray(rows, np.float32)
        # The kernel checks no bounds, and a model's file may have been edited.
        trees, inner = self.columns.shape
        is_whole = (self.thresholds.shape, self.leaves.shape[:2]) == (
            (trees, inner),
            (trees, inner + 1),
        )
        if not is_whole or ((self.columns < 0) | (self.columns >= rows.shape[1])).any():
            raise IndexError("The trees do not fit these rows.")
        return _boosting.predict(rows, self.columns, self.thresholds, self.leaves)

    def first(self, count: int) -> Forest:
        return Forest(self.columns[:count], self.thresholds[:count], self.leaves[:count])

    @classmethod
    def mean(cls, forests: Sequence[Forest]) -> Forest:
        return cls(
            np.concatenate([forest.columns for forest in forests]),
            np.concatenate([forest.thresholds for forest in forests]),
            np.concatenate([forest.leaves for forest in forests]) / np.float32(len(forests)),
        )


def boosted_trees(
    rows: Matrix,
    labels: Labels,
    fitted: Vector,
    seed: int,
    most: int,
    sampled: int = _MOST_ROWS,
    start: Matrix | None = None,
    gentle: bool = False,
) -> tuple[Forest, Vector]:
    """Fit to the rows in the mask `fitted`. Also the other rows' loss before each tree.

    It stops at `most` trees, or once that loss has long ceased to fall. Each tree's splits
    are chosen on at most `sampled` rows. The trees add to the scores `start`, or else to the prior.
    `gentle` trees stay shallow and learn slowly, however many the rows.
    """
    edges = _bin_edges(rows)
    bins = _boosting.binned(np.ascontiguousarray(rows, np.float32), edges)
    softmax = labels.log_prior is not None
    truth = np.ascontiguousarray(labels.target.matrix if softmax else labels.contrast, np.float32)
    # The prior of the fitted rows alone: trees would magnify a held-out label's trace in it.
    prior = labels.sample(fitted).log_prior if start is None else start
    scores = np.zeros_like(truth) + (0 if prior is None else prior)
    outputs, width, random = truth.shape[1], rows.shape[1], np.random.default_rng(seed)
    order, aside = np.flatnonzero(fitted), np.flatnonzero(~fitted)
    share = min(2 / 3, sampled / max(len(order), 1))
    offered = np.clip(width // 3, min(width, 6), _MOST_COLUMNS)

    inner, rate = (63, 0.1) if len(order) > _MANY_ROWS and not gentle else (31, 0.05)
    columns, cuts = np.zeros((most, inner), np.int32), np.full((most, inner), BINS - 1, np.int32)
    leaves = np.zeros((most, inner + 1, outputs), np.float32)
    # A row's errors, then its mean curvature and a 1 to count it by, in whole vectors.
    slopes = np.zeros((len(rows), (outputs + 5) // 4 * 4), np.float32)
    curvatures = np.ones_like(truth)
    histograms = np.empty((inner, outputs + 2, offered, BINS), np.float32)
    losses: list[float] = []
    for tree in range(most):
        values = np.exp(np.minimum(scores, 60)) if softmax else scores
        fits = _boosting.differentiate(values, truth, softmax, slopes, curvatures)[aside]
        loss = float((-np.log(fits + 1e-9) if softmax else fits).sum(dtype=float))
        if tree >= _PATIENCE and loss > (1 - _LEAST_FALL) * losses[-_PATIENCE]:
            break
        losses.append(loss)
        sample = order[np.flatnonzero(random.random(len(order), np.float32) < share)]
        tests = random.permutation(width)[:offered]
        _boosting.grow(bins, slopes, sample, tests, histograms, columns[tree], cuts[tree])
        _boosting.add_tree(
            bins, slopes, curvatures, order, columns[tree], cuts[tree], rate, leaves[tree], scores
        )
    return Forest(columns, edges[cuts, columns], leaves).first(len(losses)), np.array(losses)


def stopped_together(grown: Sequence[tuple[Forest, Vector]]) -> list[Forest]:
    """Each fold's forest, cut at the one length that suits the sum of their held-out losses."""
    longest = max(len(losses) for _, losses in grown)
    total = np.sum([np.pad(losses, (0, longest - len(losses)), "edge") for _, losses in grown], 0)
    # Their mean varies less than each of them, so it can bear a few more trees.
    return [forest.first(int(total.argmin()) * 5 // 4) for forest, _ in grown]


def _bin_edges(rows: Matrix) -> Vector:
    """Shape (bins, columns): quantiles, and then infinity, which sends every row left."""
    sample = np.sort(rows[:: len(rows) // 2000 + 1], axis=0)
    places = np.arange(1, BINS) * (len(sample) - 1) // BINS
    # Just above a value, so that its twins fall on one side whatever their rounding.
    edges = sample[places] + 1e-5 * (sample[-1] - sample[0])
    return np.vstack([edges, np.full(rows.shape[1], np.inf)]).astype(np.float32, order="C")
