"""One hop of propagation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from graphgoblin.graph import Direction, Graph, Matrix, Sparse
from graphgoblin.graph.graph import pattern
from graphgoblin.operators.products import gather


@dataclass(frozen=True)
class Step:
    """M = D⁻¹ A or, if `symmetric`, D^-½ A D^-½. A node without neighbours has a zero row."""

    direction: Direction = "both"
    loops: Literal["none", "added", "stored"] = "none"
    """Self-loops: none, one of average weight on every node, or those that the graph came with."""
    symmetric: bool = False
    weighted: bool = False

    def bind(
        self, graph: Graph, dtype: DTypeLike, *, transposed: bool = False
    ) -> Callable[[Matrix], Matrix]:
        """The function signal → M signal, or Mᵀ signal, for signals of type `dtype`."""
        matrix = self._matrix(graph)
        degrees = matrix @ np.ones(graph.size) if self.weighted else np.diff(matrix.indptr)
        average_weight = degrees.sum() / matrix.nnz if matrix.nnz else 1.0
        loop = average_weight if self.loops == "added" else 0.0
        inverse = np.divide(1, degrees + loop, out=np.zeros(graph.size), where=degrees + loop > 0)
        if transposed and graph.directed and self.direction != "both":
            matrix = matrix.T.tocsr()
        if self.symmetric:
            root = np.sqrt(inverse).astype(dtype)
            return lambda signal: gather(matrix, signal * root[:, None], root, loop)
        inverse = inverse.astype(dtype)
        if transposed:
            ones = np.ones_like(inverse)
            return lambda signal: gather(matrix, signal * inverse[:, None], ones, loop)
        return lambda signal: gather(matrix, signal, inverse, loop)

    def _matrix(self, graph: Graph) -> Sparse:
        if self.loops != "stored":
            return graph.links(self.direction, weighted=self.weighted)
        stored = (graph.undirected() if self.direction == "both" else graph).adjacency
        if self.direction == "in":
            stored = stored.T.tocsr()
        return stored if self.weighted else pattern(stored)
