"""Polynomials of a step: walks, high-pass filters, the heat kernel and PageRank."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from math import comb

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse, special

from graphgoblin.graph import Features, Graph, Indices, Matrix, dense
from graphgoblin.operators.operator import Operator
from graphgoblin.operators.products import multiply
from graphgoblin.operators.step import Step
from graphgoblin.runtime.threads import blocks, parallel_map

_BLOCK_COLUMNS = 64
# Rounding in T_k grows like k², so longer series are summed in float64.
_LONGEST_FLOAT32_SERIES = 40


@dataclass(frozen=True)
class _Polynomials(ABC):
    """A basis whose terms follow from one another by one step each."""

    step: Step

    @abstractmethod
    def _recur(self, step: Callable[[Matrix], Matrix], signal: Matrix) -> Iterator[Matrix]:
        """B_0 signal, B_1 signal, … without end."""

    def table(self, graph: Graph, features: Features, nodes: Indices, terms: int) -> Matrix:
        dtype = _precision(terms, np.float32)
        table = np.empty((terms, len(nodes), features.shape[1]), np.float32)
        # (B X)[nodes] = (Bᵀ indicators)ᵀ X: propagate whichever has fewer columns.
        from_nodes = len(nodes) < features.shape[1]
        step = self.step.bind(graph, dtype, transposed=from_nodes)
        if from_nodes:
            columns = sparse.csr_array(features.T) if sparse.issparse(features) else features.T

            def fill(block: slice) -> None:
                series = self._recur(step, _indicators(graph, nodes[block], dtype))
                for index, term in enumerate(islice(series, terms)):
                    table[index, block] = multiply(columns, term).T
        else:

            def fill(block: slice) -> None:
                signal = dense(features[:, block]).astype(dtype, copy=False)
                for index, term in enumerate(islice(self._recur(step, signal), terms)):
                    table[index, :, block] = term[nodes]

        parallel_map(fill, blocks(min(table.shape[1:]), _BLOCK_COLUMNS))
        return table

    def combine(self, graph: Graph, signal: Matrix, coefficients: Matrix) -> Matrix:
        return self._sum(graph, signal, coefficients, transposed=False)

    def rows(self, graph: Graph, nodes: Indices, coefficients: Matrix) -> Matrix:
        indicators = _indicators(graph, nodes, np.float32)
        return self._sum(graph, indicators, coefficients, transposed=True).T

    def _sum(self, graph: Graph, signal: Matrix, coefficients: Matrix, transposed: bool) -> Matrix:
        dtype = _precision(len(coefficients), signal.dtype)
        step = self.step.bind(graph, dtype, transposed=transposed)
        series = self._recur(step, signal.astype(dtype, copy=False))
        total = np.zeros(signal.shape, dtype)
        for coefficient, term in zip(coefficients.astype(dtype), series, strict=False):
            if coefficient.any():
                total += coefficient * term
        return total.astype(signal.dtype, copy=False)


class Powers(_Polynomials):
    """B_k = M^k."""

    def _recur(self, step: Callable[[Matrix], Matrix], signal: Matrix) -> Iterator[Matrix]:
        while True:
            yield signal
            signal = step(signal)


class Chebyshev(_Polynomials):
    """B_k = T_k(M), by T_{k+1} = 2 M T_k − T_{k−1}. The step must be undirected."""

    def _recur(self, step: Callable[[Matrix], Matrix], signal: Matrix) -> Iterator[Matrix]:
        yield signal
        previous, current = signal, step(signal)
        while True:
            yield current
            following = step(current)
            following *= 2
            following -= previous
            previous, current = current, following


_MEAN = Step()
_SYMMETRIC = Step(symmetric=True)


def walk(power: int, step: Step = _MEAN) -> Operator:
    """P^power: the mean over the ends of random walks of that length."""
    name = ("I", "P")[power] if power < 2 else f"P^{power}"
    return Operator(name, Powers(step), (0.0,) * power + (1.0,))


def high_pass(power: int = 1, step: Step = _MEAN) -> Operator:
    """(I − P)^power: how a node differs from its neighbours."""
    coefficients = tuple(float((-1) ** k * comb(power, k)) for k in range(power + 1))
    return Operator("I-P" if power == 1 else f"(I-P)^{power}", Powers(step), coefficients)


def heat(tau: float, step: Step = _SYMMETRIC, *, tolerance: float = 1e-5) -> Operator:
    """exp(−τ (I − M)) = e^−τ (I_0(τ) + 2 Σ_k I_k(τ) T_k(M)): diffusion over about √τ hops.

    The coefficients are positive and sum to 1, and ‖T_k(M)‖ ≤ 1, so the error is at most the
    mass that is cut off. They fall like exp(−k² / 2τ), which bounds how many need a look.
    """
    orders = np.arange(int(np.sqrt(80 * tau)) + 20)
    coefficients = special.ive(orders, tau) * np.where(orders == 0, 1, 2)
    tails = np.cumsum(coefficients[::-1])[::-1]
    kept = coefficients[tails > tolerance]
    return Operator(f"Heat(tau={tau:.3g})", Chebyshev(step), tuple(kept.tolist()))


def page_rank(damping: float, step: Step = _SYMMETRIC, *, tolerance: float = 1e-5) -> Operator:
    """(1 − α)(I − α M)⁻¹: walks that go on with probability α, so near nodes keep their say.

    Its Chebyshev coefficients fall geometrically, and faster than the powers' α^k.
    """
    ratio = damping / (1 + np.sqrt(1 - damping**2))
    orders = np.arange(int(np.log(tolerance) / np.log(ratio)) + 1)
    coefficients = (1 - ratio) / (1 + ratio) * ratio**orders * np.where(orders == 0, 1, 2)
    return Operator(f"PageRank({damping:.2f})", Chebyshev(step), tuple(coefficients.tolist()))


def _precision(terms: int, dtype: DTypeLike) -> np.dtype:
    return np.dtype(np.float64 if terms > _LONGEST_FLOAT32_SERIES else dtype)


def _indicators(graph: Graph, nodes: Indices, dtype: DTypeLike) -> Matrix:
    indicators = np.zeros((graph.size, len(nodes)), dtype)
    indicators[nodes, np.arange(len(nodes))] = 1
    return indicators
