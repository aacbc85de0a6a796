"""The report's plots, as points and ticks. The labels in them were hidden when predicted."""

from dataclasses import dataclass, field
from typing import NamedTuple, cast

import numpy as np

from graphgoblin.graph import Indices, Matrix, Vector
from graphgoblin.graph.database import DAY
from graphgoblin.report.figures import figure, metric_title, number
from graphgoblin.report.findings import Findings
from graphgoblin.targets import Ranking
from graphgoblin.wording import day

COLOURS = "#2f6fde #f08c1a #1fa37a #d9455f #8659c9 #18b3d1 #9c6b3f #e57fc4 #9bb01f #23395d".split()  # noqa: SIM905
GREY = "#b4bac4"
_MOST_DOTS, _MOST_POINTS = 600, 200
_HITS_A_GROUP = 15
_SKEW = 20
"""Positive numbers get logarithmic axes if the greatest is this many times the median."""


@dataclass(frozen=True, eq=False)
class Axis:
    title: str
    values: Vector
    labels: list[str]
    """Of the ticks at `values`, which are drawn at equal steps."""
    logarithmic: bool = False

    @classmethod
    def around(cls, title: str, values: Vector | list[float], shares: bool = False) -> "Axis":
        """Round ticks, a few equal steps apart, that enclose the values."""
        low, high = float(np.min(values)), float(np.max(values))
        span = max(high - low, 0.05 * shares) or abs(high) or 1
        steps = 10 ** np.floor(np.log10(span) - 1) * np.array([1, 2, 5, 10, 20])
        step = steps[5 * steps >= span * (1 - 1e-9)][0]
        first = np.floor(low / step + 1e-9)
        ticks = np.arange(first, max(np.ceil(high / step - 1e-9), first + 1) + 1) * step + 0.0
        return cls(title, ticks, [f"{tick:.0%}" if shares else _tick(tick) for tick in ticks])

    @classmethod
    def of_powers(cls, title: str, values: Vector) -> "Axis":
        low, high = np.floor(np.log10(values.min())), np.ceil(np.log10(values.max()))
        step = np.ceil((high - low) / 5)
        ticks = 10 ** np.arange(low, high + step, step)
        return cls(title, ticks, list(map(_tick, ticks)), logarithmic=True)

    def place(self, value: float) -> float:
        """From 0 at the first tick to 1 at the last."""
        scale = np.log if self.logarithmic else np.asarray
        return float(np.interp(scale(value), scale(self.values[[0, -1]]), (0, 1)))


class Dot(NamedTuple):
    x: float
    y: float
    title: str
    colour: str = COLOURS[0]
    style: str = ""
    """A class in the style sheet."""


@dataclass(frozen=True, eq=False)
class Plot:
    x: Axis
    y: Axis
    lines: list[tuple[str, Vector, Vector]] = field(default_factory=list)
    """The colour, xs and ys of each."""
    dots: list[Dot] = field(default_factory=list)
    guide: tuple[tuple[float, float], tuple[float, float]] | None = None
    """The ends of a dashed line to compare with."""
    legend: dict[str, str] = field(default_factory=dict)


def reliability(probabilities: Matrix, truth: Matrix, across: str, up: str) -> Plot:
    """How often what was given each probability came true."""
    order = np.argsort(probabilities, axis=None)
    given, truth = probabilities.ravel()[order].astype(float), truth.ravel()[order]
    # Groups expect equally many hits, or a rare class would have one group at 0.
    count = int(np.clip(given.sum() // _HITS_A_GROUP, 1, 10))
    cuts = given[given.cumsum().searchsorted(given.sum() * np.arange(1, count) / count)]
    bins = np.digitize(given, np.floor(20 * cuts).clip(max=19) / 20)  # Merged where they crowd.
    _, bins, sizes = np.unique(bins, return_inverse=True, return_counts=True)
    xs, ys = (np.bincount(bins, each) / sizes for each in (given, truth))
    span = [min(*xs, *ys, 0.6), max(*xs, *ys, 0.2)]
    x, y = (Axis.around(title, span, shares=True) for title in (across, up))
    dots = [
        Dot(said, found, f"{size:,} cases: {said:.0%} expected, {found:.0%} found")
        for size, said, found in zip(sizes, xs, ys, strict=True)
    ]
    return Plot(x, y, [(COLOURS[0], xs, ys)], dots, _diagonal(x))


def precision_against_recall(findings: Findings) -> Plot:
    curve = cast(Ranking, findings.target).curve(findings.assessment.held)
    hits, flagged = curve.hits, curve.flagged
    kept = _evenly(hits)
    recall, precision = hits[kept] / hits[-1], hits[kept] / flagged[kept]
    rate, cut, dots = hits[-1] / flagged[-1], findings.cut, []
    if cut and cut.precision is not None:
        title = f"The cut: precision {cut.precision:.0%}, recall {cut.recall:.0%}"
        dots.append(Dot(cut.recall, cut.precision, title, COLOURS[1], "ringed"))
    line = COLOURS[0], np.append(0, recall), np.append(precision[0], precision)
    return Plot(_shares("Recall"), _shares("Precision"), [line], dots, ((0, rate), (1, rate)))


def down_the_list(precision: Vector | None, recall: Vector) -> Plot:
    """Against the share of the list that is read."""
    read = np.arange(1, len(recall) + 1) / len(recall)
    kept = np.union1d(_evenly(recall), _evenly(read)).clip(max=len(read) - 1)
    lines = [(COLOURS[0], np.append(0, read[kept]), np.append(0, recall[kept]))]
    if precision is not None:
        lines.append((COLOURS[1], read[kept], precision[kept]))
    x, titles = _shares("Share of the list, from the top"), ("Cases found", "True among those read")
    legend = dict(zip(titles[: len(lines)], COLOURS, strict=False))
    return Plot(x, _shares("Share"), lines, [], _diagonal(x), legend)


def predicted_against_true(findings: Findings) -> Plot:
    pairs = np.column_stack([findings.target.values, findings.assessment.held.matrix])
    pairs = np.random.default_rng(findings.seed).permutation(pairs)[:_MOST_DOTS]
    skewed = pairs.min() > 0 and pairs.max() > _SKEW * np.median(pairs)
    axis = Axis.of_powers if skewed else Axis.around
    dots = [
        Dot(true, found, f"{number(true)} predicted as {number(found)}", style="small")
        for true, found in pairs.tolist()
    ]
    x = axis("True value", pairs)
    return Plot(x, axis("Predicted", pairs), dots=dots, guide=_diagonal(x))


def backtest(findings: Findings, name: str) -> Plot:
    """One metric, period by period."""
    record = findings.assessment.backtest
    assert record is not None
    series = {"These predictions": record.values, "The same as last period": record.unchanged}
    series = {title: each for title, each in series.items() if each}
    days, lines, dots = np.array(record.starts), [], []
    for (title, each), colour in zip(series.items(), COLOURS, strict=False):
        lines.append((colour, days, values := np.nan_to_num(each[name])))
        for date, value in zip(days, values, strict=True):
            dots.append(Dot(date, value, f"{title}, {day(date)}: {figure(name, value)}", colour))
    ticks = np.linspace(days[0] - DAY * (len(days) == 1), days[-1], 3)
    x = Axis("Start of the period", ticks, [day(each)[:10] for each in ticks])
    title = metric_title(name).replace("precision in", "true cases in")
    y = Axis.around(title.capitalize(), [dot.y for dot in dots], shares=name != "mae")
    return Plot(x, y, lines, dots, legend=dict(zip(series, COLOURS, strict=False)))


def search(findings: Findings, merit: str) -> Plot:
    trials, kept = findings.inference.trials, {each.name for each in findings.inference.experts}
    families = dict.fromkeys(trial.family for trial in sorted(trials, key=lambda each: -each.score))
    legend = dict(zip(families, COLOURS, strict=False))
    dots = [
        Dot(
            trial.range,
            trial.score,
            f"{trial.name}: {trial.score:.1%} at {trial.range:.1f} hops",
            legend.get(trial.family, GREY),
            "ringed" if trial.name in kept else "faint",
        )
        for trial in sorted(trials, key=lambda trial: trial.name in kept)
    ]
    scores = [trial.score for trial in trials]
    x = Axis.around("Range in hops", [0, 1, *(trial.range for trial in trials)])
    y = Axis.around(merit, [min(0.95, *scores), max(scores)], shares=True)
    if len(families) > len(legend):
        legend["others"] = GREY
    return Plot(x, y, dots=dots, legend=legend)


def _evenly(totals: Vector) -> Indices:
    """Places where running totals rise, at about equal steps of their height."""
    steps = np.linspace(0, 1, _MOST_POINTS + 1)[1:] * totals[-1]
    return np.unique(totals.searchsorted(steps))


def _shares(title: str) -> Axis:
    return Axis.around(title, [0, 1], shares=True)


def _diagonal(axis: Axis) -> tuple[tuple[float, float], tuple[float, float]]:
    low, high = axis.values[[0, -1]]
    return (low, low), (high, high)


def _tick(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e8 and value % 1 == 0 else f"{value:.8g}"
