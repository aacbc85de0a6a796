"""The two distances that a range is measured in. Both ignore edges' directions and weights."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from graphgoblin.graph import Graph, Indices, Matrix, Vector
from graphgoblin.operators.hops import UNREACHED, hop_distances
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.threads import blocks

Distances = Callable[[Indices, Vector], Matrix]
"""(sources, a mask of the wanted nodes) → shape (sources, N), UNREACHED where no path leads.

Only the wanted nodes' columns need be right.
"""

_SOLVES_AT_ONCE = 32


class Resistance:
    """Effective resistance, with one ohm on each edge: R(u, v) = G[u,u] + G[v,v] − 2 G[u,v].

    G is the inverse of the Laplacian with one node of each component wired to the ground. No
    current takes that wire when it enters at u and leaves at v, so it changes no resistance.
    """

    def __init__(self, graph: Graph) -> None:
        links = graph.links().astype(float)
        _, self._components = sparse.csgraph.connected_components(links, directed=False)
        degrees = links.sum(axis=1)
        degrees[np.unique(self._components, return_index=True)[1]] += 1
        report("factorising the Laplacian")
        # The matrix is positive definite, so it needs no pivoting and keeps a symmetric ordering.
        self._factors = splu(
            sparse.csc_array(sparse.diags_array(degrees) - links),
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0,
            options={"SymmetricMode": True},
        )
        self._diagonal = np.zeros(graph.size)
        """G[v,v], which is positive, or 0 until it is wanted: each entry costs a solve."""

    def __call__(self, sources: Indices, wanted: Vector) -> Matrix:
        rows = self._rows(sources)
        missing = np.flatnonzero(wanted & (self._diagonal == 0))
        for block in blocks(len(missing), _SOLVES_AT_ONCE):
            report(f"finding resistances: {block.start:,} of {len(missing):,} nodes")
            self._rows(missing[block])
        resistances = np.maximum(self._diagonal[sources, None] + self._diagonal - 2 * rows, 0)
        connected = self._components[sources, None] == self._components
        return np.where(connected, resistances, UNREACHED)

    def _rows(self, nodes: Indices) -> Matrix:
        """G[nodes, :]. Their entries on the diagonal are kept."""
        currents = np.arange(len(self._diagonal)) == nodes[:, None]
        rows = self._factors.solve(currents.T.astype(float)).T
        self._diagonal[nodes] = rows[currents]
        return rows


def _hops(graph: Graph, sources: Indices, wanted: Vector) -> Matrix:
    return hop_distances(graph, sources)


DISTANCES: dict[str, Callable[[Graph], Distances]] = {
    "hops": lambda graph: partial(_hops, graph),
    "resistance": Resistance,
}


def node_ranges(influence: Matrix, sources: Indices, distances: Distances) -> Vector:
    """Σ_v I[u,v] d(u,v) / Σ_v I[u,v] for each source u, over the v that a path leads to.

    `influence` has shape (maps, sources, N), and the result (maps, sources). A zero row gives 0.
    """
    lengths = distances(sources, np.count_nonzero(influence, axis=(0, 1)) > 0)
    totals, reach = (
        np.einsum("muv,uv->mu", influence, factor, dtype=float)
        for factor in (lengths != UNREACHED, np.maximum(lengths, 0))
    )
    return np.divide(reach, totals, out=np.zeros_like(totals), where=totals > 0)
