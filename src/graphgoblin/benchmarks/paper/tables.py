"""The five experiments, as tables. A cell is empty while any run that it needs is missing."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from statistics import fmean, geometric_mean

import numpy as np

from graphgoblin.benchmarks import datasets
from graphgoblin.benchmarks.paper.plan import BASES, CITIES, SYSTEMS, group_of
from graphgoblin.benchmarks.paper.runs import Outcomes
from graphgoblin.benchmarks.protocol import Protocol
from graphgoblin.benchmarks.results import Measurement
from graphgoblin.benchmarks.sources import GENERATED
from graphgoblin.graph import Matrix
from graphgoblin.operators import DistanceSample, gauss

Row = dict[str, str | int | float]
"""By heading. A figure that is not known is NaN; one under "x ±" is the spread of that under x."""
_Figure = Callable[[Measurement], float]

MAJORITY = "majority class"
_CITY_HOPS = 16.0


@dataclass(frozen=True)
class PrintedTable:
    title: str
    caption: str
    rows: list[Row]


def tables(outcomes: Outcomes) -> dict[str, PrintedTable]:
    """By the stem of their files. Those that the plan has no graph for are left out."""
    experiments = (hopsign, bases, systems, graphs, ranges, mixers)
    made = {experiment.__name__: experiment(outcomes) for experiment in experiments}
    return {name: table for name, table in made.items() if table.rows}


def hopsign(outcomes: Outcomes) -> PrintedTable:
    paths = {path.stem: path for path in outcomes.plan.paths}
    names = [name for name in GENERATED if name in paths]
    truths = [Protocol().split(datasets.read(paths[name])).truth for name in names]
    lines = {
        method: [float(_figures(outcomes, [name], method).mean()) for name in names]
        for method in outcomes.plan.seeds
    } | {MAJORITY: [100 * float(np.bincount(truth).max()) / len(truth) for truth in truths]}
    headings = [f"k = {GENERATED[name]}" for name in names]
    return PrintedTable(
        "1. Accuracy against k on kHopSign",
        "Test accuracy in percent. The last row is the share of the test nodes' larger class.",
        [
            {"method": method, **dict(zip(headings, line, strict=True)), "mean": fmean(line)}
            for method, line in lines.items()
            if names
        ],
    )


def bases(outcomes: Outcomes) -> PrintedTable:
    rows: list[Row] = []
    for group, names in _groups(outcomes, but=["hopsign", *CITIES]).items():
        standard = _figures(outcomes, names, BASES[0]).mean(axis=1)
        for method in BASES:
            changes = _figures(outcomes, names, method).mean(axis=1) - standard
            rows.append(
                {
                    "graphs": _title(group, names),
                    "method": method,
                    "accuracy": (standard + changes).mean(),
                    "change": changes.mean(),
                    "graphs worse": np.nan if np.isnan(changes).any() else int(sum(changes < 0)),
                }
            )
    return PrintedTable(
        "2. GraphAny with a wider basis",
        "Mean test accuracy in percent, against that of the standard basis on the same splits.",
        rows,
    )


def systems(outcomes: Outcomes) -> PrintedTable:
    rows: list[Row] = []
    for group, names in _groups(outcomes, but=["hopsign"]).items():
        for method in _systems(outcomes):
            accuracies = _figures(outcomes, names, method)
            seconds = _figures(outcomes, names, method, attrgetter("cpu_seconds")).mean(axis=1)
            peaks = _figures(outcomes, names, method, attrgetter("peak_bytes"))
            rows.append(
                {
                    "graphs": _title(group, names),
                    "method": method,
                    "seeds": accuracies.shape[1],
                    **_with_spread("accuracy", accuracies),
                    "seed 0": accuracies[:, 0].mean(),
                    "CPU seconds": geometric_mean(np.maximum(seconds, 1e-3)),
                    "slowest": seconds.max(),
                    "peak GiB": peaks.max() / 2**30,
                }
            )
    return PrintedTable(
        "3. The systems compared",
        "Mean test accuracy in percent, ± its standard deviation over seeds. Slow methods have "
        "fewer seeds; under *seed 0* all have the same splits. Time is processor time without "
        "compiling: the geometric mean over graphs, and the slowest graph's. Memory is the most "
        "that the process held.",
        rows,
    )


def graphs(outcomes: Outcomes) -> PrintedTable:
    rows: list[Row] = []
    for names in _groups(outcomes, but=["hopsign"]).values():
        for name in names:
            rows.append({"graph": name})
            for method in _systems(outcomes):
                rows[-1] |= _with_spread(method, _figures(outcomes, [name], method))
    return PrintedTable(
        "3, graph by graph", "Test accuracy in percent, ± its standard deviation over seeds.", rows
    )


def ranges(outcomes: Outcomes) -> PrintedTable:
    rows: list[Row] = []
    for path in outcomes.plan.paths:
        name, needed = path.stem, _CITY_HOPS if group_of(path.stem) in CITIES else np.nan
        if name in GENERATED:
            graph = datasets.read(path).graph
            needed = DistanceSample(graph, np.arange(graph.size)).range(gauss(GENERATED[name]))
        rows.append(
            {
                "graph": name,
                "task": needed,
                "goblin": _figures(outcomes, [name], "goblin", _studied("range")).mean(),
                "best expert": _figures(outcomes, [name], "goblin", _studied("best_range")).mean(),
                "auto": _figures(outcomes, [name], "auto", _studied("range")).mean(),
            }
        )
    return PrintedTable(
        "4. The range found against the task's",
        "In hops: the mixtures of `goblin` and `auto`, and the expert of `goblin` that scored best "
        "on the known labels. The task's is that of Gauss(k) on kHopSign, and on a city the 16 "
        "hops that define its label. Other tasks have no known range.",
        rows,
    )


def mixers(outcomes: Outcomes) -> PrintedTable:
    figures: dict[str, _Figure] = {
        "DeepSet": _accuracy,
        "plain mean": _studied("mean_accuracy", 100),
        "best expert": _studied("best_accuracy", 100),
    }
    rows: list[Row] = []
    for group, names in _groups(outcomes).items():
        rows.append({"graphs": _title(group, names)})
        for heading, figure in figures.items():
            rows[-1] |= _with_spread(heading, _figures(outcomes, names, "goblin", figure))
    return PrintedTable(
        "5. What the DeepSet adds",
        "Mean test accuracy in percent of the same four experts of `goblin`: mixed by the DeepSet, "
        "in a plain mean, and only the one that scored best on the known labels.",
        rows,
    )


def _accuracy(result: Measurement) -> float:
    return 100 * result.accuracy


def _studied(key: str, scale: float = 1) -> _Figure:
    return lambda result: scale * result.study.get(key, np.nan)


def _figures(
    outcomes: Outcomes, names: Iterable[str], method: str, figure: _Figure = _accuracy
) -> Matrix:
    """Shape (graphs, seeds)."""
    unknown = [np.nan] * outcomes.plan.seeds[method]
    found = (outcomes.results.get((name, method), []) for name in names)
    return np.array([list(map(figure, results)) or unknown for results in found], float)


def _with_spread(heading: str, figures: Matrix) -> Row:
    by_seed = figures.mean(axis=0)
    spread = by_seed.std(ddof=1) if len(by_seed) > 1 else np.nan
    return {heading: by_seed.mean(), f"{heading} ±": spread}


def _groups(outcomes: Outcomes, but: Sequence[str] = ()) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for path in outcomes.plan.paths:
        groups[group_of(path.stem)].append(path.stem)
    return {group: names for group, names in groups.items() if group not in but}


def _systems(outcomes: Outcomes) -> list[str]:
    return [method for method in SYSTEMS if method in outcomes.plan.seeds]


def _title(group: str, names: Sequence[str]) -> str:
    return f"{group} ({len(names)})"
