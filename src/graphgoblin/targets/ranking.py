"""Classes, seen as a ranking of the nodes for one of them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from graphgoblin.arrays import Matrix, Vector
from graphgoblin.runtime.stored import stored
from graphgoblin.targets.classes import Classes
from graphgoblin.targets.conformal import least_conformity
from graphgoblin.targets.outlook import Outlook
from graphgoblin.targets.predictions import Predictions, Suspects
from graphgoblin.targets.statistics import Curve, Estimate, Statistic

_TOP = 100
_FEW_POSITIVES = 15
# Among the top k, the method's own probabilities count for as much as this many held-out labels.
_SCORE_LABELS = 5
# From one positive the method is too unsure of itself, so its log odds are multiplied by this.
_LONE_BOLDNESS = 2


class Cut(NamedTuple):
    """A threshold on the scores, and how the known labels fared against it while hidden."""

    threshold: float
    """A node is flagged if its score is this or more. Infinite if no cut is precise enough."""
    precision: float | None
    """None where nothing was flagged, or only positives are known."""
    recall: float


@stored("target.ranking/2")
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
    bounds: tuple[float, float] | None = None
    """The lowest and the highest threshold of that default cut."""
    outlook: Outlook | None = None
    """If there is one, it judges the top of the list in place of the held-out labels."""

    @property
    def has_few_positives(self) -> bool:
        """Whether positives are so few that a fit changes much when one is hidden."""
        return bool(self.sizes[self.positive] <= _FEW_POSITIVES)

    def facing(self, held: Predictions, scores: Vector, chances: Vector | None) -> Ranking:
        """The ranking for new nodes with these `scores` and, if known, `chances` to be positive.

        With few positives, the cut of best F1 may flag far too many nodes. So the share that is
        flagged is held near the share of positives.
        """
        share, bounds = np.average(self.values == self.positive, weights=held.weights), None
        if self.has_few_positives:
            levels = 1 - np.minimum(self._flagged_shares(float(share)), 1)
            lowest, highest = np.quantile(scores, levels, method="higher").astype(float)
            if np.mean(scores >= lowest) > 2 * (1 - levels[0]) + 1 / len(scores):  # They tie.
                lowest = np.nextafter(lowest, 2)
            bounds = float(lowest), float(max(lowest, highest))
        if self.sizes[self.positive] == 1:  # It cannot be held out, so trust the scores.
            logits = _LONE_BOLDNESS * logit(np.clip(scores, 1e-9, 1 - 1e-9, dtype=float))
            offset = brentq(lambda offset: expit(logits + offset).mean() - share, -99, 99)
            chances = expit(logits + offset)
        outlook = None if chances is None else Outlook.of(scores, chances)
        return replace(self, bounds=bounds, outlook=outlook)

    def by_labels_alone(self) -> Ranking:
        return replace(self, bounds=None, outlook=None)

    def curve(self, held: Predictions) -> Curve:
        return Curve.of(held.matrix[:, self.positive], self.values == self.positive, held.weights)

    def cut(self, held: Predictions) -> Cut:
        curve = self.curve(held)
        guide = self.outlook if self.outlook and self.recall is None else curve
        thresholds, hits, flagged = guide.thresholds, guide.hits, guide.flagged
        if self.recall is not None:
            scores = held.matrix[curve.truth, self.positive]
            least = least_conformity(scores, held.weights[curve.truth], self.recall)
            place = int(np.sum(thresholds >= max(least, scores.min(initial=1)))) - 1
        elif self.precision is not None:
            reached = np.flatnonzero(hits >= self.precision * flagged)
            if not len(reached):
                return Cut(np.inf, None, 0.0)
            place = int(reached[hits[reached].argmax()])
        else:
            place = int(self._merits(hits, flagged).argmax())
        # Halfway to the next score down, as new nodes fall in between.
        threshold = float(thresholds[place : place + 2].mean(dtype=float))
        if self.bounds and self.precision is None and self.recall is None:
            threshold = float(np.clip(threshold, *self.bounds))
        return _cut_at(threshold, self.outlook or curve)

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
        expectations = self.outlook.metrics(k) if self.outlook and new is not None else {}
        for name, expected in expectations.items():
            if self.sizes[self.positive] == 1:
                found[name] = found[name]._replace(value=expected)
            # A few negatives make the top of the list look too clean, and the outlook errs low.
            elif name != "auc":
                found[name] = found[name]._replace(value=(found[name].value + expected) / 2)
                found[name] = found[name].reaching(expected, expected)
        return self._by_one_positive(found) | super().metrics(held, answers, new, inflation)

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

    def _by_one_positive(self, found: dict[str, Estimate]) -> dict[str, Estimate]:
        """Where positives are few, widen each interval by the effect of one of them."""
        if not self.has_few_positives and not self.outlook:
            return found
        step = 1 / max(int(self.sizes[self.positive]), 1)
        return {
            name: each.reaching(each.value - step, each.value + step)
            for name, each in found.items()
        }

    def _flagged_shares(self, share: float) -> Vector:
        """The largest and smallest share of nodes to flag, if that `share` seems positive."""
        return share * np.array([1, 1] if self.sizes[self.positive] == 1 else [1.5, 0.5])

    def _merits(self, hits: Vector, flagged: Vector) -> Vector:
        """Half the F1 of each cut."""
        return hits / (flagged + hits[-1])


@stored("target.positives/2")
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

    def facing(self, held: Predictions, scores: Vector, chances: Vector | None) -> Ranking:
        return replace(super().facing(held, scores, None), outlook=None)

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
        estimates = {
            "auc_against_unlabelled": self.curve(held).auc().estimate(inflation),
            f"recall_at_{k}": recall.estimate(inflation),
        }
        return self._by_one_positive(estimates)

    def _flagged_shares(self, share: float) -> Vector:
        return np.array([0.1, min(share, 0.1)])

    def _merits(self, hits: Vector, flagged: Vector) -> Vector:
        """Recall² over the share flagged rises with precision × recall (Lee and Liu 2003)."""
        return hits**2 / (flagged - hits + 0.01 * (flagged[-1] - hits[-1]) + 1)


def _cut_at(threshold: float, curve: Curve | Outlook) -> Cut:
    if (place := np.count_nonzero(curve.thresholds >= np.float64(threshold)) - 1) < 0:
        return Cut(threshold, None, 0.0)
    hits = curve.hits
    return Cut(
        threshold,
        float(hits[place] / curve.flagged[place]),
        float(hits[place] / max(hits[-1], 1e-12)),
    )
