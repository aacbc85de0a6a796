"""Operators that users define."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphgoblin.errors import InputError
from graphgoblin.graph import Features, Graph, Indices, Matrix, Sparse, dense
from graphgoblin.operators.operator import Operator
from graphgoblin.runtime.threads import blocks

_LARGEST = 1e15  # Sums of squares must fit in float32.


@dataclass(frozen=True, eq=False)
class OperatorFamily:
    """Linear maps S(parameter) on node signals, for the search to try beside its own.

    Args:
        name: What results call it.
        apply: `apply(adjacency, signal, parameter)` returns S signal, in the shape of `signal`,
            (nodes, columns). `adjacency` is a SciPy CSR array. Both are copies.
        parameters: The values to choose from, in order, so that neighbours behave alike.
    """

    name: str
    apply: Callable[[Sparse, Matrix, Any], Any]
    parameters: Sequence[Any]

    def __post_init__(self) -> None:
        if not len(self.parameters):
            raise InputError(f"The family '{self.name}' has no parameters. Give at least one.")


def member(family: OperatorFamily, index: int) -> Operator:
    """The family's operator at its parameter of that index."""
    parameter = family.parameters[index]
    shown = f"{parameter:.3g}" if isinstance(parameter, float) else parameter
    return Operator(f"{family.name}({shown})", _Opaque(family, index), (1.0,))


@dataclass(frozen=True)
class _Opaque:
    """A basis of one term, which is known only by its product with a signal."""

    family: OperatorFamily
    index: int

    def table(self, graph: Graph, features: Features, nodes: Indices, terms: int) -> Matrix:
        return self._apply(graph, dense(features))[None, nodes]

    def combine(self, graph: Graph, signal: Matrix, coefficients: Matrix) -> Matrix:
        return self._apply(graph, signal) * coefficients[0].astype(signal.dtype)

    def rows(self, graph: Graph, nodes: Indices, coefficients: Matrix) -> Matrix:
        """Without the transpose, even a few rows take every column of S."""
        rows = np.empty((len(nodes), graph.size), np.float32)
        for block in blocks(graph.size, 256):
            columns = np.eye(graph.size, block.stop - block.start, -block.start, np.float32)
            rows[:, block] = coefficients[0] * self._apply(graph, columns)[nodes]
        return rows

    def _apply(self, graph: Graph, signal: Matrix) -> Matrix:
        parameter = self.family.parameters[self.index]
        output = np.asarray(self.family.apply(graph.adjacency.copy(), signal.copy(), parameter))
        if output.shape != signal.shape or not (np.abs(output) < _LARGEST).all():
            raise InputError(
                f"At {parameter!r}, the family '{self.family.name}' must return finite values of "
                f"the signal's shape, {signal.shape}, under {_LARGEST:g} in size. Normalise it, "
                "and check it on nodes without edges."
            )
        return output.astype(signal.dtype, copy=False)
