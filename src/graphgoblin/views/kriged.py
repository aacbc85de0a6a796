"""The view and the head of a sum of kernels, one of which is an operator between the nodes."""

from collections.abc import Iterator
from dataclasses import dataclass

from graphgoblin.graph import Features, Indices, Matrix
from graphgoblin.learners.designs import Lifted
from graphgoblin.operators import Operator
from graphgoblin.runtime.stored import stored
from graphgoblin.views.description import Residuals, Run
from graphgoblin.views.labels import Propagated, nearby
from graphgoblin.views.structure import renumbered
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

    @property
    def grounds(self) -> tuple[View, ...]:
        return (*self.features.grounds, Propagated(self.operator))

    def columns(self, space: Workspace) -> Iterator[Run]:
        yield from self.features.columns(space)
        yield Residuals(self.duals.shape[1], nearby(space, self.operator), *self._seeds(space))

    def source(self, space: Workspace) -> Source:
        describe, signals = self.features.source(space)
        backend = space.backend
        residuals = space.cached(
            self, lambda: backend.apply(self.operator, backend.scatter(*self._seeds(space)))
        )
        return lambda own, *rows: side_by_side(describe(*rows), own), [residuals, *signals]

    def _seeds(self, space: Workspace) -> tuple[Indices, Matrix]:
        """The fitted nodes that this graph has, and their dual weights."""
        nodes = renumbered(space, self.size)[self.nodes]
        return nodes[nodes >= 0], self.duals[nodes >= 0]


@stored("head.kriged/1")
@dataclass(frozen=True, eq=False)
class KrigedHead:
    """Two heads on the features, plus the row's last columns as they are."""

    linear: Lifted
    kernel: Lifted

    def __call__(self, rows: Features) -> Matrix:
        width = self.linear.linear.weights.shape[0]
        return self.linear(rows[:, :width]) + self.kernel(rows[:, :width]) + rows[:, width:]
