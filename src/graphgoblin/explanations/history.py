"""The facts behind a figure of a dated example, all from before its date."""

from dataclasses import replace

import numpy as np

from graphgoblin.explanations.cells import UserColumn, own_feature
from graphgoblin.explanations.facts import Narrator, present
from graphgoblin.graph import Indices, Table, Vector
from graphgoblin.graph.database import DAY
from graphgoblin.graph.examples import FORECASTS
from graphgoblin.views._history import first_from
from graphgoblin.views.description import Measured
from graphgoblin.views.phrases import Whom, of_trail
from graphgoblin.views.trails import ALWAYS, Seen, Trail, dates_of
from graphgoblin.wording import amount, duration, on_average, shown

_YEAR = 365.2425 * DAY
_FEWEST_FOR_A_HABIT = 4
_CYCLES = {"year": "%B", "week": "%A", "day": "%H:%M UTC"}


def told(run: Measured, narrator: Narrator) -> str | None:
    """None where there is nothing to say but the topic."""
    if run.aspect == "season":
        moment = np.datetime64(int(narrator.date), "s").item()
        return f"the time of {run.column}: {moment:{_CYCLES[str(run.column)]}}"
    if run.aspect == "lag":
        return None
    trail = run.trail.events(narrator.space) if run.aspect in ("count", "timing") else run.trail
    # If the records end long before its date, the model reads them as of their end.
    lags = run.trail.lags if run.aspect != "timing" else ()
    trail = replace(trail, lags=lags if lags and narrator.date > _end(trail, narrator) else ())
    which, seen = of_trail(narrator.space, trail), None
    if which is not None:
        seen = trail.seen(narrator.space, np.array([narrator.node]))
        if not seen.any[0]:
            return (
                f"no label of {which} is known yet" if run.kind == "labels" else which.none + " yet"
            )
    if run.aspect in ("value", "age"):
        return _value(run, narrator, trail, which, seen)
    if which is None or seen is None or which.is_one:
        return None
    if run.aspect == "count":
        return _count(run, narrator, trail, which, seen)
    return _timing(which, seen.ways.times[seen.lows[0] : seen.highs[0]], narrator.date)


def _count(run: Measured, narrator: Narrator, trail: Trail, which: Whom, seen: Seen) -> str:
    span = _span(run, seen)
    peers = np.arange(narrator.task.table.size)[narrator.peers]
    if trail.lags:
        peers = peers[dates_of(narrator.space)[peers] > _end(trail, narrator)]
    others = trail.seen(narrator.space, peers)
    own, counts = (each.highs - _starts(each, span) for each in (seen, others))
    return which.numbering(own[0]) + _when(span, trail) + on_average(counts)


def _timing(which: Whom, times: Vector, date: float) -> str | None:
    """Such as "no orders for 74 days; usually one every 12 days"."""
    if not len(times := times[times > ALWAYS]):
        return None
    age, length = date - times[-1], times[-1] - times[0]
    count = len(np.unique(times // DAY if length > 3 * DAY else times))
    others = f"the {which}" if which.owner == "other" else which
    gap, start = length / max(count - 1, 1), f"the latest of {others} was {_long(age)} ago"
    if age > gap and (which.owner, which.after) == ("its", ""):
        start = f"no {which.nouns} for {_long(age)}"
    if count < _FEWEST_FOR_A_HABIT:
        return f"{start}; on only {'one occasion' if count == 1 else f'{count} occasions'} ever"
    return f"{start}; usually one every {_long(gap)}"


def _value(
    run: Measured, narrator: Narrator, trail: Trail, which: Whom | None, seen: Seen | None
) -> str | None:
    space, holder, span = narrator.space, trail.holder(narrator.space), None
    rows: Indices = np.array([narrator.node])
    if seen is not None:
        span = _span(run, seen)
        span = span if _starts(seen, span)[0] < seen.highs[0] else None
        first = seen.highs[0] - 1 if run.statistic == "latest" else _starts(seen, span)[0]
        rows = (seen.ways.edges if trail.on_edges else seen.ways.ends)[first : seen.highs[0]]
    elif trail.path:  # A forecast's own row of the table that it was asked about.
        rows = (own := trail.seen(space, rows)).last(own.ways.ends)
    if which is not None:
        is_latest = run.statistic == "latest" and not which.is_one
        which = replace(which, rank="latest " * is_latest, is_one=which.is_one or is_latest)
        which = replace(which, after=which.after + _when(span, trail))
        if run.kind == "labels":
            return narrator.of_labels(space.shown.nodes[np.unique(rows)], which)
    if run.aspect == "age":
        return (
            _age(run, holder, rows[0], which, narrator.date) if isinstance(holder, Table) else None
        )
    if run.feature is not None:
        feature = own_feature(holder, run.feature, rows[0]) if len(rows) == 1 else run.feature
        cells = narrator.cells(holder, feature)
    elif run.column:
        name = run.column if holder.name == FORECASTS else shown(run.column)
        cells = UserColumn(name, holder.amounts[run.column])
    else:
        return None
    if which is None:
        peers = narrator.peers if not trail.path else slice(None)
        if trail.path and holder.time is not None:
            peers = np.flatnonzero(holder.time < narrator.date)
        return narrator.of_own(cells, rows[0], cells.values[peers], holder)
    distinct = np.unique(rows)
    text = narrator.of_rows(cells, distinct, which, narrator.usual(cells, holder))
    if run.statistic == "sum" and len(distinct) == len(rows) > 1:
        text += f"; their total is {amount(present(cells.values[rows]).sum(dtype=float))}"
    return text


def _age(run: Measured, table: Table, row: int, which: Whom | None, date: float) -> str:
    name = f"the {shown(run.column)} of {which}" if which else f"its {shown(run.column)}"
    age = date - table.dates[str(run.column)][row] if run.column in table.dates else np.nan
    if age > 0:
        return f"{name} was {_long(age)} ago"
    is_planned = age <= 0 and run.column in table.planned
    return f"{name} is in {_long(-age)}" if is_planned else f"{name} has no date yet"


def _span(run: Measured, seen: Seen) -> float | None:
    """In whole units, so that the count is of the very span that is named."""
    if run.span is None or seen.ways.times[seen.highs[0] - 1] <= ALWAYS:
        return None
    unit = next((each for each in (DAY, 3600, 60) if run.span >= each), 1)
    return round(run.span / unit) * unit


def _starts(seen: Seen, span: float | None) -> Indices:
    """Each example's first way within the span."""
    if span is None:
        return seen.lows
    return first_from(seen.ways.times, seen.lows, seen.highs, seen.dates - span)


def _end(trail: Trail, narrator: Narrator) -> float:
    """That of the records along it, or of the labelled examples if they go on longer."""
    times, labelled = (
        trail.ways(narrator.space).times,
        dates_of(narrator.space)[narrator.task.labelled],
    )
    return max(times[times < np.inf].max(initial=ALWAYS), labelled.max(initial=ALWAYS))


def _when(span: float | None, trail: Trail) -> str:
    if span is None:
        return ""
    return f" in the last {duration(span).removeprefix('1 ')}{' on record' * bool(trail.lags)}"


def _long(seconds: float) -> str:
    return f"{seconds / _YEAR:.1f} years" if seconds > 3 * _YEAR else duration(seconds)
