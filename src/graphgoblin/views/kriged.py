"""The view and the head of a sum of kernels, one of which is an operator between the nodes."""

from dataclasses import dataclass

import numpy as np

from graphgoblin.graph import Features, Indices, Matrix
from graphgoblin.learners.designs import Lifted
from graphgoblin.operators import Operator
from graphgoblin.runtime.stored import stored
from graphgoblin.views.backend import Signal
from graphgoblin.views.view import Source, View, side_by_side
from graphgoblin.views.workspace import Workspace


@stored("view.kriged/1")
@dataclass(frozen=True, eq=False)
class Kriged(View):
    """[features | S α], where α holds the dual weights at the fitted `nodes` of `size`."""

    features: View
    operator: Operator
    nodes: Indices
    duals: Matrix
    size: int
    needs = "nodes"
    reads = "labels"

    @property
    def name(self) -> str:
        return f"{self.features.name} | residuals by {self.operator.name}"

    @property
    def operators(self) -> tuple[Operator, ...]:
        return (*self.features.operators, self.operator)

    @property
    def reach(self) -> int:
        return self.operator.terms - 1

    def source(self, space: Workspace) -> Source:
        describe, signals = self.features.source(space)
        residuals = space.cached(self, lambda: self._spread(space))
        return lambda own, *rows: side_by_side(describe(*rows), own), [residuals, *signals]

    def _spread(self, space: Workspace) -> Signal:
        nodes = self.nodes
        if space.origin is not None:
            places, kept = np.full(self.size, -1), np.flatnonzero(space.origin >= 0)
            places[space.origin[kept]] = kept
            nodes = places[nodes]
        seeds = space.backend.scatter(nodes[nodes >= 0], self.duals[nodes >= 0])
        return space.backend.apply(self.operator, seeds)


@stored("head.kriged/1")
@dataclass(frozen=True, eq=False)
class KrigedHead:
    """Two heads on the features, plus the row's last columns as they are."""

    linear: Lifted
    kernel: Lifted

    def __call__(self, rows: Features) -> Matrix:
        width = self.linear.linear.weights.shape[0]
        return self.linear(rows[:, :width]) + self.kernel(rows[:, :width]) + rows[:, width:]
