"""How good the advice is: `python -m graphgoblin.benchmarks.advice FOLDER [NAMES] --part PART`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from graphgoblin import advice, methods
from graphgoblin.benchmarks import datasets
from graphgoblin.benchmarks.datasets import Benchmark
from graphgoblin.benchmarks.parts import Row, print_table
from graphgoblin.benchmarks.protocol import Protocol
from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Matrix, Task, Vector
from graphgoblin.inference import Inference, Settings
from graphgoblin.report.findings import BATCH
from graphgoblin.targets import Classes, Predictions

Figures = dict[str, float]
Measure = Callable[[Benchmark, int], Figures]

_COVERAGE, _FEWEST_LABELS = 0.9, 500
_FLIPPED = 0.05
_FIRST_LABELS, _ROUNDS = 2, 5


def coverage(benchmark: Benchmark, seed: int) -> Figures:
    """With a tenth of the nodes labelled, or 500 if that is more, on 1,000 nodes or more."""
    share = max(0.1, _FEWEST_LABELS / np.count_nonzero(benchmark.classes >= 0))
    if share > 0.5:
        return {}
    split = Protocol(labelled=float(share)).split(benchmark, seed)
    inference = _run(split.task, seed)
    held, new = (
        advice.assess(split.task, inference, seed).held,
        Predictions.of(inference.predictions),
    )
    sets = split.task.target.regions(held, new[split.scored], _COVERAGE, False, seed)
    covered = sets[np.arange(len(sets)), split.truth]
    return {"% covered": 100 * covered.mean(), "mean size": sets.sum(axis=1).mean()}


def suspects(benchmark: Benchmark, seed: int) -> Figures:
    """With half the nodes labelled and k of them wrongly: how many of the top k are those."""
    task = Protocol(labelled=0.5).split(benchmark, seed).task
    random, targets = np.random.default_rng([seed, 1]), task.target.values.copy()
    flipped = random.choice(len(targets), max(round(_FLIPPED * len(targets)), 1), replace=False)
    targets[flipped] += random.integers(1, task.target.width, len(flipped))
    task = replace(task, target=Classes(targets % task.target.width, task.target.width))
    top = task.target.suspects(Predictions.of(_run(task, seed).held_out)).rows[: len(flipped)]
    return {"% flipped": 100 * np.isin(flipped, top).mean()}


def next_labels(benchmark: Benchmark, seed: int, batch: int = BATCH) -> Figures:
    """Five advised batches against five random ones, on the nodes that neither labelled."""
    random, classes = np.random.default_rng(seed), benchmark.classes
    order = random.permutation(np.flatnonzero(classes >= 0))
    first = np.concatenate(
        [order[classes[order] == c][:_FIRST_LABELS] for c in set(classes[order])]
    )

    def task(labelled: Indices) -> Task:
        nodes = np.sort(labelled)
        return Task.on_graph(
            benchmark.graph, benchmark.features, nodes, Classes(classes[nodes], classes.max() + 1)
        )

    advised = first
    for _ in range(_ROUNDS):
        ranked = advice.label_next(task(advised), _run(task(advised), seed), 4 * batch, seed)
        # Some nodes have no true class. Both sides pass over them, to get as many labels.
        advised = np.union1d(advised, ranked[classes[ranked] >= 0][:batch])
    others = random.permutation(np.setdiff1d(order, first))
    blind = np.union1d(first, others[: _ROUNDS * batch])
    scored = np.setdiff1d(order, np.union1d(advised, blind))
    ours, theirs = (
        100 * np.mean(_run(task(each), seed).predictions[scored].argmax(1) == classes[scored])
        for each in (advised, blind)
    )
    return {"% advised": float(ours), "% random": float(theirs), "gain": float(ours - theirs)}


def _run(task: Task, seed: int) -> Inference:
    return methods.run("auto", task, Settings(seed=seed))


Part = StrEnum("Part", ["coverage", "suspects", "next"])

# Each part's measure, its graphs and its number of seeds.
_PARTS: dict[str, tuple[Measure, list[str], int]] = {
    "coverage": (coverage, ["suite"], 10),
    "suspects": (suspects, ["cora", "amzphoto", "cocs"], 5),
    "next": (next_labels, ["development"], 5),
}


def main(
    folder: Annotated[Path, typer.Argument(help="A folder of graphs, one to an .npz file.")],
    names: Annotated[list[str] | None, typer.Argument(help="Default: each part's own.")] = None,
    part: Annotated[list[Part] | None, typer.Option(help="Default: all three.")] = None,
    seeds: Annotated[int | None, typer.Option(min=1, help="Default: 10, 5 and 5.")] = None,
    batch: Annotated[int, typer.Option(min=1, max=250, help="Labels a round, in next.")] = BATCH,
) -> None:
    """Measure label sets, suspect labels and what to label next. Prints Markdown tables."""
    for name in part or list(Part):
        measure, graphs, count = _PARTS[name]
        measure = partial(next_labels, batch=batch) if name == "next" else measure
        try:
            paths = datasets.find(folder, names or graphs)
        except InputError as error:
            raise typer.BadParameter(str(error)) from None
        print_table(_rows(name, measure, paths, seeds or count))


def _rows(title: str, measure: Measure, paths: list[Path], seeds: int) -> Iterator[Row]:
    headings: list[str] = []
    tables: list[Matrix] = []  # (seeds, figures) for each graph

    def row(name: str, figures: Vector) -> Row:
        return {title: name} | dict(zip(headings, map("{:.2f}".format, figures), strict=True))

    for benchmark in map(datasets.read, paths):
        runs = [measure(benchmark, seed) for seed in range(seeds)]
        if runs[0]:
            headings = list(runs[0])
            tables.append(np.array([list(run.values()) for run in runs]))
            yield row(benchmark.name, tables[-1].mean(axis=0))
    if tables:
        means = np.mean(tables, axis=0)
        yield row("**mean**", means.mean(axis=0))
        if seeds > 1:
            yield row("its standard error", means.std(axis=0, ddof=1) / seeds**0.5)


if __name__ == "__main__":
    typer.run(main)
