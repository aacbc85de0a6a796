"""Terms are the pieces of a score. Those that speak of the same thing make one reason."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from graphgoblin.graph import Indices, Vector
from graphgoblin.views.description import Kind
from graphgoblin.wording import counted

_MOST_SOURCES = 1000
"""Of the rows that a view averages, only the heaviest are opened."""


@dataclass(frozen=True, eq=False)
class Term:
    kind: Kind
    text: str
    size: float
    path: str | None = None
    column: str | None = None
    part: str | None = None
    topic: Hashable = None
    """Equal for the terms of one reason. By default, the text is."""
    nodes: Indices = field(default_factory=lambda: np.zeros(0, int))
    shares: Vector = field(default_factory=lambda: np.zeros(0))
    """What each of `nodes`, which may repeat and be of any table, has of the size."""
    telling: bool = True
    """Whether its text may stand for the whole column, as "is not 'north'" should not."""

    def scaled(self, factor: float) -> Term:
        return replace(self, size=self.size * factor, shares=self.shares * factor)


@dataclass(frozen=True, eq=False)
class WeightedSum:
    """A weighted sum over nodes or edges, which a view takes for the node that is explained."""

    rows: Indices
    values: Vector
    """Of the heaviest rows."""
    mass: float
    """The sum of all the weights."""
    portions: Vector
    """The share that each of `rows` has of all the weights' magnitudes."""

    @classmethod
    def of(cls, weights: Vector) -> WeightedSum:
        kept, sizes = largest(weights, _MOST_SOURCES), np.abs(weights, dtype=float)
        values, mass = weights[kept].astype(float), float(weights.sum(dtype=float))
        return cls(kept, values, mass, sizes[kept] / sizes.sum())


def merged(terms: Iterable[Term]) -> list[Term]:
    """One term for each topic, worded as its largest. The largest first."""
    groups: dict[Hashable, list[Term]] = {}
    for term in terms:
        groups.setdefault(term.topic or term.text, []).append(term)
    return sorted(map(_summed, groups.values()), key=lambda term: -abs(term.size))


def _summed(terms: list[Term]) -> Term:
    leader = max(terms, key=lambda term: (term.telling, abs(term.size)))
    others = len({term.path for term in terms}) - 1
    summed = f" (summed with {counted(others, 'other path')})" if others else ""
    return replace(
        leader,
        text=leader.text + summed,
        size=sum(term.size for term in terms),
        nodes=np.concatenate([term.nodes for term in terms]),
        shares=np.concatenate([term.shares for term in terms]),
    )


def largest(sizes: Vector, count: int) -> Indices:
    """The places of at most `count` values of the greatest magnitude, but no 0; greatest first."""
    places = np.flatnonzero(sizes)
    if len(places) > count:
        places = places[np.argpartition(-np.abs(sizes[places]), count)[:count]]
    return places[np.argsort(-np.abs(sizes[places]), kind="stable")]
