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
from graphgoblin.learners.scoring import Labels
from graphgoblin.runtime.stored import stored

_BINS = 32
_PATIENCE = 20
_RATE = 0.1
_MOST_COLUMNS = 32
"""Each tree may test another third of the columns, or this many."""


@stored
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
    rows: Matrix, labels: Labels, fitted: Vector, seed: int, most: int
) -> tuple[Forest, Vector]:
    """Fit to the rows in the mask `fitted`. Also the other rows' loss before each tree.

    It stops at `most` trees, or once that loss has long ceased to fall.
    """
    count, width = int(fitted.sum()), rows.shape[1]
    edges = _bin_edges(rows)
    bins = _boosting.binned(np.ascontiguousarray(rows, np.float32), edges)
    if labels.log_prior is None:
        truth, start = labels.contrast, np.zeros(labels.contrast.shape[1], np.float32)
    else:
        truth, start = labels.target.matrix, labels.log_prior
    random = np.random.default_rng(seed)
    depth = 5 + (count > 4000)
    places = np.argsort(random.random((most, width)), axis=1)
    offered = places[:, : np.clip(width // 3, min(width, 6), _MOST_COLUMNS)]
    columns, cuts, leaves, losses = _boosting.boost(
        bins,
        np.ascontiguousarray(truth, np.float32),
        start,
        labels.log_prior is not None,
        np.concatenate([random.permutation(np.flatnonzero(fitted)), np.flatnonzero(~fitted)]),
        count,
        np.ascontiguousarray(offered),
        depth,
        _BINS,
        _RATE,
        _PATIENCE,
    )
    return Forest(columns, edges[columns, cuts], leaves), losses


def stopped_together(grown: Sequence[tuple[Forest, Vector]]) -> list[Forest]:
    """Each fold's forest, cut at the one length that suits the sum of their held-out losses."""
    longest = max(len(losses) for _, losses in grown)
    total = np.sum([np.pad(losses, (0, longest - len(losses)), "edge") for _, losses in grown], 0)
    # Their mean varies less than each of them, so it can bear a few more trees.
    return [forest.first(int(total.argmin()) * 5 // 4) for forest, _ in grown]


def _bin_edges(rows: Matrix) -> Vector:
    """Shape (columns, bins): quantiles, and then infinity, which sends every row left."""
    sample = np.sort(rows[:: len(rows) // 2000 + 1], axis=0)
    places = np.arange(1, _BINS) * (len(sample) - 1) // _BINS
    # Just above a value, so that its twins fall on one side whatever their rounding.
    edges = sample[places] + 1e-5 * (sample[-1] - sample[0])
    return np.vstack([edges, np.full(rows.shape[1], np.inf)]).T.astype(np.float32, order="C")
