"""All that a view may ask of a graph whose rows may be spread over several machines.

This backend holds the graph in one process. A view that needs more reads `graph` itself, and is
left out where that is None.
"""

from collections.abc import Callable
from functools import singledispatch
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from graphgoblin.graph import Database, Direction, Features, Graph, Indices, Matrix, Task
from graphgoblin.graph.graph import LARGE_GRAPH
from graphgoblin.operators import Basis, Operator
from graphgoblin.operators.neighbours import extremes, hops_to_nearest
from graphgoblin.runtime.threads import blocks, computed_once, parallel_map

Signal = Any
"""A matrix with a row for each node, wherever it is. Only its backend looks inside."""

_ROWS = 4096


class Backend:
    is_local = True
    """Whether all the work is done in this process."""

    def __init__(self, graph: Graph, features: Features | None) -> None:
        self.graph: Graph | None = graph
        self.features: Signal | None = features
        self.width = 0 if features is None else features.shape[1]
        self.size, self.directed, self.weighted = graph.size, graph.directed, graph.weighted
        self.entries = graph.links().nnz
        """The work of one step: each edge counts at both its ends."""
        self._graph = graph

    @staticmethod
    def of(task: Task) -> "Backend":
        """Dated examples get no graph, as no walk over one heeds their dates."""
        table = task.examples.table
        return backend_for(task.database.alone(table) if task.is_dated else task.database, table)

    @property
    def large(self) -> bool:
        """Whether arrays with a row for each node are what takes the time and the memory."""
        return self.size >= LARGE_GRAPH

    def map(self, function: Callable[..., Matrix], *signals: Signal) -> Signal:
        """The dense signal whose rows are `function` of those of `signals`, a block at a time."""
        pieces, allocate = blocks(self.size, _ROWS), computed_once()
        if len(pieces) == 1:
            return function(*(signal[pieces[0]] for signal in signals))

        def fill(rows: slice) -> Matrix:
            part = function(*(signal[rows] for signal in signals))
            out = allocate(None, lambda: np.empty((self.size, part.shape[1]), part.dtype))
            out[rows] = part
            return out

        return parallel_map(fill, pieces)[0]

    def rows(self, signal: Signal, nodes: Indices | slice) -> Any:
        """Those rows, in this process."""
        return signal[nodes]

    def scatter(self, nodes: Indices, rows: Matrix) -> Signal:
        """The signal with `rows` at the distinct `nodes`, and zeros elsewhere."""
        signal = np.zeros((self.size, rows.shape[1]), np.float32)
        signal[nodes] = rows
        return signal

    def degrees(self, direction: Direction = "both", *, weighted: bool = False) -> Signal:
        """One column: the number of a node's neighbours, or the weight of its edges to them."""
        links = self._graph.links(direction, weighted=weighted)
        degrees = links.sum(axis=1) if weighted else np.diff(links.indptr)
        return degrees.astype(np.float32)[:, None]

    def apply(self, operator: Operator, signal: Signal) -> Signal:
        """S signal, for a dense signal."""
        return operator.apply(self._graph, signal)

    def table(self, basis: Basis, signal: Signal, nodes: Indices, terms: int) -> Matrix:
        """(B_k signal)[nodes] for each k below `terms`, in this process."""
        return basis.table(self._graph, signal, nodes, terms)

    def extremes(self, signal: Signal) -> Signal:
        """Each column's least value among a node's neighbours, then its greatest; 0 if none."""
        return extremes(self._graph.links(), signal)

    def reached(self, sources: Indices, hops: int) -> Signal:
        """One column of flags: whether a node is within `hops` of one of `sources`."""
        return hops_to_nearest(self._graph.links(), sources, 1, hops)[0] >= 0

    def connected(self, sources: Indices) -> Signal:
        """One column of flags: whether a path of any length leads to one of `sources`."""
        links = self._graph.links()
        # SciPy would copy the values to float64 and never read them. The links are symmetric, so
        # their strong components will do, and those need no transposed copy either.
        ones = np.broadcast_to(1.0, links.nnz)
        pattern = sparse.csr_array((ones, links.indices, links.indptr), links.shape)
        count, component = connected_components(pattern, connection="strong")
        return (np.bincount(component[sources], minlength=count) > 0)[component, None]


@singledispatch
def backend_for(database: Database, table: str) -> Backend:
    """For the nodes of that table. A kind of database that lives elsewhere registers its own."""
    return Backend(database.graph(table), database.table(table).features)
