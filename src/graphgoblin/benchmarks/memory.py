"""The estimate behind `--memory`, beside the peak that `auto` reaches on generated tasks."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import psutil
from scipy import sparse

from graphgoblin import methods, synthetic
from graphgoblin.auto.memory import held_bytes, working_bytes
from graphgoblin.benchmarks.cost import in_a_new_process, measured
from graphgoblin.benchmarks.parts import Row, print_table
from graphgoblin.graph import Features, Graph, Task
from graphgoblin.inference import Settings

_THREADS = 2
_WORDS_A_NODE = 50


@dataclass(frozen=True)
class Shape:
    size: int = 200_000
    columns: int = 64
    class_count: int = 10
    labels: int = 2000
    features: Literal["dense", "words", "none"] = "dense"
    directed: bool = False
    effort: str = "default"

    def task(self) -> Task:
        columns = self.columns if self.features == "dense" else 1
        example = synthetic.planted(self.size, columns=columns, class_count=self.class_count)
        features: Features | None = example.features if self.features == "dense" else None
        if self.features == "words":
            density = _WORDS_A_NODE / self.columns
            features = sparse.random_array((self.size, self.columns), density=density, rng=0)
        graph = example.graph
        if self.directed:
            graph = Graph.from_adjacency(sparse.triu(graph.adjacency))
        return replace(example, graph=graph, features=features).task(np.arange(self.labels))


SHAPES = {
    "plain": Shape(),
    "fast": Shape(effort="fast"),
    "directed": Shape(directed=True),
    "featureless": Shape(features="none"),
    "wide": Shape(columns=512),
    "words": Shape(columns=5000, features="words"),
    "classes": Shape(class_count=40),
    "labels": Shape(size=20_000, labels=10_000),
    "million": Shape(size=1_000_000, labels=10_000),
}


def estimate_and_peak(shape: Shape) -> tuple[int, int]:
    """In bytes, with the task and without the interpreter. Call it in a new process."""
    settings = Settings(effort=shape.effort, threads=_THREADS)
    methods.run("auto", replace(shape, size=500, labels=200).task(), settings)  # Loads the kernels.
    task = shape.task()
    before = psutil.Process().memory_info().rss
    with measured() as cost:
        methods.run("auto", task, settings)
    held = held_bytes(task)
    return held + working_bytes(task, shape.effort, _THREADS), held + cost.peak_bytes - before


def _row(name: str) -> Row:
    estimate, peak = in_a_new_process(estimate_and_peak, SHAPES[name])
    return {"job": name, "estimate, MiB": f"{estimate >> 20:,}", "peak, MiB": f"{peak >> 20:,}"}


if __name__ == "__main__":
    print_table(map(_row, SHAPES))
