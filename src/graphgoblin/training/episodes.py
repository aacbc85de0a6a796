"""What the mixer of `auto` learns from: finished searches, with the answers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from graphgoblin import synthetic
from graphgoblin.experts.budget import Budget
from graphgoblin.experts.workspace import Workspace
from graphgoblin.graph import Indices, Matrix, Task, Vector
from graphgoblin.methods.auto import degree_cue, search
from graphgoblin.mixers.panel import Judge, Panel
from graphgoblin.runtime.threads import thread_limit

_ASKED = 256


@dataclass(frozen=True, eq=False)
class Episode:
    panel: Panel
    log_prior: Vector
    unit: Matrix
    """The members' evidence for the nodes that are asked about, shape (members, nodes, classes)."""
    degrees: Vector
    answers: Indices

    @classmethod
    def of(cls, task: Task, classes: Indices, seed: int, asked: int = _ASKED) -> Episode:
        """Search `task`, and ask about unlabelled nodes whose entry in `classes` is not −1."""
        with thread_limit():
            workspace = Workspace(task, Budget(), seed)
            labels, probe = workspace.labels, workspace.probe
            judge = Judge(*search(workspace), labels)
            panel = judge.panel(labels.scored)
        rows = len(labels) + np.flatnonzero(classes[probe[len(labels) :]] >= 0)[:asked]
        unit = judge.unit[np.ix_(panel.members, rows)].astype(np.float16)
        nodes = probe[rows]
        return cls(panel, labels.log_prior, unit, degree_cue(task.graph)[nodes], classes[nodes])


def generated(seed: int) -> Episode:
    example, labelled = synthetic.varied(seed)
    return Episode.of(example.task(labelled), example.classes, seed)


def drawn(source: Task, seed: int) -> Episode:
    """Show a random part of the source's labels, and ask for the others."""
    random = np.random.default_rng(seed)
    quotas = np.minimum(int(np.exp(random.uniform(0, np.log(40)))), source.class_sizes * 3 // 4)
    order = random.permutation(len(source.labelled))
    shown = np.zeros(len(order), bool)
    for label, quota in enumerate(quotas):
        shown[order[source.targets[order] == label][: max(quota, 1)]] = True
    classes = np.full(source.graph.size, -1)
    classes[source.labelled] = source.targets
    return Episode.of(source.keeping(shown), classes, seed)
