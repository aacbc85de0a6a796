"""From the columns of a sketch back to the user's columns and words, and to the rows they are in.

A view's value is Σ_v w_v x_v, so row v moves the score by slope × w_v × (x_v − the mean row).
What a curved head leaves over is shared out by the weights. A component is a projection of a
row's words, scaled to unit length, so with that scale held it is a sum over the words too.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from graphgoblin.encoders.sketch import Sketch
from graphgoblin.explanations.heads import Attribution
from graphgoblin.explanations.terms import Term, WeightedSum, largest, unopened
from graphgoblin.graph import Block, Features, Indices, Matrix, Relation, Table, Vector, dense
from graphgoblin.views.description import Place
from graphgoblin.views.paths import typed_block
from graphgoblin.views.topics import (
    Theme,
    block_places,
    blocks_of,
    column_theme,
    holder_of,
    located,
)
from graphgoblin.views.workspace import Workspace
from graphgoblin.wording import shown

_MOST_WORDS = 24
"""That one view names, of the node's own and of other rows."""
_MOST_BLOCKS, _MEAN_ROWS = 8, 20_000


@dataclass(frozen=True, eq=False)
class Columns:
    """The features of a table or a relation, under one of their sketches."""

    space: Workspace
    holder: Table | Relation
    features: Features
    sketch: Sketch
    name: str
    first: int | None
    """The number of the table's first row among the rows of all tables. None for edges."""

    @classmethod
    def of(cls, space: Workspace, name: str) -> Columns:
        """Those under the sketch of that name."""
        holder, offsets = holder_of(space, name), space.database.offsets(space.table)
        first = offsets[holder.name] if isinstance(holder, Table) else None
        assert holder.features is not None
        return cls(space, holder, holder.features, space.sketches[name], name, first)

    @property
    def names(self) -> list[str]:
        """Of the sketch's columns."""
        own = [located(self.holder, column) for column in self._narrow]
        names = [shown(block.name) + (f" {shown(part)}" if part else "") for block, part in own]
        return names + [f"component {each}" for each in range(self.sketch.width - len(names))]

    def averaged(
        self, split: Attribution, all_weights: Vector, place: Place, node: int, opens_others: bool
    ) -> Iterator[Term]:
        """For a view whose columns are the weighted sums of the sketch's leading ones."""
        weights, mean = WeightedSum.of(all_weights), self._mean[: len(split)]
        moves = weights.values[:, None] * (self.sketched[weights.rows, : len(split)] - mean)
        moved = split.values - weights.mass * mean
        shares = moves * split.slopes
        shares += np.outer(weights.portions, split.sizes - moved * split.slopes)
        own = (weights.rows == node) & (self.first == 0)
        if own.any():
            sums = shares[own][0], moves[own][0]
            for term, _ in self._opened(split.slopes, weights, own, shares, *sums, Place()):
                yield term
        if not opens_others:
            yield unopened(self.holder, split.total - shares[own].sum())
        elif not own.all():
            # By difference, so that rows too light to be opened count too.
            sums = split.sizes - shares[own].sum(axis=0), moved - moves[own].sum(axis=0)
            for term, each in self._opened(split.slopes, weights, ~own, shares, *sums, place):
                yield self.shared(term, weights.rows[~own], each)

    def unsplit(self, sizes: Vector, moved: Vector, place: Place) -> Iterator[Term]:
        """For the sketch's leading columns, of rows that are not known."""
        for column, size, move in zip(self._narrow, sizes, moved, strict=False):
            yield self._column(column, size, move, place, is_narrow=True)
        if len(sizes) > self.sketch.narrow:
            block = located(self.holder, self.sketch.components[0].weighting.columns[-1])[0]
            yield self._rest(block, sizes[self.sketch.narrow :].sum(), place)

    def whole(self, split: Attribution) -> Iterator[Term]:
        """For a view of the node's own weighted columns, before they are cut to components."""
        values, one = split.values[None], np.ones(1)
        for term, _ in self._wide(-1, values, one, one, split.slopes, one, split.total, Place()):
            yield term

    def shared(self, term: Term, rows: Indices, shares: Vector) -> Term:
        """With those rows as its sources, unless they are edges."""
        return term if self.first is None else replace(term, nodes=self.first + rows, shares=shares)

    def _opened(
        self,
        slopes: Vector,
        weights: WeightedSum,
        chosen: Vector,
        shares: Matrix,
        sizes: Vector,
        moved: Vector,
        place: Place,
    ) -> Iterator[tuple[Term, Vector]]:
        """Terms, and each row's share, for the `chosen` rows, whose `shares` come to `sizes`."""
        rows, factors, shares = weights.rows[chosen], weights.values[chosen], shares[chosen]
        start = self.sketch.narrow
        yield from zip(self.unsplit(sizes[:start], moved, place), shares.T, strict=False)
        for index, part in enumerate(self.sketch.components):
            span = slice(start, start := start + part.axes.shape[1])
            if not len(leading := slopes[span].astype(np.float32)):
                break
            values = part.weighting(self.features[rows])
            lengths = np.maximum(np.linalg.norm(values @ part.axes - part.centre, axis=1), 1e-6)
            by_column = part.axes[:, : len(leading)] @ leading
            totals = shares[:, span].sum(axis=1), sizes[span].sum()
            yield from self._wide(index, values, factors, lengths, by_column, *totals, place)

    def _wide(
        self,
        index: int,
        values: Features,
        weights: Vector,
        lengths: Vector,
        slopes: Vector,
        totals: Vector,
        total: float,
        place: Place,
    ) -> Iterator[tuple[Term, Vector]]:
        """Terms, and each row's share of them, for the weighted columns under those components.

        Row v and column j give weights_v / lengths_v × (values_vj − mean_j) × slopes_j. The
        weightiest are named, and the others are summed by block. Those sums also share what is
        left of the `total`, and of each row's.
        """
        columns, mean = self.sketch.components[index].weighting.columns, self._wide_means(index)
        blocks, all_blocks = block_places(self.holder, columns), blocks_of(self.holder)
        factors, places = weights / lengths, np.arange(len(mean))
        sizes = (factors @ values - factors.sum() * mean) * slopes
        # The dimensions of an embedding mean nothing apart.
        is_apart = np.array([each.kind != "embedding" for each in all_blocks])[blocks]
        named, masses = largest(sizes * is_apart, _MOST_WORDS), np.bincount(blocks, abs(sizes))
        summed = largest(masses + 1e-30 * np.isin(np.arange(len(masses)), blocks), _MOST_BLOCKS)
        groups = len(named) + (blocks[:, None] == summed).argmax(axis=1)
        groups[named] = np.arange(len(named))
        kept = np.isin(blocks, summed) | np.isin(places, named)
        shape = len(mean), len(named) + len(summed)
        grouping = sparse.csr_array((slopes * kept, (places, groups)), shape)
        shares = factors[:, None] * (dense(values @ grouping) - mean @ grouping)
        portions = np.pad(masses[summed] + 1e-30, (len(named), 0))
        sums = shares.sum(axis=0) + (total - shares.sum()) * (portions := portions / portions.sum())
        shares += np.outer(totals - shares.sum(axis=1), portions)
        moved = weights @ values - weights.sum() * mean
        terms = [self._column(columns[at], 0, moved[at], place, is_narrow=False) for at in named]
        terms += [self._rest(all_blocks[each], 0, place) for each in summed]
        for term, size, own in zip(terms, sums, shares.T, strict=True):
            yield replace(term, size=size), own

    def _column(
        self, feature: int, size: float, move: float, place: Place, is_narrow: bool
    ) -> Term:
        """`move` is how far the feature lies above its mean."""
        block, part = located(self.holder, feature)
        theme = self._theme(block, part if is_narrow else None, place)
        part = part if block.kind in ("counts", "unknown") else None
        return Term(theme, size, None, self.holder, int(feature), part, bool(move > 0))

    def _rest(self, block: Block, size: float, place: Place) -> Term:
        return Term(self._theme(block, None, place), size, holder=self.holder)

    def _theme(self, block: Block, part: str | None, place: Place) -> Theme:
        part = part if block.kind == "unknown" else None
        key = "theme", self.name, block.name, part, place.where, place.near, place.path
        return self.space.cached(
            key, lambda: column_theme(self.space, self.holder, block, part, place)
        )

    def _wide_means(self, index: int) -> Vector:
        def means() -> Vector:
            rows = self.features[:: self.features.shape[0] // _MEAN_ROWS + 1]
            return self.sketch.components[index].weighting(rows).mean(axis=0)

        return self.space.cached(("wide means", self.name, index), means)

    @property
    def sketched(self) -> Matrix:
        return typed_block(self.space, self.name)

    @property
    def _narrow(self) -> Indices:
        return self.sketch.measures.columns if self.sketch.measures else np.zeros(0, int)

    @property
    def _mean(self) -> Vector:
        return self.space.cached(("means", self.name), lambda: self.sketched.mean(0, dtype=float))
