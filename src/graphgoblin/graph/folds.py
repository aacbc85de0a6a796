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


@dataclass(frozen=True, eq=False)
class Folds:
    """Which examples are held out together, and which others they may be predicted from."""

    numbers: Indices
    """Each example's fold."""
    kind: Literal["random", "group", "time"] = "random"

    @classmethod
    def of(
        cls, examples: Examples, count: int, draws: Vector, strata: Vector | None = None
    ) -> Folds:
        """Forward in time if the examples have dates, by group if they have groups, else at random.

        `draws` are distinct random numbers, one for each example.
        """
        if examples.dates is not None:
            return cls.forward(examples.dates, count)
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
    def forward(cls, dates: Vector, count: int) -> Folds:
        """Up to `count` + 1 periods of like size. Each but the first follows from those before."""
        ordered = np.sort(dates)
        periods = np.searchsorted(ordered, dates) * (count + 1) // len(dates)  # Ties stay together.
        if not periods.any():
            periods = dates == ordered[-1]
        return cls(np.unique(periods, return_inverse=True)[1] + NEVER, "time")

    def __iter__(self) -> Iterator[int]:
        return iter(np.unique(self.numbers[self.numbers != NEVER]).tolist())

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __getitem__(self, rows: Vector | slice) -> Folds:
        """The folds of some of the examples."""
        return replace(self, numbers=self.numbers[rows])

    def hidden(self, fold: int) -> Indices:
        """The positions of the fold's examples."""
        return np.flatnonzero(self.numbers == fold)

    def shown(self, *hidden: int) -> Vector:
        """A mask of the examples from which all those folds may be predicted."""
        if self.kind == "time" and hidden:
            return self.numbers < min(hidden)
        return ~np.isin(self.numbers, hidden)

    @property
    def allow_leave_one_out(self) -> bool:
        """Whether an example may be predicted from all the others, as a ridge can do at no cost."""
        return self.kind == "random"
