"""How far an operator looks (Bamberger et al. 2025), from a sample of its rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphgoblin.graph import Graph, Indices, Matrix, Vector
from graphgoblin.operators.hops import UNREACHED, Shells, hop_distances
from graphgoblin.operators.operator import Basis, Operator

_MOST_DISTANCES = 1 << 23


@dataclass(frozen=True, eq=False)
class DistanceSample:
    """The hop distances from a uniform sample of nodes. Means over it are unbiased."""

    graph: Graph
    nodes: Indices

    @classmethod
    def drawn(cls, graph: Graph, random: np.random.Generator, count: int = 64) -> DistanceSample:
        """Sample `count` nodes, or fewer where their distances would fill too much memory."""
        count = min(count, graph.size, max(_MOST_DISTANCES // graph.size, 4))
        return cls(graph, random.choice(graph.size, count, replace=False))

    @cached_property
    def distances(self) -> Matrix:
        """Shape (sample, N)."""
        return hop_distances(self.graph, self.nodes)

    @cached_property
    def shell_sizes(self) -> Vector:
        """The mean number of nodes at each distance from a node, from 0 hops to the most seen."""
        return np.bincount(self.distances[self.distances != UNREACHED]) / len(self.nodes)

    def range(self, operator: Operator) -> float:
        """The mean over nodes u of Σ_v |S[u,v]| d(u,v) / Σ_v |S[u,v]|; a zero row counts as 0."""
        influence = np.abs(operator.rows(self.graph, self.nodes))
        totals = influence.sum(axis=1, dtype=float)
        # A pair without a path has no influence, so its stand-in distance adds nothing.
        reach = np.einsum("uv,uv->u", influence, self.distances, dtype=float)
        return _mean_ratio(reach, totals)

    def table(self, basis: Basis, terms: int) -> Matrix:
        """Σ_v B_k[u, v] d(u, v) and Σ_v B_k[u, v] for each sampled u, shape (terms, 2, sample)."""
        if isinstance(basis, Shells):
            counts = [np.bincount(row + 1, minlength=terms + 1) for row in self.distances]
            sizes = np.array([each[1 : terms + 1] for each in counts], float).T
            return np.stack([sizes * np.arange(terms)[:, None], sizes], axis=1)
        # Row u of a term, times the distances from u, is that term applied to them, read at u.
        signal = np.ones((self.graph.size, len(self.nodes) + 1), np.float32)
        signal[:, :-1] = np.maximum(self.distances, 0).T
        table = basis.table(self.graph, signal, self.nodes, terms)
        return np.stack([np.diagonal(table, axis1=1, axis2=2), table[:, :, -1]], axis=1)


def range_from_table(operator: Operator, table: Matrix) -> float:
    """`DistanceSample.range`, from a table that a family shares. Exact if no entries cancel."""
    return _mean_ratio(*np.tensordot(np.abs(operator.coefficients), table[: operator.terms], 1))


def _mean_ratio(reach: Vector, totals: Vector) -> float:
    return float(np.divide(reach, totals, out=np.zeros_like(totals), where=totals > 0).mean())
