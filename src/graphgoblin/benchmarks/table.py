"""Benchmark results as a Markdown table, a line at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from statistics import fmean, geometric_mean, stdev

from graphgoblin.benchmarks.datasets import GROUPS
from graphgoblin.benchmarks.results import Measurement

# On fewer nodes, the calibration error is mostly sampling noise, and means leave it out.
_FEWEST_FOR_CALIBRATION = 1000
# The headings and formats of `_Figures`, in its order.
_COLUMNS = {
    "accuracy": ".2f",
    "spread": ".2f",
    "estimate": ".2f",
    "off by": ".2f",
    "optimism": "+.2f",
    "calibration": ".3f",
    "seconds": ".2f",
    "peak GiB": ".2f",
    "AUC": ".2f",
}


@dataclass(frozen=True)
class _Figures:
    accuracy: float
    spread: float | None
    estimate: float | None
    off_by: float | None
    optimism: float | None
    calibration: float | None
    seconds: float
    peak: float
    auc: float | None = None

    @classmethod
    def over_seeds(cls, results: Sequence[Measurement]) -> _Figures:
        accuracies = [100 * result.accuracy for result in results]
        estimates = [100 * result.estimate for result in results if result.estimate is not None]
        errors = [guess - truth for guess, truth in zip(estimates, accuracies, strict=False)]
        return cls(
            fmean(accuracies),
            stdev(accuracies) if len(results) > 1 else None,
            _mean(estimates),
            _mean(map(abs, errors)),
            _mean(errors),
            fmean(result.calibration_error for result in results),
            fmean(result.seconds for result in results),
            max(result.peak_bytes for result in results) / 2**30,
            _mean(100 * result.study["auc"] for result in results if "auc" in result.study),
        )

    @classmethod
    def over_graphs(cls, graphs: Sequence[Sequence[Measurement]]) -> _Figures:
        rows = [cls.over_seeds(results) for results in graphs]
        large = [results for results in graphs if results[0].scored >= _FEWEST_FOR_CALIBRATION]
        return cls(
            fmean(row.accuracy for row in rows),
            None,
            _mean(row.estimate for row in rows),
            _mean(row.off_by for row in rows),
            _mean(row.optimism for row in rows),
            _mean(cls.over_seeds(results).calibration for results in large),
            geometric_mean(row.seconds for row in rows),
            max(row.peak for row in rows),
        )

    def line(self, title: str, method: str) -> str:
        pairs = zip(astuple(self), _COLUMNS.values(), strict=True)
        cells = ["" if value is None else format(value, style) for value, style in pairs]
        return _line(title, method, cells)


def lines(outcomes: Iterable[tuple[str, str, list[Measurement]]]) -> Iterator[str]:
    """A line for each (graph, method, results) as it arrives, then the means of the groups."""
    by_method: dict[str, dict[str, list[Measurement]]] = defaultdict(dict)
    for graph, method, results in outcomes:
        if not by_method:
            yield _line("graph", "method", _COLUMNS)
            yield _line("---", "---", ["--:"] * len(_COLUMNS))
        by_method[method][graph] = results
        yield _Figures.over_seeds(results).line(graph, method)
    for group, names in GROUPS.items():
        for method, graphs in by_method.items():
            if members := [graphs[name] for name in names if name in graphs]:
                title = f"**{group}**, {len(members)} of {len(names)}"
                yield _Figures.over_graphs(members).line(title, method)
    for method, graphs in by_method.items():
        if not any(graphs.keys() <= set(names) for names in GROUPS.values()):
            yield _Figures.over_graphs(list(graphs.values())).line("**all**", method)


def _line(title: str, method: str, cells: Iterable[str]) -> str:
    padded = [
        cell.rjust(max(len(heading), 5)) for cell, heading in zip(cells, _COLUMNS, strict=True)
    ]
    return f"| {title:25} | {method:16} | {' | '.join(padded)} |"


def _mean(values: Iterable[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return fmean(present) if present else None
