"""One kernel ridge on a sum of kernels: of the features, and of the graph between labelled nodes.

    K = a ⟨x, x′⟩ + b exp(−2 ‖x − x′‖) + Σ_α c_α PageRank_α[u, v]

The graph's kernels then fit what the features leave over, which separate experts cannot.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from graphgoblin.auto.attempts import Attempt, Split, taken
from graphgoblin.auto.families import neighbours, sole
from graphgoblin.graph import Matrix, Vector
from graphgoblin.learners.designs import LaplacianKernel, Lifted, Scaler
from graphgoblin.learners.ridge import Linear, kernel_ridge, ridge_in_folds
from graphgoblin.operators import Operator, Step, page_rank
from graphgoblin.operators.device import device
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.threads import blocks, parallel_map
from graphgoblin.views.kriged import Kriged, KrigedHead
from graphgoblin.views.view import Joined, View
from graphgoblin.views.workspace import Workspace

_DAMPINGS = (0.5, 0.9, 0.98)
_MOST_WORK = 3e9
"""Multiplications, to spread a column for each label."""
_WEIGHING_LABELS = 640
_WEIGHING_STEPS = 8


def kriging(split: Split, own: View) -> Iterator[Attempt]:
    space, backend = split.space, split.space.backend
    step = Step(symmetric=True, weighted=backend.weighted)
    operators = [page_rank(damping, step, tolerance=1e-2) for damping in _DAMPINGS]
    count = len(space.shown.nodes)
    work = count * backend.entries * operators[-1].terms
    if not (backend.graph and 0 < work <= _MOST_WORK and count <= split.budget.kernel_labels):
        return
    report("fitting a sum of kernels")
    features = Joined((own, neighbours(space, 1)))
    rows, fitted = features.rows(space)[split.design_rows.scored], split.compared + split.rows
    scaler = Scaler.fit(rows)
    points, laplacian = scaler(rows), LaplacianKernel(scaler, rows[fitted], False)
    affinities = space.cached("affinities", lambda: _affinities(space, operators, split))
    is_whole = len(split.rows) == count
    kernels = [each if is_whole else each[:, split.rows] for each in affinities]
    kernels = [points @ points[fitted].T, laplacian(rows), *kernels]

    some = slice(_WEIGHING_LABELS)
    weights, noise = _weights(
        [each[fitted[some], some] for each in kernels], split.labels.contrast[some]
    )
    total = np.empty_like(kernels[0])

    def add(block: slice) -> None:
        pairs = zip(weights.astype(np.float32), kernels, strict=True)
        total[block] = sum(weight * each[block] for weight, each in pairs)

    parallel_map(add, blocks(len(total), 32))
    square = taken(total, fitted)
    penalty = noise / max(float(square.diagonal().mean() - square.mean()), 1e-9)
    if split.folds.allow_leave_one_out:
        fit = kernel_ridge(square, split.labels, penalty, tune=False)
    else:
        fit = ridge_in_folds(square, split.labels, split.folds, True, penalty, tune=False)
    scores, duals = fit.head(total), fit.head.weights
    scores[fitted] = fit.held_out

    series = np.zeros(operators[-1].terms)
    for weight, each in zip(weights[2:], operators, strict=True):
        series[: each.terms] += weight * np.array(each.coefficients)
    mixed = Operator("PageRank", operators[-1].basis, tuple(series.tolist()))
    view = Kriged(features, mixed, space.shown.nodes[split.rows], duals, backend.size)
    head = KrigedHead(
        Lifted(scaler, Linear(np.float32(weights[0]) * points[fitted].T @ duals, fit.head.offset)),
        Lifted(laplacian, Linear(np.float32(weights[1]) * duals, 0 * fit.head.offset)),
    )
    yield Attempt.of(
        sole("kriging", view, None, "Kernel({})"), None, view, lambda: head, scores, split
    )


def _affinities(space: Workspace, operators: Sequence[Operator], split: Split) -> Matrix:
    """Each operator's S[u, v], for the scored nodes u and all labelled nodes v, from one series."""
    backend, nodes, last = space.backend, space.shown.nodes, operators[-1]
    scored = space.probe[split.design_rows.scored]
    affinities = np.empty((len(operators), len(scored), len(nodes)), np.float32)

    def fill(block: slice) -> None:
        seeds = backend.scatter(nodes[block], np.eye(block.stop - block.start, dtype=np.float32))
        table = backend.table(last.basis, seeds, scored, last.terms)
        for operator, each in zip(operators, affinities, strict=True):
            each[:, block] = operator.from_table(table)

    parallel_map(fill, blocks(len(nodes), 32))
    return affinities


def _weights(kernels: Sequence[Matrix], targets: Matrix) -> tuple[Vector, float]:
    """Each kernel's weight and the noise's variance, of about the greatest marginal likelihood.

    Where its slope is 0, αᵀ K_k α = tr(K⁻¹ K_k) for α = K⁻¹ y, so each step scales by their ratio.
    """
    count, outputs = targets.shape
    stack = np.stack([*kernels, np.eye(count, dtype=np.float32)])
    stack[:-1] -= stack[:-1].mean(axis=1, keepdims=True)
    stack[:-1] -= stack[:-1].mean(axis=2, keepdims=True)
    flat, targets = stack.reshape(len(stack), -1), targets - targets.mean(axis=0)
    weights = 1 / (len(stack) * np.maximum(np.einsum("kuu->k", stack) / count, 1e-6))
    for _ in range(_WEIGHING_STEPS):
        root = device.get().inverse_root((weights.astype(np.float32) @ flat).reshape(count, count))
        if root is None:
            break
        inverse = root.T @ root
        duals = inverse @ targets
        fits, sizes = flat @ (duals @ duals.T).ravel() / outputs, flat @ inverse.ravel()
        # The 1s keep few labels from silencing a kernel.
        weights *= (np.maximum(weights * fits, 0) + 1) / (np.maximum(weights * sizes, 0) + 1)
        weights[-1] = max(weights[-1], 0.01)
    return weights[:-1], float(weights[-1])
