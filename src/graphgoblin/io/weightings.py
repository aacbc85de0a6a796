"""A few non-negative weights for each edge, from the edges' columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Literal

import numpy as np

from graphgoblin.encoders import ColumnEncoder
from graphgoblin.graph import Block, Vector, dense
from graphgoblin.io import names
from graphgoblin.io.features import FeatureSet, as_read, is_date
from graphgoblin.io.table import InputTable
from graphgoblin.runtime.stored import stored

MOST = 6
_VALUES = 3
"""A category gives a weighting for this many of its commonest values."""
_TIMES = {"time", "timestamp", "date", "datetime", "ts", "year", "at"}


@stored("weighting/1")
@dataclass(frozen=True)
class Weighting:
    name: str
    column: str
    form: Literal["above 0", "below 0", "recency", "indicator"]
    half_life: float = 0.0
    """For recency, in the column's unit."""
    place: int = 0
    """For an indicator, its column among the edges' features."""


def choose(table: InputTable, rows: FeatureSet, weight: str | None) -> tuple[Weighting, ...]:
    """Weightings are taken from the columns in turn, starting with `weight`."""
    starts = np.cumsum([0, *(block.width for block in rows.blocks)]).tolist()
    offers = []
    for encoder in sorted(rows.encoders, key=lambda each: (each.name != weight, each.name)):
        own = [
            pair for pair in zip(rows.blocks, starts, strict=False) if pair[0].name == encoder.name
        ]
        is_measure = any(block.kind == "measure" for block, _ in own)
        offers.append(chain(_of_numbers(table, encoder) if is_measure else (), _of_values(own)))
    return tuple(filter(None, chain.from_iterable(zip_longest(*offers))))[:MOST]


def _of_numbers(table: InputTable, encoder: ColumnEncoder) -> Iterator[Weighting]:
    name, values = encoder.name, as_read(table, encoder)
    if is_date(encoder) or _TIMES & {*names.words(name)[-1:]}:
        first, last = _quantiles(values, [0.01, 0.99])
        if last > first:
            yield Weighting(f"recent {name}", name, "recency", half_life=float(last - first) / 4)
    elif np.nanmin(values) >= 0:
        yield Weighting(name, name, "above 0")
    else:
        yield Weighting(f"{name} below 0", name, "below 0")
        if np.nanmax(values) > 0:
            yield Weighting(f"{name} above 0", name, "above 0")


def _of_values(blocks: list[tuple[Block, int]]) -> Iterator[Weighting]:
    for block, start in blocks:
        if block.kind == "flag" and not block.parts:
            yield Weighting(block.name, block.name, "indicator", place=start)
        # A quantity of many values, such as a rating from -10 to 10, is better read as a number.
        is_quantity = block.width > 6 and any(other.kind == "measure" for other, _ in blocks)
        if block.kind == "category" and not is_quantity:
            for place, value in enumerate(block.parts[:_VALUES], start):
                yield Weighting(f"{block.name} is {value}", block.name, "indicator", place=place)


def weigh(weighting: Weighting, table: InputTable, rows: FeatureSet) -> Vector:
    """A float32 for each edge. A gap weighs nothing."""
    if table.frame.is_empty():
        return np.zeros(0, np.float32)
    if weighting.form == "indicator":
        assert rows.features is not None
        return dense(rows.features[:, [weighting.place]])[:, 0]
    values = as_read(table, next(each for each in rows.encoders if each.name == weighting.column))
    if weighting.form == "below 0":
        values = -values
    elif weighting.form == "recency" and not np.isnan(values).all():
        # From this data's own latest day, but not from a stray one in the year 9999.
        (latest,) = _quantiles(values, [0.99])
        values = np.exp2(np.minimum(values - latest, 0) / weighting.half_life)
    return np.fmin(np.fmax(values, 0), 1e30).astype(np.float32)


def _quantiles(values: Vector, levels: list[float]) -> Vector:
    present = values[~np.isnan(values)]
    return np.quantile(present[:: 1 + len(present) // 1_000_000], levels)
