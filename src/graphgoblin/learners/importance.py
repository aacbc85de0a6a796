"""Which groups of columns help on held-out labels, and the share of the gain that each has.

A head that has seen a label finds some use in every column. So a stand-in is fitted without some
folds, and its scores s on those are written as a sum of *parts* φ, one for each group. With L the
held-out log-likelihood, a part's share of L(s) − L(0) is its Aumann–Shapley value,

    ∫₀¹ φ · ∇L(α s) dα.

An idle part raises L by c nats with a chance of about e^−c, which gives a test of each.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from graphgoblin.graph import Folds, Indices, Matrix, Vector
from graphgoblin.learners.links import log_softmax
from graphgoblin.learners.ridge import ridge
from graphgoblin.learners.scoring import Labels
from graphgoblin.learners.trees import Forest, boosted_trees

_TREES, _MOST_TREE_OUTPUTS, _USUAL_ROWS = 60, 24, 500
_ENOUGH_TO_HALVE = 1000
_SURE, _NATS_A_LABEL = 2.5, 0.05
"""A part must gain the first, in nats, and the log of the number of parts besides."""
_ALIKE = 0.3
"""The least correlation of a part with one that it repeats."""
_LEAST_SHARE, _LEAST_ALONE = 0.01, 0.05
"""It must also gain these shares of the whole: with many labels, a chance pattern is many nats."""


def held_out_parts(
    rows: Matrix, groups: Indices, labels: Labels, folds: Folds, *, curved: bool
) -> Matrix:
    """The parts of a ridge and, if `curved`, of trees that mend it.

    Shape (groups, labels, outputs), where `groups` has each column's, numbered from 0.
    """
    parts = np.zeros((groups.max() + 1, *labels.contrast.shape), np.float32)
    numbers, penalty = list(folds), None
    is_halved = len(labels) >= _ENOUGH_TO_HALVE and folds.kind != "time" and len(numbers) > 3
    for hidden in (numbers[::2], numbers[1::2]) if is_halved else zip(numbers):
        shown, tested = folds.shown(*hidden), np.isin(folds.numbers, hidden)
        if shown.sum() < 2:
            continue
        fit = ridge(rows[shown], labels[shown], penalty or 0.5, tune=penalty is None)
        penalty, weights = fit.penalty, fit.head.weights
        factor = labels[shown].score(fit.held_out).factor if curved else 1.0
        centred = np.float32(factor) * (rows[tested] - rows[shown].mean(axis=0))
        for group, part in enumerate(parts):
            part[tested] = centred[:, groups == group] @ weights[groups == group]
        if curved and parts.shape[2] <= _MOST_TREE_OUTPUTS:
            start, used = fit.head(rows), shown | tested
            start[shown] = fit.held_out
            start = factor * start[used] + (0 if labels.log_prior is None else labels.log_prior)
            forest, losses = boosted_trees(
                rows[used], labels[used], shown[used], 0, _TREES, start=start.astype(np.float32)
            )
            forest = forest.first(int(losses.argmin()))
            parts[:, tested] += tree_parts(forest, rows[tested], groups, rows[shown][:_USUAL_ROWS])
    return parts


def tree_parts(forest: Forest, rows: Matrix, groups: Indices, usual: Matrix) -> Matrix:
    """Saabas's paths: a test is credited with the change in the mean leaf of the `usual` rows.

    Those must be other rows, or a row's own leaf would show in the means of every test above it.
    """
    (trees, inner), count, outputs = forest.columns.shape, len(rows), forest.leaves.shape[2]
    size = 2 * inner + 1
    counts = np.bincount(_paths(forest, usual)[1][-1].ravel(), minlength=trees * size) + 1e-3
    counts, sums = counts.reshape(trees, size, 1), np.zeros((trees, size, outputs))
    sums[:, inner:] = forest.leaves * counts[:, inner:]
    for each in (counts, sums):
        for node in reversed(range(inner)):
            each[:, node] = each[:, 2 * node + 1] + each[:, 2 * node + 2]
    means = (sums / counts).astype(np.float32)
    changes = (means - means[:, (np.arange(size) - 1) // 2]).reshape(-1, outputs)
    columns, passed = _paths(forest, rows)
    cells = groups[columns] * count + np.arange(count)
    steps = np.ones(cells.size, np.float32), (cells.ravel(), passed.ravel())
    shape = (groups.max() + 1) * count, trees * size
    return (sparse.coo_array(steps, shape) @ changes).reshape(-1, count, outputs)


def _paths(forest: Forest, rows: Matrix) -> tuple[Indices, Indices]:
    """Shape (depth, trees, rows): the column tested, and the node reached among all trees'."""
    (trees, inner), starts = forest.columns.shape, np.arange(len(rows)) * rows.shape[1]
    roots, nodes, steps = np.arange(trees)[:, None], np.zeros((trees, len(rows)), int), []
    for _ in range(inner.bit_length()):
        columns = forest.columns.take(tests := roots * inner + nodes)
        nodes = 2 * nodes + 1 + (rows.take(starts + columns) > forest.thresholds.take(tests))
        steps.append((columns, roots * (2 * inner + 1) + nodes))
    return tuple(np.array(each) for each in zip(*steps, strict=True))  # type: ignore[return-value]


def shares(
    parts: Matrix, labels: Labels, proxies: Vector, heirs: Vector
) -> tuple[Vector, dict[int, int]]:
    """Each part's share of the gain, which is 0 unless it helps; and which parts repeat which.

    A part helps if it gains by itself, or if the others lose without it. One that is flagged among
    the `proxies` must also add to the unflagged and to the greater proxies, or else it repeats the
    one of the `heirs` that is most like it. The ages of a customer's fellow buyers can tell a ring
    of frauds from others, but only by telling who those buyers are, as their labels do.
    """
    total = parts.sum(axis=0)
    if not (factor := np.float32(labels.score(total).factor)):
        return np.zeros(len(parts)), {}
    parts, total = factor * parts, factor * total
    slopes = np.mean([_likelihood(each * total, labels)[1] for each in (1 / 6, 1 / 2, 5 / 6)], 0)
    gains = np.einsum("tuc,uc->t", parts, slopes)
    whole, bar = _likelihood(total, labels)[0], _SURE + np.log(len(parts))
    gain = max(whole - _likelihood(0 * total, labels)[0], 0)

    def helps(each: int) -> bool:
        # Parts may cancel each other's noise, so that one is missed although it gains nothing.
        missed = whole - _likelihood(total - parts[each], labels)[0] - _LEAST_SHARE * gain
        alone = labels.score(parts[each]).gain - _LEAST_ALONE * gain
        return max(min(missed, gains[each]), alone) > bar

    order = [each for each in np.argsort(-gains) if gains[each] > _LEAST_SHARE * gain]
    kept = [each for each in order if helps(each)]
    # A few labels cannot give so many nats, and tell no more than the greatest part.
    kept = kept or order[: int(gain > np.clip(_NATS_A_LABEL * len(labels), _SURE, bar))]
    doubted, repeats = [each for each in kept if proxies[each]], {}
    kept = [each for each in kept if not proxies[each]]
    for each in doubted:
        if not kept or _best(parts[[*kept, each]], labels) > _best(
            parts[kept], labels
        ) + _SURE + np.log(len(doubted)):
            kept.append(each)
            continue
        likeness = np.corrcoef(parts[[each, *kept]].reshape(len(kept) + 1, -1))[0, 1:] * heirs[kept]
        if likeness.max() > _ALIKE:
            repeats[each] = kept[likeness.argmax()]
            gains[repeats[each]] += gains[each]
    gains *= np.isin(np.arange(len(parts)), kept)
    return gains / (gains.sum() or 1), repeats


def _likelihood(scores: Matrix, labels: Labels) -> tuple[float, Matrix]:
    """L, and its slope in each score. For numbers and tags, the errors are taken to be normal."""
    if labels.log_prior is None:
        errors = labels.deviations - scores
        variance = float(np.square(errors).mean()) + 1e-4
        return -errors.size / 2 * np.log(variance), errors / variance
    logs, truth = log_softmax(scores + labels.log_prior), labels.target.matrix
    return float(np.vdot(logs, truth)), truth - np.exp(logs)


def _best(parts: Matrix, labels: Labels) -> float:
    """The greatest L of a sum of those parts, with any positive weights and any bias."""
    design = np.stack([each / (each.std() + 1e-9) for each in parts])
    count, size, outputs = design.shape

    def loss(weights: Vector) -> tuple[float, Vector]:
        scores = np.tensordot(weights[:count], design, 1) + weights[count:]
        value, slopes = _likelihood(scores, labels)
        slope = np.append(np.tensordot(design, slopes), slopes.sum(axis=0))
        return -value / size, -slope / size

    start = np.append(np.full(count, 0.5 / count), np.zeros(outputs))
    bounds = [(0, None)] * count + [(None, None)] * outputs
    options = {"maxiter": 40, "ftol": 0.01 / size}
    return -size * minimize(loss, start, jac=True, bounds=bounds, options=options).fun
