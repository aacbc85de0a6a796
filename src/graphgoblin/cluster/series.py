"""Polynomials of a step, with one exchange between the workers for each step.

On a random graph a partition's neighbours are nearly all nodes. So every worker gets every row
of a term, and the caller keeps the terms to a few columns.
"""

from dataclasses import dataclass
from operator import mul
from typing import Any

import numpy as np
from distributed import Future

from graphgoblin.cluster.partitions import PartitionedGraph
from graphgoblin.graph import Indices, Matrix, Sparse, Vector
from graphgoblin.operators import Step, multiply
from graphgoblin.operators.series import precision


@dataclass(frozen=True, eq=False)
class _Factors:
    """A partition's part of the diagonal factors of a `Transition`."""

    loop: float
    scale: Matrix
    entry: Matrix


class Series:
    """It runs a basis's recurrences, and is their `Walker`.

    Signals and terms are lists with a dense block of rows for each partition.
    """

    def __init__(self, graph: PartitionedGraph, basis: Any) -> None:
        step: Step = basis.step
        self._layout, self._basis = graph.layout, basis
        stored = step.loops == "stored"
        self._links = graph.links(step.direction, weighted=step.weighted, loops=stored).futures
        loop = 0.0
        if step.loops == "added":
            weight, count = np.sum(self._layout.fetch_each(_totals, self._links), axis=0)
            loop = weight / count if count else 1.0
        self._factors = self._layout.each(_factors, self._links, loop, step.symmetric)

    def combine(self, signal: list[Future], coefficients: tuple[float, ...]) -> list[Future]:
        """Σ_k c_k B_k signal."""
        base = self._load(signal, len(coefficients))
        factor = float(coefficients[-1])  # For a walk it is 1, which saves a round of tasks.
        last = base[:] if factor == 1 else self._layout.each(mul, base, factor)
        total = self._basis.clenshaw(self, base, last, [], coefficients)
        return self._layout.each(_read, self._factors, total, signal)

    def table(self, signal: list[Future], rows: list[Indices], terms: int) -> list[Future]:
        """For each partition, (B_k signal)[its `rows`] for each k below `terms`."""
        wanted = [self._layout.workers.put(*each) for each in enumerate(rows)]
        tables: list[Any] = [[] for _ in rows]
        for term in self._basis.each_term(self, self._load(signal, terms), [], terms):
            tables = self._layout.each(_append, tables, self._factors, term, wanted)
        return tables

    def advance(
        self, term: list[Future], out: list[Future], factor: float, keep: float, plus: Any
    ) -> None:
        """As `Walker.advance`. An empty `out` stands for zeros."""
        added = [pair for pair in ((out, keep), plus) if pair and all(pair)]
        partitions = list(range(len(term)))
        own = [[[weight, blocks[each]] for blocks, weight in added] for each in partitions]
        arguments = self._links, self._factors, [term[:]] * len(term), partitions, factor, own
        out[:] = self._layout.each(_advance, *arguments)

    def _load(self, signal: list[Future], terms: int) -> list[Future]:
        return self._layout.each(_load, self._factors, signal, precision(terms, np.float32))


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


def _read(factors: _Factors, block: Matrix, like: Matrix) -> Matrix:
    return (block / factors.entry.astype(block.dtype)).astype(like.dtype, copy=False)


def _append(table: list[Matrix], factors: _Factors, block: Matrix, rows: Indices) -> list[Matrix]:
    return [*table, (block[rows] / factors.entry[rows]).astype(np.float32)]
