"""Views of a pair that read the links themselves.

L is the matrix of links from sources to targets, and S = D^-½ L D^-½. A walk is pruned at each
step but its last, which is taken exactly, backwards from the target.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from graphgoblin.encoders.components import leading_singular_vectors, unit_rows
from graphgoblin.encoders.sketch import with_values
from graphgoblin.graph import Indices, Matrix, Sparse, Vector
from graphgoblin.links.facts import Pair, nouns, roles
from graphgoblin.links.space import (
    Batch,
    PairSpace,
    Weighting,
    adjacency,
    capped,
    inverse,
    normalised,
    rows_of,
)
from graphgoblin.operators import multiply
from graphgoblin.operators.pruned import dots_at, largest, product_at, pruned_product, values_at
from graphgoblin.runtime.stored import stored
from graphgoblin.runtime.threads import blocks, parallel_map
from graphgoblin.views.description import Named, Place
from graphgoblin.views.topics import Topic

_ALIKE, _RELATED, _BEAM = 1024, 100, 192
"""How many nodes a walk keeps: like sources, related targets, and at any other step."""
_HALF_LIVES = (0.25, 1.0, 4.0)


@dataclass(frozen=True, eq=False)
class Paired(Named):
    """Columns of a pair, whose ends may be joined by some nodes of `table`."""

    fact: Callable[[Pair, Indices], str | None] | None = None
    """From a pair and the nodes that join it most, to what to say in place of `text`."""
    between: Callable[[int, int], Vector] | None = None
    """From a source and a target to how much each of those nodes counts."""
    relative: bool = True
    """Whether the values are also compared with those of the source's other candidates."""
    of_source: bool = False
    """Whether they are the same for every target."""

    @property
    def topic(self) -> Topic:
        return Topic(self.kind, scope=self.place.route or self.text)


def run(width: int, text: str, route: str | None = None, **more: Any) -> Paired:
    return Paired(width, Place(route=route), text, **more)


class PairView:
    """Each kind is a frozen dataclass, which holds no graph."""

    def propose(self, batch: Batch, count: int) -> Sparse | None:
        """Its best targets for each source, as its share of about `count` candidates."""
        return None

    def rows(self, batch: Batch, pairs: Sparse) -> list[Matrix]:
        """Its columns in a few pieces, with a row for each entry of `pairs`."""
        raise NotImplementedError

    def columns(self, space: PairSpace) -> Iterator[Paired]:
        """What its columns are, from left to right."""
        raise NotImplementedError


@stored("pair.degrees/1")
@dataclass(frozen=True)
class EndDegrees(PairView):
    """How many links each end has, and how many those that it links with have."""

    def columns(self, space: PairSpace) -> Iterator[Paired]:
        source, target = roles(space)
        text = f"how many links the {source} has"
        yield run(2, text, fact=Pair.activity, relative=False, of_source=True)
        yield run(3, f"how popular the {target} is", fact=Pair.popularity, relative=False)

    def rows(self, batch: Batch, pairs: Sparse) -> list[Matrix]:
        space = batch.space

        def profile(back: bool) -> Matrix:
            own, others = space.degrees(back=back), space.degrees(back=not back)
            around = space.links(back=back) @ np.log1p(others) * inverse(own)
            return np.column_stack([np.log1p(own), around])

        sources, targets = space.cached(self, lambda: (profile(False), profile(True)))
        sources, targets = sources[batch.sources[rows_of(pairs)]], targets[pairs.indices]
        return [sources, targets, targets[:, :1] - sources[:, 1:]]


@stored("pair.alike/1")
@dataclass(frozen=True)
class Alike(PairView):
    """What like sources link to: powers of the likeness L Sᵀ, and then one step.

    The first column is the linear filter L Sᵀ S. Higher powers trust only the most alike.
    """

    weighting: Weighting = None

    def columns(self, space: PairSpace) -> Iterator[Paired]:
        def between(source: int, target: int) -> Vector:
            likeness = self._likeness(Batch(space, np.array([source])))
            return likeness.multiply(space.links(back=True)[[target]]).toarray()[0]

        def fact(pair: Pair, _: Indices) -> str:
            return pair.like_sources(
                self._likeness(Batch(space, np.array([pair.source]))).toarray()[0]
            )

        text = f"what {nouns(space)[0]} with like links are linked to"
        yield run(8, text, fact=fact, table=space.relation.source, between=between)

    def propose(self, batch: Batch, count: int) -> Sparse:
        space, links = batch.space, batch.space.links(self.weighting)
        step = space.cached(self, lambda: capped(normalised(links, 0.25, 0.2)))
        share = count // (1 + space.one_table)
        return pruned_product(self._likeness(batch), step, share, batch.taken)

    def rows(self, batch: Batch, pairs: Sparse) -> list[Matrix]:
        space, likeness = batch.space, self._likeness(batch)
        once, root = likeness.data, space.roots(self.weighting)[likeness.indices]
        twice = once * once
        powers = np.column_stack([once, twice, once * root, twice * twice * root])
        sums = product_at(likeness, space.step(self.weighting, back=True), pairs, powers)
        return [sums, sums * space.roots(self.weighting, back=True)[pairs.indices, None]]

    def _likeness(self, batch: Batch) -> Sparse:
        def found() -> Sparse:
            space, weighting = batch.space, self.weighting
            own, back = space.links(weighting)[batch.sources], space.step(weighting, back=True)
            likeness = pruned_product(own, back, _ALIKE, batch.own(space.shape[0]))
            return with_values(likeness, likeness.data / _maxima(likeness))

        return batch.cached(self, found)


def _maxima(matrix: Sparse) -> Vector:
    """For each entry, the largest of its row. SciPy's would first sort the rows."""
    counts = np.diff(matrix.indptr)
    starts = matrix.indptr[:-1][counts > 0]
    return np.maximum.reduceat(matrix.data, starts).repeat(counts[counts > 0])


@stored("pair.related/1")
@dataclass(frozen=True)
class Related(PairView):
    """What goes with the source's own targets: L W and L W Wᵀ, for W the most of Sᵀ S.

    The second reaches further than the first, so their difference can sharpen the filter.
    """

    weighting: Weighting = None

    def columns(self, space: PairSpace) -> Iterator[Paired]:
        def between(source: int, target: int) -> Vector:
            together = space.step(self.weighting, back=True)[[target]] @ space.step(self.weighting)
            weights = space.links(self.weighting)[[source]].multiply(together).toarray()[0]
            return weights * (np.arange(len(weights)) != target)

        text = f"what goes with the {roles(space)[0]}'s links"
        yield run(4, text, fact=Pair.related, table=space.relation.target, between=between)

    def propose(self, batch: Batch, count: int) -> Sparse:
        related = self._related(batch.space)[0]
        return pruned_product(self._own(batch), related, count // 4, batch.taken)

    def rows(self, batch: Batch, pairs: Sparse) -> list[Matrix]:
        own, (related, squares) = self._own(batch), self._related(batch.space)
        once, surest = (pruned_product(own, each, 2 * _BEAM) for each in (related, squares))
        back = [product_at(each, related, pairs) for each in (own, once)]
        return [*back, values_at(once, pairs), values_at(surest, pairs)]

    def _own(self, batch: Batch) -> Sparse:
        return batch.cached(self, lambda: batch.space.links(self.weighting)[batch.sources])

    def _related(self, space: PairSpace) -> tuple[Sparse, Sparse]:
        """W, and its entries squared."""
        back, forth = space.step(self.weighting, back=True), space.step(self.weighting)

        def piece(rows: slice) -> Sparse:
            itself = Batch(space, np.arange(rows.start, rows.stop)).own(space.shape[1])
            return pruned_product(back[rows], forth, _RELATED, itself)

        def found() -> tuple[Sparse, Sparse]:
            related = sparse.vstack(parallel_map(piece, blocks(space.shape[1], 8192)), "csr")
            return related, with_values(related, related.data**2)

        return space.cached(self, found)


@stored("pair.walks/1")
@dataclass(frozen=True)
class Walks(PairView):
    """Within one table: common neighbours, walks of each length, and PageRank at three ranges."""

    steps: int
    weighting: Weighting = None

    def columns(self, space: PairSpace) -> Iterator[Paired]:
        def between(source: int, target: int) -> Vector:
            links = space.neighbours(self.weighting)
            shared = links[[source]].multiply(links[[target]]).toarray()[0]
            return shared * inverse(links.sum(axis=1))

        table = space.relation.source
        yield run(4, "their common neighbours", fact=Pair.common, table=table, between=between)
        yield run(
            min(self.steps, 6) + 2, "how many short chains of links join them", fact=Pair.chains
        )

    def propose(self, batch: Batch, count: int) -> Sparse:
        def damped(length: int, walk: Sparse) -> Sparse:
            return walk * np.float32(0.7**length)

        visits = sparse.hstack([damped(*each) for each in enumerate(self._walks(batch)[:6])], "csr")
        step = self._step(batch.space)
        steps = batch.space.cached(
            (self, "stack"), lambda: sparse.vstack([step] * min(self.steps - 1, 6), "csr")
        )
        return pruned_product(visits, steps, count // 2, batch.taken)

    def rows(self, batch: Batch, pairs: Sparse) -> list[Matrix]:
        space, step = batch.space, self._step(batch.space)
        links = space.neighbours(self.weighting)
        degrees, bounded = space.cached(self, lambda: (links.sum(axis=1) + 1, capped(links)))
        own = links[batch.sources]
        via = degrees[own.indices]
        kinds = np.column_stack([np.ones_like(via), 1 / np.log1p(via), 1 / via])
        common = product_at(own, bounded, pairs, own.data[:, None] * kinds)
        walks = np.hstack([product_at(each, step, pairs) for each in self._walks(batch)])
        ranges = (
            np.array([0.5, 0.85, 1], np.float32)
            ** np.arange(self.steps - 1, dtype=np.float32)[:, None]
        )
        return [
            common,
            walks[:, :1] * degrees[pairs.indices, None] ** 0.5,
            walks[:, :5],
            walks @ ranges,
        ]

    def _step(self, space: PairSpace) -> Sparse:
        links = space.neighbours(self.weighting)
        return space.cached((self, "step"), lambda: capped(normalised(links)))

    def _walks(self, batch: Batch) -> list[Sparse]:
        """Of 1 to `steps` − 1 steps."""

        def found() -> list[Sparse]:
            step = self._step(batch.space)
            walks = [step[batch.sources]]
            while len(walks) < self.steps - 1:
                walks.append(pruned_product(walks[-1], step, _BEAM))
            return walks

        return batch.cached(self, found)


@stored("pair.directions/1")
@dataclass(frozen=True)
class Directions(PairView):
    """With a direction, within one table: each way to take two steps, and the other degrees."""

    def columns(self, space: PairSpace) -> Iterator[Paired]:
        yield run(4, "which way the links between them go")
        yield run(2, "the links to the source and from the target", relative=False)

    def rows(self, batch: Batch, pairs: Sparse) -> list[Matrix]:
        space, sources = batch.space, batch.sources
        steps = space.step(), space.step(back=True)
        ways = [product_at(first[sources], last, pairs) for first in steps for last in steps]
        others = space.degrees(back=True)[sources[rows_of(pairs)]], space.degrees()[pairs.indices]
        return [*ways, np.log1p(np.column_stack(others))]


@stored("pair.low_rank/1")
@dataclass(frozen=True)
class LowRank(PairView):
    """With S ≈ U Σ Vᵀ: the low-pass L D^-½ V Vᵀ D^½ at four ranks, and the ends' cosines."""

    rank: int
    weighting: Weighting = None

    def columns(self, space: PairSpace) -> Iterator[Paired]:
        yield run(6 + 2 * space.one_table, "how near they lie in the network as a whole")

    def rows(self, batch: Batch, pairs: Sparse) -> list[Matrix]:
        space, targets = batch.space, pairs.indices
        values, vectors, lengths = space.cached(self, lambda: self._factors(space))
        own = multiply(space.step(self.weighting)[batch.sources], vectors)
        ends = [len(values) // share for share in (16, 4, 2, 1)]
        low = dots_at(own, vectors, pairs, ends)
        norms = np.sqrt(np.cumsum(own**2, axis=1)[:, np.subtract(ends[1::2], 1)]) + 1e-9
        parts = [
            low * space.roots(self.weighting, back=True)[targets, None],
            low[:, 1::2] / norms[rows_of(pairs)] / lengths[targets],
        ]
        if space.one_table:
            places = unit_rows(vectors[batch.sources] * values**4)
            parts.append(dots_at(places, vectors, pairs, ends[1::2]) / lengths[targets])
        return parts

    def _factors(self, space: PairSpace) -> tuple[Vector, Matrix, Matrix]:
        random = np.random.default_rng(space.seed)
        step = normalised(space.links(self.weighting))
        values, vectors = leading_singular_vectors(step, self.rank, random)
        heads = vectors[:, : self.rank // 4], vectors
        lengths = np.sqrt(np.column_stack([np.einsum("ij,ij->i", each, each) for each in heads]))
        return values, vectors, lengths + 1e-9


@stored("pair.history/1")
@dataclass(frozen=True)
class PastLinks(PairView):
    """For the next links: those between the ends, and at each end, as sums that fade with age.

    A source's links of one moment, such as the lines of an order, are one *occasion*.
    """

    def columns(self, space: PairSpace) -> Iterator[Paired]:
        source, target = roles(space)
        yield run(9, f"how often and how lately the {source} was linked to it", fact=Pair.past)
        if space.one_table:
            text = "how often and how lately it was linked to the source"
            yield run(4, text, fact=partial(Pair.past, back=True))
        yield run(8, f"how much the {target} has been in demand", fact=Pair.demand)
        text = f"how active the {source} is, and how often it repeats"
        yield run(7, text, fact=Pair.activity, relative=False, of_source=True)

    def propose(self, batch: Batch, count: int) -> Sparse:
        space = batch.space
        own = (space.neighbours(2.0) if space.one_table else space.links(2.0))[batch.sources]
        return largest(own - own.multiply(batch.taken), count)

    def rows(self, batch: Batch, pairs: Sparse) -> list[Matrix]:
        sums, sources, targets = batch.space.cached(self, lambda: self._figures(batch.space))
        starts, ends = batch.sources[rows_of(pairs)], pairs.indices
        own, sources, targets = _at(sums, starts, ends), sources[starts], targets[ends]
        shares = own[:, 1:] / (sources[:, :3] + np.array([0.3, 0.5, 1], np.float32))
        # What the source took before counts for more if others take it now, and take it again.
        parts = [own, shares, shares[:, 1:2] * targets[:, [4, 6]]]
        back = [_at(sums, ends, starts)] if batch.space.one_table else []
        return [*parts, *back, targets, np.log1p(sources)]

    def _figures(self, space: PairSpace) -> tuple[list[Sparse], Matrix, Matrix]:
        assert space.ages is not None
        relation, size = space.relation, space.shape[0]
        moments = np.unique(space.ages, return_inverse=True)[1] * size + relation.starts
        occasions, once = np.unique(moments, True, True)[1:]
        once = np.unique(once * space.shape[1] + relation.ends, return_index=True)[1]
        fades = [np.exp2(-np.minimum(space.ages / life, 60)) for life in (*_HALF_LIVES, np.inf)]
        sums = [adjacency(relation.keeping(once), space.shape, each[once]) for each in fades]
        again = with_values(sums[-1], sums[-1].data > 1)
        sources = [
            np.bincount(relation.starts[occasions], each[occasions], size) for each in fades[1:]
        ]
        sources += [space.degrees(life) for life in _HALF_LIVES]
        sources.append(again.sum(axis=1) / (space.degrees() + 5))
        targets = [space.degrees(life, back=True) for life in (0.08, *_HALF_LIVES)]
        trends = [(targets[0] + 0.1) / (targets[3] + 3), (targets[1] + 0.3) / (targets[2] + 1)]
        returns = again.sum(axis=0) / (space.degrees(back=True) + 5)
        targets += [*trends, returns, targets[2] / (targets[3] + 1)]
        return sums, np.column_stack(sources), np.column_stack(targets)


def _at(matrices: list[Sparse], rows: Indices, columns: Indices) -> Matrix:
    return np.column_stack([each[rows, columns] for each in matrices])
