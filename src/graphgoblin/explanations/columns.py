"""From the columns of a sketch back to the user's columns and words, and to the rows they are in.

A view's value is Σ_v w_v x_v, so row v moves the score by slope × w_v × (x_v − the mean row).
What a curved head leaves over is shared out by the weights. A component is a projection of a
row's words, scaled to unit length, so with that scale held it is a sum over the words too.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from graphgoblin.encoders.sketch import Sketch
from graphgoblin.explanations.heads import Attribution
from graphgoblin.explanations.terms import Term, WeightedSum, largest
from graphgoblin.graph import Block, Features, Indices, Matrix, Relation, Table, Vector, dense
from graphgoblin.views.description import Place
from graphgoblin.views.paths import holders, typed_block
from graphgoblin.views.workspace import Workspace
from graphgoblin.wording import shown

_MOST_WORDS = 24
"""That one view names, of the node's own and of other rows."""
_MEAN_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Columns:
    """The features of a table or a relation, under one of their sketches."""

    holder: Table | Relation
    features: Features
    sketch: Sketch
    sketched: Matrix
    first: int | None
    """The number of the table's first row among the rows of all tables. None for edges."""

    @classmethod
    def of(cls, space: Workspace, name: str) -> Columns:
        """Those under the sketch of that name."""
        database = space.database
        holder = holders(database, space.table).get(name, database.table(space.table))
        first = database.offsets(space.table)[holder.name] if isinstance(holder, Table) else None
        fields = holder, holder.features, space.sketches[name], typed_block(space, name), first
        return space.cached(("columns", name), lambda: cls(*fields))

    @property
    def names(self) -> list[str]:
        """Of the sketch's columns."""
        own = [self._located(column) for column in self._narrow]
        names = [shown(block.name) + (f" {shown(part)}" if part else "") for block, part in own]
        return names + [f"component {each}" for each in range(self.sketch.width - len(names))]

    def averaged(
        self, split: Attribution, all_weights: Vector, place: Place, node: int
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
        if not own.all():
            # By difference, so that rows too light to be opened count too.
            sums = split.sizes - shares[own].sum(axis=0), moved - moves[own].sum(axis=0)
            for term, each in self._opened(split.slopes, weights, ~own, shares, *sums, place):
                yield self.shared(term, weights.rows[~own], each)

    def unsplit(self, sizes: Vector, moved: Vector, place: Place) -> Iterator[Term]:
        """For the sketch's leading columns, of rows that are not known."""
        for column, size, move in zip(self._narrow, sizes, moved, strict=False):
            yield self._column(column, size, move, place)
        if len(sizes) > self.sketch.narrow:
            yield self._term("the rest of the columns", sizes[self.sketch.narrow :].sum(), place)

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

        Row v and column j give weights_v / lengths_v × (values_vj − mean_j) × slopes_j. The last
        term is what the named ones leave of the `total`, and of each row's.
        """
        columns, mean = self.sketch.components[index].weighting.columns, self._wide_means[index]
        blocks = np.searchsorted(self._starts, columns, "right") - 1
        kinds, places = np.array([each.kind for each in self._blocks])[blocks], np.arange(len(mean))
        # The dimensions of an embedding mean nothing apart.
        groups = np.where(kinds == "embedding", np.searchsorted(blocks, blocks), places)
        grouping = sparse.csc_array((slopes, (places, groups)), (len(mean),) * 2)
        factors = weights / lengths
        sizes = (factors @ values - factors.sum() * mean) @ grouping
        named = largest(sizes, _MOST_WORDS)
        shares = factors[:, None] * (dense(values @ grouping[:, named]) - mean @ grouping[:, named])
        moved = weights @ values - weights.sum() * mean
        for each, own in zip(named, shares.T, strict=True):
            yield self._column(columns[each], sizes[each], moved[each], place), own
        noun = "words" if (kinds == "counts").all() else "columns"
        text = f"the rest of {'the' if place.where else 'its'} {noun}"
        yield self._term(text, total - shares.sum(), place), totals - shares.sum(axis=1)

    def _column(self, column: int, size: float, move: float, place: Place) -> Term:
        """`move` is how far the column lies above its mean."""
        (block, part), low = self._located(column), bool(move <= 0)
        own, others = _phrases(block, part, low)
        if block.kind == "category":  # Over many rows, the level of a number says more.
            telling = block.name not in self._measures if place.where else not low
        else:
            telling = not (low and block.parts == ("missing",))
        part = part if block.kind in ("counts", "unknown") else None
        term = self._term(others if place.where else own, size, place, (block.name, part))
        return replace(term, column=block.name, part=part, telling=telling)

    def _located(self, column: int) -> tuple[Block, str | None]:
        """The block of a column of the features, and its part there, if the block has several."""
        index = int(np.searchsorted(self._starts, column, "right")) - 1
        block, offset = self._blocks[index], column - self._starts[index]
        return block, block.parts[offset] if block.parts else str(
            offset
        ) if block.width > 1 else None

    def _term(self, text: str, size: float, place: Place, topic: Hashable = None) -> Term:
        """All paths to one column make one reason."""
        topic = topic or text, self.holder, bool(place.path) or place.where
        if not place.where:
            return Term("own", text, size, topic=topic)
        return Term("neighbours", f"{text} {place.where}", size, place.route, topic=topic)

    @cached_property
    def _wide_means(self) -> list[Vector]:
        rows = self.features[:: len(self.sketched) // _MEAN_ROWS + 1]
        return [part.weighting(rows).mean(axis=0) for part in self.sketch.components]

    @cached_property
    def _blocks(self) -> Sequence[Block]:
        return self.holder.blocks or [Block("features", "unknown", self.features.shape[1])]

    @cached_property
    def _measures(self) -> set[str]:
        return {block.name for block in self._blocks if block.kind == "measure"}

    @cached_property
    def _starts(self) -> Indices:
        return np.cumsum([0, *(block.width for block in self._blocks)])

    @cached_property
    def _narrow(self) -> Indices:
        return self.sketch.measures.columns if self.sketch.measures else np.zeros(0, int)

    @cached_property
    def _mean(self) -> Vector:
        return self.sketched.mean(axis=0, dtype=float)


def _phrases(block: Block, part: str | None, low: bool) -> tuple[str, str]:
    """For the node's own row, and for other rows."""
    name, amount = shown(block.name), "less" if low else "more"
    if block.kind == "embedding":
        return f"the meaning of its {name}", f"the meaning of {name}"
    if block.kind == "counts":
        own = f"its {name} has {'little or no ' * low}{shown(part)}"
        return own, f"{amount} {shown(part)} in {name}"
    if block.kind == "category":
        return (
            f"its {name} is {'not ' * low}{shown(part)}",
            f"{name} is {amount} often {shown(part)}",
        )
    if block.parts == ("missing",):
        return f"its {name} is {'not ' * low}missing", f"{name} is {amount} often missing"
    if part is not None:
        name = f"{name}[{part}]" if part.isdigit() else shown(part)
    level = "low" if low else "high"
    return f"its {name} is {level}", f"{name} is {level}"
