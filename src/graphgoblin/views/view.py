"""A view gives each node a row. An expert is a view, and a head that scores those rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, Literal

import numpy as np

from graphgoblin.graph import Features, Indices, Matrix
from graphgoblin.learners.designs import Head
from graphgoblin.learners.ridge import Linear
from graphgoblin.operators import Chebyshev, Operator, Powers
from graphgoblin.runtime.stored import stored
from graphgoblin.views.backend import Signal
from graphgoblin.views.description import Named, Place, Run
from graphgoblin.views.hop import Path
from graphgoblin.views.workspace import Workspace

Need = Literal["features", "labels", "nodes"]
NEEDS: tuple[Need, ...] = ("features", "labels", "nodes")
"""What a graph must have for a view to be of use there: the same columns; some labels too; or
the very nodes that were fitted."""

Source = tuple[Callable[..., Features], Sequence[Signal]]
"""Some signals, and the function from their rows at any nodes to the view's."""


class View:
    """Each kind is a frozen dataclass, which holds no graph."""

    name: Any
    operators: Any
    """What it reads the graph through. Its range is the mean of theirs."""
    needs: Any = "features"
    reads: Any = "features"
    """One of "features", "structure" and "labels"."""
    reach: Any = 0
    """Unless it needs features alone: the most hops from which a label can inform it."""
    reads_known_labels: Any = False
    """Whether it reads labels by their dates, which hide the same ones in every fold."""
    meaning = ""
    """In plain words, for a view of structure whose columns mean nothing apart."""

    @property
    def leaves(self) -> tuple[View, ...]:
        """The views that stand side by side in it."""
        return (self,)

    @property
    def grounds(self) -> tuple[View, ...]:
        """The leaves that it rests on, none of which holds anything that was fitted to labels."""
        return (self,)

    @property
    def hops(self) -> Path:
        """The path of relations that it follows, if any."""
        return ()

    @property
    def steps(self) -> float:
        """Its range, if it leaves the graph within the examples' table; else 0."""
        return len(self.hops)

    @property
    def needs_whole_graph(self) -> bool:
        """Whether it asks for more than a backend can give whose edges are on several machines."""
        return not all(isinstance(each.basis, Powers | Chebyshev) for each in self.operators)

    def columns(self, space: Workspace) -> Iterator[Run]:
        """What its columns are, from left to right."""
        width, text = self.at(space, np.arange(1)).shape[1], f"what the view '{self.name}' reads"
        yield Named(width, Place(), self.meaning or text, "structure" if self.meaning else "other")

    def signal(self, space: Workspace) -> Signal:
        """The rows of all nodes. A view that need not hold them all has a `source` of its own."""
        raise NotImplementedError

    def source(self, space: Workspace) -> Source:
        return side_by_side, [space.cached(self, lambda: self.signal(space))]

    def rows(self, space: Workspace) -> Features:
        """At the probe's nodes. No node's row depends on its own label."""
        return self.at(space, space.nodes)

    def at(self, space: Workspace, nodes: Indices) -> Features:
        """The rows of any nodes, as the head is applied to them."""
        describe, signals = self.source(space)
        return describe(*(space.backend.rows(signal, nodes) for signal in signals))

    def apply(self, space: Workspace, head: Head) -> Signal:
        """The scores of all nodes."""
        describe, signals = self.source(space)
        return space.backend.map(lambda *rows: head(describe(*rows)), *signals)


@stored("view.joined/1")
@dataclass(frozen=True)
class Joined(View):
    """Dense views side by side."""

    parts: tuple[View, ...]

    @property
    def name(self) -> str:
        return " | ".join(part.name for part in self.parts)

    @property
    def operators(self) -> tuple[Operator, ...]:
        return tuple(dict.fromkeys(each for part in self.parts for each in part.operators))

    @property
    def needs(self) -> Need:
        return max((part.needs for part in self.parts), key=NEEDS.index)

    @property
    def reads(self) -> str:
        kinds = {part.reads for part in self.parts}
        return next(kind for kind in ("labels", "features", "structure") if kind in kinds)

    @property
    def reach(self) -> int:
        return max(part.reach for part in self.parts)

    @property
    def leaves(self) -> tuple[View, ...]:
        return tuple(leaf for part in self.parts for leaf in part.leaves)

    @property
    def grounds(self) -> tuple[View, ...]:
        return tuple(dict.fromkeys(each for part in self.parts for each in part.grounds))

    @property
    def needs_whole_graph(self) -> bool:
        return any(part.needs_whole_graph for part in self.parts)

    def columns(self, space: Workspace) -> Iterator[Run]:
        return (run for part in self.parts for run in part.columns(space))

    def source(self, space: Workspace) -> Source:
        functions, signals = zip(*(part.source(space) for part in self.parts), strict=True)
        spans = list(pairwise(accumulate(map(len, signals), initial=0)))

        def describe(*rows: Features) -> Features:
            parts = zip(functions, spans, strict=True)
            return side_by_side(*(function(*rows[low:high]) for function, (low, high) in parts))

        return describe, [signal for group in signals for signal in group]

    def rows(self, space: Workspace) -> Features:
        return side_by_side(*(part.rows(space) for part in self.parts))


@stored("expert/1")
@dataclass(frozen=True, eq=False)
class Expert:
    view: View
    head: Head
    name: str
    scale: float = 1.0
    """What gives its scores a mean square of 1."""

    def apply(self, space: Workspace, wanted: Signal | None = None) -> Signal:
        """The head's scores, not yet scaled. Those of nodes that are not `wanted` may be 0."""

        def among(flags: Signal) -> Signal:
            describe, signals = self.view.source(space)
            return space.backend.map(partial(_where_wanted, self.head, describe), flags, *signals)

        if wanted is not None and self.view.reads == "labels":
            return among(wanted)
        # Any other's scores serve every fold. A linear head costs less for all than a view's rows.
        if wanted is not None and space.asked is not None and not isinstance(self.head, Linear):
            return space.cached((self, "asked"), lambda: among(space.asked))
        labels = (space.shown.key, space.shown.visible) if self.view.reads == "labels" else None
        return space.cached((self, labels), lambda: self.view.apply(space, self.head))


def _where_wanted(
    head: Head, describe: Callable[..., Features], flags: Matrix, *rows: Features
) -> Matrix:
    kept = np.union1d(np.flatnonzero(flags), np.arange(len(flags))[:1])  # One tells the width.
    some = head(describe(*(each[kept] for each in rows)))
    scores = np.zeros((len(flags), some.shape[1]), some.dtype)
    scores[kept] = some
    return scores


def side_by_side(*rows: Any) -> Features:
    return rows[0] if len(rows) == 1 else np.hstack(rows, dtype=np.float32)
