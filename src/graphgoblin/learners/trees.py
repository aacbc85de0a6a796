"""Gradient-boosted trees on binned columns, with a vector of outputs in each leaf.

All classes or tags share each tree. Its splits are chosen on the errors in a random plane, and its
leaves on all of them (Iosipoi and Vakhrushev 2022), so many outputs cost little more than one.
A tree is a heap: node i tests one column, and its children are 2i + 1 and 2i + 2.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphgoblin.graph import Features, Matrix, Vector
from graphgoblin.learners import _boosting
from graphgoblin.learners._boosting import BINS
from graphgoblin.learners.links import log_softmax
from graphgoblin.learners.scoring import Labels
from graphgoblin.runtime.stored import stored

_PATIENCE, _LEAST_FALL = 20, 0.002
"""In that many trees, the held-out loss must fall by that share."""
_MOST_ROWS = 6000
"""Each tree's splits are chosen on about two thirds of the rows, or on this many."""
_FEWEST_TAKEN = 30
"""Fewer would seldom fill two leaves."""
_MANY_ROWS = 4000
"""Past this many, trees are deeper and learn twice as fast."""
_MOST_COLUMNS = 64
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
        shapes = self.thresholds.shape, self.leaves.shape[:2]
        is_whole = shapes == ((trees, inner), (trees, inner + 1)) and 256 % (inner + 1) == 0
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
    pace: int = 1,
) -> tuple[Forest, Vector]:
    """Fit to the rows in the mask `fitted`. Also the other rows' loss before each tree.

    It stops at `most` trees, or once that loss has long ceased to fall. Each tree's splits
    are chosen on at most `sampled` rows. The trees add to the scores `start`, or else to the prior.
    `gentle` trees stay shallow and learn slowly, however many the rows. At a `pace` of 2, one tree
    goes as far as two would.
    """
    edges, random = _bin_edges(rows), np.random.default_rng(seed)
    order, count, width = np.argsort(~fitted, kind="stable"), int(fitted.sum()), rows.shape[1]
    bins = _boosting.binned(np.ascontiguousarray(rows, np.float32), edges)[order]
    by_column, softmax = np.ascontiguousarray(bins.T), labels.log_prior is not None
    truth = labels.target.matrix if softmax else labels.contrast
    # The prior of the fitted rows alone: trees would magnify a held-out label's trace in it.
    prior = labels.sample(fitted).log_prior if start is None else start
    scores = np.zeros_like(truth) + (0 if prior is None else prior)
    expected, truth = (
        np.ascontiguousarray(each[order].T, np.float32)
        for each in (np.exp(log_softmax(scores)) if softmax else scores, truth)
    )
    state = expected, truth, softmax

    # Each tree takes the rows that a window on one random mask shows it.
    taken = min(max(2 / 3 * count, _FEWEST_TAKEN), sampled)
    mask = random.random(2 * count + 1) < taken / max(count, 1)
    marks, windows = np.flatnonzero(mask).astype(np.uint32), random.integers(count + 1, size=most)
    lows, highs = np.searchsorted(marks, [windows, windows + count])
    offered = np.clip(width // 3, min(width, 6), _MOST_COLUMNS)
    tests = random.random((most, width), np.float32).argsort()[:, :offered].astype(np.uint32)
    axes = _random_planes(most, len(truth), softmax, random)

    inner, rate = (63, 0.1) if count > _MANY_ROWS and not gentle else (31, 0.05)
    rate *= pace
    columns, cuts = np.zeros((most, inner), np.int32), np.full((most, inner), BINS - 1, np.uint8)
    leaves = np.zeros((most, inner + 1, len(truth)), np.float32)
    losses: list[float] = []
    for tree in range(most):
        loss = _boosting.loss(*state, count)
        if tree >= _PATIENCE and loss > (1 - _LEAST_FALL) * losses[-_PATIENCE]:
            break
        losses.append(loss)
        sample = marks[lows[tree] : highs[tree]] - np.uint32(windows[tree])
        slopes = _boosting.slopes_of(*state, axes[tree])
        _boosting.grow(bins, slopes, sample, tests[tree], columns[tree], cuts[tree])
        _boosting.add_tree(by_column, columns[tree], cuts[tree], *state, count, rate, leaves[tree])
    return Forest(columns, edges[cuts, columns], leaves).first(len(losses)), np.array(losses)


def stopped_together(grown: Sequence[tuple[Forest, Vector]]) -> list[Forest]:
    """Each fold's forest, cut at the one length that suits the sum of their held-out losses."""
    longest = max(len(losses) for _, losses in grown)
    total = np.sum([np.pad(losses, (0, longest - len(losses)), "edge") for _, losses in grown], 0)
    # Their mean varies less than each of them, so it can bear a few more trees.
    return [forest.first(int(total.argmin()) * 5 // 4) for forest, _ in grown]


def _bin_edges(rows: Matrix) -> Vector:
    """Shape (bins, columns): quantiles, and then infinity, which sends every row left."""
    sample = np.sort(np.asfortranarray(rows[:: len(rows) // 2000 + 1]), axis=0)
    places = np.arange(1, BINS) * (len(sample) - 1) // BINS
    # Just above a value, so that its twins fall on one side whatever their rounding.
    edges = sample[places] + 1e-5 * (sample[-1] - sample[0])
    return np.vstack([edges, np.full(rows.shape[1], np.inf)]).astype(np.float32, order="C")


def _random_planes(count: int, outputs: int, softmax: bool, random: np.random.Generator) -> Matrix:
    """Shape (count, outputs, 2): orthonormal axes that span all the errors, if two can."""
    if outputs <= 2:
        return np.tile(np.eye(outputs, 2, dtype=np.float32), (count, 1, 1))
    axes = random.standard_normal((count, outputs, 2), np.float32)
    if softmax:  # The errors of a row's classes sum to 0.
        axes -= axes.mean(axis=1, keepdims=True)
    return np.ascontiguousarray(np.linalg.qr(axes)[0])
