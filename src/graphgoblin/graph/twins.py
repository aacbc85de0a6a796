"""Labelled rows that are more alike than the rows to predict are to any of them.

Such *twins* are repeats of a row, exact or nearly so, or rows with the same parent, as the tracks
of an album are. One would give the other's label away, so they form a group, which `Folds` keeps
together. If the rows to predict have labelled twins just as often, nothing is grouped.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from graphgoblin.arrays import Features, Indices, Matrix, Vector, dense
from graphgoblin.graph.task import Task
from graphgoblin.runtime.threads import blocks

_QUERIES, _WIDTH, _NEAREST = 400, 32, 5
_CLOSE = 0.35
"""Twins are at most this share of the distance between two random rows apart."""
_FEW, _MANY = 0.05, 0.25
"""The least gap in the shares of rows with a twin, for repeats and for a common parent."""
_LARGEST = 0.35
"""No group may hold more than this share of the labels, or the folds would be lopsided."""

_Pairs = tuple[Indices, Indices]
"""Of positions among the labels."""


def grouped(task: Task, random: np.random.Generator) -> tuple[Task, list[str]]:
    """The task with its twins in groups, and what those have in common."""
    count = len(task.examples)
    if count < 20 or task.examples.groups is not None:
        return task, []
    others = np.delete(np.arange(task.table.size), task.labelled)
    others = random.choice(others, min(len(others), _QUERIES), replace=False)
    links, groups, causes = sparse.csr_array((count, count)), None, list[str]()
    for cause, pairs in (*_repeats(task, others, random), *_siblings(task, others, random)):
        more = links + sparse.csr_array((np.ones(len(pairs[0])), pairs), links.shape)
        found = connected_components(more, directed=False)[1]
        if cause not in causes and np.bincount(found).max() <= _LARGEST * count:
            links, groups, causes = more, found, [*causes, cause]
    return replace(task, examples=replace(task.examples, groups=groups)), causes


def _repeats(
    task: Task, others: Indices, random: np.random.Generator
) -> Iterator[tuple[str, _Pairs]]:
    """Rows that are closer than all but a twentieth of the others are to a labelled one.

    Ever closer pairs follow, in case the first join too many rows.
    """
    if (features := task.features) is None:
        return
    own = random.choice(len(task.labelled), min(len(task.labelled), _QUERIES), replace=False)
    sample = features[np.concatenate([task.labelled[own], others])]
    axes = _axes(sample, random)
    parts = blocks(len(task.labelled), 1 << 14)
    points = np.vstack([features[task.labelled[part]] @ axes for part in parts], dtype=float)
    typical = np.sqrt(2 * points[own].var(axis=0).sum())
    if np.mean((ours := _nearest(points[own], points, own)) <= _CLOSE * typical) <= _FEW:
        return
    # With nothing to predict yet, rows of shuffled cells show how often rows meet by chance.
    rows = sample[len(own) :] if len(others) else random.permuted(dense(sample), axis=0)
    theirs = _nearest(rows @ axes, points)
    radius = max(min(np.quantile(theirs, _FEW), _CLOSE * typical), 1e-4 * typical)
    for within in (radius, radius / 4, radius / 16, 1e-4 * typical):
        if not (excess := _excess(ours <= within, theirs <= within, _FEW)):
            return
        ends = KDTree(points).query(points, _NEAREST, distance_upper_bound=within + 1e-30)[1]
        starts, ranks = np.nonzero(ends < len(points))
        yield "are repeats", _some(starts, ends[starts, ranks], excess, random)


def _siblings(
    task: Task, others: Indices, random: np.random.Generator
) -> Iterator[tuple[str, _Pairs]]:
    """For each relation that gives a row at most one parent, among the rows that have one."""
    own, labelled = task.table, task.labelled
    for relation in task.database.relations if len(others) else ():
        if relation.source != own.name or relation.target == own.name or not len(relation.starts):
            continue
        if np.bincount(relation.starts).max() > 1:
            continue
        size = task.database.table(relation.target).size
        parents = size + np.arange(own.size)  # A row without one has one of its own.
        parents[relation.starts] = relation.ends
        children = np.bincount(parents[labelled], minlength=size + own.size)
        ours, theirs = (
            children[each[each < size]] for each in (parents[labelled], parents[others])
        )
        if len(ours) and len(theirs) and (excess := _excess(ours > 1, theirs > 0, _MANY)):
            _, firsts, places = np.unique(parents[labelled], True, True)
            pairs = _some(np.arange(len(labelled)), firsts[places], excess, random)
            yield f"share a row of {relation.target}", pairs


def _excess(ours: Vector, theirs: Vector, least: float) -> float:
    """The share of the labelled rows' twins that the others lack, if that gap is plain; else 0."""
    usual = np.concatenate([ours, theirs]).mean()
    # Twins come in twos, which doubles the variance of the labelled rows' share.
    error = np.sqrt(usual * (1 - usual) * (2 / len(ours) + 1 / len(theirs)))
    if ours.mean() - theirs.mean() <= max(3.5 * error, least, 0.2 * ours.mean()):
        return 0
    return 1 if theirs.mean() < 0.1 else float(1 - theirs.mean() / ours.mean())


def _some(starts: Indices, ends: Indices, share: float, random: np.random.Generator) -> _Pairs:
    """The pairs of that share of the sets of twins."""
    size = max(starts.max(), ends.max()) + 1
    links = sparse.csr_array((np.ones(len(starts)), (starts, ends)), (size, size))
    count, sets = connected_components(links, directed=False)
    kept = (random.random(count) < share)[sets[starts]]
    return starts[kept], ends[kept]


def _axes(sample: Features, random: np.random.Generator) -> Matrix:
    """A map of the rows to a few columns that keeps distances, with measures at a common scale."""
    width = sample.shape[1]
    axes = np.eye(width) if width <= _WIDTH else random.random((width, _WIDTH), np.float32) - 0.5
    if isinstance(sample, np.ndarray):
        spread = sample.std(axis=0, dtype=float)
        axes = axes / np.where(spread > 0, spread, 1)[:, None]
    return axes


def _nearest(queries: Matrix, points: Matrix, itself: Indices | None = None) -> Vector:
    """Each query's distance to the nearest of `points` but, if they are among them, `itself`."""
    least, centre = np.full(len(queries), np.inf), points.mean(axis=0)
    queries, points = queries - centre, points - centre
    # ‖q − p‖² − ‖q‖², as one product.
    left = np.column_stack([-2 * queries, np.ones(len(queries))])
    right = np.vstack([points.T, np.square(points).sum(axis=1)])
    for part in blocks(len(points), 512):
        squares = left @ right[:, part]
        if itself is not None:
            rows = np.flatnonzero((itself >= part.start) & (itself < part.stop))
            squares[rows, itself[rows] - part.start] = np.inf
        least = np.minimum(least, squares.min(axis=1))
    return np.sqrt(np.maximum(least + np.square(queries).sum(axis=1), 0))
