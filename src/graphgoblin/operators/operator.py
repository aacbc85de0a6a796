"""Every operator is a weighted sum S = Σ_k c_k B_k over the terms of a basis.

The bases are powers of a step, its Chebyshev polynomials, and hop shells. Operators over one
basis differ only in their coefficients, so one pass over the graph serves them all.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from graphgoblin.graph import Features, Graph, Indices, Matrix
from graphgoblin.runtime.stored import stored


class Basis(Protocol):
    """A sequence of N × N matrices B_0, B_1, …, none of which is ever formed."""

    def table(self, graph: Graph, features: Features, nodes: Indices, terms: int) -> Matrix:
        """(B_k X)[nodes] for each k below `terms`, shape (terms, len(nodes), columns)."""

    def combine(self, graph: Graph, signal: Matrix, coefficients: Matrix) -> Matrix:
        """Σ_k (B_k signal) × coefficients[k], which has one coefficient for each column."""

    def rows(self, graph: Graph, nodes: Indices, coefficients: Matrix) -> Matrix:
        """Σ_k coefficients[k] × B_k[nodes, :], shape (len(nodes), N)."""


@stored("operator/1")
@dataclass(frozen=True)
class Operator:
    name: str
    basis: Basis
    coefficients: tuple[float, ...]

    @property
    def terms(self) -> int:
        return len(self.coefficients)

    @property
    def mean_length(self) -> float:
        """That of its walks, which is no less than its range. T_k reaches as far as k² steps do."""
        steps = np.arange(self.terms) ** getattr(self.basis, "growth", 1)
        return float(np.average(steps, weights=np.abs(self.coefficients)))

    def apply(self, graph: Graph, signal: Matrix) -> Matrix:
        """S signal, for a dense signal of shape (N, columns)."""
        return self.basis.combine(graph, signal, np.array(self.coefficients)[:, None])

    def at(self, graph: Graph, features: Features, nodes: Indices) -> Matrix:
        """(S X)[nodes], without the other rows and with sparse features kept sparse."""
        return self.from_table(self.basis.table(graph, features, nodes, self.terms))

    def from_table(self, table: Matrix) -> Matrix:
        """What `at` gives, from a table of the basis that a whole family can share."""
        used = np.flatnonzero(self.coefficients)
        span = slice(used[0], used[-1] + 1) if len(used) else slice(0, 1)
        return np.tensordot(np.array(self.coefficients[span], table.dtype), table[span], 1)

    def rows(self, graph: Graph, nodes: Indices) -> Matrix:
        """S[nodes, :], dense: for a few nodes only."""
        return self.basis.rows(graph, nodes, np.array(self.coefficients))


def apply_together(
    graph: Graph, operators: Sequence[Operator], signals: Sequence[Matrix]
) -> list[Matrix]:
    """Each operator on its own signal, with one pass over the graph for each distinct basis."""
    outputs: dict[int, Matrix] = {}
    for basis in dict.fromkeys(operator.basis for operator in operators):
        members = [index for index, operator in enumerate(operators) if operator.basis == basis]
        coefficients = np.zeros((max(operators[index].terms for index in members), len(members)))
        for column, index in enumerate(members):
            coefficients[: operators[index].terms, column] = operators[index].coefficients
        widths = [signals[index].shape[1] for index in members]
        signal = np.hstack([signals[index] for index in members])
        combined = basis.combine(graph, signal, np.repeat(coefficients, widths, axis=1))
        outputs.update(zip(members, np.hsplit(combined, np.cumsum(widths)[:-1]), strict=True))
    return [outputs[index] for index in range(len(operators))]
