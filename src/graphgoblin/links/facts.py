"""The facts behind a pair's score, as plain counts that a reader can check."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graphgoblin.graph import Indices, Sparse, Vector, dense
from graphgoblin.links.space import PairSpace
from graphgoblin.views.topics import located
from graphgoblin.wording import (
    STOP_WORDS,
    count_of,
    duration,
    on_average,
    plural,
    rate,
    series,
    shown,
    singular,
)

_CLOSEST, _NAMED = 20, 3


@dataclass(frozen=True, eq=False)
class Pair:
    """Each method says what one kind of view saw of it, or None if it has nothing to add."""

    space: PairSpace
    source: int
    target: int
    called: Callable[[str, int], str]
    """From a table and a row to its name or id, in quotes."""
    as_of: float

    @property
    def ends(self) -> tuple[str, str]:
        relation = self.space.relation
        return self.called(relation.source, self.source), self.called(relation.target, self.target)

    def named(self, table: str, nodes: Indices) -> str:
        return series([self.called(table, node) for node in nodes[:_NAMED].tolist()])

    def activity(self, _: Indices) -> str:
        counts, targets = self.space.degrees(), nouns(self.space)[1]
        own = count_of(counts[self.source], targets)
        return f"{self.ends[0]} is linked to {own}{on_average(counts)}"

    def popularity(self, _: Indices) -> str:
        counts, sources = self.space.degrees(back=True), nouns(self.space)[0]
        own = count_of(counts[self.target], sources)
        return f"{self.ends[1]} has links from {own}{on_average(counts)}"

    def like_sources(self, likeness: Vector) -> str:
        """The most alike are those with the greatest `likeness`."""
        space, (source, target) = self.space, self.ends
        closest = np.argsort(-likeness, kind="stable")[: min(_CLOSEST, np.count_nonzero(likeness))]
        if not len(closest):
            return f"no other {nouns(space)[0]} share a link with {source}"
        group = (
            f"the {count_of(len(closest), nouns(space)[0])} with links most like those of {source}"
        )
        return (
            f"{self._having(closest)} of {group} {self._linking(closest)} {target}{self._overall}"
        )

    def related(self, nodes: Indices) -> str:
        space, (source, target) = self.space, self.ends
        if not len(nodes):
            return f"{target} goes with nothing that {source} is linked to"
        theirs = _row(space.links(back=True), nodes[0])
        group = count_of(len(theirs := theirs[theirs != self.source]), f"other {nouns(space)[0]}")
        return (
            f"{source} is linked to {self.named(space.relation.target, nodes[:1])}; "
            f"{self._having(theirs)} of the {group} linked to that also {self._linking(theirs)} "
            f"{target}{self._overall}"
        )

    def common(self, nodes: Indices) -> str:
        links = self.space.neighbours()
        count = len(np.intersect1d(_row(links, self.source), _row(links, self.target)))
        if not count:
            return "they have no neighbour in common"
        named = self.named(self.space.relation.source, nodes)
        among = ", among them " if count > len(nodes) else ": "
        return f"they have {count_of(count, 'neighbours')} in common{among}{named}"

    def chains(self, _: Indices) -> str:
        links = self.space.neighbours()
        first, last = _row(links, self.source), _row(links, self.target)
        count = links[first[first != self.target]][:, last[last != self.source]].nnz
        chains = count_of(count, "chains") if count else "no chain"
        return f"they are joined by {chains} of three links"

    def past(self, _: Indices, *, back: bool = False) -> str:
        relation, step = self.space.relation, -1 if back else 1
        (start, end), (first, second) = (self.source, self.target)[::step], self.ends[::step]
        own = (relation.starts == start) & (relation.ends == end)
        if not relation.directed:
            own |= (relation.starts == end) & (relation.ends == start)
        if not len(times := np.unique(self._times[own])):
            return f"{first} has never been linked to {second}"
        often = "once," if len(times) == 1 else f"on {len(times):,} occasions, the last"
        return f"{first} was linked to {second} {often} {duration(self.as_of - times[-1])} ago"

    def demand(self, _: Indices) -> str:
        space, times = self.space, self._times
        assert space.ages is not None
        recent, horizon = space.ages <= 1, (self.as_of - times.min()) / space.ages.max()
        ends = space.relation.ends[recent]
        ends = ends if space.relation.directed else np.append(ends, space.relation.starts[recent])
        counts = np.bincount(ends, minlength=space.shape[1])
        own = count_of(counts[self.target], "links")
        return f"{self.ends[1]} got {own} in the last {duration(horizon)}{on_average(counts)}"

    def words(self, _: Indices) -> str | None:
        """The rarest of the target's that the source has or, failing those, its targets have."""
        space, (source, target) = self.space, self.ends
        table = space.database.table(space.relation.target)
        features = table.features
        assert features is not None
        counts = space.cached("word counts", lambda: (features != 0).sum(axis=0))
        groups = {f"what {source} is linked to": _row(space.links(), self.source)}
        for owner, rows in (({source: [self.source]} if space.one_table else {}) | groups).items():
            both = (features[rows] != 0).sum(axis=0) * dense(features[[self.target]])[0]
            shared = np.flatnonzero(both)
            found = (located(table, each) for each in shared[counts[shared].argsort()])
            words = [word for block, word in found if block.kind == "counts"]
            if words := [shown(word) for word in words if word not in STOP_WORDS]:
                return f"{target} shares words with {owner}, such as {series(words[:_NAMED])}"
        return None

    @property
    def _times(self) -> Vector:
        return self.space.database.times(self.space.relation)

    @property
    def _overall(self) -> str:
        share = int(self.space.degrees(back=True)[self.target]) / self.space.shape[0]
        return f", against {rate(share)} overall"

    def _having(self, sources: Indices) -> int:
        return int(np.isin(sources, _row(self.space.links(back=True), self.target)).sum())

    def _linking(self, sources: Indices) -> str:
        return "links to" if self._having(sources) == 1 else "link to"


def nouns(space: PairSpace) -> tuple[str, str]:
    """What to call the sources, and the targets."""
    return plural(space.relation.source), plural(space.relation.target)


def roles(space: PairSpace) -> tuple[str, str]:
    """What to call a pair's two ends."""
    sources, targets = nouns(space)
    return ("source", "target") if space.one_table else (singular(sources), singular(targets))


def _row(matrix: Sparse, row: int) -> Indices:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]
