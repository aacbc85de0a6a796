"""The user's own values, read back from the features."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graphgoblin.encoders.numbers import Measure
from graphgoblin.graph import Block, Relation, Table, Vector, dense
from graphgoblin.graph.database import DAY
from graphgoblin.io.encoding import Encoding
from graphgoblin.views.topics import blocks_of, column_name, located
from graphgoblin.wording import amount, day, rate, shown


@dataclass(frozen=True, eq=False)
class UserColumn:
    """A number for each row, or else a flag for whether it has some trait."""

    name: str
    values: Vector
    """NaN for a gap."""
    spelling: Callable[[float], str] | None = None
    """If its values are not plain amounts."""
    trait: str | None = None
    """What follows "have", such as "the 'region' 'north'"."""
    states: tuple[str, str] = ("", "")
    """What follows the name for a row without the trait, and for one with it."""

    def spelt(self, value: float, digits: int) -> str:
        return self.spelling(value) if self.spelling else amount(value, digits)

    @classmethod
    def of(cls, encoding: Encoding, holder: Table | Relation, feature: int) -> UserColumn:
        """Whole numbers that were also read as categories are numbers."""
        block, part = located(holder, feature)
        name, found = column_name(holder, block, part), _features(holder, block.name)
        if "measure" in found and block.parts != ("missing",):
            return cls._measured(encoding, holder, block.name, name)
        values, value = _column(holder, feature), shown(part)
        if block.kind in ("measure", "unknown"):
            return cls(name, values)
        if block.parts == ("missing",):
            trait, states = f"no {name}", ("is given", "is missing")
        elif block.kind == "flag":
            trait, states = f"{name} true", ("is false", "is true")
        elif block.kind == "category":
            trait, states = f"the {name} {value}", (f"is not {value}", f"is {value}")
        else:
            trait, states = f"{value} in {name}", (f"lacks {value}", f"has {value}")
        return cls(name, (values > 0).astype(np.float32), rate, trait, states)

    @classmethod
    def _measured(
        cls, encoding: Encoding, holder: Table | Relation, column: str, name: str
    ) -> UserColumn:
        plans = encoding.tables if isinstance(holder, Table) else encoding.relations
        encoders = (one for each in plans if each.name == holder.name for one in each.encoders)
        encoder, found = (
            next(one for one in encoders if one.name == column),
            _features(holder, column),
        )
        measure = encoder.encoders[-1]
        assert isinstance(measure, Measure)
        # Features have seven digits, so a 0 comes back as a little more or less.
        digits = 4 - int(np.floor(np.log10(measure.deviation)))
        values = measure.values(_column(holder, found["measure"])).round(digits)
        if "flag" in found:
            values[_column(holder, found["flag"]) > 0] = np.nan
        spellings = {"date": _date, "time": _clock}
        content = encoder.reading.content if encoder.reading else ""
        return cls(name, holder.amounts.get(column, values), spellings.get(content))


def own_feature(holder: Table | Relation, feature: int, row: int) -> int:
    """Of a category or of a number with gaps, the feature that says what that row has."""
    block = located(holder, feature)[0]
    found = _features(holder, block.name)
    if "measure" in found:
        return found["measure"]
    if block.kind != "category" or holder.features is None:
        return feature
    flags = dense(holder.features[[row]])[0, found["category"] :][: block.width]
    return found["category"] + int(flags.argmax()) if flags.any() else feature


def _features(holder: Table | Relation, column: str) -> dict[str, int]:
    """Where each kind of block of that column starts."""
    blocks: list[Block] = list(blocks_of(holder))
    starts = np.cumsum([0, *(block.width for block in blocks)]).tolist()
    return {one.kind: at for one, at in zip(blocks, starts, strict=False) if one.name == column}


def _column(holder: Table | Relation, feature: int) -> Vector:
    assert holder.features is not None
    return dense(holder.features[:, [feature]])[:, 0]


def _date(seconds: float) -> str:
    return day((seconds + 900) // DAY * DAY)


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds / 60), 60))
