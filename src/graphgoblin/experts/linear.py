"""Experts that are linear in operators' outputs: evidence = Σ_i S_i X_i W_i − offset."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphgoblin.experts.candidate import Candidate, Source
from graphgoblin.experts.ridge import ridge
from graphgoblin.experts.workspace import Workspace
from graphgoblin.graph import Columns, Graph, Indices, Matrix
from graphgoblin.operators import Basis, Operator, gram, multiply

_COVARIANCE_ROWS = 2048


@dataclass(frozen=True, eq=False)
class Table:
    """A signal under the first terms of a basis, at some nodes: all that a family needs."""

    signal: Columns
    values: Matrix
    """(terms, nodes, columns + 1); the last column is for a signal of ones."""

    @classmethod
    def of(cls, graph: Graph, signal: Columns, basis: Basis, nodes: Indices, terms: int) -> Table:
        parts = signal.collect(_tabulate, graph=graph, basis=basis, nodes=nodes, terms=terms)
        ones = basis.table(graph, np.ones((graph.size, 1), np.float32), nodes, terms)
        return cls(signal, np.concatenate([*parts, ones], axis=2))


@dataclass(frozen=True, eq=False)
class View:
    """S X or, if `averaged`, S X / S 1; for the first `width` columns of X."""

    operator: Operator
    table: Table
    averaged: bool = True
    width: int | None = None

    def rows(self) -> Matrix:
        """At the table's nodes."""
        return self._finish(self.operator.from_table(self.table.values))[:, : self.width]

    def times(self, graph: Graph, weights: Matrix) -> Matrix:
        """The view of all nodes, times `weights`. S (X W) has a column a class, not a feature."""
        signal = product(self.table.signal.leading(len(weights)), weights)
        signal = np.hstack([signal, np.ones((graph.size, 1), np.float32)])
        return self._finish(self.operator.apply(graph, signal))

    def _finish(self, sums: Matrix) -> Matrix:
        return means(sums) if self.averaged else sums[:, :-1]


def linear(
    workspace: Workspace, count: int, name: str, views: Sequence[View], reads: Source = "features"
) -> Candidate:
    """Ridge on the views side by side, with weights drawn a priori from N(0, Σ).

    Σ is the views' covariance over the probe. Classes tend to differ along the directions in which
    all nodes differ most, and with few labels this prior is worth a point or two of accuracy.
    """
    parts = [view.rows() for view in views]
    rows = np.hstack(parts)
    sample = rows[-_COVARIANCE_ROWS:]
    centred = sample - sample.mean(axis=0)
    variances, directions = np.linalg.eigh(gram(centred, centred).astype(np.float32))
    root = directions * np.sqrt(np.maximum(variances, 0) / max(variances[-1], 1e-30))
    fit = ridge(rows[:count] @ root, workspace.labels[:count])
    weights = root @ fit.weights
    shares = np.split(weights, np.cumsum([part.shape[1] for part in parts])[:-1])

    def predict() -> Matrix:
        pairs = zip(views, shares, strict=True)
        return sum((view.times(workspace.graph, share) for view, share in pairs), -fit.offset)

    evidence = workspace.with_held_out(rows @ weights - fit.offset, fit.held_out)
    return Candidate(name, reads, tuple(view.operator for view in views), evidence, predict)


def product(columns: Columns, weights: Matrix) -> Matrix:
    """X W, which adds up over the blocks of X."""
    return columns.total(multiply, columns.split(weights))


def means(sums: Matrix) -> Matrix:
    """Weighted sums whose last column sums ones, as weighted means; 0 where nothing was summed."""
    return sums[..., :-1] / np.maximum(sums[..., -1:], 1e-3)


def _tabulate(block: Matrix, graph: Graph, basis: Basis, nodes: Indices, terms: int) -> Matrix:
    return basis.table(graph, block, nodes, terms)
