"""What a dated example can see along a path: the ways to its end that were there before its date.

A way's time is the latest of the rows and edges on it. Ways are sorted by their start and then by
time, so what an example sees is a range of them, which a binary search finds.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from graphgoblin.graph import Database, Indices, Relation, Table, Vector
from graphgoblin.graph.database import usual_lull
from graphgoblin.runtime.stored import stored
from graphgoblin.views._history import first_from
from graphgoblin.views.hop import Hop, Path
from graphgoblin.views.workspace import Workspace

ALWAYS = -1e15
"""The time of a way that nothing dates."""


@dataclass(frozen=True, eq=False)
class Ways:
    bounds: Indices
    """The ways from row u are those from bounds[u] up to bounds[u + 1]."""
    times: Vector
    ends: Indices
    edges: Indices
    """The last edge of each."""

    @classmethod
    def sorted(cls, size: int, starts: Indices, times: Vector, *parts: Indices) -> Ways:
        """From ways in any order. `size` is that of the table at their start."""
        by_time, places = np.argsort(times, kind="stable"), np.arange(len(times), dtype=np.int32)
        ones = np.ones(len(times), bool)
        grouped = sparse.csr_array((ones, (starts[by_time], places)), (size, len(times)))
        order = by_time[grouped.indices]
        return cls(grouped.indptr.astype(np.int64), times[order], *(each[order] for each in parts))

    @property
    def counts(self) -> Indices:
        return np.diff(self.bounds)

    @property
    def starts(self) -> Indices:
        return np.repeat(np.arange(len(self.bounds) - 1, dtype=np.int32), self.counts)

    def then(self, further: Ways) -> Ways:
        counts = further.counts[self.ends]
        old = np.repeat(np.arange(len(counts)), counts)
        new = np.arange(len(old)) + (further.bounds[self.ends] - np.cumsum(counts) + counts)[old]
        times = np.maximum(self.times[old], further.times[new])
        parts = further.ends[new], further.edges[new]
        return Ways.sorted(len(self.bounds) - 1, self.starts[old], times, *parts)

    def before(self, starts: Indices, dates: Vector) -> tuple[Indices, Indices]:
        """The range of ways from each start that came before its date. A start of −1 has none."""
        lows = self.bounds[starts]
        highs = np.where(starts < 0, lows, self.bounds[starts + 1])
        return lows, first_from(self.times, lows, highs, dates)


@dataclass(frozen=True, eq=False)
class Seen:
    """What some examples see of a trail's ways."""

    ways: Ways
    lows: Indices
    highs: Indices
    order: Indices
    """That in which `highs` ascend."""
    dates: Vector
    """Up to when each example sees."""

    @property
    def any(self) -> Vector:
        return self.lows < self.highs

    def ages(self, ways: Indices) -> Vector:
        """Of one way for each example, or 0 where it sees none."""
        ages = np.zeros(len(ways))
        ages[self.any] = self.dates[self.any] - self.ways.times[ways[self.any]]
        return ages

    def last(self, of: Indices) -> Indices:
        """What `of` has for each example's latest way, or −1."""
        found = np.full(len(self.highs), -1, of.dtype)
        found[self.any] = of[self.highs[self.any] - 1]
        return found


@stored("trail/1")
@dataclass(frozen=True)
class Trail:
    """From an example to one row by the `lead`, and on from there by every way of the `path`.

    Where a hop of the lead has several ways, it takes the latest, as from a driver to the team of
    their last race.
    """

    lead: Path
    path: Path
    on_edges: bool = False
    """Whether it is the last relation's columns that are read, and not the last table's."""
    horizon: float | None = None
    """If it ends in labels: how long after its example's date each is known."""
    lags: tuple[float, ...] = ()
    """If the ways ended long before the dates that the fit was asked about: how long, as quantiles.

    Labelled examples are then kept as far behind, so that they lack what the real ones do.
    """

    def holder(self, space: Workspace) -> Table | Relation:
        """Whose columns lie at its end."""
        database, hops = space.database, (*self.lead, *self.path)
        if self.on_edges:
            return database.relation(hops[-1].relation)
        return database.table(hops[-1].ends(database)[1] if hops else space.table)

    def events(self, space: Workspace) -> Trail:
        """The trail to the rows whose number and times its ways have: a last key adds no way."""
        path = self.path
        while path[1:] and is_key(space, path[-1]):
            path = path[:-1]
        is_link = bool(path) and not is_key(space, replace(path[-1], reverse=False))
        return Trail(self.lead, path, on_edges=is_link)

    def shortest(self, space: Workspace) -> Trail:
        """A customer's lines, for the lines of their invoices, if one key leads straight back."""
        database, path = space.database, self.path
        if len(path) < 2 or not all(
            is_key(space, Hop(one.relation, not one.reverse)) for one in path
        ):
            return self
        ends = path[-1].ends(database)[1], path[0].ends(database)[0]
        keys = [each.name for each in database.relations if (each.source, each.target) == ends]
        return replace(self, path=(Hop(keys[0], True),)) if len(keys) == 1 else self

    def ways(self, space: Workspace) -> Ways:
        """If it ends in labels, its `ends` are positions among those."""
        if self.horizon is None:
            return ways_along(space, self.path)

        def labelled() -> Ways:
            ways, places = ways_along(space, self.path), np.full(space.backend.size, -1, np.int32)
            places[space.shown.nodes] = np.arange(len(space.shown.nodes))
            kept = places[ways.ends] >= 0
            ends = ways.ends[kept]
            # An answer counts from the very moment at which it is known.
            known = np.nextafter(dates_of(space)[ends] + self.horizon, -np.inf)
            parts = np.maximum(ways.times[kept], known), places[ends], ways.edges[kept]
            return Ways.sorted(len(ways.bounds) - 1, ways.starts[kept], *parts)

        return space.cached(("labelled ways", self.path, self.horizon), labelled)

    def seen(self, space: Workspace, nodes: Indices) -> Seen:
        ways, dates = self.ways(space), dates_of(space)[nodes]
        if self.lags and len(ways.times):
            lags = np.array(self.lags)[np.random.default_rng(0).integers(len(self.lags), size=997)]
            is_labelled = np.zeros(space.backend.size, bool)
            is_labelled[space.shown.nodes] = True
            draws = (np.cumsum(is_labelled) % len(lags))[nodes]
            end = np.nextafter(ways.times[ways.times < np.inf].max(initial=ALWAYS), np.inf)
            dates = np.where(is_labelled[nodes], dates - lags[draws], np.minimum(dates, end))
        starts, is_own = nodes, True
        for hop in self.lead:
            step = ways_along(space, (hop,))
            is_own = is_own and is_key(space, hop)
            lows, highs = step.before(starts, _with_own(space, nodes) if is_own else dates)
            starts = Seen(step, lows, highs, highs, dates).last(step.ends)
        # What an example's own row refers to is as much its own as its columns are.
        is_own = is_own and self.horizon is None and all(is_key(space, hop) for hop in self.path)
        lows, highs = ways.before(starts, _with_own(space, nodes) if is_own else dates)
        return Seen(ways, lows, highs, np.argsort(highs, kind="stable"), dates)

    def lagging(self, space: Workspace, asked: Vector) -> Trail:
        """With `lags`, if most of the dates that are `asked` about lie well after its last way."""
        times = self.ways(space).times
        if not len(asked) or not len(times := times[(times > ALWAYS) & (times < np.inf)]):
            return self
        waits = np.maximum(asked - times.max(), 0)
        if not np.median(waits) or np.median(waits) <= usual_lull(times):
            return self
        return replace(self, lags=tuple(np.quantile(waits, (np.arange(16) + 0.5) / 16).tolist()))


def ways_along(space: Workspace, path: Path) -> Ways:
    def found() -> Ways:
        if len(path) == 1:
            return _step(space.database, path[0])
        return ways_along(space, path[:-1]).then(ways_along(space, path[-1:]))

    return space.cached(("ways", path), found)


def is_key(space: Workspace, hop: Hop) -> bool:
    """Whether it leads from a row to the one that it refers to."""
    relation = space.database.relation(hop.relation)
    if hop.reverse or not relation.directed or relation.time is not None:
        return False
    return space.cached(
        ("is key", hop), lambda: np.bincount(relation.starts, minlength=1).max() < 2
    )


def dates_of(space: Workspace) -> Vector:
    """A row whose date is not known sees nothing that has one."""
    time = space.database.table(space.table).time
    assert time is not None
    return space.cached("dates", lambda: np.where(time < np.inf, time, ALWAYS / 2))


def _with_own(space: Workspace, nodes: Indices) -> Vector:
    return np.nextafter(dates_of(space)[nodes], np.inf)


def _step(database: Database, hop: Hop) -> Ways:
    relation, (here, there) = database.relation(hop.relation), hop.ends(database)
    starts, ends = (relation.starts, relation.ends)[:: -1 if hop.reverse else 1]
    edges = np.arange(len(starts), dtype=np.int32)
    if not relation.directed:
        starts, ends, edges = np.append(starts, ends), np.append(ends, starts), np.tile(edges, 2)
    times = np.full(len(edges), ALWAYS) if relation.time is None else relation.time[edges]
    if (time := database.table(there).time) is not None:
        times = np.maximum(times, time[ends])
    return Ways.sorted(database.table(here).size, starts, times, ends, edges)
