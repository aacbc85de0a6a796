"""Means over the nodes whose hop distance lies in a band, with directions ignored."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphgoblin.graph import Features, Graph, Indices, Matrix, dense
from graphgoblin.operators.hops import Shells, hop_distances
from graphgoblin.operators.operator import Operator


@dataclass(frozen=True)
class Bands:
    """B_k averages over the nodes more than limits[k] hops away, and at most limits[k + 1].

    The band after the last limit has no end. It is taken as a node's whole component less the
    ball around the node, so that no search goes past that limit. An empty band gives 0.
    """

    limits: tuple[int, ...]

    def operators(self) -> list[Operator]:
        """One for each band, the endless one last."""
        spans = [
            f"{high}" if high == low + 1 else f"{low + 1}..{high}"
            for low, high in zip(self.limits, (*self.limits[1:], ""), strict=True)
        ]
        return [
            Operator(f"Mean({span})", self, (0.0,) * k + (1.0,)) for k, span in enumerate(spans)
        ]

    def table(self, graph: Graph, features: Features, nodes: Indices, terms: int) -> Matrix:
        def sums(signal: Features) -> Matrix:
            shells = Shells().table(graph, signal, nodes, self.limits[-1] + 1)
            total = np.tensordot(self._signs[:terms], shells, 1)
            if terms == len(self.limits):
                total[-1] += _component_sums(graph, signal, nodes)
            return total

        return _means(sums(features), sums(np.ones((graph.size, 1), np.float32)))

    def combine(self, graph: Graph, signal: Matrix, coefficients: Matrix) -> Matrix:
        coefficients = np.broadcast_to(coefficients, (len(coefficients), signal.shape[1]))
        bands, columns = np.nonzero(coefficients)
        # One column for each pair that is wanted, and one of ones to count each band's nodes.
        counting = np.ones((graph.size, len(coefficients)), signal.dtype)
        wanted = np.hstack([signal[:, columns], counting])
        band_of = np.concatenate([bands, np.arange(len(coefficients))])
        sums = Shells().combine(graph, wanted, self._signs[band_of].T)
        endless = band_of == len(self.limits) - 1
        sums[:, endless] += _component_sums(graph, wanted[:, endless], np.arange(graph.size))
        means = _means(sums[:, : len(bands)], sums[:, len(bands) + bands])
        out = np.zeros_like(signal)
        np.add.at(out.T, columns, (means * coefficients[bands, columns].astype(out.dtype)).T)
        return out

    def rows(self, graph: Graph, nodes: Indices, coefficients: Matrix) -> Matrix:
        band_of = np.searchsorted(self.limits, hop_distances(graph, nodes)) - 1
        rows = np.zeros(band_of.shape, np.float32)
        for band in np.flatnonzero(coefficients):
            inside = (band_of == band).astype(np.float32)
            rows += coefficients[band] * _means(inside, inside.sum(axis=1, keepdims=True))
        return rows

    @property
    def _signs(self) -> Matrix:
        """Shape (bands, shells): 1 on a band's shells, and −1 on all for the endless band."""
        band_of = np.searchsorted(self.limits, np.arange(self.limits[-1] + 1)) - 1
        signs = (band_of == np.arange(len(self.limits))[:, None]).astype(np.float32)
        signs[-1] = -1
        return signs


def _component_sums(graph: Graph, signal: Features, nodes: Indices) -> Matrix:
    """For each of `nodes`, the sum of `signal` over the nodes that it is connected to."""
    _, components = sparse.csgraph.connected_components(graph.links(), directed=False)
    members = sparse.csr_array((np.ones(graph.size), (components, np.arange(graph.size))))
    return dense((members @ signal)[components[nodes]])


def _means(sums: Matrix, counts: Matrix) -> Matrix:
    return np.divide(sums, counts, out=np.zeros_like(sums), where=counts > 0)
