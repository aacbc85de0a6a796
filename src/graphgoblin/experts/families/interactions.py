"""What a linear fit to the sketch misses: rare words, and features that matter only together."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from graphgoblin.experts.candidate import Candidate, Family
from graphgoblin.experts.families.structure import profile
from graphgoblin.experts.linear import product
from graphgoblin.experts.nonlinear import Inputs, hinge_expert
from graphgoblin.experts.ridge import ridge
from graphgoblin.experts.workspace import Workspace
from graphgoblin.graph import Columns, Indices, Matrix, dense
from graphgoblin.operators import Step, walk

_WIDTH = 16


def families(workspace: Workspace) -> Iterator[Family]:
    if workspace.sketch is None:
        return
    if workspace.sketch.whole is not None:
        yield Family("full rank", partial(_full_rank, workspace, workspace.sketch.whole))
    # Words seldom matter only together; a table's columns do, and the graph's may drown them.
    closer = () if workspace.sketch.has_counts else (False,)
    yield Family("interactions", partial(_interactions, workspace), [True], lambda _: closer)


def locality(workspace: Workspace) -> Callable[[Indices], Matrix]:
    """For any nodes: the leading features, their means one and two steps away, and degrees."""
    graph, parts = workspace.graph, []
    if workspace.sketch is not None:
        step = walk(1, Step(weighted=graph.weighted))
        parts.append(dense(workspace.sketch.columns.leading(_WIDTH).rows()))
        for _ in range(2):
            parts.append(step.apply(graph, parts[-1]))
    parts.append(workspace.shared(profile, "both"))
    return lambda nodes: np.hstack([part[nodes] for part in parts])


def _interactions(workspace: Workspace, with_graph: bool, count: int) -> Candidate:
    assert workspace.sketch is not None
    width = None if with_graph else workspace.sketch.columns.leading(_WIDTH).width

    def at(nodes: Indices) -> Matrix:
        return workspace.shared(locality)(nodes)[:, :width]

    name, steps = ("I | P | P^2", 3) if with_graph else ("I", 1)
    inputs = Inputs(name, "features", tuple(map(walk, range(steps))), at(workspace.probe), at)
    return hinge_expert(workspace, count, inputs)


def _full_rank(workspace: Workspace, whole: Columns, _: None, count: int) -> Candidate:
    if whole.width > workspace.budget.kernel_labels:
        count = min(count, workspace.budget.kernel_labels)
    rows = whole.rows(workspace.probe)
    fit = ridge(rows[:count], workspace.labels[:count])
    return Candidate(
        "I at full rank",
        "features",
        (walk(0),),
        workspace.with_held_out(fit(rows), fit.held_out),
        lambda: product(whole, fit.weights) - fit.offset,
    )
