"""The expected hits down a ranking, from each node's probability of being positive."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from graphgoblin.arrays import Vector
from graphgoblin.runtime.stored import stored

_POINTS = 400


@stored("outlook/1")
@dataclass(frozen=True, eq=False)
class Outlook:
    """It replaces a `Curve` where the labels are too few to judge the top of the list."""

    thresholds: Vector
    """In descending order."""
    hits: Vector
    """The expected number of positives at or above each."""
    flagged: Vector
    """The number of nodes there."""

    @classmethod
    def of(cls, scores: Vector, chances: Vector) -> Outlook:
        negated, places, counts = np.unique(-scores, return_inverse=True, return_counts=True)
        hits, flagged = np.bincount(places, chances).cumsum(), counts.cumsum()
        kept = np.unique(np.searchsorted(flagged, np.geomspace(1, len(scores), _POINTS).round()))
        return cls(-negated[kept], hits[kept], flagged[kept].astype(float))

    def metrics(self, k: int) -> dict[str, float]:
        hits, flagged = np.append(0, self.hits), np.append(0, self.flagged)
        recall, false = hits / hits[-1], flagged - hits
        top = float(np.interp(k, flagged, hits))
        return {
            "average_precision": float(np.diff(recall) @ (self.hits / self.flagged)),
            "auc": float(np.diff(false) @ (recall[1:] + recall[:-1]) / 2 / false[-1]),
            f"precision_at_{k}": top / k,
            f"recall_at_{k}": top / float(hits[-1]),
        }
