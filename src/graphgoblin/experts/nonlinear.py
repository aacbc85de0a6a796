"""Experts that are not linear in their inputs, yet still closed-form."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graphgoblin.experts.candidate import Candidate, Source
from graphgoblin.experts.ridge import kernel_ridge, ridge
from graphgoblin.experts.workspace import Workspace
from graphgoblin.graph import Features, Indices, Matrix, dense
from graphgoblin.operators import Operator
from graphgoblin.runtime.threads import blocks, parallel_map

Kernel = Callable[[Features], Callable[[Features], Matrix]]
"""Given the fitted rows, the map from other rows to their kernel values with them."""

_HINGES = 448
_MOST_KERNEL_VALUES = 1e9
_BLOCK = 512
_MOST_BLOCKS = 512  # A block that searches the graph first clears a word for every node.


@dataclass(frozen=True, eq=False)
class Inputs:
    """A description of every node, made on demand for a block of nodes at a time."""

    name: str
    reads: Source
    operators: tuple[Operator, ...]
    probe: Features
    at: Callable[[Indices], Features]


def in_blocks(workspace: Workspace, evidence: Callable[[Indices], Matrix]) -> Matrix:
    """`evidence` for all nodes."""
    nodes = np.arange(workspace.graph.size)
    pieces = blocks(len(nodes), max(_BLOCK, len(nodes) // _MOST_BLOCKS))
    return np.vstack(parallel_map(lambda rows: evidence(nodes[rows]), pieces))


def kernel_expert(workspace: Workspace, count: int, inputs: Inputs, kernel: Kernel) -> Candidate:
    """Kernel ridge, on no more labels than every node can be compared with."""
    affordable = max(int(_MOST_KERNEL_VALUES / workspace.graph.size), 256)
    count = min(count, workspace.budget.kernel_labels, affordable)
    compare = kernel(inputs.probe[:count])
    values = compare(inputs.probe)
    fit = kernel_ridge(values[:count], workspace.labels[:count])
    return Candidate(
        f"Kernel({inputs.name})",
        inputs.reads,
        inputs.operators,
        workspace.with_held_out(fit(values), fit.held_out),
        lambda: in_blocks(workspace, lambda nodes: fit(compare(inputs.at(nodes)))),
    )


def hinge_expert(workspace: Workspace, count: int, inputs: Inputs) -> Candidate:
    """Ridge on random ReLU features, whose cost, unlike a kernel's, is linear in the labels."""
    lift = hinges(inputs.probe, workspace.random(inputs.name))
    rows = lift(inputs.probe)
    fit = ridge(rows[:count], workspace.labels[:count])
    return Candidate(
        f"Hinges({inputs.name})",
        inputs.reads,
        inputs.operators,
        workspace.with_held_out(fit(rows), fit.held_out),
        lambda: in_blocks(workspace, lambda nodes: fit(lift(inputs.at(nodes)))),
    )


def radial(fitted: Features, *, cusp: bool = True) -> Callable[[Features], Matrix]:
    """exp(−2 r) or, without the cusp, exp(−2 r²), where r is 1 for a typical pair of rows."""
    standardise = scaler(fitted)

    def coordinates(rows: Features) -> Matrix:
        # In float64, or cancellation would blur the cusp that tells twins from near-twins.
        points = standardise(rows) / np.sqrt(2.0 * rows.shape[1], dtype=float)
        return np.column_stack([points, np.square(points).sum(axis=1), np.ones(len(points))])

    others = coordinates(fitted)
    others = np.column_stack([-2 * others[:, :-2], others[:, -1], others[:, -2]])

    def compare(rows: Features) -> Matrix:
        values = np.abs(coordinates(rows) @ others.T, dtype=np.float32)
        if cusp:
            np.sqrt(values, out=values)
        values *= -2
        return np.exp(values, out=values)

    return compare


def overlap(fitted: Features) -> Callable[[Features], Matrix]:
    """cosine + cosine⁴ of sparse unit rows: rows that nearly coincide count for much more."""
    columns = fitted.T.tocsr()  # type: ignore[union-attr]

    def compare(rows: Features) -> Matrix:
        values = rows @ columns
        values.data += np.square(np.square(values.data))
        return dense(values)

    return compare


def hinges(reference: Matrix, random: np.random.Generator) -> Callable[[Matrix], Matrix]:
    """The map from rows to [rows, random ReLU features], each of at most three columns.

    Like shallow trees, sparse hinges find interactions without mixing in the idle columns.
    """
    standardise = scaler(reference)
    directions = np.zeros((reference.shape[1], _HINGES), np.float32)
    chosen = random.integers(reference.shape[1], size=(3, _HINGES))
    directions[chosen, np.arange(_HINGES)] = random.standard_normal(chosen.shape)
    directions /= np.linalg.norm(directions, axis=0)
    knots = standardise(reference[random.integers(len(reference), size=_HINGES)])
    biases = np.einsum("hc,ch->h", knots, directions)

    def lift(rows: Matrix) -> Matrix:
        rows = standardise(rows)
        return np.hstack([rows, np.maximum(rows @ directions - biases, 0)])

    return lift


def scaler(reference: Matrix) -> Callable[[Matrix], Matrix]:
    """The map that standardises columns as they are in `reference`, and clips outliers."""
    centre, spread = reference.mean(axis=0), reference.std(axis=0)
    scale = (spread > 1e-5) / np.maximum(spread, 1e-5)
    return lambda rows: np.clip((rows - centre) * scale, -5, 5)
