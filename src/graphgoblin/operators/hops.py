"""Operators that weigh a pair of nodes by its hop distance, with directions ignored."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graphgoblin.graph import Features, Graph, Indices, Matrix, Vector
from graphgoblin.operators import _traversal
from graphgoblin.operators.operator import Operator
from graphgoblin.runtime.stored import stored
from graphgoblin.runtime.threads import blocks, parallel_map

UNREACHED = -1
_SHORT_SEARCH = 4
_Visits = tuple[Vector, Vector, Vector]


@stored("basis.shells/1")
@dataclass(frozen=True)
class Shells:
    """B_k[u, v] = 1 where v is exactly k hops from u."""

    def table(self, graph: Graph, features: Features, nodes: Indices, terms: int) -> Matrix:
        table = np.empty((terms, len(nodes), features.shape[1]), np.float32)
        signal = np.ascontiguousarray(features) if isinstance(features, np.ndarray) else features
        order = _batch_order(graph, nodes, terms)

        def fill(batch: slice, visits: _Visits) -> None:
            table[:, order[batch]] = _shell_sums(visits, signal, terms, batch)

        _search(graph, nodes[order], terms - 1, fill)
        return table

    def combine(self, graph: Graph, signal: Matrix, coefficients: Matrix) -> Matrix:
        order = _batch_order(graph, np.arange(graph.size), len(coefficients))
        signal, coefficients = np.ascontiguousarray(signal), coefficients.astype(signal.dtype)
        parts = parallel_map(
            lambda part: _combine(order[part], graph, signal, coefficients),
            blocks(len(order), max(len(order) >> 12, 4) * _traversal.WORD),
        )
        out = np.empty(signal.shape, signal.dtype)
        out[order] = np.vstack(parts)
        return out

    def rows(self, graph: Graph, nodes: Indices, coefficients: Matrix) -> Matrix:
        weights = np.append(coefficients, 0).astype(np.float32)  # The 0 is for UNREACHED.
        return weights[hop_distances(graph, nodes, len(coefficients) - 1)]


def gauss(mu: float, sigma: float = 0.5, *, horizon: int | None = None) -> Operator:
    """S[u, v] = exp(−(d(u, v) − μ)² / 2σ²), or 0 where that is under 0.01 or past the horizon.

    It sums and does not average. With σ = 0 it is the exact μ-hop shell.
    """
    hops = np.arange(int(mu + sigma * np.sqrt(2 * np.log(100))) + 1)
    weights = np.exp(-((hops - mu) ** 2) / (2 * sigma**2)) if sigma else 1.0 * (hops == mu)
    weights[weights < 0.01] = 0
    name = f"Gauss(mu={mu:.2f}, sigma={sigma:.2g})" if sigma else f"Shell({mu:g})"
    kept = weights if horizon is None else weights[: horizon + 1]
    return Operator(name, Shells(), tuple(kept.tolist()))


def hop_distances(graph: Graph, sources: Indices, horizon: int | None = None) -> Matrix:
    """d(source, v), shape (sources, N); UNREACHED where there is no path within the horizon."""
    distances = np.full((len(sources), graph.size), UNREACHED, np.int32)
    _search(
        graph,
        sources,
        graph.size if horizon is None else horizon,
        lambda batch, visits: _traversal.mark_hops(*visits, distances[batch]),
    )
    return distances


def affordable_horizon(shell_sizes: Vector, pairs_per_source: float) -> int:
    """The most hops, and at least 1, for which a mean ball has at most that many nodes."""
    return max(int(np.searchsorted(np.cumsum(shell_sizes), pairs_per_source, "right")) - 1, 1)


def _batch_order(graph: Graph, nodes: Indices, terms: int) -> Indices:
    """Sources that lie close together share most of a long search."""
    if terms <= _SHORT_SEARCH:
        return np.arange(len(nodes))
    links = graph.links()
    return _traversal.clustered(links.indptr, links.indices, np.array(nodes, np.int64), terms - 1)


def _combine(sources: Indices, graph: Graph, signal: Matrix, coefficients: Matrix) -> Matrix:
    out = np.empty((len(sources), signal.shape[1]), signal.dtype)

    def fill(batch: slice, visits: _Visits) -> None:
        sums = _shell_sums(visits, signal, len(coefficients), batch)
        out[batch] = (sums * coefficients[:, None, :]).sum(axis=0)

    _search(graph, sources, len(coefficients) - 1, fill)
    return out


def _search(
    graph: Graph, sources: Indices, horizon: int, consume: Callable[[slice, _Visits], None]
) -> None:
    """Hand `consume` the visits of each batch of sources, on the thread pool."""
    links = graph.links()
    sources = np.array(sources, np.int64)

    def run(batches: list[slice]) -> None:
        seen, arriving = np.zeros((2, graph.size), np.uint64)
        for batch in batches:
            arguments = (links.indptr, links.indices, sources[batch], horizon, seen, arriving)
            consume(batch, _traversal.search(*arguments))

    batches = blocks(len(sources), _traversal.WORD)
    # Each piece clears its own N words, so on a large graph it should hold many batches.
    size = max(len(batches) // 16, graph.size >> 16)
    parallel_map(run, (batches[piece] for piece in blocks(len(batches), size)))


def _shell_sums(visits: _Visits, signal: Features, terms: int, batch: slice) -> Matrix:
    sums = np.zeros((terms, batch.stop - batch.start, signal.shape[1]), signal.dtype)
    if isinstance(signal, np.ndarray):
        _traversal.add_dense(*visits, signal, sums)
    else:
        _traversal.add_sparse(*visits, signal.indptr, signal.indices, signal.data, sums)
    return sums
