"""The known labels around a node, with its own kept out of its held-out evidence."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import sparse

from graphgoblin.experts.candidate import Candidate, Family
from graphgoblin.experts.families.hops import bands
from graphgoblin.experts.families.interactions import locality
from graphgoblin.experts.nonlinear import hinges, in_blocks
from graphgoblin.experts.ridge import ridge
from graphgoblin.experts.workspace import Workspace
from graphgoblin.graph import Indices, Matrix, Sparse
from graphgoblin.operators import Operator, Shells, Step, page_rank
from graphgoblin.runtime.threads import blocks

_CONTEXT_FOLDS = 4
_CONTEXT_COLUMNS = 256
_CONTEXT_PENALTY = 2.0  # Fixed, since tuning it would let every label touch every fold.
_PROPAGATED_COLUMNS = 48
_PROPAGATED_VALUES = 1 << 27
_FEWEST_FOR_HINGES = 200


def families(workspace: Workspace) -> Iterator[Family]:
    yield Family("propagation", lambda *_: workspace.shared(_propagation))
    reach = bands(workspace.near_horizon)[: max(_CONTEXT_COLUMNS // workspace.task.class_count, 2)]
    signal = _by_fold(workspace, _CONTEXT_FOLDS)[1]
    shells = Shells().table(workspace.graph, signal, workspace.probe, reach[-1].terms)
    shells = shells.reshape(*shells.shape[:2], _CONTEXT_FOLDS, -1)
    starts = [(tuple(reach), False), (tuple(reach[:2]), True)]
    enough = len(workspace.labels) >= _FEWEST_FOR_HINGES
    yield Family("label context", partial(_context, workspace, shells), starts[: 1 + enough])


def _by_fold(workspace: Workspace, folds: int) -> tuple[Indices, Sparse]:
    """Each labelled node's fold, and one-hot labels with a block of columns for each fold."""
    task = workspace.task
    fold = np.arange(len(task.labelled)) % folds
    fold[workspace.fitted] = np.arange(len(workspace.fitted)) % folds
    places = (task.labelled, fold * task.class_count + task.targets)
    shape = (task.graph.size, folds * task.class_count)
    return fold, sparse.csr_array((np.ones(len(fold), np.float32), places), shape)


def _shares(counts: Matrix, doubt: float) -> Matrix:
    """Class shares, shrunk to 0 where the counts total less than about `doubt`."""
    return counts / (counts.sum(axis=1, keepdims=True) + np.float32(doubt))


def _propagation(workspace: Workspace) -> Candidate:
    """Label propagation. Walks return to their start, so a labelled node reads other folds only."""
    task, graph = workspace.task, workspace.graph
    operator = page_rank(0.9, Step(symmetric=True, weighted=graph.weighted), tolerance=5e-3)
    folds = int(np.clip(_PROPAGATED_COLUMNS // task.class_count, 3, 12))
    fold, signal = _by_fold(workspace, folds)
    counts = np.zeros((graph.size, task.class_count), np.float32)
    for group in blocks(folds, _PROPAGATED_VALUES // counts.size):
        columns = signal[:, group.start * task.class_count : group.stop * task.class_count]
        spread = operator.apply(graph, columns.toarray()).reshape(graph.size, -1, task.class_count)
        inside = (group.start <= fold) & (fold < group.stop)
        spread[task.labelled[inside], fold[inside] - group.start] = 0
        counts += np.einsum("ufc->uc", spread)
    evidence = _shares(np.maximum(counts, 0), 0.05 * len(task.labelled) / graph.size)
    evidence -= evidence.sum(axis=1, keepdims=True) * np.exp(workspace.labels.log_prior)
    name = f"Labels by {operator.name}"
    return Candidate(name, "labels", (operator,), evidence[workspace.probe], lambda: evidence)


def _context(
    workspace: Workspace, shells: Matrix, point: tuple[tuple[Operator, ...], bool], count: int
) -> Candidate:
    """Ridge on the class shares in each band of hops, so unlike neighbours are telling too.

    A node's label is an input in its neighbours' rows, where leaving its own row out would not
    hide it. So each fold is predicted by a fit for which that fold's labels were never there.
    """
    reach, with_hinges = point
    labels, terms = workspace.labels, reach[-1].terms

    def describe(shells: Matrix, nodes: Indices) -> Matrix:
        local = [workspace.shared(locality)(nodes)] if with_hinges else []
        return np.hstack([*local, *(_shares(band.from_table(shells), 1) for band in reach)])

    whole = shells[:terms].sum(axis=2)
    rows = describe(whole, workspace.probe)
    folds = np.arange(len(labels)) % _CONTEXT_FOLDS

    def fitted(shells: Matrix, seen: Indices) -> Callable[[Matrix], Matrix]:
        inputs = describe(shells[:, seen], workspace.probe[seen])
        lift = hinges(inputs, workspace.random("context")) if with_hinges else np.asarray
        fit = ridge(lift(inputs), labels[seen], _CONTEXT_PENALTY, tune=False)
        return lambda rows: fit(lift(rows))

    expert = fitted(whole, np.arange(count))
    held_out = np.zeros(labels.one_hot.shape, np.float32)
    for fold in range(_CONTEXT_FOLDS):
        seen, hidden = np.flatnonzero(folds[:count] != fold), np.flatnonzero(folds == fold)
        if len(seen) > 1:
            held_out[hidden] = fitted(whole - shells[:terms, :, fold], seen)(rows[hidden])

    def predict() -> Matrix:
        table = partial(Shells().table, workspace.graph, _by_fold(workspace, 1)[1])
        return in_blocks(workspace, lambda nodes: expert(describe(table(nodes, terms), nodes)))

    name = "Hinges(labels by hop | I | P | P^2)" if with_hinges else "Labels by hop"
    evidence = np.concatenate([held_out, expert(rows[len(labels) :])], dtype=np.float32)
    return Candidate(name, "labels", reach, evidence, predict)
