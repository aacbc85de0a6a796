"""Which labels a method is shown, and on which nodes it is scored."""

from dataclasses import dataclass, replace

import numpy as np

from graphgoblin.benchmarks.datasets import GROUPS, Benchmark
from graphgoblin.errors import InputError
from graphgoblin.graph import Graph, Indices, Task

_LABELS_PER_CLASS = 20


@dataclass(frozen=True, eq=False)
class ScoredTask:
    """A task, and the hidden classes that its answers are scored against."""

    task: Task
    scored: Indices
    """The nodes that count, whose labels the task does not hold."""
    truth: Indices
    """Their classes."""
    validation: tuple[Indices, Indices] | None = None
    """Other nodes and their classes, on which trained baselines alone choose their settings."""

    def uncached_task(self) -> Task:
        """For a timed run, which must not profit from what an earlier one made of the graph."""
        task, graph = self.task, Graph(self.task.graph.adjacency, self.task.graph.directed)
        return Task.on_graph(graph, task.features, task.labelled, task.target)


@dataclass(frozen=True)
class Protocol:
    """The defaults are the paper's."""

    labelled: float | None = None
    """Label this share of the nodes, at random, whatever splits the graph has."""
    all_splits: bool = False
    """Seed i takes official split i, not split 0."""
    undirected: bool = False
    shuffled: bool = False
    """Permute the classes over the nodes, so that nothing can be learnt."""
    validation: bool = False
    """Score the validation nodes, not the test nodes."""

    def __post_init__(self) -> None:
        if self.labelled is not None and not 0 < self.labelled < 1:
            raise InputError("The labelled share must lie between 0 and 1: give 0.1 for 10%.")
        if self.labelled and self.all_splits:
            raise InputError("A labelled share replaces the official splits. Ask for one only.")

    def seeds(self, benchmark: Benchmark, count: int) -> range:
        """The seeds to run: `count` of them, or one for each official split."""
        return range((self.all_splits and len(benchmark.official)) or count)

    def split(self, benchmark: Benchmark, seed: int = 0) -> ScoredTask:
        # Minesweeper's mines are the first nodes of seed 0's permutation, so a share needs another.
        random = np.random.default_rng([seed, 2] if self.labelled else seed)
        classes = benchmark.classes.copy()
        known = np.flatnonzero(classes >= 0)
        if self.shuffled:
            classes[known] = random.permutation(classes[known])
        if self.labelled or benchmark.name in GROUPS["cities"]:
            parts = _random_parts(random.permutation(known), self.labelled or 0.1)
        elif len(benchmark.official):
            masks = benchmark.official[seed if self.all_splits else 0]
            parts = [np.flatnonzero(mask) for mask in masks]
        else:
            parts = _stratified_parts(benchmark.name, known, classes, seed)
        labelled, scored = parts[0], parts[1 if self.validation else 2]
        if not len(scored):
            raise InputError(f"{benchmark.name} has no node left to score. Label a smaller share.")
        graph = benchmark.graph.undirected() if self.undirected else benchmark.graph
        task = replace(benchmark, graph=graph, classes=classes).task(labelled)
        # Nodes that are scored must not choose settings too.
        spare = not self.validation and len(parts[1])
        return ScoredTask(
            task, scored, classes[scored], (parts[1], classes[parts[1]]) if spare else None
        )


def _random_parts(shuffled: Indices, share: float) -> list[Indices]:
    """A tenth of the nodes validate, or half of the unlabelled ones if that is less."""
    ends = np.array([share, share + min(0.1, (1 - share) / 2)]) * len(shuffled)
    return np.split(shuffled, ends.round().astype(int))


def _stratified_parts(name: str, known: Indices, classes: Indices, seed: int) -> list[Indices]:
    from sklearn.model_selection import train_test_split

    count = _LABELS_PER_CLASS * len(np.unique(classes[known]))
    try:
        labelled, rest = train_test_split(
            known, train_size=count, random_state=seed, stratify=classes[known]
        )
        halves = train_test_split(rest, test_size=0.5, random_state=seed, stratify=classes[rest])
    except ValueError:
        raise InputError(
            f"{name} or one of its classes is too small for a stratified split with {count} "
            "labels. Give it official splits, or use --labelled."
        ) from None
    return [labelled, *halves]
