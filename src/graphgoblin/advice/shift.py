"""Whether the labelled nodes are a random sample and, if not, weights that make up for it.

Rank tests compare them with the others. If other shares of the classes explain the difference, a
label is weighed by its class. Otherwise it is weighed by the odds that a node like it is
unlabelled, from a logistic regression (Shimodaira 2000).
"""

from dataclasses import dataclass
from functools import partial
from operator import call

import numpy as np
from scipy.special import expit, ndtri

from graphgoblin.advice.reach import degrees
from graphgoblin.advice.shares import Shares
from graphgoblin.graph import Features, Indices, Matrix, Task, Vector, dense
from graphgoblin.operators import walk
from graphgoblin.runtime.threads import parallel_map, thread_limit
from graphgoblin.targets.statistics import kish
from graphgoblin.views.backend import Backend

SHARES = "the shares of their classes"
_FEATURES = "their features"
_SAMPLE = 3000
_FALSE_ALARMS = 0.007  # For each of the three tests.
_SMALLEST_SHIFT = 0.06  # In the chance that a labelled node ranks above another.
_FOLDS = 5
_COMPONENTS, _MOST_COLUMNS = 8, 100
_EDGE_VISITS = 10**8
_HEAVIEST = 10
_UNMATCHED_BY_SHARES = 0.25


@dataclass(frozen=True, eq=False)
class Shift:
    weights: Vector
    """One for each label, with mean 1."""
    differences: tuple[str, ...] = ()
    unmatched: float = 0
    """The share of the other nodes that are unlike nearly every labelled one."""
    shares: Shares | None = None
    """The classes' shares, if they explain the whole difference."""


def find_shift(task: Task, seed: int, shares: Shares | None = None) -> Shift:
    """Compare the labelled nodes with the others. `shares` are the classes', if they may differ."""
    random, labelled = np.random.default_rng(seed), task.labelled
    others = np.delete(np.arange(task.graph.size), labelled)
    if not len(others):
        return Shift(np.ones(len(labelled)))
    nodes = np.concatenate([labelled, random.choice(others, min(len(others), _SAMPLE), False)])
    is_other = np.arange(len(nodes)) >= len(labelled)
    with thread_limit():
        walking, projecting = random.spawn(2)
        steps = [
            partial(_remoteness, task, nodes, walking),
            partial(_summary, task.features, nodes, projecting),
        ]
        remoteness, summary = parallel_map(call, steps)
        traits = {
            "their number of links": (degrees(task)[nodes, None], 1),
            # Two labels that are near one another count twice, which doubles the variance.
            "their distance to a label": (remoteness, 2),
            _FEATURES: (summary, 1),
        }
        ranked = {name: (_ranks(columns), factor) for name, (columns, factor) in traits.items()}
        differing = _differing(ranked, np.ones(len(labelled)))
        if shares and shares.differ:
            # Labels that are drawn class by class still lie all over the graph.
            of_graph = {name: ranks for name, ranks in differing.items() if name != _FEATURES}
            is_spread = _by_odds(of_graph, is_other).unmatched < _UNMATCHED_BY_SHARES
            # Equal counts suggest labels drawn by class, so it takes more evidence to reject that.
            leniency = 1 if np.ptp(task.target.sizes) else 2
            ranked = {name: (ranks, leniency * factor) for name, (ranks, factor) in ranked.items()}
            weights = shares.weights(task.target)
            if is_spread and weights.max() < _HEAVIEST and not _differing(ranked, weights):
                return Shift(weights, (SHARES,), shares=shares)
        return _by_odds(differing, is_other)


def _by_odds(differing: dict[str, Matrix], is_other: Vector) -> Shift:
    if not differing:
        return Shift(np.ones(np.count_nonzero(~is_other)))
    everyone = _odds(np.hstack(list(differing.values())), is_other)
    odds, theirs = everyone[~is_other], everyone[is_other]
    weights = np.clip(odds / odds.mean(), 1e-3, _HEAVIEST)
    return Shift(
        weights / weights.mean(), tuple(differing), float(np.mean(theirs > np.quantile(odds, 0.98)))
    )


def _remoteness(task: Task, nodes: Indices, random: np.random.Generator) -> Matrix:
    """Hops to the nearest label outside a node's own fold. Ties go by the chance to walk there."""
    backend, labelled = Backend.of(task), task.labelled
    folds = random.integers(_FOLDS, size=len(nodes))
    if task.examples.groups is not None:  # A group was held out together.
        _, firsts, groups = np.unique(task.examples.groups, True, True)
        folds[: len(labelled)] = folds[firsts[groups]]
    chances = backend.scatter(labelled, folds[: len(labelled), None] != np.arange(_FOLDS))
    remoteness = np.full(len(nodes), np.inf)
    for hop in range(np.clip(_EDGE_VISITS // (backend.entries + backend.size), 2, 30)):
        chances = backend.map(np.maximum, chances, backend.apply(walk(1), chances))
        found = chances[nodes, folds].astype(float)
        remoteness = np.where(np.isinf(remoteness) & (found > 0), hop - found, remoteness)
        if np.isinf(remoteness).mean() < 0.02:
            break
    return remoteness[:, None]


def _summary(features: Features | None, nodes: Indices, random: np.random.Generator) -> Matrix:
    """The nodes' leading principal components and, where they are few, the columns themselves."""
    if features is None:
        return np.zeros((len(nodes), 0))
    rows = features[nodes]
    rows = rows / max(abs(rows).max(), 1e-30)
    sample = rows[random.permutation(len(nodes))[: 2 * _SAMPLE]]
    axes = random.standard_normal((rows.shape[1], _COMPONENTS), np.float32)
    for _ in range(3):
        scores = sample @ axes
        axes = np.linalg.qr(sample.T @ (scores - scores.mean(axis=0)))[0]
    return np.hstack([rows @ axes, dense(rows)]) if len(axes) <= _MOST_COLUMNS else rows @ axes


def _ranks(columns: Matrix) -> Matrix:
    """From −½ to ½ within each column. Ties share their mean."""
    ranks = np.empty(columns.shape, np.float32)

    def fill(index: int) -> None:
        _, places, counts = np.unique(columns[:, index], return_inverse=True, return_counts=True)
        ranks[:, index] = (counts.cumsum() - counts / 2)[places] / len(columns) - 0.5

    parallel_map(fill, range(columns.shape[1]))
    return ranks


def _differing(traits: dict[str, tuple[Matrix, int]], weights: Vector) -> dict[str, Matrix]:
    """The columns of each trait that fail Mann and Whitney's test, with Bonferroni's correction.

    A trait is ranks, with the labelled nodes first, and a factor on the variance of their mean.
    """
    differing = {}
    for name, (ranks, factor) in traits.items():
        ours, theirs = np.split(ranks, [len(weights)])
        shifts = np.abs(theirs.mean(axis=0) - weights @ ours / weights.sum())
        error = np.sqrt(factor * (1 / len(theirs) + 1 / kish(weights)) / 12)
        bar = max(-ndtri(_FALSE_ALARMS / 2 / max(len(shifts), 1)) * error, _SMALLEST_SHIFT)
        if (shifts > bar).any():
            differing[name] = ranks[:, shifts > bar]
    return differing


def _odds(ranks: Matrix, is_other: Vector) -> Vector:
    """The odds that each node is unlabelled: a logistic ridge on the ranks and their squares."""
    design = np.column_stack([np.ones(len(ranks)), 4 * ranks, 8 * ranks**2]).astype(float)
    ridge = np.diag([1e-6, *np.ones(2 * ranks.shape[1])])
    weights = np.zeros(len(ridge))
    for _ in range(15):
        chances = expit(design @ weights)
        curvature = (design.T * (chances * (1 - chances))) @ design + ridge
        weights += np.linalg.solve(curvature, design.T @ (is_other - chances) - ridge @ weights)
    return np.exp(np.clip(design @ weights, -30, 30))
