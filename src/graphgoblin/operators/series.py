"""Polynomials of a step: walks, high-pass filters, the heat kernel and PageRank."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, starmap
from math import comb
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse, special

from graphgoblin.graph import Features, Graph, Indices, Matrix, dense
from graphgoblin.operators.device import Walker, device, multiply
from graphgoblin.operators.operator import Operator
from graphgoblin.operators.step import Step
from graphgoblin.runtime.stored import stored
from graphgoblin.runtime.threads import parallel_map

_BLOCK_COLUMNS = 32
_LONGEST_FLOAT32_SERIES = 40


@dataclass(frozen=True)
class _Polynomials:
    """B_0 = I, B_1 = M, and B_{k+1} = growth M B_k + memory B_{k−1}."""

    step: Step
    growth: ClassVar[float]
    memory: ClassVar[float]

    def table(self, graph: Graph, features: Features, nodes: Indices, terms: int) -> Matrix:
        table = np.empty((terms, len(nodes), features.shape[1]), np.float32)
        # (B X)[nodes] = (Bᵀ indicators)ᵀ X: propagate whichever has fewer columns.
        from_nodes = len(nodes) < features.shape[1]
        walker = self._walker(graph, terms, np.float32, transposed=from_nodes)
        if from_nodes:
            columns = sparse.csr_array(features.T) if sparse.issparse(features) else features.T

        def fill(block: slice) -> None:
            width = block.stop - block.start
            signal = _indicators(graph, nodes[block]) if from_nodes else dense(features[:, block])
            start = walker.load(signal), walker.zeros(width)
            for index, term in enumerate(self.each_term(walker, *start, terms)):
                if from_nodes:
                    table[index, block] = multiply(columns, walker.read(term, width)).T
                else:
                    table[index, :, block] = walker.read(term, width, nodes)

        # A few last columns, such as one of ones, join the block before them and save a pass.
        count = min(table.shape[1:])
        starts = range(0, max(count - _BLOCK_COLUMNS // 4, min(count, 1)), _BLOCK_COLUMNS)
        parallel_map(fill, starmap(slice, pairwise([*starts, count])), bulky=graph.large)
        return table

    def combine(self, graph: Graph, signal: Matrix, coefficients: Matrix) -> Matrix:
        return self._sum(graph, signal, coefficients, transposed=False)

    def rows(self, graph: Graph, nodes: Indices, coefficients: Matrix) -> Matrix:
        return self._sum(graph, _indicators(graph, nodes), coefficients[:, None], transposed=True).T

    def each_term(self, walker: Walker, term: Any, other: Any, terms: int) -> Iterator[Any]:
        """B_k x for each k below `terms`, from x and zeros. Each is overwritten in its turn."""
        for index in range(terms):
            if index:
                walker.advance(term, other, self.growth if index > 1 else 1, self.memory, None)
                term, other = other, term
            yield term

    def clenshaw(self, walker: Walker, base: Any, total: Any, other: Any, weights: Any) -> Any:
        """b_0 of b_k = c_k x + growth M b_{k+1} + memory b_{k+2}, from x, the last b, and zeros."""
        for index in reversed(range(len(weights) - 1)):
            factor = self.growth if index else 1
            walker.advance(total, other, factor, self.memory, (base, weights[index]))
            total, other = other, total
        return total

    def _sum(self, graph: Graph, signal: Matrix, coefficients: Matrix, transposed: bool) -> Matrix:
        terms, width = len(coefficients), signal.shape[1]
        walker = self._walker(graph, terms, signal.dtype, transposed=transposed)
        weights = np.broadcast_to(coefficients, (terms, width))
        base, other = walker.load(signal), walker.zeros(width)
        last = walker.load(signal * weights[-1].astype(signal.dtype))
        total = self.clenshaw(walker, base, last, other, weights)
        return walker.read(total, width).astype(signal.dtype, copy=False)

    def _walker(self, graph: Graph, terms: int, dtype: DTypeLike, *, transposed: bool) -> Walker:
        transition = self.step.on(graph, transposed=transposed)
        return device.get().walker(transition, precision(terms, dtype))


def precision(terms: int, dtype: DTypeLike) -> np.dtype:
    """Rounding in T_k grows like k², so longer series are summed in float64."""
    return np.dtype(np.float64 if terms > _LONGEST_FLOAT32_SERIES else dtype)


@stored("basis.powers/1")
class Powers(_Polynomials):
    """B_k = M^k."""

    growth, memory = 1, 0


@stored("basis.chebyshev/1")
class Chebyshev(_Polynomials):
    """B_k = T_k(M). The step must be undirected."""

    growth, memory = 2, -1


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


def _indicators(graph: Graph, nodes: Indices) -> Matrix:
    indicators = np.zeros((graph.size, len(nodes)), np.float32)
    indicators[nodes, np.arange(len(nodes))] = 1
    return indicators
