"""What is held out. The rule: hide from a held-out example all that the real ones lack."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from heapq import heapreplace
from typing import Literal

import numpy as np

from graphgoblin.arrays import Indices, Vector
from graphgoblin.graph.database import Relation
from graphgoblin.graph.examples import Examples

NEVER = -1
"""The fold of an example that is only learnt from."""
_FEWEST_EARLIER = 0.05


@dataclass(frozen=True, eq=False)
class Folds:
    """Which examples are held out together, and which others they may be predicted from."""

    numbers: Indices
    """Each example's fold."""
    kind: Literal["random", "group", "time"] = "random"
    known: Indices | None = None
    """Forward in time: for each example, the first fold by whose start its answer was known."""

    @classmethod
    def of(
        cls, examples: Examples, count: int, draws: Vector, strata: Vector | None = None
    ) -> Folds:
        """Forward in time if the examples have dates, by group if they have groups, else at random.

        `draws` are distinct random numbers, one for each example. Dates are not heeded if next to
        no answer was known by the last of them.
        """
        dates = examples.dates
        folds = None if dates is None else cls.forward(dates, count, examples.horizon)
        if folds and folds.shown(len(folds) - 1).mean() >= _FEWEST_EARLIER:
            return folds
        if examples.groups is not None and np.ptp(examples.groups):  # One group cannot be split.
            return cls.by_group(examples.groups, count, draws)
        return cls.at_random(count, draws, strata)

    @classmethod
    def at_random(cls, count: int, draws: Vector, strata: Vector | None = None) -> Folds:
        """The examples, sorted by stratum, are dealt round the folds as cards are."""
        order = np.argsort(draws) if strata is None else np.lexsort((draws, strata))
        return cls(np.argsort(order) % max(count, 1))

    @classmethod
    def by_group(cls, groups: Indices, count: int, draws: Vector) -> Folds:
        """Each group, the largest first, joins the smallest fold."""
        _, first, groups, sizes = np.unique(groups, True, True, True)
        numbers, smallest = np.empty_like(sizes), [(0, fold) for fold in range(count)]
        for group in np.lexsort((draws[first], -sizes)).tolist():
            filled, numbers[group] = smallest[0]
            heapreplace(smallest, (filled + int(sizes[group]), smallest[0][1]))
        return cls(numbers[groups], "group")

    @classmethod
    def of_edges(cls, relation: Relation, count: int, random: np.random.Generator) -> Folds:
        """For examples that are edges: an edge, its repeats and its reverse share a fold."""
        starts, ends = relation.starts, relation.ends
        if relation.source == relation.target:
            starts, ends = np.minimum(starts, ends), np.maximum(starts, ends)
        pairs, places = np.unique(starts.astype(np.int64) << 32 | ends, return_inverse=True)
        return cls((random.permutation(len(pairs)) % count)[places], "group")

    @classmethod
    def forward(cls, dates: Vector, count: int, horizon: float = 0.0) -> Folds:
        """Up to `count` + 1 periods of like size, each predicted from the answers known by then.

        A period with too few of those, such as the first, is only learnt from.
        """
        if not len(ordered := np.sort(dates)):
            return cls(np.zeros(0, int), "time")
        periods = np.searchsorted(ordered, dates) * (count + 1) // len(dates)  # Ties stay together.
        if not periods.any():
            periods = dates == ordered[-1]
        starts = np.array([dates[periods == each].min() for each in np.unique(periods)])
        answered = np.maximum(dates + horizon, np.nextafter(dates, np.inf))
        learnt = np.searchsorted(np.sort(answered), starts, "right")
        starts = starts[learnt >= max(min(len(dates) // (2 * count + 2), learnt[-1]), 1)]
        numbers = np.searchsorted(starts, dates, "right") + NEVER
        return cls(numbers, "time", np.searchsorted(starts, answered))

    def last(self, count: int) -> Folds:
        """Forward in time, with only so many of the latest periods held out."""
        if self.known is None or (skipped := len(self) - count) <= 0:
            return self
        numbers, known = np.maximum(self.numbers - skipped, NEVER), self.known - skipped
        return Folds(numbers, "time", np.maximum(known, 0))

    def __iter__(self) -> Iterator[int]:
        return iter(np.unique(self.numbers[self.numbers != NEVER]).tolist())

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __getitem__(self, rows: Vector | slice) -> Folds:
        """The folds of some of the examples."""
        known = None if self.known is None else self.known[rows]
        return replace(self, numbers=self.numbers[rows], known=known)

    @property
    def tested(self) -> Vector:
        """A mask of the examples that some fold holds out."""
        return self.numbers != NEVER

    def hidden(self, fold: int) -> Indices:
        """The positions of the fold's examples."""
        return np.flatnonzero(self.numbers == fold)

    def shown(self, *hidden: int) -> Vector:
        """A mask of the examples from which all those folds may be predicted."""
        if self.known is not None and hidden:
            return self.known <= min(hidden)
        return ~np.isin(self.numbers, hidden)

    def others(self, *hidden: int) -> Vector:
        """A mask of the examples that other folds hold out, by which experts may be weighed."""
        return self.tested & ~np.isin(self.numbers, hidden)

    @property
    def allow_leave_one_out(self) -> bool:
        """Whether an example may be predicted from all the others, as a ridge can do at no cost."""
        return self.kind == "random"
