"""How new data differs from that of a fit: in any table's columns, and in the numbers of links.

Each quantity is kept as a few quantiles. It has drifted if its Lévy distance from them, the largest
gap between the two distribution functions once values may move a little, is more than a tolerance
plus what sampling gives. So neither rounding, nor noise, nor some growth counts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from graphgoblin.encoders import ColumnEncoder
from graphgoblin.encoders.numbers import Measure, another_unit
from graphgoblin.graph import Database, Indices, Matrix, Relation, Table, Vector, dense
from graphgoblin.graph.examples import FORECASTS
from graphgoblin.io import Encoding
from graphgoblin.report.figures import number
from graphgoblin.runtime.stored import stored
from graphgoblin.wording import shown

_LEVELS = np.linspace(0, 1, 41)[1:-1]
_ROWS = 5000
_WIDEST = 64
"""Of a block's columns, such as the words of a text, the fullest are compared."""
_TOLERANCE = 0.08
_NOISE = 1.5
"""In units of sqrt(1 / n + 1 / m), of which a share's standard error is at most a half."""
_GROWTH = 4 / 3
"""The factor by which numbers of links may differ."""
_RESCALED = 1.5
"""Values that are this many times the fit's, with the very same shape, are in another unit."""


@stored("profile/1")
@dataclass(frozen=True, eq=False)
class Profile:
    """The distribution of one quantity, which may have several columns."""

    columns: Indices
    quantiles: Matrix
    """Shape (levels, columns)."""
    mean: float
    count: int
    until: float
    """Links are counted up to this date, the fit's last, since a history only grows."""


class Quantity(NamedTuple):
    kind: str
    """Either "column" or "links"."""
    table: str
    name: str
    """The column's, or that of the relation that the links are along."""
    part: str
    """What tells apart the blocks of one column, or the two ends of a relation."""
    values: Any
    """A row for each of a sample of the table's rows."""
    is_number: bool = False
    """Whether the values are the user's own numbers."""

    @property
    def key(self) -> str:
        return repr(self[:4])

    @property
    def title(self) -> str:
        if self.kind == "links":
            return f"the links of each {shown(self.table)} row along {shown(self.name)}"
        return f"the column {shown(self.name)} of {shown(self.table)}"


def profiles(database: Database, encoding: Encoding, dated: bool = False) -> dict[str, Profile]:
    """If the examples are `dated`, the links that come later will be no drift."""
    found, until = {}, _last_date(database) if dated else np.inf
    for each in _quantities(database, encoding, until):
        filled = np.asarray((each.values != 0).sum(axis=0))
        columns = np.sort(np.argsort(-filled, kind="stable")[:_WIDEST])
        values = dense(each.values[:, columns])
        quantiles = np.quantile(values, _LEVELS, axis=0)
        found[each.key] = Profile(columns, quantiles, float(values.mean()), len(values), until)
    return found


def drift(
    fitted: dict[str, Profile], database: Database, encoding: Encoding
) -> list[dict[str, Any]]:
    """What has drifted, as plain values.

    Raises:
        InputError: A column is in another unit.
    """
    found: dict[str, dict[str, Any]] = {}
    until = min((each.until for each in fitted.values()), default=np.inf)
    for each in _quantities(database, encoding, until):
        if (then := fitted.get(each.key)) is None:
            continue
        values = dense(each.values[:, then.columns])
        if each.is_number:
            _check_unit(each.title, then, values)
        if _links_moved(then, values) if each.kind == "links" else _column_moved(then, values):
            has_mean = each.kind == "links" or (each.is_number and values.shape[1] == 1)
            means = (then.mean, float(values.mean())) if has_mean else ()
            found[each.title] = entry(each.kind, each.table, each.name, each.title, means)
    return list(found.values())


def sentence(drifted: Sequence[dict[str, Any]]) -> str | None:
    names = "; ".join(each["text"] for each in drifted)
    return f"This data differs from the fit's in {names}." if drifted else None


def entry(
    kind: str, table: str, name: str, title: str, values: Sequence[float], what: str = "a mean of "
) -> dict[str, Any]:
    """One item of a summary's `drift`. The `values`, if any, are the fit's and this data's."""
    fitted, now = values or (None, None)
    if values:
        title += f" ({what}{number(values[0])} in the fit, and {number(values[1])} here)"
    return {"kind": kind, "table": table, "name": name, "fitted": fitted, "now": now, "text": title}


def _column_moved(then: Profile, values: Matrix) -> bool:
    spread = then.quantiles[-4] - then.quantiles[3]
    return _moved(then, values, 0.05 * spread + 1e-6 * np.abs(then.quantiles).max(axis=0))


def _links_moved(then: Profile, counts: Matrix) -> bool:
    totals = np.array([then.mean * then.count, counts.sum()]) + 1.0
    ratio = totals[1] / len(counts) / (totals[0] / then.count)
    # Where a few hubs hold most links, the mean of a sample is far less sure.
    variation = counts.var() / (counts.mean() ** 2 or 1) * (1 / len(counts) + 1 / then.count)
    noise = 2 * np.sqrt(max(variation, np.sum(1 / totals)))
    thinned = abs(np.log(ratio)) > np.log(_GROWTH) + noise
    return bool(thinned) or _moved(then, counts, (1 - 1 / _GROWTH) * (then.quantiles + 1))


def _moved(then: Profile, values: Matrix, slack: Matrix) -> bool:
    lows, highs = then.quantiles - slack, then.quantiles + slack
    distance = 0.0
    for column, low, high in zip(np.sort(values.T), lows.T, highs.T, strict=True):
        below, up_to = column.searchsorted(low), column.searchsorted(high, "right")
        gaps = np.maximum(below / len(column) - _LEVELS, _LEVELS - up_to / len(column))
        distance = max(distance, gaps.max())
    return bool(distance > _TOLERANCE + _NOISE * np.sqrt(1 / then.count + 1 / len(values)))


def _check_unit(title: str, then: Profile, values: Matrix) -> None:
    """The same rows in another unit give themselves away, even by a factor as small as miles'."""
    for before, after in zip(then.quantiles.T, np.quantile(values, _LEVELS, axis=0).T, strict=True):
        if len(np.unique(before)) < 10 or len(values) < 5:  # Few values match by chance.
            continue
        if values.shape[1] > 1 and (factor := Measure.fit(before).factor(after)):
            raise another_unit(title, factor)
        slope, offset = np.polyfit(before - before.mean(), after, 1)
        misfit = np.std(after - slope * (before - before.mean()) - offset)
        if slope > 0 and abs(np.log(slope)) > np.log(_RESCALED) and misfit < 0.01 * after.std():
            raise another_unit(title, slope)


def _quantities(database: Database, encoding: Encoding, until: float) -> Iterator[Quantity]:
    """Of the user's own tables: a forecast's examples are made anew for each date."""
    for owners, plans in (
        (database.tables, encoding.tables),
        (database.relations, encoding.relations),
    ):
        encoders = {plan.name: plan.encoders for plan in plans}
        for owner in owners:
            if owner.name != FORECASTS:
                yield from _columns(owner, encoders.get(owner.name, ()))
    if database.is_plain and until == np.inf:  # A cluster's workers may hold this graph.
        name = database.tables[0].name
        counts = np.diff(database.graph(name).links().indptr)
        yield Quantity("links", name, "edges", "", counts[:, None])
    else:
        for each in database.relations:
            yield from () if each.source == FORECASTS else _links(database, each, until)
    for each in database.relations:
        if each.weights is not None and each.features is None and len(each.weights):
            weights = each.weights[_sample(len(each.weights)), None]
            yield Quantity("column", each.name, "weight", "", weights.astype(float))


def _links(database: Database, relation: Relation, until: float) -> Iterator[Quantity]:
    kept = slice(None) if until == np.inf else database.times(relation) <= until
    starts, ends = relation.starts[kept], relation.ends[kept]
    if relation.source == relation.target and not relation.directed:
        sides = {"": (relation.source, np.append(starts, ends))}
    else:
        sides = {"from": (relation.source, starts), "to": (relation.target, ends)}
    for part, (name, rows) in sides.items():
        table = database.table(name)
        counts = np.bincount(rows, minlength=table.size)
        counts = counts if table.time is None else counts[table.time <= until]
        if len(counts):
            yield Quantity("links", name, relation.name, part, counts[:, None])


def _last_date(database: Database) -> float:
    times = [database.times(each) for each in database.relations if each.source != FORECASTS]
    dates = [float(each[np.isfinite(each)].max()) for each in times if np.isfinite(each).any()]
    return max(dates, default=np.inf)


def _columns(owner: Table | Relation, encoders: Sequence[ColumnEncoder]) -> Iterator[Quantity]:
    if owner.features is None or not owner.features.shape[0]:
        return
    rows, stop = owner.features[_sample(owner.features.shape[0])], 0
    measures = {each.name: each.quantity for each in encoders}
    for block in owner.blocks:
        values, stop = rows[:, stop : stop + block.width], stop + block.width
        is_number = block.kind == "unknown"
        if block.kind == "measure" and (measure := measures.get(block.name)):
            values, is_number = measure.values(dense(values)), True
        if block.kind in ("category", "counts"):  # Many rare values may all be new.
            yield Quantity("column", owner.name, block.name, "known", values.sum(axis=1)[:, None])
        if block.kind != "embedding":
            yield Quantity("column", owner.name, block.name, block.kind, values, is_number)


def _sample(size: int) -> Vector:
    return np.sort(np.random.default_rng(0).choice(size, min(size, _ROWS), replace=False))
