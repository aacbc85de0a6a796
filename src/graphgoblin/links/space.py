"""What views of a pair are computed from: one relation of a database, as sources × targets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from graphgoblin.encoders.sketch import Sketch, with_values
from graphgoblin.graph import Database, Indices, Relation, Sparse, Vector
from graphgoblin.operators.pruned import largest
from graphgoblin.runtime.threads import computed_once

_MOST_NEIGHBOURS = 512
"""A hub keeps this many of its strongest links, which are scaled to stand for all."""

Weighting = str | float | None
"""How links are weighted: None for 1, "weight" for theirs, or a half-life in horizons."""


@dataclass(frozen=True, eq=False)
class PairSpace:
    database: Database
    relation: Relation
    """The links that are shown. It is one of the database's."""
    taken: Sparse
    """The pairs that may not be proposed."""
    sketches: Mapping[str, Sketch]
    """The sketch of each end's columns, by the name of its table."""
    seed: int
    ages: Vector | None = None
    """The age of each edge, in horizons, if the next links are wanted."""
    present: Vector | None = None
    """A mask of the targets that exist by now, if not all do."""
    cached: Callable[..., Any] = field(default_factory=computed_once)

    @property
    def shape(self) -> tuple[int, int]:
        return self.taken.shape

    @property
    def one_table(self) -> bool:
        return self.relation.source == self.relation.target

    def links(self, weighting: Weighting = None, *, back: bool = False) -> Sparse:
        """From each source to its targets or, `back`, from each target to its sources."""
        if back and self.relation.directed:
            return self.cached(("back", weighting), lambda: self.links(weighting).T.tocsr())
        return self.cached(("links", weighting), lambda: self._links(weighting))

    def neighbours(self, weighting: Weighting = None) -> Sparse:
        """Within one table: the links, whichever way they go."""
        if not self.relation.directed:
            return self.links(weighting)
        both = self.links(weighting), self.links(weighting, back=True)
        return self.cached(("neighbours", weighting), lambda: both[0].maximum(both[1]))

    def degrees(self, weighting: Weighting = None, *, back: bool = False) -> Vector:
        links = self.links(weighting, back=back)
        return self.cached(("degrees", weighting, back), lambda: links.sum(axis=1))

    def roots(self, weighting: Weighting = None, *, back: bool = False) -> Vector:
        degrees = self.degrees(weighting, back=back)
        return self.cached(("roots", weighting, back), lambda: inverse(degrees, -0.5))

    def step(self, weighting: Weighting = None, *, back: bool = False) -> Sparse:
        """D^-½ L D^-½ of the `links`, with hubs capped."""
        links = self.links(weighting, back=back)
        return self.cached(("step", weighting, back), lambda: capped(normalised(links)))

    @property
    def popular(self) -> Indices:
        """The targets from most to least popular. With dates, recent links count for more."""

        def ordered() -> Indices:
            order = np.argsort(
                -self.degrees(None if self.ages is None else 1.0, back=True), kind="stable"
            )
            return (order if self.present is None else order[self.present[order]]).astype(np.int32)

        return self.cached("popular", ordered)

    def _links(self, weighting: Weighting) -> Sparse:
        if weighting is None:
            return adjacency(self.relation, self.shape, None).sign()
        if weighting == "weight":
            sums = adjacency(self.relation, self.shape, self.relation.weights)
            return (sums / np.float32(np.median(sums.data) if sums.nnz else 1)).log1p()
        assert self.ages is not None
        faded = np.exp2(-np.minimum(self.ages / weighting, 60))
        return adjacency(self.relation, self.shape, faded).tanh()


@dataclass(frozen=True, eq=False)
class Batch:
    """Some sources whose pairs are scored together. Its matrices have a row for each."""

    space: PairSpace
    sources: Indices
    cached: Callable[..., Any] = field(default_factory=computed_once)

    @property
    def taken(self) -> Sparse:
        return self.cached("taken", lambda: self.space.taken[self.sources])

    def own(self, size: int) -> Sparse:
        """A 1 at each source's own number, among `size` columns."""
        count = len(self.sources)
        return entries(np.arange(count), self.sources, (count, size))


def entries(rows: Indices, columns: Indices, shape: tuple[int, int], values: Any = None) -> Sparse:
    """A float32 matrix, in which repeats add up."""
    values = np.ones(len(rows), np.float32) if values is None else values.astype(np.float32)
    places = rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
    matrix = sparse.csr_array((values, places), shape)
    matrix.eliminate_zeros()
    return matrix


def adjacency(relation: Relation, shape: tuple[int, int], values: Vector | None) -> Sparse:
    """The sum of the edges' `values`, both ways if they have no direction, and without loops."""
    values = np.ones(len(relation.starts), np.float32) if values is None else values
    if relation.source == relation.target:
        values = values * (relation.starts != relation.ends)
    matrix = entries(relation.starts, relation.ends, shape, values)
    return matrix if relation.directed else matrix + matrix.T.tocsr()


def rows_of(pairs: Sparse) -> Indices:
    """The row of each entry."""
    return np.repeat(np.arange(pairs.shape[0], dtype=np.int32), np.diff(pairs.indptr))


def scaled(matrix: Sparse, rows: Vector) -> Sparse:
    return with_values(matrix, matrix.data * np.repeat(rows, np.diff(matrix.indptr)))


def inverse(totals: Vector, power: float = 1.0) -> Vector:
    """totals^-power, where a total under 1 counts as 1."""
    return np.maximum(totals, 1, dtype=np.float32) ** np.float32(-power)


def normalised(links: Sparse, rows: float = 0.5, columns: float = 0.5) -> Sparse:
    """With its rows and columns divided by those powers of their sums."""
    data = links.data * inverse(links.sum(axis=0), columns)[links.indices]
    return scaled(with_values(links, data), inverse(links.sum(axis=1), rows))


def capped(matrix: Sparse) -> Sparse:
    """The matrix with only each row's largest entries, scaled to the row's former sum."""
    if (kept := largest(matrix, _MOST_NEIGHBOURS)) is matrix:
        return matrix
    return scaled(kept, matrix.sum(axis=1) / np.maximum(kept.sum(axis=1), 1e-30))
