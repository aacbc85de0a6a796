"""Classes, seen as a ranking of the nodes for one of them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from graphgoblin.arrays import Matrix, Vector
from graphgoblin.runtime.stored import stored
from graphgoblin.targets.classes import Classes
from graphgoblin.targets.conformal import least_conformity
from graphgoblin.targets.predictions import Predictions, Suspects
from graphgoblin.targets.statistics import Curve, Estimate, Statistic

_TOP = 100
# Among the top k, the method's own probabilities count for as much as this many held-out labels.
_SCORE_LABELS = 5


class Cut(NamedTuple):
    """A threshold on the scores, and how the known labels fared against it while hidden."""

    threshold: float
    """A node is flagged if its score is this or more. Infinite if no cut is precise enough."""
    precision: float | None
    """None where nothing was flagged, or only positives are known."""
    recall: float


@stored("target.ranking/1")
@dataclass(frozen=True, eq=False)
class Ranking(Classes):
    baseline_name: ClassVar[str] = "base_rate"
    lacks: ClassVar[dict[str, str]] = {"intervals": "A ranking has `scores` and `label_sets`."}

    positive: int
    top: int | None = None
    """The k of the precision and recall among the top k."""
    precision: float | None = None
    recall: float | None = None
    """What the cut should give. With neither, it gives the best F1."""

    def curve(self, held: Predictions) -> Curve:
        return Curve.of(held.matrix[:, self.positive], self.values == self.positive, held.weights)

    def cut(self, held: Predictions) -> Cut:
        curve = self.curve(held)
        hits, flagged = curve.hits, curve.flagged
        if self.recall is not None:
            scores = held.matrix[curve.truth, self.positive]
            least = least_conformity(scores, held.weights[curve.truth], self.recall)
            place = int(np.sum(curve.thresholds >= max(least, scores.min(initial=1)))) - 1
        elif self.precision is not None:
            reached = np.flatnonzero(hits >= self.precision * flagged)
            if not len(reached):
                return Cut(np.inf, None, 0.0)
            place = int(reached[hits[reached].argmax()])
        else:
            place = int(self._merits(hits, flagged).argmax())
        precision, recall = hits[place] / flagged[place], hits[place] / max(hits[-1], 1e-12)
        # Halfway to the next score down, as new nodes fall in between.
        threshold = curve.thresholds[place : place + 2].mean(dtype=float)
        return Cut(float(threshold), float(precision), float(recall))

    def decide(self, held: Predictions, new: Predictions) -> Ranking:
        others = np.where(np.arange(self.width) == self.positive, -1, new.matrix).argmax(axis=1)
        flagged = new.matrix[:, self.positive] >= np.float64(self.cut(held).threshold)
        return replace(self, values=np.where(flagged, self.positive, others))

    def columns(self, matrix: Matrix) -> dict[str, Vector]:
        return {"score": matrix[:, self.positive]} | super().columns(matrix)

    def metrics(
        self, held: Predictions, answers: Vector, new: Predictions | None, inflation: float
    ) -> dict[str, Estimate]:
        scores = (held if new is None else new).matrix[:, self.positive]
        curve, k = self.curve(held), self._k(len(scores))
        top = curve.top(k / len(scores))
        precision = Statistic.ratio(top * curve.truth, top, held.weights)
        recall = Statistic.ratio(top * curve.truth, curve.truth, held.weights)
        centres: tuple[float | None, ...] = None, None
        if new is not None:  # Few labels may stand for the top k, or only a fraction of one.
            centre = precision.toward(float(np.partition(scores, -k)[-k:].mean()), _SCORE_LABELS)
            positives = np.average(curve.truth, weights=held.weights) * len(scores)
            centres = centre, centre * k / max(positives, 1)
        found = {
            "average_precision": curve.average_precision().estimate(inflation),
            "auc": curve.auc().estimate(inflation),
            f"precision_at_{k}": precision.estimate(inflation, centres[0]),
            f"recall_at_{k}": recall.estimate(inflation, centres[1]),
        }
        return found | super().metrics(held, answers, new, inflation)

    def doubt(self, new: Predictions) -> Vector:
        scores = new.matrix[:, self.positive]
        return scores * (1 - scores) + 1e-9

    def suspects(self, held: Predictions) -> Suspects:
        """With a rare label's probability scaled up to what it would be if it were common."""
        rows, given, rivals, best = super().suspects(held)
        rarity = np.minimum(self.sizes[self.values[rows]] / np.maximum(self.sizes[rivals], 1), 1)
        order = np.argsort(given / rarity, kind="stable")
        return Suspects(rows[order], given[order], rivals[order], np.asarray(best)[order])

    def _k(self, nodes: int) -> int:
        return min(self.top or min(_TOP, max(nodes // 10, 1)), nodes)

    def _merits(self, hits: Vector, flagged: Vector) -> Vector:
        """Half the F1 of each cut."""
        return hits / (flagged + hits[-1])


@stored("target.positives/1")
@dataclass(frozen=True, eq=False)
class Positives(Ranking):
    """A ranking whose negatives are only a random sample of the unlabelled nodes.

    The share of positives among those is unknown, so nothing here may depend on it.
    """

    lacks: ClassVar[dict[str, str]] = dict.fromkeys(
        ("probabilities", "confidence", "label_sets", "intervals", "accuracy", "precision"),
        "Only positives are known, so `scores` are a ranking and not probabilities. Use those and "
        "the recall, or label a random sample of nodes as well.",
    )

    def cut(self, held: Predictions) -> Cut:
        return super().cut(held)._replace(precision=None)

    def columns(self, matrix: Matrix) -> dict[str, Vector]:
        return {"score": matrix[:, self.positive]}

    def metrics(
        self, held: Predictions, answers: Vector, new: Predictions | None, inflation: float
    ) -> dict[str, Estimate]:
        found = self.values == self.positive
        others = (held[~found] if new is None else new).matrix[:, self.positive]
        scores, k = held.matrix[found, self.positive], self._k(len(others))
        least = np.partition(others, -k)[-k]
        room = (k - np.count_nonzero(others > least)) / np.count_nonzero(others == least)
        recall = Statistic.ratio(
            (scores > least) + room * (scores == least), 1, held.weights[found]
        )
        return {
            "auc_against_unlabelled": self.curve(held).auc().estimate(inflation),
            f"recall_at_{k}": recall.estimate(inflation),
        }

    def _merits(self, hits: Vector, flagged: Vector) -> Vector:
        """Recall² over the share flagged rises with precision × recall (Lee and Liu 2003)."""
        return hits**2 / (flagged - hits + 0.01 * (flagged[-1] - hits[-1]) + 1)
