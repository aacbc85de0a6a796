"""The report's tables of figures: by class, by tag, by confidence and by size of number."""

from typing import NamedTuple

import numpy as np

from graphgoblin.graph import Matrix, Vector
from graphgoblin.report.findings import Findings
from graphgoblin.targets.statistics import Curve

SURE = 0.9
_MOST_TAGS = 20
_LABELS_A_BAND = 10


class TagFigures(NamedTuple):
    tag: int
    rate: float
    precision: float | None
    recall: float
    average_precision: float


class Band(NamedTuple):
    """Labels with like predictions."""

    labels: int
    predicted: float
    true: float
    error: float


def confusion(findings: Findings, classes: list[int]) -> Matrix:
    """Counts by known class (rows) and held-out answer. Any other classes are pooled, last."""
    target, held = findings.target, findings.assessment.held
    groups = np.full(target.width, len(classes))
    groups[classes] = np.arange(len(classes))
    counts = np.zeros((groups.max() + 1,) * 2, int)
    np.add.at(counts, (groups[target.values], groups[target.decide(held, held).values]), 1)
    return counts


def by_confidence(findings: Findings) -> Vector:
    """The counts of new labels that are `SURE`, likelier than not, and neither."""
    confidence = findings.columns["confidence"][~findings.known]
    return np.histogram(confidence, [0, 0.5, SURE, np.inf])[0][::-1]


def strong_suspects(findings: Findings) -> int:
    """Most of the weaker ones are the method's own errors, which would make an alarming figure."""
    return int(np.count_nonzero(np.array(findings.suspects.suggested_probability, float) >= SURE))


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
    """Up to five equal bands, the highest first."""
    truth, predicted = findings.target.values, findings.assessment.held.matrix[:, 0]
    columns = np.column_stack([predicted, truth, np.abs(truth - predicted)])
    count = np.clip(len(truth) // _LABELS_A_BAND, 1, 5)
    bands = np.array_split(columns[np.argsort(-predicted, kind="stable")], count)
    return [Band(len(band), *band.mean(axis=0)) for band in bands]


def quantiles(findings: Findings, levels: list[float]) -> dict[str, Vector]:
    """Of the known numbers and of the new ones, where there are any."""
    groups = {"Known": findings.known, "New": ~findings.known}
    return {
        name: np.quantile(findings.answers.values[mask], levels)
        for name, mask in groups.items()
        if mask.any()
    }
