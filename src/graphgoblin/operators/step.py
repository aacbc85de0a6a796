"""One hop of propagation."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from graphgoblin.graph import Direction, Graph, Sparse, Vector
from graphgoblin.graph.graph import pattern
from graphgoblin.runtime.stored import stored


@dataclass(frozen=True, eq=False)
class Transition:
    """M = diag(1 / entry) diag(scale) (matrix + loop I) diag(entry).

    The outer factors cancel between steps, so a series scales its signal once on the way in and
    once on the way out, and each step is a single pass over the edges.
    """

    matrix: Sparse
    loop: float
    scale: Vector
    entry: Vector


@stored("step/1")
@dataclass(frozen=True)
class Step:
    """M = D⁻¹ A or, if `symmetric`, D^-½ A D^-½. A node without neighbours has a zero row."""

    direction: Direction = "both"
    loops: Literal["none", "added", "stored"] = "none"
    """Self-loops: none, one of average weight on every node, or those that the graph came with."""
    symmetric: bool = False
    """Only for the direction "both"."""
    weighted: bool = False

    def on(self, graph: Graph, *, transposed: bool = False) -> Transition:
        """M, or its transpose, on this graph."""
        matrix = self._matrix(graph)
        weighted = self.weighted and graph.weighted
        degrees = matrix.sum(axis=1, dtype=float) if weighted else np.diff(matrix.indptr)
        average_weight = degrees.sum() / matrix.nnz if matrix.nnz else 1.0
        loop = average_weight if self.loops == "added" else 0.0
        scale = 1 / np.where(degrees + loop > 0, degrees + loop, 1)
        if transposed and graph.directed and self.direction != "both":
            matrix = matrix.T.tocsr()
        return Transition(matrix, loop, scale, scale ** (0.5 if self.symmetric else transposed))

    def _matrix(self, graph: Graph) -> Sparse:
        if self.loops != "stored":
            return graph.links(self.direction, weighted=self.weighted)
        stored = (graph.undirected() if self.direction == "both" else graph).adjacency
        if self.direction == "in":
            stored = stored.T.tocsr()
        return stored if self.weighted else pattern(stored)
