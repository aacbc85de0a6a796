"""How good the advice is: `python -m graphgoblin.benchmarks.advice FOLDER --part PART`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from graphgoblin import advice, methods
from graphgoblin.benchmarks import datasets
from graphgoblin.benchmarks.datasets import Benchmark
from graphgoblin.benchmarks.parts import Row, run_parts
from graphgoblin.benchmarks.protocol import Protocol
from graphgoblin.graph import Matrix, Task, Vector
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


def next_labels(benchmark: Benchmark, seed: int) -> Figures:
    """Five advised batches against five random ones, on the nodes that neither labelled."""
    random, classes = np.random.default_rng(seed), benchmark.classes
    order = random.permutation(np.flatnonzero(classes >= 0))
    first = np.concatenate(
        [order[classes[order] == c][:_FIRST_LABELS] for c in set(classes[order])]
    )

    advised, task = first, benchmark.task
    for _ in range(_ROUNDS):
        ranked = advice.label_next(task(advised), _run(task(advised), seed), 4 * BATCH, seed)
        # Some nodes have no true class. Both sides pass over them, to get as many labels.
        advised = np.union1d(advised, ranked[classes[ranked] >= 0][:BATCH])
    others = random.permutation(np.setdiff1d(order, first))
    blind = np.union1d(first, others[: _ROUNDS * BATCH])
    scored = np.setdiff1d(order, np.union1d(advised, blind))
    ours, theirs = (
        100 * np.mean(_run(task(each), seed).predictions[scored].argmax(1) == classes[scored])
        for each in (advised, blind)
    )
    return {"% advised": float(ours), "% random": float(theirs), "gain": float(ours - theirs)}


def _run(task: Task, seed: int) -> Inference:
    return methods.run("auto", task, Settings(seed=seed))


def rows(title: str, measure: Measure, names: list[str], seeds: int, folder: Path) -> Iterator[Row]:
    """For each graph its mean over the seeds, and then the mean over the graphs."""
    headings: list[str] = []
    tables: list[Matrix] = []  # (seeds, figures) for each graph

    def row(name: str, figures: Vector) -> Row:
        return {title: name} | dict(zip(headings, map("{:.2f}".format, figures), strict=True))

    for benchmark in map(datasets.read, datasets.find(folder, names)):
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
    run_parts(
        {
            "coverage": partial(rows, "coverage", coverage, ["suite"], 10),
            "suspects": partial(rows, "suspects", suspects, ["cora", "amzphoto", "cocs"], 5),
            "next": partial(rows, "next", next_labels, ["development"], 5),
        }
    )
