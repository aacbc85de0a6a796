"""Terms are the pieces of a score. Those of one topic make one reason, if that topic helps."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from graphgoblin.graph import Indices, Relation, Table, Vector
from graphgoblin.views.description import Run
from graphgoblin.views.topics import Gain, Theme, Topic
from graphgoblin.wording import STOP_WORDS

_MOST_WORDS = 3
_MOST_SOURCES = 1000
"""Of the rows that a view averages, only the heaviest are opened."""
UNNAMED = Theme(Topic("other"), "everything else", None)


@dataclass(frozen=True, eq=False)
class Term:
    theme: Theme
    size: float
    run: Run | None = None
    """That of the columns which it comes from."""
    holder: Table | Relation | None = None
    feature: int | None = None
    """Which of the holder's features it is of, if of one."""
    part: str | None = None
    """That feature's word or place, if it is a reason apart from the rest of its column."""
    is_high: bool = True
    """Whether the feature lies above its mean."""
    words: tuple[str, ...] = ()
    """Some of those that it is the sum of, where a column's words tell only together."""
    nodes: Indices = field(default_factory=lambda: np.zeros(0, int))
    shares: Vector = field(default_factory=lambda: np.zeros(0))
    """What each of `nodes`, which may repeat and be of any table, has of the size."""

    @property
    def topic(self) -> Topic:
        return self.theme.topic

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


def unopened(holder: Table | Relation, size: float) -> Term:
    """For the columns of some of the holder's other rows, none of which helps."""
    return Term(Theme(Topic("neighbours", scope=holder.name), "", None), size)


def helping(terms: Iterable[Term], gains: Mapping[Topic, Gain] | None) -> Iterable[Term]:
    """Those whose topic helps, or all if that is not known.

    Words that tell only together count as their column, and a column that repeats another topic
    counts with that.
    """
    spreads = Topic("labels") in (gains or ())  # Predictions nearby stand or fall with the labels.
    heirs = {scope: gain for gain in (gains or {}).values() for scope in gain.echoes}
    for term in terms:
        topic, gain = term.topic, (gains or {}).get(term.topic)
        word = term.part if topic.part is None else None
        if not (gain or gains is None or (topic.kind == "predictions" and spreads)):
            if topic.kind == "neighbours" and (heir := heirs.get(str(topic.scope))):
                yield Term(Theme(heir.topic, heir.text, heir.path), term.size)
        elif word and word not in STOP_WORDS and (not gain or term.feature in gain.features):
            yield term
        elif word and (not gain or gain.has_more):
            is_named = term.is_high and word not in STOP_WORDS and not word.isdigit()
            words = (word,) * (is_named and not (gain and gain.features))
            yield replace(term, feature=None, part=None, words=words)
        elif not word and (term.feature is not None or not gain or gain.has_more):
            yield term


def merged(terms: Iterable[Term], gains: Mapping[Topic, Gain] | None = None) -> list[Term]:
    """One term for each topic or word, the largest first."""
    groups: dict[tuple[Topic, str | None], list[Term]] = {}
    for term in terms:
        groups.setdefault((term.topic, term.part), []).append(term)
    found = (_summed(each, (gains or {}).get(topic)) for (topic, _), each in groups.items())
    return sorted(found, key=lambda term: -abs(term.size))


def _summed(terms: list[Term], gain: Gain | None) -> Term:
    """It is worded as the largest that pushes the same way, on the path that tells most."""
    size, path = sum(term.size for term in terms), gain and gain.path

    def claim(term: Term) -> tuple[float, ...]:
        # What is common among other rows says more than what is rare there.
        weight = abs(term.size) * (1 + 3 * term.is_high) * (1 + 3 * (term.theme.path == path))
        return bool(term.run), term.size * size > 0, term.feature is not None, weight

    ranked = sorted(terms, key=claim, reverse=True)
    words = (word for term in ranked if term.size * size > 0 for word in term.words)
    return replace(
        ranked[0],
        words=tuple(dict.fromkeys(words))[:_MOST_WORDS],
        size=size,
        nodes=np.concatenate([term.nodes for term in terms]),
        shares=np.concatenate([term.shares for term in terms]),
    )


def largest(sizes: Vector, count: int) -> Indices:
    """The places of at most `count` values of the greatest magnitude, but no 0; greatest first."""
    places = np.flatnonzero(sizes)
    if len(places) > count:
        places = places[np.argpartition(-np.abs(sizes[places]), count)[:count]]
    return places[np.argsort(-np.abs(sizes[places]), kind="stable")]
