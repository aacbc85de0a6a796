"""How true the estimate is: `python -m graphgoblin.benchmarks.trust FOLDER --part PART`.

The part `tasks` reads a folder of jobs, `rare` makes its own tasks, and the others read graphs.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse.csgraph import breadth_first_order

from graphgoblin import advice, io, methods
from graphgoblin.benchmarks import datasets
from graphgoblin.benchmarks.jobs import folder as jobs
from graphgoblin.benchmarks.parts import Row, run_parts
from graphgoblin.graph import Graph, Indices, Task
from graphgoblin.inference import Inference, Settings
from graphgoblin.targets import Classes, Predictions, Ranking

_GRAPHS = ["airus", "amzphoto", "chameleon", "citeseer", "wiki", "aireu", "texas", "wisconsin"]
_LARGER = _GRAPHS[:5]
_JOBS = ["county-votes", "anaheim-traffic", "county-friends", "human-proteins", "tolokers-bans"]
_COVERAGE = 0.9

Chooser = Callable[[Task, int, np.random.Generator], Indices]
"""Picks a number of a task's labels, and returns their positions."""


class Case(NamedTuple):
    whole: Task
    """With every label that is known."""
    shown: Indices
    """Positions among those. The rest are the truth."""
    seed: int

    @property
    def task(self) -> Task:
        return self.whole.keeping(np.isin(np.arange(len(self.whole.labelled)), self.shown))


def at_random(whole: Task, count: int, random: np.random.Generator) -> Indices:
    return random.choice(len(whole.labelled), count, replace=False)


def on_hubs(whole: Task, count: int, random: np.random.Generator) -> Indices:
    """Drawn from the nodes with the most links, of which there are twice as many."""
    degrees = np.diff(whole.graph.links().indptr)[whole.labelled]
    return random.choice(np.argsort(-degrees)[: 2 * count], count, replace=False)


def by_degree(whole: Task, count: int, random: np.random.Generator) -> Indices:
    """With chances in proportion to the number of links."""
    odds = np.diff(whole.graph.links().indptr)[whole.labelled] + 0.1
    return random.choice(len(odds), count, replace=False, p=odds / odds.sum())


def of_each_class(whole: Task, count: int, random: np.random.Generator) -> Indices:
    """`count` labels of each class."""
    return _by_class(whole, [count] * whole.target.width, random)


def with_positives(whole: Task, count: int, random: np.random.Generator) -> Indices:
    """`count` positives, and negatives in proportion."""
    negatives, positives = whole.target.sizes
    return _by_class(whole, [round(count * negatives / positives), count], random)


def _by_class(whole: Task, counts: list[int], random: np.random.Generator) -> Indices:
    members = (np.flatnonzero(whole.target.values == each) for each in range(len(counts)))
    return np.concatenate(
        [random.permutation(each)[:count] for each, count in zip(members, counts, strict=True)]
    )


def in_one_region(whole: Task, count: int, random: np.random.Generator) -> Indices:
    """Drawn from the nodes nearest to a random place, of which there are twice as many."""
    links, nearest = whole.graph.links(), np.zeros(0, int)
    while len(nearest) < 2 * count:
        order = breadth_first_order(links, random.choice(links.indices), return_predecessors=False)
        nearest = order[np.isin(order, whole.labelled)]
    return np.searchsorted(whole.labelled, random.choice(nearest[: 2 * count], count, False))


def cases(wholes: Iterable[Task], choose: Chooser, count: int, seeds: int) -> Iterator[Case]:
    """A draw with one class only is left out, as `predict` refuses it."""
    for number, whole in enumerate(wholes):
        for seed in range(seeds):
            shown = choose(whole, count, np.random.default_rng([seed, number, count]))
            if len(np.unique(whole.target.values[shown], axis=0)) > 1:
                yield Case(whole, shown, seed)


def infer(case: Case) -> Inference:
    inference = methods.run("auto", case.task, Settings(seed=case.seed))
    return advice.corrected(case.task, inference, case.seed)


def judge(case: Case, inference: Inference) -> dict[str, dict[str, float]]:
    """For each metric that is estimated: its estimate against the truth."""
    task, hidden = case.task, np.delete(np.arange(len(case.whole.labelled)), case.shown)
    assessment, truth = advice.assess(task, inference, case.seed), case.whole.target[hidden]
    new = Predictions.of(inference.predictions, inference.spreads)[case.whole.labelled[hidden]]
    measured = advice.measure(truth, new, assessment.target.decide(assessment.held, new).values)
    per_class = isinstance(truth, Ranking)
    regions = task.target.regions(assessment.held, new, _COVERAGE, per_class, case.seed)
    return {
        name: {
            "estimate": value,
            "truth": measured[name].value,
            "off by": abs(value - measured[name].value),
            "interval holds": low <= measured[name].value <= high,
            "interval's width": high - low,
            "90% regions hold": truth.within(regions).mean(),
        }
        for name, (value, low, high) in assessment.metrics.items()
    }


def rows(title: str, runs: list[dict[str, dict[str, float]]]) -> Iterator[Row]:
    """Means over the runs that gave an estimate, times 100."""
    given = [run for run in runs if run]
    counts = {"runs": str(len(runs)), "with an estimate": str(len(given))}
    if not given:
        yield {"labels": title} | counts
    for metric, first in given[0].items() if given else ():
        means = {key: np.mean([run[metric][key] for run in given]) for key in first}
        cells = {key: f"{100 * mean:.1f}" for key, mean in means.items()}
        yield {"labels": title, "metric": metric} | counts | cells


def graphs(folder: Path, names: list[str] = _GRAPHS) -> list[Task]:
    return [
        each.task(each.classes >= 0) for each in map(datasets.read, datasets.find(folder, names))
    ]


def job(folder: Path, name: str) -> Task:
    """The job's task, with its hidden answers among its labels."""
    found = jobs.JobFolder.read(folder / name)
    graph, _, keywords = found.inputs()
    nodes = pl.read_parquet(keywords["nodes"])
    answers = pl.concat([found.answers(split) for split in ("validation", "test")])
    keywords["nodes"] = nodes.update(answers, left_on=found.id, right_on="id")
    dataset = io.load(graph, options=io.ReadOptions(**keywords, **found.options))
    # With the answers, only odd rows are left to predict, and the reader hides what those lack.
    task = replace(dataset.task, database=found.dataset().task.database)
    if dataset.positive is None:
        return task
    return replace(task, target=Ranking(task.target.values, task.target.width, dataset.positive))


def few(folder: Path) -> Iterator[tuple[str, Iterable[Case]]]:
    wholes = graphs(folder)
    for count in (10, 20, 40):
        yield f"{count} at random", cases(wholes, at_random, count, 8)


def noise(folder: Path) -> Iterator[tuple[str, Iterable[Case]]]:
    random = np.random.default_rng(0)
    wholes = [
        replace(each, target=each.target[random.permutation(len(each.target))])
        for each in graphs(folder)
    ]
    yield "30, with shuffled classes", cases(wholes, at_random, 30, 6)
    complete = Graph.from_adjacency(1 - np.eye(300))
    whole = Task.on_graph(complete, None, np.arange(300), Classes(np.arange(300) % 2, 2))
    yield "150 of a complete graph of 300", cases([whole], at_random, 150, 4)


def uneven(folder: Path) -> Iterator[tuple[str, Iterable[Case]]]:
    wholes = graphs(folder, _LARGER)
    for choose in (at_random, by_degree, on_hubs, in_one_region):
        yield f"200 {choose.__name__.replace('_', ' ')}", cases(wholes, choose, 200, 2)


def _rankings(share: float, distances: Iterable[float]) -> Iterator[Task]:
    """Tables of three normal columns, in which the positives lie that far from the others."""
    for number, distance in enumerate(distances):
        random, size = np.random.default_rng([number, 1]), 3000
        classes = (random.random(size) < share).astype(int)
        features = random.normal(size=(size, 3)) + distance * classes[:, None]
        starts, ends = random.integers(size, size=(2, 4 * size))
        graph = Graph.from_edges(starts, ends, size)
        yield Task.on_graph(graph, features, np.arange(size), Ranking(classes, 2, 1))


def rare(_: Path) -> Iterator[tuple[str, Iterable[Case]]]:
    wholes = list(_rankings(0.04, [0, 0.5, 1, 2]))
    for count in (1, 2, 3, 8, 15):
        yield f"{count} positives", cases(wholes, with_positives, count, 5)
    yield "50 of each class", cases(_rankings(0.08, [0.5, 1, 1.5, 2]), of_each_class, 50, 5)


def tasks(folder: Path) -> Iterator[tuple[str, Iterable[Case]]]:
    for name in _JOBS:
        whole = job(folder, name)
        count = min(len(whole.labelled) // 2, 1000)
        yield f"{count:,} of {name}", cases([whole], at_random, count, 4)


def _part(
    settings: Callable[[Path], Iterator[tuple[str, Iterable[Case]]]], folder: Path
) -> Iterator[Row]:
    for title, drawn in settings(folder):
        yield from rows(title, [judge(case, infer(case)) for case in drawn])


def full(folder: Path) -> Iterator[Row]:
    """The estimate where every node is labelled, and none is left to check it."""
    (whole,) = graphs(folder, ["cora"])
    estimate = advice.metrics(whole, methods.run("auto", whole, Settings()))["accuracy"]
    yield {"labels": "all of cora"} | {
        key: f"{100 * each:.1f}" for key, each in estimate._asdict().items()
    }


if __name__ == "__main__":
    run_parts(
        {each.__name__: partial(_part, each) for each in (few, noise, uneven, rare, tasks)}
        | {"full": full}
    )
