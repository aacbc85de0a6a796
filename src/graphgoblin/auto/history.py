"""The search for dated examples: how far back to look, along each trail, is one more range."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy import sparse

from graphgoblin.auto import boosting
from graphgoblin.auto.attempts import Attempt, Family, Learner, Split, attempt
from graphgoblin.auto.families import sole
from graphgoblin.auto.screening import screened
from graphgoblin.encoders.sketch import Sketch, sketches
from graphgoblin.graph import Relation, Table, Task
from graphgoblin.graph.database import DAY
from graphgoblin.graph.examples import FORECASTS, PREVIOUS
from graphgoblin.learners import designs
from graphgoblin.learners.links import Warp
from graphgoblin.views.features import Own
from graphgoblin.views.history import (
    DatedView,
    Facts,
    Latest,
    Rhythm,
    Summed,
    is_wide,
    span_name,
    trail_name,
    words_name,
)
from graphgoblin.views.hop import Hop, Path
from graphgoblin.views.paths import every_hop
from graphgoblin.views.trails import ALWAYS, Trail, dates_of, is_key, ways_along
from graphgoblin.views.view import Joined, View
from graphgoblin.views.workspace import Workspace

_LONGEST, _MOST_TRAILS = 4, 20
_SKETCHED_ROWS, _WORDS, _OWN_WORDS = 20_000, 8, 48
_RHYTHMS, _SURE = 8, 24
"""So many trails' ages, and so many figures of the nearest rows, are read without screening."""
_STARTS = (-2.0, 0.0, 2.0, 4.0)

Point = tuple[float, bool] | None
"""A span, as the binary logarithm of its ratio to a period, and whether it is a window."""


def early_sketches(task: Task, width: int, random: np.random.Generator) -> dict[str, Sketch]:
    """Those of the examples' columns and of every table's words, from no row after the labels."""
    database, found = task.database, dict[str, Sketch]()
    last = task.examples.dates.max()  # type: ignore[union-attr]
    holders: list[Table | Relation] = [*database.tables, *database.relations]
    for holder in holders:
        if holder.features is None:
            continue
        is_own = holder is task.table
        time = holder.time if isinstance(holder, Table) else database.times(holder)
        early = np.arange(holder.features.shape[0]) if time is None else np.flatnonzero(time < last)
        rows = task.labelled if is_own else early
        features = holder.features[rows[:: len(rows) // _SKETCHED_ROWS + 1]]
        if is_own:
            found |= sketches(features, holder.blocks, width, random)
        kinds = [is_wide(block.kind, block.width) for block in holder.blocks]
        if any(kinds) and len(rows) > 1:
            mask = np.repeat(np.array(kinds, np.float32), [block.width for block in holder.blocks])
            wide = features @ sparse.diags_array(mask, format="csr")
            count = _OWN_WORDS if is_own else _WORDS
            if words := sketches(wide, holder.blocks, count, random, apart=False).get("X"):
                found[words_name(holder)] = words
    return found


class History:
    """The families of a dated task."""

    def __init__(self, space: Workspace, task: Task) -> None:
        self._space, self._horizon = space, task.examples.horizon
        dates = dates_of(space)
        self._asked, self._dates = np.delete(dates, task.labelled), np.asarray(task.examples.dates)
        self._hops = [
            hop for hop in every_hop(space.database) if hop.ends(space.database)[1] != FORECASTS
        ]
        self._most_ways = 2 * max((len(one.starts) for one in space.database.relations), default=0)
        self._period = self._horizon or float(np.ptp(self._dates)) / 50 or 30 * DAY
        self._unit = self._period / 16
        self._own: list[DatedView] = []
        self._near: list[Family] = []
        self.fixed: list[DatedView] = []
        """The views that have no range to search."""

    def families(self) -> Iterator[Family]:
        space = self._space
        own = self._latest(Trail((), ()))
        self.fixed.append(replace(own, cycles=tuple(self._cycles())))
        if PREVIOUS in (facts := Facts.of(space, own.trail)).sums:
            place = 2 + len(facts.means) + facts.sums.index(PREVIOUS)
            last = replace(own, name="the same as last period", kept=(place,))
            yield sole("last period", last, designs.standard_ridge)
        leads = list(self._keys(()))
        self.fixed += [self._latest(Trail(lead[:-1], lead[-1:])) for lead in leads[1:]]
        self._own = self.fixed[:2]
        trails = [Trail(lead, path) for lead in leads for path in self._paths(lead, _LONGEST)]
        trails = sorted(trails, key=lambda trail: len(trail.path))[:_MOST_TRAILS]
        further = [each for trail in trails for each in self._from_the_latest(trail)]
        for bare in (*trails, *further[:_MOST_TRAILS]):
            for trail in self._readings(bare):
                yield from self._along(trail.lagging(space, self._asked), bare in trails)
        for view in self.fixed:
            yield sole(view.name, view, designs.standard_ridge)

    def joint_attempts(self, ranking: Sequence[Attempt], split: Split) -> Iterator[Attempt]:
        """A ridge and trees on the most telling figures of all the views that were tried."""
        sketch = split.space.sketches
        own = [
            Own(name, 64)
            for name in ("X", "embedding")
            if name in sketch and split.space.table != FORECASTS
        ]
        views = [each.view for each in ranking if isinstance(each.view, DatedView)]
        # What tells only through a threshold, as ages often do, a linear screen would miss.
        rhythms = [each for each in views if isinstance(each, Rhythm)][:_RHYTHMS]
        sure: dict[DatedView, Sequence[int]] = dict.fromkeys(rhythms, Rhythm.LEADING)
        sure |= {each: range(_SURE) for each in (*rhythms[:1], *self._own)}
        view = Joined((*screened(list(dict.fromkeys([*views, *sure])), split, sure), *own))
        lead = " | ".join([*(each.name for each in views[:1]), "…"])
        learner: Learner = designs.lenient_ridge
        if (
            isinstance(link := split.labels.link, Warp)
            and link.least is not None
            and split.folds.kind == "time"
        ):
            early = np.flatnonzero(split.folds.shown(0))
            learner = partial(designs.proportional_ridge, early, split.labels.contrast[early])
        yield attempt(sole("history", view, learner, f"Ridge({lead})"), None, split, tune=True)
        if len(split.rows) > 200 and split.labels.contrast.shape[1] <= 24:
            yield boosting.refitted(sole("trees", view, None, f"Trees({lead})"), split)

    def conventional(self) -> list[DatedView]:
        """What a practitioner would derive: figures in four windows, with nothing searched."""
        windows: list[Point] = [(0, True), (np.log2(3), True), (np.log2(12), True), None]
        views = [family.view(each) for family in self._near for each in windows]
        return list(dict.fromkeys([*self.fixed, *views]))  # type: ignore[list-item]

    def _along(self, trail: Trail, is_near: bool) -> Iterator[Family]:
        space, name = self._space, self._name(trail)
        is_dated = trail.ways(space).times.max(initial=ALWAYS) > ALWAYS
        compressed = not isinstance(link := space.shown.link, Warp) or link.width is not None
        if is_dated and is_near and not is_key(space, trail.path[-1]):
            self.fixed.append(Rhythm(f"{name}: rhythm", trail, None, self._unit))
        if is_dated and is_near:
            self.fixed.append(self._latest(trail))

        @cache
        def view(point: Point) -> View:
            span, window = (
                (None, False) if point is None else (self._period * 2 ** point[0], point[1])
            )
            title = f"{name}, {span_name(span, window)}" if is_dated else name
            return Summed(title, trail, None, span, window, compressed)

        def around(point: Point) -> list[Point]:
            power, window = point or (_STARTS[-1] + 1, False)
            nearby = [
                (power + step, window) for step in (-1, -0.5, 0.5, 1) if -12 < power + step < 12
            ]
            return [*nearby, (power + (-1 if window else 1), not window)] if is_dated else []

        powers = () if not is_dated else _STARTS if is_near else _STARTS[1:3]
        starts: list[Point] = [(power, False) for power in powers]
        starts += [None] * (is_near or not is_dated)
        yield (family := Family(name, view, designs.standard_ridge, starts, around))
        self._near += [family] * is_near

    def _keys(self, lead: Path) -> Iterator[Path]:
        """That lead, and all that go on from it to the rows that are referred to."""
        yield lead
        for hop in self._onward(lead) if len(lead) < 3 else ():
            if is_key(self._space, hop) and hop not in lead:
                yield from self._keys((*lead, hop))

    def _paths(self, lead: Path, longest: int, path: Path = ()) -> Iterator[Path]:
        """Those that fan out from the lead's end, and may take one last step by a key."""
        space = self._space
        for hop in self._onward((*lead, *path)) if len(path) < longest else ():
            longer = (*path, hop)
            if path and _undoes(path[-1], hop) and is_key(space, hop):
                continue
            if is_key(space, hop):
                table = space.database.table(hop.ends(space.database)[1])
                if 0 < len(path) < 3 and (table.features is not None or table.name == space.table):
                    yield longer
            elif hop not in path[1:] and (not path or self._count(longer) <= self._most_ways + 1e5):
                yield longer
                is_tree = is_key(space, replace(hop, reverse=not hop.reverse))
                yield from self._paths(lead, longest if is_tree else min(longest, 2), longer)

    def _from_the_latest(self, trail: Trail) -> Iterator[Trail]:
        """On to what the latest row refers to, and to the rows that refer to that."""
        if len(trail.path) > 1:
            return
        hop, lead = trail.path[0], (*trail.lead, *trail.path)
        if ways_along(self._space, trail.path).times.max(initial=ALWAYS) == ALWAYS:
            return
        keys = [one for one in self._onward(lead) if is_key(self._space, one)]
        leads = [(*lead, one) for one in keys if not _undoes(hop, one)]
        is_tree = is_key(self._space, replace(hop, reverse=not hop.reverse))
        for each in leads if is_tree else [lead]:
            yield from (Trail(each, path) for path in self._paths(each, 1))

    def _readings(self, trail: Trail) -> Iterator[Trail]:
        """Of the last table's columns, of the last relation's, and of the labels there."""
        space = self._space
        on_edges = space.database.relation(trail.path[-1].relation).features is not None
        if on_edges:
            yield replace(trail, on_edges=True)
        if not on_edges or trail.holder(space).features is not None:
            yield trail
        if trail.holder(space) is space.database.table(space.table):
            yield replace(trail, horizon=self._horizon)

    def _latest(self, trail: Trail) -> Latest:
        holder = trail.holder(self._space)
        dates = tuple(holder.dates) if isinstance(holder, Table) and trail.horizon is None else ()
        name = f"{self._name(trail)}: latest" if trail.path else "own columns"
        return Latest(name, trail, None, dates, self._unit)

    def _cycles(self) -> Iterator[str]:
        """Those that the labelled dates go round, more than once and at several points."""
        distinct = np.unique(self._dates)
        for name, length in (("year", 365.2425 * DAY), ("week", 7 * DAY), ("day", DAY)):
            phases = np.unique((distinct / length % 1 * 12).round() % 12)
            if np.ptp(distinct) > 1.5 * length and len(distinct) >= 3 * len(phases) > 6:
                yield name

    def _name(self, trail: Trail) -> str:
        return "labels by " * (trail.horizon is not None) + trail_name(self._space, trail)

    def _onward(self, path: Path) -> list[Hop]:
        database = self._space.database
        end = path[-1].ends(database)[1] if path else self._space.table
        return [hop for hop in self._hops if hop.ends(database)[0] == end]

    def _count(self, path: Path) -> int:
        """Of its ways, without making them."""
        nearer, last = (ways_along(self._space, part) for part in (path[:-1], path[-1:]))
        return int(last.counts[nearer.ends].sum())


def most_telling(attempts: Sequence[Attempt], labels: int) -> Attempt | None:
    """Of the sums along a trail, that with the best gain: on all so many labels, if any was."""
    found = [each for each in attempts if isinstance(each.view, Summed) and each.score.gain > 0]
    return max(
        found, key=lambda one: (len(one.score.gains) == labels, one.score.gain), default=None
    )


def _undoes(hop: Hop, other: Hop) -> bool:
    return hop.relation == other.relation and hop.reverse != other.reverse
