"""What a linear fit to the sketch misses: rare words, and features that matter only together."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from graphgoblin.experts.candidate import Candidate, Family
from graphgoblin.experts.families.structure import profile
from graphgoblin.experts.nonlinear import Inputs, hinge_expert
from graphgoblin.experts.ridge import ridge
from graphgoblin.experts.workspace import Workspace
from graphgoblin.graph import Matrix, Sparse
from graphgoblin.operators import Step, multiply, walk

_WIDTH = 16


def families(workspace: Workspace) -> Iterator[Family]:
    if workspace.sketch is None:
        return
    if workspace.sketch.counts is not None:
        yield Family("words", partial(_words, workspace, workspace.sketch.counts))
    yield Family("interactions", partial(_interactions, workspace))


def locality(workspace: Workspace) -> Matrix:
    """For all nodes: the leading features, their means one and two steps away, and degrees."""
    graph, parts = workspace.graph, []
    if workspace.sketch is not None:
        step = walk(1, Step(weighted=True))
        parts.append(workspace.sketch.columns[:, :_WIDTH])
        for _ in range(2):
            parts.append(step.apply(graph, parts[-1]))
    return np.hstack([*parts, workspace.shared(profile, graph, "both")])


def _interactions(workspace: Workspace, _: None, count: int) -> Candidate:
    columns = workspace.shared(locality, workspace)
    reach = (walk(0), walk(1), walk(2))
    inputs = Inputs("I | P | P^2", "features", reach, columns[workspace.probe], columns.__getitem__)
    return hinge_expert(workspace, count, inputs)


def _words(workspace: Workspace, counts: Sparse, _: None, count: int) -> Candidate:
    if counts.shape[1] > workspace.budget.kernel_labels:
        count = min(count, workspace.budget.kernel_labels)
    rows = counts[workspace.probe]
    fit = ridge(rows[:count], workspace.labels[:count])
    return Candidate(
        "I at full rank",
        "features",
        (walk(0),),
        workspace.with_held_out(fit(rows), fit.held_out),
        lambda: multiply(counts, fit.weights) - fit.offset,
    )
