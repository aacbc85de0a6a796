"""A graph as compressed sparse rows, and the views of it that operators need."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import sparse

from graphgoblin.arrays import Indices, Sparse, Vector
from graphgoblin.errors import InputError

Direction = Literal["both", "out", "in"]
LARGE_GRAPH = 100_000


@dataclass(frozen=True, eq=False)
class Graph:
    """Build one with `from_edges` or `from_adjacency`, which check and copy their input."""

    adjacency: Sparse
    """float32, sorted, self-loops kept. Weights have a largest value of 1."""
    directed: bool
    _links: dict[tuple[Direction, bool], Sparse] = field(default_factory=dict, repr=False)

    @classmethod
    def from_edges(
        cls,
        sources: Indices,
        targets: Indices,
        size: int,
        *,
        weights: Vector | None = None,
        directed: bool = False,
    ) -> Graph:
        """A repeated edge counts once or, where there are weights, with their sum."""
        values = np.ones(len(sources), bool) if weights is None else _checked(weights).astype(float)
        matrix = sparse.coo_array((values, (sources, targets)), shape=(size, size)).tocsr()
        if not directed:
            mirrored = sparse.triu(matrix, 1).T + sparse.tril(matrix, -1).T
            matrix = matrix + mirrored
        return cls.from_adjacency(matrix)

    @classmethod
    def from_adjacency(cls, matrix: Any) -> Graph:
        """An asymmetric matrix is a directed graph. A zero entry is no edge."""
        if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
            raise InputError(
                f"An adjacency matrix must be square, but this one has shape {matrix.shape}. "
                "To give a list of edges, pass it as a table."
            )
        adjacency = sparse.csr_array(matrix, copy=True)
        _checked(adjacency.data)
        adjacency.sum_duplicates()
        adjacency.eliminate_zeros()
        adjacency = scaled(adjacency, adjacency.data.max(initial=0))
        return cls(adjacency, directed=not are_equal(adjacency, adjacency.T.tocsr()))

    @property
    def size(self) -> int:
        """The number of nodes."""
        return int(self.adjacency.shape[0])

    @property
    def large(self) -> bool:
        """Whether arrays with a row for each node are what takes the time and the memory."""
        return self.size >= LARGE_GRAPH

    @cached_property
    def edge_count(self) -> int:
        """Distinct edges, self-loops included; an undirected edge counts once."""
        if self.directed:
            return int(self.adjacency.nnz)
        return int(self.adjacency.nnz + np.count_nonzero(self.adjacency.diagonal())) // 2

    @cached_property
    def weighted(self) -> bool:
        """Whether some edges weigh more than others."""
        return bool(self.adjacency.data.min(initial=1) < 1)

    def links(self, direction: Direction = "both", *, weighted: bool = False) -> Sparse:
        """Row u holds u's neighbours in `direction`, without u itself. Do not change it."""
        key = (direction if self.directed else "out", weighted and self.weighted)
        if key not in self._links:
            self._links[key] = self._build_links(*key)
        return self._links[key]

    def edges(self) -> tuple[Indices, Indices, Vector | None]:
        """Starts, ends and any weights, as `from_edges` takes them."""
        pairs = self.adjacency.tocoo(copy=False)
        once = slice(None) if self.directed else pairs.row <= pairs.col
        return pairs.row[once], pairs.col[once], pairs.data[once] if self.weighted else None

    def undirected(self) -> Graph:
        """The same graph with directions ignored."""
        if not self.directed:
            return self
        both = self.adjacency + self.adjacency.T
        return Graph.from_adjacency(both if self.weighted else both.astype(bool))

    def _build_links(self, direction: Direction, weighted: bool) -> Sparse:
        if direction == "in":
            return self.links("out", weighted=weighted).T.tocsr()
        if direction == "both":
            links = self.links("out", weighted=True) + self.links("in", weighted=True)
        elif self.adjacency.diagonal().any():
            links = self.adjacency - sparse.diags_array(self.adjacency.diagonal(), format="csr")
        else:
            links = self.adjacency
        return links if weighted else pattern(links)


def pattern(matrix: Sparse) -> Sparse:
    """`matrix` with every stored value set to 1. It shares what it can."""
    if (matrix.data == 1).all():
        return matrix
    return sparse.csr_array(
        (np.ones_like(matrix.data), matrix.indices, matrix.indptr), matrix.shape
    )


def _checked(weights: Vector) -> Vector:
    weights = np.asarray(weights)
    if weights.dtype.kind not in "biuf":
        raise InputError(f"Edge weights must be real numbers, not {weights.dtype}. Convert them.")
    bad = ~np.isfinite(weights) | (weights < 0)
    if bad.any():
        raise InputError(
            f"Edge weights must be finite and not negative, but one is {weights[bad][0]}. "
            "Correct or remove those edges, or leave the weights out."
        )
    return weights


def scaled(matrix: Sparse, heaviest: float) -> Sparse:
    """Only ratios of weights matter, and scaling keeps any of them inside float32."""
    weights = matrix.data if matrix.dtype == bool else matrix.data / heaviest
    weights = np.maximum(weights, 1e-30, dtype=np.float32)
    index_type = np.int32 if max(matrix.nnz, *matrix.shape) < 2**31 else np.int64
    indices = (each.astype(index_type, copy=False) for each in (matrix.indices, matrix.indptr))
    return sparse.csr_array((weights, *indices), shape=matrix.shape)


def are_equal(one: Sparse, other: Sparse) -> bool:
    """Up to rounding. Both must be sorted."""
    return (
        np.array_equal(one.indptr, other.indptr)
        and np.array_equal(one.indices, other.indices)
        and np.allclose(one.data, other.data, rtol=1e-6, atol=0)
    )
