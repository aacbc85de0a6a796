"""All that was learnt from the input of a fit, so that later input is read alike."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any
from uuid import UUID

import numpy as np

from graphgoblin.encoders import ColumnEncoder
from graphgoblin.encoders.embedding import Embedding
from graphgoblin.graph import Vector
from graphgoblin.io.schema import Schema
from graphgoblin.io.values import objects
from graphgoblin.io.weightings import Weighting
from graphgoblin.runtime.stored import stored

Packed = tuple[str, Any]
"""The name of a value's type, and the value as text or as a tuple of packed values."""

_MICROSECOND = timedelta(microseconds=1)
_SPELLINGS: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    **{kind: (str, kind) for kind in (str, int, float, complex, Decimal, Fraction, UUID)},
    **{kind: (kind.isoformat, kind.fromisoformat) for kind in (date, datetime, time)},
    bool: (str, "True".__eq__),
    type(None): (str, lambda _: None),
    bytes: (bytes.hex, bytes.fromhex),
    timedelta: (lambda span: str(span // _MICROSECOND), lambda text: int(text) * _MICROSECOND),
    tuple: (lambda items: tuple(map(packed, items)), lambda items: tuple(map(unpacked, items))),
}


@stored("layout.type/1")
@dataclass(frozen=True)
class TableEncoding:
    name: str
    encoders: tuple[ColumnEncoder, ...]
    """In the order of the features."""


@stored("layout.relation/1")
@dataclass(frozen=True)
class RelationEncoding:
    name: str
    kind: str | None
    """None for a plain graph: the edges within the target that no other relation takes."""
    source: str
    target: str
    directed: bool
    encoders: tuple[ColumnEncoder, ...] = ()
    weightings: tuple[Weighting, ...] = ()


@stored("encoding/2")
@dataclass(frozen=True, eq=False)
class Encoding:
    task: str
    classes: tuple[Packed, ...]
    """The classes or tags. See `class_values`."""
    positive: int | None
    """The number of the class that the nodes are ranked for."""
    against_rest: bool
    """Whether class 0 stands for all that are not the positive one."""
    only_positives: bool
    label: str | None
    """The column that held the labels, if it had a name."""
    schema: Schema
    tables: tuple[TableEncoding, ...]
    """The target comes first."""
    relations: tuple[RelationEncoding, ...]

    @property
    def columns(self) -> tuple[ColumnEncoder, ...]:
        """The encoders of the target's columns."""
        return self.tables[0].encoders

    def with_columns(self, encoders: tuple[ColumnEncoder, ...]) -> "Encoding":
        return replace(self, tables=(replace(self.tables[0], encoders=encoders), *self.tables[1:]))

    def veiled(self) -> "Encoding":
        """With digests in place of categories and words, as a model file holds them."""

        def veiled(part: Any) -> Any:
            return replace(part, encoders=tuple(each.veiled() for each in part.encoders))

        tables, relations = (tuple(map(veiled, parts)) for parts in (self.tables, self.relations))
        return replace(self, tables=tables, relations=relations)

    @property
    def text_model(self) -> str | None:
        """The model that the columns need, if they need one."""
        parts: list[TableEncoding | RelationEncoding] = [*self.tables, *self.relations]
        lasts = (column.encoders[-1] for part in parts for column in part.encoders)
        return next((last.model for last in lasts if isinstance(last, Embedding)), None)

    @property
    def class_values(self) -> Vector:
        """The classes as in `Dataset.classes`.

        A value of a type of the user's own comes back as text.
        """
        values = objects(map(unpacked, self.classes))
        whole = all(type(value) is int and abs(value) < 2**63 for value in values)
        return values.astype(np.int64) if whole else values


def packed(value: Any) -> Packed:
    """`value` in a form that JSON can hold, from which `unpacked` restores it with its type."""
    value = value.item() if isinstance(value, np.generic) else value
    if (kind := type(value)) not in _SPELLINGS:  # A named tuple, an enum, a pandas Timestamp.
        kind = next((base for base in kind.__mro__ if base in _SPELLINGS), str)
    return kind.__name__, _SPELLINGS[kind][0](value)


def unpacked(value: Packed) -> Any:
    name, text = value
    return {kind.__name__: read for kind, (_, read) in _SPELLINGS.items()}[name](text)
