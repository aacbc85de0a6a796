"""Which links are wanted, and *rehearsals*: the same question with some known links hidden."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from graphgoblin.encoders.sketch import Sketch
from graphgoblin.errors import InputError
from graphgoblin.graph import Database, Folds, Indices, Relation, Sparse, Vector
from graphgoblin.links.space import PairSpace, adjacency
from graphgoblin.wording import option

_FOLDS, _SPARSE_FOLDS, _SPARSE_DEGREE = 10, 30, 8
"""Where sources have few links, hiding a tenth makes the graph much harder, so less is hidden."""
_FEWEST_LINKS, _PERIODS = 20, 6
_ASKING, _FAIR, _EDGE_ROUNDS = 18_000, 6000, 250_000
"""Budgets for all rehearsals together: sources with a hidden link, random sources, and edges."""
_MOST_NEW = 0.05


@dataclass(frozen=True, eq=False)
class Rehearsal:
    space: PairSpace
    hidden: Sparse
    """The links to be found."""
    sources: Indices
    """The sources whose lists are made."""
    fair: Vector
    """Which of them were drawn at random. The others were drawn for having a hidden link."""
    free_pairs: float
    """How many pairs might be links."""
    stripped: tuple[Vector, Vector]
    """Masks of the sources and of the targets that stand in for new ones, with no link shown."""
    new: tuple[Vector, Vector]
    """Masks of the sources and of the targets that really are new, and have no link to hide."""
    as_of: float = np.inf


@dataclass(frozen=True, eq=False)
class LinkQuestion:
    database: Database
    name: str
    """The name of the relation whose links are wanted."""
    horizon: float | None = None
    """In seconds. With one, the next links are wanted, and without, the missing ones."""
    as_of: float = np.inf
    new: bool = False
    """Whether to leave out the links that exist, even with a horizon."""

    @property
    def relation(self) -> Relation:
        return self.database.relation(self.name)

    @property
    def shape(self) -> tuple[int, int]:
        size = {each.name: each.size for each in self.database.tables}
        return size[self.relation.source], size[self.relation.target]

    def space(self, sketches: Mapping[str, Sketch], seed: int) -> PairSpace:
        """The space of all known links, in which the real question is answered."""
        database = self.database if self.horizon is None else self.database.before(self.as_of)
        relation = database.relation(self.name)
        repeats = self.horizon is not None and not self.new
        taken = sparse.csr_array(self.shape, dtype=np.float32) if repeats else self._pairs(relation)
        if relation.source == relation.target:
            taken = taken + sparse.eye_array(self.shape[0], dtype=np.float32, format="csr")
        if self.horizon is None:
            return PairSpace(database, relation, taken, sketches, seed)
        ages = (self.as_of - database.times(relation)) / self.horizon
        return PairSpace(
            database, relation, taken, sketches, seed, ages, self.present(relation.target)
        )

    def present(self, table: str) -> Vector:
        """A mask of its rows that exist by `as_of`."""
        rows = self.database.table(table)
        if self.horizon is None or rows.time is None:
            return np.ones(rows.size, bool)
        return rows.time < self.as_of

    def rehearsals(self, sketches: Mapping[str, Sketch], seed: int) -> Iterator[Rehearsal]:
        """Made one at a time, as each holds a copy of the links.

        With dates, the latest is first.
        """
        random = np.random.default_rng(seed)
        count = self._pairs(self.relation).nnz // (1 if self.relation.directed else 2)
        if count < _FEWEST_LINKS:
            raise InputError(
                f"There are too few links to hide any and learn from them: {count}, where "
                f"{_FEWEST_LINKS} are needed. Give more edges."
            )
        kind = self._at_random if self.horizon is None else self._forward
        return kind(sketches, seed, random)

    def _at_random(
        self, sketches: Mapping[str, Sketch], seed: int, random: np.random.Generator
    ) -> Iterator[Rehearsal]:
        relation, links = self.relation, self._pairs(self.relation)
        is_sparse = links.nnz < min(_SPARSE_DEGREE * self.shape[0], _EDGE_ROUNDS)
        count = _SPARSE_FOLDS if is_sparse else _FOLDS
        folds = Folds.of_edges(relation, count, random)
        degrees = np.diff(links.indptr), np.bincount(links.indices, minlength=self.shape[1])
        if one_table := relation.source == relation.target:
            degrees = (degrees[0] + degrees[1] * relation.directed,) * 2
        asking = np.sum(1 - (1 - 1 / count) ** np.diff(links.indptr))
        rounds = min(_ASKING / asking, _EDGE_ROUNDS / len(relation.starts))
        rounds = int(np.clip(rounds, 1 + one_table, count))
        echoes = self._echoes()
        for fold in range(rounds):
            shown = folds.shown(fold)
            hidden = self._pairs(relation.keeping(~shown))
            new, stripped = zip(*(_stand_ins(each, random) for each in degrees), strict=True)
            stripped = stripped[:1] * 2 if one_table else stripped
            gone = ~shown | stripped[0][relation.starts] | stripped[1][relation.ends]
            masks = {each.name: _among(each, hidden) for each in echoes} | {self.name: gone}
            space = replace(self, database=self.database.without(masks)).space(sketches, seed)
            taken = (space.taken + links - hidden).sign()
            space = replace(space, taken=taken)
            drawn = _drawn(space, hidden, np.arange(self.shape[0]), rounds, random)
            yield Rehearsal(space, hidden, *drawn, stripped, new)

    def _forward(
        self, sketches: Mapping[str, Sketch], seed: int, random: np.random.Generator
    ) -> Iterator[Rehearsal]:
        relation, times, horizon = self.relation, self.database.times(self.relation), self.horizon
        assert horizon is not None
        first = times.min()
        starts = self.as_of - horizon * np.arange(1, _PERIODS + 1)
        within = {
            start: (times >= start) & (times < start + horizon) for start in starts if start > first
        }
        within = {start: edges for start, edges in within.items() if edges.any()}
        if not within:
            raise InputError(
                f"In the last {_PERIODS} horizons no link follows an earlier one, so there is "
                f"nothing to learn from. Give another {option('horizon')} or {option('as_of')}."
            )
        none = np.zeros(self.shape[0], bool), np.zeros(self.shape[1], bool)
        for start, edges in within.items():
            then = replace(self, as_of=start)
            space, hidden = then.space(sketches, seed), self._pairs(relation.keeping(edges))
            hidden -= hidden.multiply(space.taken)
            sources = np.flatnonzero(then.present(relation.source))
            drawn = _drawn(space, hidden, sources, len(within), random)
            yield Rehearsal(space, hidden, *drawn, none, none, start)

    def _pairs(self, relation: Relation) -> Sparse:
        return adjacency(relation, self.shape, relation.weights).sign()

    def _echoes(self) -> list[Relation]:
        """The relations whose pairs are nearly all links too, as reviews are purchases.

        A missing link would have no such edge, so that of a hidden link is hidden with it.
        """
        own, links = self.relation, self._pairs(self.relation)
        found = []
        for each in self.database.relations:
            if each is not own and {each.source, each.target} == {own.source, own.target}:
                if each.source != own.source:
                    each = replace(each, starts=each.ends, ends=each.starts)
                found += [each] if len(each.starts) and _among(each, links).mean() > 0.95 else []
        return found


def _among(relation: Relation, pairs: Sparse) -> Vector:
    """Whether each edge joins one of the `pairs`: within one table, either way."""
    found = pairs[relation.starts, relation.ends] > 0
    if relation.source == relation.target:
        found |= pairs[relation.ends, relation.starts] > 0
    return found


def _stand_ins(degrees: Indices, random: np.random.Generator) -> tuple[Vector, Vector]:
    """Masks of the new nodes, and of some others whose links are all hidden to imitate them.

    If links are missing at random, fewer nodes have no link than have one. An excess means that
    there are new nodes.
    """
    bare = degrees == 0
    if (excess := np.count_nonzero(bare) - np.count_nonzero(degrees == 1)) <= 0:
        return np.zeros_like(bare), np.zeros_like(bare)
    share = np.clip(excess / len(degrees), _MOST_NEW / 2, _MOST_NEW)
    return bare, ~bare & (random.random(len(degrees)) < share)


def _drawn(
    space: PairSpace, hidden: Sparse, present: Indices, rounds: int, random: np.random.Generator
) -> tuple[Indices, Vector, float]:
    """A rehearsal's `sources`, `fair` and `free_pairs`."""
    order = random.permutation(present)
    asking, fair = order[np.diff(hidden.indptr)[order] > 0], order[: _FAIR // rounds]
    sources = np.union1d(asking[: _ASKING // rounds], fair)
    return sources, np.isin(sources, fair), len(present) * len(space.popular) - space.taken.nnz
