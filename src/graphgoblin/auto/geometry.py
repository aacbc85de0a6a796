"""What a sample of hop distances tells the search: how far to look, and how far a view looks."""

from functools import cached_property

import numpy as np

from graphgoblin.auto.budget import Budget
from graphgoblin.graph import Indices, Matrix
from graphgoblin.operators import Chebyshev, Operator, Ruler, Shells, affordable_horizon
from graphgoblin.operators.hops import UNREACHED
from graphgoblin.runtime.threads import computed_once
from graphgoblin.views.backend import Backend
from graphgoblin.views.paths import PathFeatures, PathLabels
from graphgoblin.views.view import Joined, View

_SOURCES = 15
_NEAR_BALL = 1500


class Geometry:
    """Without the whole graph, as on a cluster, the horizons are 0."""

    def __init__(
        self, backend: Backend, labelled: Indices, budget: Budget, random: np.random.Generator
    ) -> None:
        self._ruler = Ruler.sampled(backend.graph, random, _SOURCES) if backend.graph else None
        self._labelled, self._cached = labelled, computed_once()
        sizes = self._ruler.shell_sizes if self._ruler else np.ones(1)
        self.diameter = len(sizes) - 1
        """The longest distance in the sample."""

        def horizon(ball: float) -> int:
            return min(affordable_horizon(sizes, ball), budget.most_hops) if self._ruler else 0

        self.horizon = horizon(max(budget.hop_pairs / backend.size, budget.hop_ball))
        """How far hop shells reach."""
        self.near_horizon = min(horizon(min(_NEAR_BALL, backend.size / 2)), self.horizon)
        """How far a node's surroundings reach: past it, they are much the same for all nodes."""

    @cached_property
    def hops_to_a_label(self) -> int:
        """The median, over the sampled nodes that have a path to one."""
        if self._ruler is None:
            return 1
        distances = self._ruler.distances[:, self._labelled]
        nearest = [row[row > 0].min() for row in distances if (row > 0).any()]
        return int(np.median(nearest)) if nearest else 1

    def range(self, view: View) -> float:
        """The mean distance from a node to those whose data the view reads."""
        if isinstance(view, Joined):
            return float(np.mean([self.range(part) for part in view.parts]))
        if isinstance(view, PathFeatures | PathLabels):
            return float(len(view.path))
        return self._cached(view, lambda: float(np.mean(list(map(self._range, view.operators)))))

    def _range(self, operator: Operator) -> float:
        weights = np.abs(operator.coefficients)
        if self._ruler is None:  # The mean length of its walks, which is no less.
            steps = np.arange(operator.terms) ** (2 if isinstance(operator.basis, Chebyshev) else 1)
            return float(weights @ steps / weights.sum())
        # A few lengths of table serve all operators over a basis.
        terms = next(each for each in (3, 12, 25, operator.terms) if each >= operator.terms)
        table = self._cached((operator.basis, terms), lambda: self._table(operator, terms))
        reach, totals = np.tensordot(weights, table[: operator.terms], 1)
        return float(np.divide(reach, totals, out=np.zeros_like(totals), where=totals > 0).mean())

    def _table(self, operator: Operator, terms: int) -> Matrix:
        """Σ_v B_k[u, v] d(u, v) and Σ_v B_k[u, v] for each sampled u, shape (terms, 2, sample)."""
        assert self._ruler is not None
        if isinstance(operator.basis, Shells):
            sizes = np.array(
                [
                    np.bincount(row + 1, minlength=terms + 1)[1 : terms + 1]
                    for row in self._ruler.distances
                ]
            ).T
            return np.stack([sizes * np.arange(terms)[:, None], sizes], axis=1).astype(float)
        graph, nodes = self._ruler.graph, self._ruler.nodes
        # Row u of a term, times the distances from u, is that term applied to them, read at u.
        signal = np.ones((graph.size, len(nodes) + 1), np.float32)
        signal[:, :-1] = np.where(self._ruler.distances == UNREACHED, 0, self._ruler.distances).T
        table = operator.basis.table(graph, signal, nodes, terms)
        return np.stack([np.diagonal(table, axis1=1, axis2=2), table[:, :, -1]], axis=1)
