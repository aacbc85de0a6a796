"""Benchmark results as a Markdown table, a line at a time."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from statistics import fmean, geometric_mean, stdev

from graphgoblin.benchmarks.datasets import GROUPS
from graphgoblin.benchmarks.results import Measurement

# On fewer nodes, the calibration error is mostly sampling noise, and means leave it out.
_FEWEST_FOR_CALIBRATION = 1000
# Each heading's format.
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


Figures = dict[str, float | None]
"""By heading. A cell is blank where its figure is None or absent."""


def _over_seeds(results: Sequence[Measurement]) -> Figures:
    accuracies = [100 * result.accuracy for result in results]
    estimates = [100 * result.estimate for result in results if result.estimate is not None]
    errors = [guess - truth for guess, truth in zip(estimates, accuracies, strict=False)]
    return {
        "accuracy": fmean(accuracies),
        "spread": stdev(accuracies) if len(results) > 1 else None,
        "estimate": _mean(estimates),
        "off by": _mean(map(abs, errors)),
        "optimism": _mean(errors),
        "calibration": fmean(result.calibration_error for result in results),
        "seconds": fmean(result.seconds for result in results),
        "peak GiB": max(result.peak_bytes for result in results) / 2**30,
        "AUC": _mean(100 * result.study["auc"] for result in results if "auc" in result.study),
    }


def _over_graphs(graphs: Collection[Sequence[Measurement]]) -> Figures:
    rows = [_over_seeds(results) for results in graphs]
    large = [results for results in graphs if results[0].scored >= _FEWEST_FOR_CALIBRATION]
    averaged = "accuracy", "estimate", "off by", "optimism"
    return {heading: _mean(row[heading] for row in rows) for heading in averaged} | {
        "calibration": _mean(_over_seeds(results)["calibration"] for results in large),
        "seconds": geometric_mean(fmean(each.seconds for each in results) for results in graphs),
        "peak GiB": max(each.peak_bytes for results in graphs for each in results) / 2**30,
    }


def lines(outcomes: Iterable[tuple[str, str, list[Measurement]]]) -> Iterator[str]:
    """A line for each (graph, method, results) as it arrives, then the means of the groups."""
    by_method: dict[str, dict[str, list[Measurement]]] = defaultdict(dict)
    for graph, method, results in outcomes:
        if not by_method:
            yield _line("graph", "method", _COLUMNS)
            yield _line("---", "---", ["--:"] * len(_COLUMNS))
        by_method[method][graph] = results
        yield _line(graph, method, _cells(_over_seeds(results)))
    for group, names in GROUPS.items():
        for method, graphs in by_method.items():
            if members := [graphs[name] for name in names if name in graphs]:
                title = f"**{group}**, {len(members)} of {len(names)}"
                yield _line(title, method, _cells(_over_graphs(members)))
    for method, graphs in by_method.items():
        if not any(graphs.keys() <= set(names) for names in GROUPS.values()):
            yield _line("**all**", method, _cells(_over_graphs(graphs.values())))


def _cells(figures: Figures) -> Iterator[str]:
    for heading, style in _COLUMNS.items():
        yield "" if (value := figures.get(heading)) is None else format(value, style)


def _line(title: str, method: str, cells: Iterable[str]) -> str:
    padded = [
        cell.rjust(max(len(heading), 5)) for cell, heading in zip(cells, _COLUMNS, strict=True)
    ]
    return f"| {title:25} | {method:16} | {' | '.join(padded)} |"


def _mean(values: Iterable[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return fmean(present) if present else None
