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
from graphgoblin.graph import Indices, Matrix, Relation, Table, Vector, dense
from graphgoblin.io import Dataset
from graphgoblin.report.summary import number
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


def profiles(dataset: Dataset) -> dict[str, Profile]:
    found = {}
    for each in _quantities(dataset):
        filled = np.asarray((each.values != 0).sum(axis=0))
        columns = np.sort(np.argsort(-filled, kind="stable")[:_WIDEST])
        values = dense(each.values[:, columns])
        quantiles = np.quantile(values, _LEVELS, axis=0)
        found[each.key] = Profile(columns, quantiles, float(values.mean()), len(values))
    return found


def drift(fitted: dict[str, Profile], dataset: Dataset) -> list[dict[str, Any]]:
    """What has drifted, as plain values.

    Raises:
        InputError: A column is in another unit.
    """
    found: dict[str, dict[str, Any]] = {}
    for each in _quantities(dataset):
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


def _quantities(dataset: Dataset) -> Iterator[Quantity]:
    task, encoding = dataset.task, dataset.encoding
    database = task.database
    for tables, plans in (
        (database.tables, encoding.tables),
        (database.relations, encoding.relations),
    ):
        encoders = {plan.name: plan.encoders for plan in plans}
        for each in tables:
            yield from _columns(each, encoders.get(each.name, ()))
    if database.is_plain:
        counts = np.diff(task.graph.links().indptr)
        yield Quantity("links", task.table.name, "edges", "", counts[:, None])
    for each in () if database.is_plain else database.relations:
        if each.source == each.target and not each.directed:
            ends = {"": (each.source, np.append(each.starts, each.ends))}
        else:
            ends = {"from": (each.source, each.starts), "to": (each.target, each.ends)}
        for part, (table, rows) in ends.items():
            if size := database.table(table).size:
                counts = np.bincount(rows, minlength=size)
                yield Quantity("links", table, each.name, part, counts[:, None])
    for each in database.relations:
        if each.weights is not None and each.features is None and len(each.weights):
            weights = each.weights[_sample(len(each.weights)), None]
            yield Quantity("column", each.name, "weight", "", weights.astype(float))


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
