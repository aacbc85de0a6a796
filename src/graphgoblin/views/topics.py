"""What a view's columns are about, in the user's terms. Importance and reasons go by these topics.

All that is read of one column of other rows is one topic, by whatever path and statistic. In a
history, each trail has its own: a driver's past places are not those of their team.
"""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from graphgoblin.encoders.sketch import Components
from graphgoblin.graph import Block, Indices, Relation, Table
from graphgoblin.graph.examples import FORECASTS
from graphgoblin.runtime.stored import stored
from graphgoblin.views.description import (
    Counted,
    Kind,
    Measured,
    Named,
    Place,
    Run,
    Sketched,
    Unsketched,
)
from graphgoblin.views.history import trail_name
from graphgoblin.views.paths import holders
from graphgoblin.views.phrases import Whom, counted_rows, of_trail, whom
from graphgoblin.views.workspace import Workspace
from graphgoblin.wording import shown


@stored("topic/1")
@dataclass(frozen=True)
class Topic:
    kind: Kind
    column: str | None = None
    part: str | None = None
    """The place in an array."""
    scope: str | None = None
    """What tells it from others of its kind and column, such as a table or a path."""


class Theme(NamedTuple):
    """A topic, as one run reads it."""

    topic: Topic
    text: str
    path: str | None
    is_far: bool = False
    """Whether it counts the ways along several hops, as nearer counts do in part."""


class Blend(NamedTuple):
    """Columns that mix many features, such as words, each of which has its theme."""

    themes: tuple[Theme, ...]
    blocks: Indices
    """Each feature's place among those."""
    part: Components
    is_cut: bool
    """Whether the columns are its leading components, and not the features themselves."""


@stored("gain/1")
@dataclass(frozen=True)
class Gain:
    """A topic that helps on held-out labels."""

    topic: Topic
    share: float
    text: str
    path: str | None
    """That along which it tells most."""
    features: tuple[int, ...] = ()
    """If its column has many, such as words: those that tell, by their place in the table's."""
    has_more: bool = True
    """Whether its other features tell something too, if only together."""
    echoes: tuple[str, ...] = ()
    """The scopes of other rows whose columns, where they do not help, only repeat this."""


def themes(run: Run, space: Workspace) -> Iterator[tuple[Theme | Blend, int]]:
    """What the run's columns are about, from left to right, and how many are about each."""
    if not isinstance(run, Sketched | Unsketched):
        yield theme_of(run, space), run.width
        return
    name = run.sketch if isinstance(run, Sketched) else "X"
    holder, sketch, left = holder_of(space, name), space.sketches[name], run.width
    if isinstance(run, Sketched) and sketch.measures:
        for feature in sketch.measures.columns[: run.width].tolist():
            yield column_theme(space, holder, *located(holder, feature), run.place), 1
        left -= sketch.narrow
    for part in sketch.components if isinstance(run, Sketched) else sketch.components[-1:]:
        if left > 0:
            each = (column_theme(space, holder, one, None, run.place) for one in blocks_of(holder))
            blocks = block_places(holder, part.weighting.columns)
            width = min(part.axes.shape[1], left) if isinstance(run, Sketched) else left
            yield Blend(tuple(each), blocks, part, isinstance(run, Sketched)), width
            left -= width


def theme_of(run: Run, space: Workspace) -> Theme:
    """For a run that is not of a sketch."""
    place = run.place
    if isinstance(run, Measured):
        trail = run.trail.events(space) if run.aspect in ("count", "timing") else run.trail
        path = trail_name(space, trail) if place.path else None
        scope = path and trail_name(space, trail.shortest(space))
        topic = Topic(run.kind, run.column, None, f"{scope}: {run.aspect}")
        return Theme(topic, _heading(run, of_trail(space, trail), space), path)
    rows = counted_rows(space, place) if isinstance(run, Counted) else whom(space, place)
    if isinstance(run, Named) and not (run.kind == "labels" and rows):
        topic = Topic(run.kind, scope=run.table or f"{place.route}: {run.text}")
        text = run.phrase.format(rows) if run.phrase else run.text
        return Theme(topic, text, place.route, run.grows_with_count)
    return Theme(Topic("labels", scope=place.route), f"the known labels of {rows}", place.route)


def _heading(run: Measured, rows: Whom | None, space: Workspace) -> str:
    name = "known labels" if run.kind == "labels" else "wording"
    if run.column:
        name = run.column if run.trail.holder(space).name == FORECASTS else shown(run.column)
    return {
        "value": f"the {name} of {rows}" if rows else f"its {name}",
        "age": f"the time since the {name} of {rows}" if rows else f"the time since its {name}",
        "count": f"the number of {rows}",
        "timing": f"the timing of {rows}" if rows else "how new it is",
        "season": f"the time of {run.column}",
        "lag": "the time since the records end",
    }[run.aspect]


def column_theme(
    space: Workspace, holder: Table | Relation, block: Block, part: str | None, place: Place
) -> Theme:
    """Each place in a narrow array is a topic. In a wide one, a place is as a word is."""
    part = part if block.kind == "unknown" else None
    name, rows = column_name(holder, block, part), whom(space, place, holder)
    if not rows:
        return Theme(Topic("own", block.name, part), f"its {name}", None)
    topic = Topic("neighbours", block.name, part, holder.name)
    return Theme(topic, f"the {name} of {rows}", place.route)


def column_name(holder: Table | Relation, block: Block, part: str | None = None) -> str:
    """A forecast's own columns are not the user's, and are named in plain words already."""
    if block.kind == "unknown" and part is not None:
        return f"{shown(block.name)}[{part}]" if part.isdigit() else shown(part)
    return block.name if holder.name == FORECASTS else shown(block.name)


def holder_of(space: Workspace, sketch: str) -> Table | Relation:
    return holders(space.database, space.table).get(sketch) or space.database.table(space.table)


def blocks_of(holder: Table | Relation) -> Sequence[Block]:
    width = 0 if holder.features is None else holder.features.shape[1]
    return holder.blocks or [Block("features", "unknown", width)]


def block_places(holder: Table | Relation, features: Indices) -> Indices:
    return np.searchsorted(_starts(holder), features, "right") - 1


def located(holder: Table | Relation, feature: int) -> tuple[Block, str | None]:
    """The block of a column of the features, and its part there, if the block has several."""
    index = bisect(starts := _starts(holder), feature) - 1
    block, offset = blocks_of(holder)[index], feature - starts[index]
    if block.parts:
        return block, block.parts[offset]
    return block, str(offset) if block.width > 1 else None


def _starts(holder: Table | Relation) -> list[int]:
    return [0, *accumulate(block.width for block in blocks_of(holder))]
