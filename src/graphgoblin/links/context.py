"""Views of a pair that read the rest of the database: the ends' columns, and other relations.

They alone can speak for a target or a source that has no links yet.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from graphgoblin.encoders.components import unit_rows
from graphgoblin.encoders.sketch import TfIdf
from graphgoblin.graph import Indices, Matrix, Sparse, Vector
from graphgoblin.links.facts import Pair, roles
from graphgoblin.links.space import (
    Batch,
    PairSpace,
    adjacency,
    capped,
    entries,
    normalised,
    rows_of,
)
from graphgoblin.links.views import Paired, PairView, run
from graphgoblin.operators import gram, multiply
from graphgoblin.operators.pruned import dots_at, largest, product_at, pruned_product
from graphgoblin.runtime.stored import stored
from graphgoblin.runtime.threads import blocks
from graphgoblin.views.hop import Hop, Path
from graphgoblin.views.phrases import along

_POOL = 5000
"""Columns propose among so many targets: those with the fewest links, which walks do not find."""
_OWN_COLUMNS, _BEAM = 4, 256
_TASTE = "how like the {1} is to those that the {0} is linked to"


@stored("pair.columns/1")
@dataclass(frozen=True)
class EndColumns(PairView):
    """Products of what describes each end: its own sketched columns, and the mean of those of the
    nodes that it links with. Where both have columns, a ridge predicts one's from the other's."""

    def columns(self, space: PairSpace) -> Iterator[Paired]:
        ends = space.relation.source, space.relation.target

        def between(source: int, target: int) -> Vector:
            own = _sketched(space, ends[1])
            return space.links()[[source]].toarray()[0] * (own @ own[target])

        def fact(pair: Pair, nodes: Indices) -> str | None:
            source, target = pair.ends
            text = f"{target} is like {pair.named(ends[1], nodes)}, to which {source} is linked"
            return text if len(nodes) else None

        for text, factors in self._factors(space).items():
            found = run(len(factors), text.format(*roles(space)), kind="neighbours", table=ends[1])
            yield replace(found, fact=fact, between=between) if text == _TASTE else found
        if self._words(space):
            yield run(2, "the words that they share", kind="own", fact=Pair.words)
        for table, end in zip(ends, roles(space), strict=True):
            if table in space.sketches:
                width = min(space.sketches[table].width, _OWN_COLUMNS)
                yield run(width, f"the {end}'s own columns", kind="own", relative=False)

    def propose(self, batch: Batch, count: int) -> Sparse:
        space, pool = batch.space, batch.space.popular[-_POOL:]
        firsts = [each[0] for each in self._factors(space).values()]
        rights = {id(right): right for _, right in firsts}  # Factors that share one are added up.
        right = space.cached(
            (self, "pool"), lambda: np.hstack([each[pool] for each in rights.values()])
        )
        left = np.hstack(
            [sum(left[batch.sources] for left, each in firsts if id(each) == key) for key in rights]
        )
        keep, best = min(count // 4, len(pool)), []
        for rows in blocks(len(left), 128):
            scores = left[rows] @ right.T
            best.append(np.argpartition(scores, -keep, axis=1)[:, -keep:])
        sources = np.arange(len(left)).repeat(keep)
        found = entries(sources, pool[np.vstack(best).ravel()], batch.taken.shape)
        return found - found.multiply(batch.taken)

    def rows(self, batch: Batch, pairs: Sparse) -> list[Matrix]:
        space, sources = batch.space, batch.sources
        factors = [pair for each in self._factors(space).values() for pair in each]
        parts = [dots_at(left[sources], right, pairs) for left, right in factors]
        parts += [product_at(left[sources], right, pairs) for left, right in self._words(space)]
        ends = (
            (space.relation.source, sources[rows_of(pairs)]),
            (space.relation.target, pairs.indices),
        )
        return parts + [
            _sketched(space, table)[nodes, :_OWN_COLUMNS]
            for table, nodes in ends
            if table in space.sketches
        ]

    def _factors(self, space: PairSpace) -> dict[str, list[tuple[Matrix, Matrix]]]:
        """By what they say: rows for the sources and for the targets, whose products are read."""
        return space.cached(self, lambda: (_within if space.one_table else _across)(space))

    def _words(self, space: PairSpace) -> list[tuple[Sparse, Sparse]]:
        """Rare words, which a sketch loses: the target's, against the source's and its targets'."""

        def found() -> list[tuple[Sparse, Sparse]]:
            table = space.database.table(space.relation.target)
            parts = space.sketches[table.name].components if table.name in space.sketches else ()
            counts = [each.weighting for each in parts if isinstance(each.weighting, TfIdf)]
            if not counts or table.features is None:
                return []
            words = largest(counts[0](table.features), 64)
            links = space.neighbours() if space.one_table else space.links()
            around = pruned_product(normalised(links, 1, 0), words, 64)
            own = words if space.one_table else around.power(2)
            return [(own, words), (around, words)]

        return space.cached((self, "words"), found)


def _within(space: PairSpace) -> dict[str, list[tuple[Matrix, Matrix]]]:
    own, links = _sketched(space, space.relation.source), space.neighbours()
    step = normalised(links + sparse.eye_array(len(own), dtype=np.float32, format="csr"))
    near = multiply(step, own)
    far, near = unit_rows(multiply(step, multiply(step, near))), unit_rows(near)
    return {
        "how alike their own columns are": [(own, own)],
        _TASTE: [(near, own), (far, own), (own, near), (own, far)],
        "how alike the columns around them are": [
            (near, near),
            (far, far),
            (near, far),
            (far, near),
        ],
        "how well their columns suit each other": [(_predicted(own, own, space.links()), own)],
    }


def _across(space: PairSpace) -> dict[str, list[tuple[Matrix, Matrix]]]:
    ends = space.relation.source, space.relation.target
    sources, targets = (_sketched(space, end) if end in space.sketches else None for end in ends)
    factors = {}
    if targets is not None:
        taste = unit_rows(multiply(space.links(), targets))
        factors[_TASTE] = [(taste, targets)]
    if sources is not None:
        public = multiply(space.links(back=True), sources)
        public /= np.sqrt(space.degrees(back=True) + 5)[:, None] * 4
        factors["whether it is linked with others like the {0}"] = [(sources, public)]
    if sources is not None and targets is not None:
        suited = _predicted(sources, targets, space.links())
        factors["how well their columns suit each other"] = [(suited, targets)]
    return factors


def _predicted(sources: Matrix, targets: Matrix, links: Sparse) -> Matrix:
    """The columns of a source's targets, as a ridge on its own columns predicts them."""
    moments = gram(sources * links.sum(axis=1)[:, None], sources)
    moments += np.eye(len(moments)) * (0.1 * np.trace(moments) / len(moments) + 1e-9)
    weights = np.linalg.solve(moments, gram(sources, multiply(links, targets)))
    return multiply(sources, weights.astype(np.float32))


def _sketched(space: PairSpace, table: str) -> Matrix:
    features = space.database.table(table).features
    assert features is not None
    return space.cached(("sketch", table), lambda: unit_rows(space.sketches[table](features)))


@stored("pair.path/1")
@dataclass(frozen=True)
class PairPath(PairView):
    """The chance that a random walk along a path of relations ends at the target."""

    path: Path

    def columns(self, space: PairSpace) -> Iterator[Paired]:
        tables = [space.relation.source, *(hop.ends(space.database)[1] for hop in self.path)]
        names = ", ".join(dict.fromkeys(hop.relation for hop in self.path))
        route = f"{' → '.join(tables)} ({names})"

        def between(source: int, target: int) -> Vector:
            walk = self._walk(Batch(space, np.array([source])))
            return walk.multiply(_hop(space, self.path[-1], back=True)[[target]]).toarray()[0]

        rows = along(space, space.relation.source, self.path)
        group = str(rows).replace("its ", f"the {roles(space)[0]}'s ")

        def fact(pair: Pair, nodes: Indices) -> str | None:
            source, target = pair.ends
            asked = entries(np.zeros(1, int), np.array([pair.target]), (1, space.shape[1]))
            if not self.rows(Batch(space, np.array([pair.source])), asked)[0].any():
                return None  # Walks are pruned, so this does not show that no way leads there.
            text = f"for {source}, {target} is among {rows}"
            nodes = nodes[nodes != pair.source] if tables[-2] == tables[0] else nodes
            return f"{text}, by way of {pair.named(tables[-2], nodes)}" if len(nodes) else text

        found = run(1, f"whether it is among {group}", route, table=tables[-2], fact=fact)
        yield replace(found, between=between) if self.path[1:] else found

    def propose(self, batch: Batch, count: int) -> Sparse:
        last = _hop(batch.space, self.path[-1])
        return pruned_product(self._walk(batch), last, count // 10, batch.taken)

    def rows(self, batch: Batch, pairs: Sparse) -> list[Matrix]:
        return [product_at(self._walk(batch), _hop(batch.space, self.path[-1], back=True), pairs)]

    def _walk(self, batch: Batch) -> Sparse:
        """All but the last hop."""

        def found() -> Sparse:
            walk = batch.own(batch.space.shape[0])
            for hop in self.path[:-1]:
                walk = pruned_product(walk, _hop(batch.space, hop), _BEAM)
            return walk

        return batch.cached(self, found)


def _hop(space: PairSpace, hop: Hop, *, back: bool = False) -> Sparse:
    """Its chances, with a row for each node at its start or, `back`, at its end."""

    def found() -> Sparse:
        relation = space.database.relation(hop.relation)
        rows, columns = (
            space.database.table(end).size for end in (relation.source, relation.target)
        )
        links = adjacency(relation, (rows, columns), None).sign()
        chances = normalised(links.T.tocsr() if hop.reverse else links, 1, 0)
        return capped(chances.T.tocsr() if back else chances)

    return space.cached((hop, back), found)
