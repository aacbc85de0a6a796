"""Views of what came before an example's date: sums that fade, rhythms, the latest row, the season.

No row depends on anything dated later, or on a label that was not known by then. So the same rows
serve every fold, and dates appear only as ages and seasons.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from graphgoblin.graph import Indices, Matrix, Relation, Table, Vector, dense
from graphgoblin.graph.database import DAY
from graphgoblin.graph.examples import FORECASTS
from graphgoblin.operators import Operator, walk
from graphgoblin.runtime.stored import stored
from graphgoblin.runtime.threads import blocks
from graphgoblin.views import _history
from graphgoblin.views.backend import Signal
from graphgoblin.views.description import Kind, Measured, Place
from graphgoblin.views.hop import Path
from graphgoblin.views.paths import route, sketch_name
from graphgoblin.views.phrases import of_trail
from graphgoblin.views.trails import ALWAYS, Seen, Trail, dates_of, is_key
from graphgoblin.views.view import View
from graphgoblin.views.workspace import Workspace
from graphgoblin.wording import duration, shown

_MOST_MEANS, _MOST_SUMS, _MOST_VALUES = 32, 24, 4
_NEVER = 12.0
"""The logarithm of the age of what has not happened, in units that make it far older than any."""
_CYCLES = {"year": 365.2425 * DAY, "week": 7 * DAY, "day": DAY}


@dataclass(frozen=True, eq=False)
class Facts:
    """The columns of a table or a relation that are worth a mean, and then those worth a sum."""

    values: Matrix
    means: list[tuple[str, str | None, int | None]]
    """For each of the former: its name, the user's column, and its place among the features."""
    sums: list[str]

    @classmethod
    def of(cls, space: Workspace, trail: Trail) -> Facts:
        if trail.horizon is not None:
            link = space.shown.link
            values = np.ascontiguousarray(link.contrast(space.shown.matrix - link.mean), np.float32)
            return cls(values, [("known label", None, None)] * values.shape[1], [])
        holder = trail.holder(space)
        return space.cached(("facts", sketch_name(holder)), lambda: cls._of(space, holder))

    @classmethod
    def _of(cls, space: Workspace, holder: Table | Relation) -> Facts:
        chosen, sums = narrow_columns(holder), list(holder.amounts)[:_MOST_SUMS]
        words = space.sketches.get(words_name(holder))
        means: list[Any] = [(*each, feature) for feature, each in chosen.items()]
        means += [("wording", None, None)] * (words.width if words else 0)
        size = holder.size if isinstance(holder, Table) else len(holder.starts)
        values = np.empty((size, len(means) + len(sums)), np.float32)
        for rows in blocks(size, 1 << 16) if holder.features is not None else ():
            features = holder.features[rows]  # type: ignore[index]
            values[rows, : len(chosen)] = dense(features[:, list(chosen)])
            if words:
                values[rows, len(chosen) : len(means)] = words(features)
        for place, name in enumerate(sums, len(means)):
            values[:, place] = np.nan_to_num(holder.amounts[name]).clip(-1e15, 1e15)
        return cls(values, means, sums)


@dataclass(frozen=True)
class DatedView(View):
    """Each kind works its figures out for some nodes, and names them."""

    name: str
    trail: Trail
    kept: tuple[int, ...] | None
    """The figures that are its columns, if not all."""

    @property
    def hops(self) -> Path:
        return (*self.trail.lead, *self.trail.path)

    @property
    def operators(self) -> tuple[Operator, ...]:
        return (walk(len(self.hops)),)

    @property
    def reads_known_labels(self) -> bool:
        return self.trail.horizon is not None

    def figures(self, space: Workspace, nodes: Indices) -> Matrix:
        raise NotImplementedError

    def names(self, space: Workspace, figure: Callable[..., Measured]) -> Iterator[Measured]:
        raise NotImplementedError

    def columns(self, space: Workspace) -> Iterator[Measured]:
        words = trail_name(space, self.trail)
        place = Place(f"along {words}", None, self.hops, words) if self.hops else Place()
        is_own = not of_trail(space, self.trail)

        def figure(text: str, aspect: Any, when: str = "", **more: Any) -> Measured:
            kind: Kind = "own" if is_own else "structure"
            if aspect == "value" and self.reads_known_labels:
                kind = "labels"
            elif aspect in ("value", "age") and not is_own:
                kind = "neighbours"
            at = replace(place, where=place.where + when)
            return Measured(1, at, text, kind, trail=self.trail, aspect=aspect, **more)

        runs = list(self.names(space, figure))
        return iter(runs if self.kept is None else [runs[each] for each in self.kept])

    def signal(self, space: Workspace) -> Signal:
        if space.asked is None:
            return self.figures(space, space.numbers())
        nodes = np.flatnonzero(space.asked)
        return space.backend.scatter(nodes, self.figures(space, nodes))

    def rows(self, space: Workspace) -> Matrix:
        if space.stop is None and space.backend.size <= 2 * len(space.probe):
            return super().rows(space)
        return space.cached((self, space.stop), lambda: self.figures(space, space.nodes))

    def _kept(self, *parts: Matrix | Vector) -> Matrix:
        rows = np.hstack([np.column_stack([each]) for each in parts], dtype=np.float32)
        return rows if self.kept is None else np.ascontiguousarray(rows[:, self.kept])

    def _seen(self, space: Workspace, nodes: Indices) -> Seen:
        """Views of one trail share it, for all the nodes and for each length of the probe."""
        key = "seen", self.trail, len(nodes), hash(nodes[:64].tobytes())
        return space.cached(key, lambda: self.trail.seen(space, nodes))


@stored("view.summed/1")
@dataclass(frozen=True)
class Summed(DatedView):
    """The count, means and sums of the rows along a trail, each weighing 2^(−age / span).

    In a `window`, a row weighs 1 up to that age and then nothing.
    """

    span: float | None
    """None for all time."""
    window: bool
    compressed: bool
    """Whether sums are drawn in by asinh, as suits log odds."""

    def figures(self, space: Workspace, nodes: Indices) -> Matrix:
        seen, facts = self._seen(space, nodes), Facts.of(space, self.trail)
        ways = seen.ways
        rows = ways.edges if self.trail.on_edges else ways.ends
        kept = np.arange(3 + facts.values.shape[1]) if self.kept is None else np.array(self.kept)
        read = kept[kept >= 3] - 3
        summed = partial(_history.faded_sums, ways.times, rows, facts.values, read, seen.lows)
        half_life = np.inf if self.window or self.span is None else self.span
        sums = summed(seen.highs, seen.order, half_life)
        if self.window:
            olds = _history.first_from(ways.times, seen.lows, seen.highs, seen.dates - self.span)
            sums -= summed(olds, np.argsort(olds, kind="stable"), np.inf)
        sums, width = sums.astype(np.float32), np.count_nonzero(read < len(facts.means))
        means = sums[:, :width] / np.maximum(sums[:, -1:], 1)
        sums = sums[:, width:] * np.exp2(-seen.ages(seen.highs - 1) / half_life, dtype="f")[:, None]
        counts, sums = sums[:, -1], np.arcsinh(sums[:, :-1]) if self.compressed else sums[:, :-1]
        counts = np.column_stack([counts, np.log1p(counts), np.log(counts + 0.02)])
        return np.hstack([counts[:, kept[kept < 3]], means, sums], dtype=np.float32)

    def names(self, space: Workspace, figure: Callable[..., Measured]) -> Iterator[Measured]:
        facts = Facts.of(space, self.trail)
        when = f" ({span_name(self.span, self.window)})" if self.span else ""
        # Three quarters of a fading weight lie within two half-lives.
        figure = partial(figure, when=when, span=self.span and self.span * (2 - self.window))
        for text in ("the count", "the log count", "the log of a faint count"):
            yield figure(text, "count")
        for text, column, at in facts.means:
            yield figure(f"the mean {text}", "value", statistic="mean", column=column, feature=at)
        for column in facts.sums:
            yield figure(f"the sum of {shown(column)}", "value", statistic="sum", column=column)


@stored("view.rhythm/1")
@dataclass(frozen=True)
class Rhythm(DatedView):
    """How long ago the last and the first row along a trail came, and how regularly they do."""

    unit: float
    """A span that counts as short. Rows that are closer together are one occasion."""
    LEADING = (1, 2, 9)
    """The ages of the last and the first row, and the number of occasions."""

    def figures(self, space: Workspace, nodes: Indices) -> Matrix:
        seen = self._seen(space, nodes)
        gaps = _history.gaps(seen.ways.times, seen.lows, seen.highs, seen.order, self.unit / 4)
        count, total, squares, last, longest = gaps.T
        age, first = seen.ages(seen.highs - 1), seen.ages(seen.lows)
        usual = np.where(count > 0, total / np.maximum(count, 1), first)
        spread = np.sqrt(np.maximum(squares / np.maximum(count, 1) - usual**2, 0))
        spans = np.column_stack([age, first, usual, last, longest, first / (count + 1)])
        logs = np.where(seen.any[:, None], np.log1p(np.minimum(spans / self.unit, 1e5)), _NEVER)
        lag = np.log1p((dates_of(space)[nodes] - seen.dates) / self.unit)
        ratios = logs[:, :1] - logs[:, [2, 4]]
        return self._kept(
            seen.any, logs, ratios, np.log1p(count), spread / (usual + self.unit), lag
        )

    def names(self, space: Workspace, figure: Callable[..., Measured]) -> Iterator[Measured]:
        texts = ["whether there is any row", "the age of the last row", "the age of the first row"]
        texts += [f"the {each} gap" for each in ("usual", "last", "longest", "overall")]
        texts += [f"the wait over the {each} gap" for each in ("usual", "longest")]
        texts += ["the number of occasions", "the irregularity"]
        yield from (figure(text, "timing") for text in texts)
        yield figure("the time since the records end", "lag")


@stored("view.latest/1")
@dataclass(frozen=True)
class Latest(DatedView):
    """The one row at a trail's end, or the latest of several: its columns, and its dates as ages.

    With no path, that is the example's own row, and also the season of its date.
    """

    dates: tuple[str, ...]
    unit: float
    cycles: tuple[str, ...] = ()

    def figures(self, space: Workspace, nodes: Indices) -> Matrix:
        holder, facts = self.trail.holder(space), Facts.of(space, self.trail)
        now, rows, ages = dates_of(space)[nodes], nodes, np.zeros(len(nodes))
        if self.trail.path:
            seen = self._seen(space, nodes)
            rows = seen.last(seen.ways.edges if self.trail.on_edges else seen.ways.ends)
            ages = np.where((ages := seen.ages(seen.highs - 1)) < -ALWAYS / 4, ages, 0)
        found = rows >= 0
        values = np.zeros((len(nodes), facts.values.shape[1]), np.float32)
        values[found] = facts.values[rows[found]]
        parts = [found, np.log1p(np.maximum(ages, 0) / self.unit), values]
        for name in self.dates:
            ages = np.full(len(nodes), np.nan)
            if isinstance(holder, Table) and name in holder.dates:
                ages[found] = now[found] - holder.dates[name][rows[found]]
                # A date that has not come is a later fact, unless it was planned.
                ages[(ages <= 0) & (name not in holder.planned)] = np.nan
            units = np.nan_to_num(ages / self.unit)
            parts += [np.isnan(ages), units, np.arcsinh(units)]
        angles = 2 * np.pi * (now[:, None] / [_CYCLES[each] for each in self.cycles] % 1)
        return self._kept(*parts, np.sin(angles), np.cos(angles))

    def names(self, space: Workspace, figure: Callable[..., Measured]) -> Iterator[Measured]:
        facts = Facts.of(space, self.trail)
        is_latest = not all(is_key(space, hop) for hop in self.hops)
        which = "the latest" if is_latest else "the" if self.hops else "its"
        yield figure("whether there is any row", "timing")
        yield figure(f"the age of {which} row", "timing")
        for text, column, at in (*facts.means, *((shown(each), each, None) for each in facts.sums)):
            yield figure(f"{which} {text}", "value", column=column, feature=at)
        for name in self.dates:
            for text in ("the lack of", "the time since", "the log time since"):
                yield figure(f"{text} {shown(name)}", "age", column=name)
        for wave in ("sine", "cosine"):
            for cycle in self.cycles:
                yield figure(f"{wave} of the time of {cycle}", "season", column=cycle)


def narrow_columns(holder: Table | Relation) -> dict[int, tuple[str, str]]:
    """Measures, flags and a category's commonest values, by their place among the features."""
    measures = {block.name for block in holder.blocks if block.kind == "measure"}
    found, start = [], 0
    for block in holder.blocks:
        is_category = block.kind == "category" and block.name not in measures
        count = min(block.width, _MOST_VALUES) if is_category else block.width
        if is_category or (block.kind != "category" and not is_wide(block.kind, block.width)):
            for offset in range(count):
                part = f" = {shown(block.parts[offset])}" if block.parts else ""
                rank = offset + 1 if is_category else 0.5 if block.parts == ("missing",) else 0
                found.append((rank, start + offset, shown(block.name) + part, block.name))
        start += block.width
    return {place: (text, name) for _, place, text, name in sorted(found)[:_MOST_MEANS]}


def is_wide(kind: str, width: int) -> bool:
    """Whether a block's columns are read by their leading components."""
    return kind in ("counts", "embedding") or (kind == "unknown" and width > _MOST_MEANS)


def words_name(holder: Table | Relation) -> str:
    """That of the sketch of its wide blocks."""
    return f"words of {sketch_name(holder)}"


def trail_name(space: Workspace, trail: Trail) -> str:
    """A forecast's table of examples is not the user's, and is left out."""
    steps = route(space, (*trail.lead, *trail.path)).split(" → ")
    for place, hop in enumerate(trail.lead, 1):
        steps[place] = steps[place] if is_key(space, hop) else f"latest {steps[place]}"
    if trail.on_edges:
        steps[-1] = trail.path[-1].relation
    return " → ".join(steps[steps[0] == FORECASTS and len(steps) > 1 :])


def span_name(span: float | None, window: bool) -> str:
    if span is None:
        return "all time"
    return f"last {duration(span)}" if window else f"half-life {duration(span)}"
