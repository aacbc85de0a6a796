"""Polynomials of a step, with one exchange between the workers for each step.

On a random graph a partition's neighbours are nearly all nodes. So every worker gets every row
of a term, and the caller keeps the terms to a few columns.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from distributed import Future

from graphgoblin.cluster.partitions import PartitionedGraph
from graphgoblin.graph import Indices, Matrix, Sparse, Vector
from graphgoblin.operators import Step, multiply

# Rounding in T_k grows like k², so longer series are summed in float64.
_LONGEST_FLOAT32_SERIES = 40


@dataclass(frozen=True, eq=False)
class _Factors:
    """A partition's part of the diagonal factors of a `Transition`."""

    loop: float
    scale: Matrix
    entry: Matrix


class Series:
    """The counterpart of `operators.series`, for B_{k+1} = growth M B_k + memory B_{k−1}.

    Signals and terms are lists with a dense block of rows for each partition.
    """

    def __init__(self, graph: PartitionedGraph, basis: Any) -> None:
        step: Step = basis.step
        self._layout, self._growth, self._memory = graph.layout, basis.growth, basis.memory
        self._submit = graph.layout.workers.submit
        stored = step.loops == "stored"
        self._links = graph.links(step.direction, weighted=step.weighted, loops=stored).futures
        loop = 0.0
        if step.loops == "added":
            weight, count = np.sum(self._layout.fetch_each(_totals, self._links), axis=0)
            loop = weight / count if count else 1.0
        self._factors = self._layout.each(_factors, self._links, loop, step.symmetric)

    def combine(self, signal: list[Future], coefficients: tuple[float, ...]) -> list[Future]:
        """Σ_k c_k B_k signal, by Clenshaw's recurrence."""
        base = total = self._load(signal, len(coefficients))
        # The first b_k is c_k × base, which takes no task: its factor goes into the next two.
        factor, other, keep = coefficients[-1], base, 0.0
        for index in reversed(range(len(coefficients) - 1)):
            growth = self._growth if index else 1
            plus = [(keep, other), (coefficients[index], base)]
            other, keep = total, factor * self._memory
            total, factor = self._advance(total, factor * growth, plus), 1.0
        return self._layout.each(_read, self._factors, total, factor, signal)

    def table(self, signal: list[Future], rows: list[Indices], terms: int) -> list[Future]:
        """For each partition, (B_k signal)[its `rows`] for each k below `terms`."""
        wanted = [self._layout.workers.put(*each) for each in enumerate(rows)]
        term = other = self._load(signal, terms)
        tables: list[Any] = [[] for _ in rows]
        for index in range(terms):
            if index:
                growth, keep = (self._growth, self._memory) if index > 1 else (1, 0)
                term, other = self._advance(term, growth, [(keep, other)]), term
            tables = self._layout.each(_append, tables, self._factors, term, wanted)
        return tables

    def _load(self, signal: list[Future], terms: int) -> list[Future]:
        least = np.dtype(np.float64 if terms > _LONGEST_FLOAT32_SERIES else np.float32)
        return self._layout.each(_load, self._factors, signal, least)

    def _advance(
        self, term: list[Future], factor: float, plus: list[tuple[float, list[Future]]]
    ) -> list[Future]:
        """factor M term + Σ weight × other, over the pairs in `plus`."""
        return [
            self._submit(
                partition,
                _advance,
                links,
                self._factors[partition],
                term,
                partition,
                factor,
                [[weight, other[partition]] for weight, other in plus if weight],
            )
            for partition, links in enumerate(self._links)
        ]


def _totals(links: Sparse) -> tuple[float, int]:
    return links.data.sum(dtype=float), links.nnz


def _factors(links: Sparse, loop: float, symmetric: bool) -> _Factors:
    degrees: Vector = links.sum(axis=1, dtype=float)[:, None] + loop
    scale = 1 / np.where(degrees > 0, degrees, 1)
    return _Factors(loop, scale, scale ** (0.5 if symmetric else 0))


def _load(factors: _Factors, block: Matrix, least: np.dtype) -> Matrix:
    return block * factors.entry.astype(np.promote_types(block.dtype, least))


def _advance(
    links: Sparse,
    factors: _Factors,
    term: list[Matrix],
    partition: int,
    factor: float,
    plus: list[tuple[float, Matrix]],
) -> Matrix:
    out = multiply(links, np.concatenate(term))
    if factors.loop:
        out += float(factors.loop) * term[partition]
    out *= (factor * factors.scale).astype(out.dtype)
    for weight, block in plus:
        out += float(weight) * block
    return out


def _read(factors: _Factors, block: Matrix, factor: float, like: Matrix) -> Matrix:
    return (block * (factor / factors.entry).astype(block.dtype)).astype(like.dtype, copy=False)


def _append(table: list[Matrix], factors: _Factors, block: Matrix, rows: Indices) -> list[Matrix]:
    return [*table, (block[rows] / factors.entry[rows]).astype(np.float32)]
