"""The report's tables of figures: by class, by confidence, down a ranking, by tag and by size.

The estimate is for the rows that were predicted. Those may be harder than the labelled ones, whose
raw record would then contradict it. So each table splits the estimate itself: the held-out labels
and the probabilities give the proportions, and one factor brings the total to the estimate.
"""

from typing import NamedTuple, cast

import numpy as np
from scipy.special import expit, logit

from graphgoblin.graph import Vector
from graphgoblin.report.findings import Findings
from graphgoblin.targets import Ranking
from graphgoblin.targets.statistics import Curve

SURE = 0.9
_MOST_TAGS = 20
_LABELS_A_BAND = 10
_PRIOR_LABELS = 20
"""In a class's record, the model's own probabilities count for as much as this many labels."""
_LEAST = 1e-6


class Group(NamedTuple):
    """Some of the predicted rows."""

    size: int
    right: float
    """The share of them that should be right."""
    rival: int | None = None
    """The class that they most often have instead."""


class Stop(NamedTuple):
    """A place to stop reading a ranking."""

    read: int
    precision: float | None
    recall: float


class TagFigures(NamedTuple):
    tag: int
    rate: float
    precision: float | None
    recall: float
    average_precision: float


class Band(NamedTuple):
    """Labels with like predictions."""

    share: float
    predicted: float
    true: float
    error: float


def by_class(findings: Findings, classes: list[int]) -> list[Group]:
    """The rows predicted as each of `classes`, and then all the others."""
    answers, (chances, rivals) = findings.answers.values[~findings.known], _chances(findings)
    groups = [_group(chances[answers == each], rivals.get(each)) for each in classes]
    return [*groups, _group(chances[~np.isin(answers, classes)])]


def by_confidence(findings: Findings) -> list[Group]:
    """The predictions that are `SURE`, likelier than not, and neither."""
    chances, _ = _chances(findings)
    bands = np.digitize(findings.columns["confidence"][~findings.known], [0.5, SURE])
    return [_group(chances[bands == band]) for band in (2, 1, 0)]


def _group(chances: Vector, rival: int | None = None) -> Group:
    return Group(len(chances), float(chances.mean()) if len(chances) else 0.0, rival)


def _chances(findings: Findings) -> tuple[Vector, dict[int, int]]:
    """Each prediction's chance to be right, and each predicted class's likeliest rival."""
    target, held, new = findings.target, findings.assessment.held, ~findings.known
    answers, matrix = findings.answers.values[new], findings.predictions.matrix[new]
    chances, rivals, given = np.zeros(len(answers)), {}, target.decide(held, held).values
    for each in np.unique(answers).tolist():
        rows, labels = answers == each, given == each
        record = np.bincount(target.values[labels], held.weights[labels], target.width)
        record = record + _PRIOR_LABELS * matrix[rows].mean(axis=0, dtype=float)
        chances[rows] = _with_mean(matrix[rows, each], record[each] / record.sum())
        rivals[each] = int(np.where(np.arange(target.width) == each, -1, record).argmax())
    return _with_mean(chances, findings.assessment.metrics["accuracy"].value), rivals


def down_the_list(findings: Findings, top: int) -> tuple[Vector | None, Vector]:
    """The precision, if it can be known, and the recall to expect after each predicted row."""
    target, metrics = cast(Ranking, findings.target), findings.assessment.metrics
    scores = np.sort(findings.columns["score"][~findings.known])[::-1]
    recall, read = metrics[f"recall_at_{top}"].value, np.arange(1, len(scores) + 1)
    if "precision" in target.lacks:
        held, is_case = findings.assessment.held, target.values == target.positive
        places = np.searchsorted(-scores, -held.matrix[is_case, target.positive])
        cases = np.bincount(places.clip(max=len(scores) - 1), minlength=len(scores)) + _LEAST
        parts = zip(np.split(cases, [top]), (recall, 1 - recall), strict=True)
        return None, np.concatenate([share * each / each.sum() for each, share in parts]).cumsum()
    precision = metrics[f"precision_at_{top}"].value
    total = precision * top / recall if recall else scores.sum()
    rest = (total - precision * top) / max(len(scores) - top, 1)
    hits = np.append(_with_mean(scores[:top], precision), _with_mean(scores[top:], rest)).cumsum()
    return hits / read, hits / hits[-1]


def stops(curves: tuple[Vector | None, Vector], marked: list[int]) -> list[Stop]:
    """At the `marked` numbers of rows, and at some round ones that are not near those."""
    precision, recall = curves
    marked = [each for each in marked if each]
    tens = (10**power for power in range(1, len(str(len(recall) - 1))))
    places = {*marked, *(ten for ten in tens if all(abs(ten / each - 1) > 0.3 for each in marked))}
    return [
        Stop(read, None if precision is None else precision[read - 1], recall[read - 1])
        for read in sorted(places)
    ]


def _with_mean(chances: Vector, mean: float) -> Vector:
    """With their odds multiplied by the one factor that gives them that mean."""
    odds, low, high = logit(np.clip(chances, _LEAST, 1 - _LEAST, dtype=float)), -40.0, 40.0
    for _ in range(30 * bool(len(odds))):
        middle = (low + high) / 2
        low, high = (middle, high) if expit(odds + middle).mean() < mean else (low, middle)
    return expit(odds + high)


def by_tag(findings: Findings) -> list[TagFigures]:
    """The commonest tags, with their labels weighted as in the estimate."""
    target, held = findings.target, findings.assessment.held
    answers, figures = target.decide(held, held).values, []
    for tag in np.argsort(-target.sizes, kind="stable")[:_MOST_TAGS].tolist():
        truth, given = target.values[:, tag], answers[:, tag]
        having, flagged, hits = (
            float(held.weights @ each) for each in (truth, given, truth & given)
        )
        if having:
            ranked = Curve.of(held.matrix[:, tag], truth, held.weights).average_precision().value
            precision = hits / flagged if flagged else None
            rate = having / held.weights.sum()
            figures.append(TagFigures(tag, rate, precision, hits / having, ranked))
    return figures


def by_prediction(findings: Findings) -> list[Band]:
    """Up to five bands with equally many labels, the highest first."""
    held, truth = findings.assessment.held, findings.target.values
    predicted, weights = held.matrix[:, 0], held.weights / held.weights.sum()
    errors = np.abs(truth - predicted)
    errors *= findings.assessment.metrics["mae"].value / (weights @ errors or 1)
    columns = np.column_stack([predicted, truth, errors])
    count = np.clip(len(truth) // _LABELS_A_BAND, 1, 5)
    return [
        Band(share, *(weights[rows] @ columns[rows] / share))
        for rows in np.array_split(np.argsort(-predicted, kind="stable"), count)
        if (share := weights[rows].sum())
    ]


def quantiles(findings: Findings, levels: list[float]) -> dict[str, Vector]:
    """Of the known numbers and of the predicted ones, where there are any."""
    groups = {"Known": findings.known, "Predicted": ~findings.known}
    return {
        name: np.quantile(findings.answers.values[mask], levels)
        for name, mask in groups.items()
        if mask.any()
    }
