"""What the mixer of `auto` learns from: finished searches, with the answers."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from graphgoblin import synthetic
from graphgoblin.auto.model import centred_logs
from graphgoblin.auto.plan import Plan
from graphgoblin.combiners.mixer import Records
from graphgoblin.combiners.records import records
from graphgoblin.graph import Indices, Matrix, Task, Vector
from graphgoblin.inference import Settings
from graphgoblin.runtime.threads import thread_limit


@dataclass(frozen=True, eq=False)
class Episode:
    records: Records
    scores: Matrix
    """Of the nodes that are asked about, shape (experts, nodes, classes)."""
    degrees: Vector
    answers: Indices

    @classmethod
    def of(cls, task: Task, classes: Indices, seed: int) -> Episode:
        """Search `task`, and ask about unlabelled nodes whose entry in `classes` is not −1."""
        with thread_limit():
            plan = Plan(task, Settings(seed=seed))
            # Generated tasks are small, and the mixer should see further rounds too.
            plan.budget = replace(plan.budget, depth_labels=0)
            split = plan.split()
            attempts, candidates, _ = plan.search(split)
            found = records(candidates, split.labels, split.labels.scored)
        nodes = split.space.probe[split.design_rows.scored][: split.compared]
        rows = np.flatnonzero(classes[nodes] >= 0)
        scores = np.stack([each.scores[rows] for each in attempts]).astype(np.float16)
        degrees = centred_logs(plan.space.backend.degrees()[nodes[rows]], plan.mean_log_degree)
        return cls(found, scores, degrees, classes[nodes[rows]])


def generated(seed: int) -> Episode:
    example, labelled = synthetic.varied(seed)
    return Episode.of(example.task(labelled), example.classes, seed)


def drawn(source: Task, seed: int) -> Episode:
    """Show a random part of the source's labels, and ask for the others."""
    random = np.random.default_rng(seed)
    quotas = np.minimum(int(np.exp(random.uniform(0, np.log(40)))), source.target.sizes * 3 // 4)
    order = random.permutation(len(source.labelled))
    shown = np.zeros(len(order), bool)
    for label, quota in enumerate(quotas):
        shown[order[source.target.values[order] == label][: max(quota, 1)]] = True
    classes = np.full(source.graph.size, -1)
    classes[source.labelled] = source.target.values
    return Episode.of(source.keeping(shown), classes, seed)
