"""What the parts of `auto` give: `python -m graphgoblin.benchmarks.ablation FOLDER --part PART`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import log_softmax

from graphgoblin import auto
from graphgoblin.benchmarks import datasets
from graphgoblin.benchmarks.datasets import GROUPS, Benchmark
from graphgoblin.benchmarks.parts import Row, run_parts
from graphgoblin.benchmarks.protocol import Protocol, ScoredTask
from graphgoblin.combiners.mixer import mixture
from graphgoblin.graph import Matrix
from graphgoblin.inference import Settings
from graphgoblin.runtime.threads import thread_limit
from graphgoblin.training.episodes import Episode, generated
from graphgoblin.weights import storage

UNSEEN = 10**9  # Pretraining takes its tasks' seeds from 0 upwards.
_LABELS_A_CLASS = (1, 2, 5, 20, 100)
_GRAPHS = ["development", "airus", "wisconsin", "minesweeper", "city_huangpu", "hopsign4"]
_SEEDS = 3
_GENERATED = 200
_ROUNDS = {"trees": "trees 1", "depth": "trees 2"}
"""Fields of the budget, and a family that is tried only if they are above 0."""
# Such families stand in for one another, so that none is missed alone.
_OVERLAPPING = ["walk, heat, PageRank", "directed, links", "links, propagation, label context"]


def families(folder: Path) -> Iterator[Row]:
    """Validation accuracy without each family in turn, on the graphs that it applies to."""
    changes: dict[str, dict[str, float]] = defaultdict(dict)
    for path in datasets.find(folder, _GRAPHS):
        split = Protocol(validation=True).split(datasets.read(path))
        whole, names = _without(split, "")
        for name in names + [each for each in _OVERLAPPING if set(each.split(", ")) <= set(names)]:
            changes[name][path.stem] = _without(split, name)[0] - whole
    for name, change in changes.items():
        worst = min(change, key=change.__getitem__)
        yield {
            "without": name,
            "graphs": str(len(change)),
            "mean change": f"{np.mean(list(change.values())):+.2f}",
            "largest loss": f"{change[worst]:+.1f} ({worst})",
        }


def mixer(folder: Path) -> Iterator[Row]:
    """The same searches, mixed in two ways, on graphs and tasks that pretraining never saw."""
    graphs = [datasets.read(path) for path in datasets.find(folder, GROUPS["development"])]
    for count in _LABELS_A_CLASS:
        episodes = [_few_labels(graph, count, seed) for graph in graphs for seed in range(_SEEDS)]
        yield _compared(f"development, {count} a class", episodes)
    yield _compared("generated", [generated(UNSEEN + seed) for seed in range(_GENERATED)])


def mixings(episode: Episode) -> dict[str, Matrix]:
    """The logits of the nodes that `episode` asks about."""
    scores, records = episode.scores.astype(np.float32), episode.records
    mixed = mixture(storage.tensors_for("auto", None), records)
    return {
        "stack": np.tensordot(records.stack.weights, scores, 1)
        + records.stack.bias
        + records.log_prior,
        "mixer": mixed.scores(scores, episode.degrees),
    }


def _without(split: ScoredTask, names: str) -> tuple[float, list[str]]:
    """The accuracy in percent, and the parts that were on offer."""
    task, left_out = split.task, names.split(", ")
    with thread_limit():
        plan = auto.Plan(task, Settings())
        offered = [family.name for family in plan.families]
        plan.families = [family for family in plan.families if family.name not in left_out]
        plan.budget = replace(plan.budget, **{name: 0 for name in _ROUNDS if name in left_out})
        inference = auto.fit(plan)
    offered += [
        name
        for name, family in _ROUNDS.items()
        if family in {each.family for each in inference.trials}
    ]
    right = inference.predictions[split.scored].argmax(axis=1) == split.truth
    return 100 * right.mean(), offered


def _few_labels(benchmark: Benchmark, count: int, seed: int) -> Episode:
    classes = benchmark.classes
    order = np.random.default_rng(seed).permutation(np.flatnonzero(classes >= 0))
    members = [order[classes[order] == each] for each in np.unique(classes[order])]
    labelled = np.concatenate([each[: min(count, len(each) // 2)] for each in members])
    return Episode.of(benchmark.task(labelled), classes, seed)


def _compared(title: str, episodes: list[Episode]) -> Row:
    figures = defaultdict(list)
    for episode in episodes:
        truth = (np.arange(len(episode.answers)), episode.answers)
        for name, logits in mixings(episode).items():
            figures[f"{name}, % right"].append(100 * np.mean(logits.argmax(axis=1) == truth[1]))
            figures[f"{name}, log loss"].append(-log_softmax(logits, axis=1)[truth].mean())
    styles = {name: ".1f" if "%" in name else ".3f" for name in figures}
    means = {name: format(np.mean(each), styles[name]) for name, each in figures.items()}
    return {"tasks": title, **means}


if __name__ == "__main__":
    run_parts({"families": families, "mixer": mixer})
