"""What a view's columns are: for each run of them, what is read, which statistic of it, and where.

Explanations are made from these runs alone. Where rows of several tables may meet, they are
numbered as in `Database.merged`, so the examples' rows keep their numbers.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from graphgoblin.graph import Graph, Indices, Matrix, Vector
from graphgoblin.operators import Operator
from graphgoblin.views.hop import Path
from graphgoblin.views.trails import Trail

NEARBY, NEAR = "among nearby nodes", "near it"

Kind = Literal["own", "neighbours", "labels", "predictions", "structure", "other"]
"""The node's own columns; those of other nodes or of edges; known labels; what an earlier round
predicted; the edges alone; or what is too small to list or cannot be named."""


@dataclass(frozen=True, eq=False)
class Focus:
    """One node of a group that is asked about together, as one pass over the edges serves all."""

    node: int
    group: Indices
    found: dict[tuple[Operator, Graph], Matrix] = field(default_factory=dict)
    own: dict[Hashable, Vector] = field(default_factory=dict, init=False)

    def once(self, key: Hashable, weigh: Callable[[Focus], Vector]) -> Vector:
        """Weights that several views may ask for, for this node alone."""
        if key not in self.own:
            self.own[key] = weigh(self)
        return self.own[key]

    def row(self, operator: Operator, graph: Graph) -> Vector:
        """The node's row of the operator."""
        if (operator, graph) not in self.found:
            self.found[operator, graph] = operator.rows(graph, self.group)
        return self.found[operator, graph][np.argmax(self.group == self.node)]


@dataclass(frozen=True, eq=False)
class Place:
    """Where the rows that are read lie, as seen from a node."""

    where: str = ""
    """Such as "among nearby nodes"; empty for the node's own row."""
    weights: Callable[[Focus], Vector] | None = None
    """The weight of each row of the table or relation that is read, if that can be known."""
    path: Path = ()
    route: str | None = None
    """The path by its tables, such as "author → paper → conference"."""
    near: str = NEAR
    """Without a path: how those rows lie to the node, in words that can follow their noun."""
    is_definite: bool = False
    """Whether `near` is true of just the rows that have weight, as "2 links away" is."""


@dataclass(frozen=True, eq=False)
class Run:
    """Consecutive columns of a view."""

    width: int
    place: Place

    @property
    def is_count(self) -> bool:
        """Whether it tells how many rows lie at its place, or when they came."""
        return False

    @property
    def grows_with_count(self) -> bool:
        """Whether it would tell some of that even if the values that it reads were idle."""
        return False


@dataclass(frozen=True, eq=False)
class Sketched(Run):
    """A statistic of each of the leading columns of a sketch."""

    sketch: str
    statistic: Literal["mean", "sum", "compressed sum", "least", "greatest"] = "mean"
    sign: int = 1
    """−1 where the view holds the statistic's negative."""

    @property
    def grows_with_count(self) -> bool:
        return self.statistic != "mean"


class Unsketched(Run):
    """The node's own words or columns, weighted but not yet cut to components."""


class ShownLabels(Run):
    """The mean of the shown labels × mass / (mass + floor), and then log(1 + mass / floor)."""


@dataclass(frozen=True, eq=False)
class Residuals(Run):
    """The weighted sum of the dual weights that the fit gave some labelled nodes."""

    nodes: Indices
    duals: Matrix


@dataclass(frozen=True, eq=False)
class Named(Run):
    """Columns that are named together, such as a count or a position."""

    text: str
    kind: Kind = "structure"
    nodes: Indices | None = None
    """If each column stands for one node: its number, or −1 if it is gone."""
    table: str | None = None
    """Whose rows those are, if they are all of one table."""
    phrase: str = ""
    """In plain words, if `text` is not. It may hold {} for the rows at its place."""


@dataclass(frozen=True, eq=False)
class Counted(Named):
    """Figures of how many links or ways a node has, or its neighbours have."""

    of_neighbours: bool = False

    @property
    def is_count(self) -> bool:
        return len(self.place.path) < 2

    @property
    def grows_with_count(self) -> bool:
        return not self.is_count


@dataclass(frozen=True, eq=False, kw_only=True)
class Measured(Named):
    """One figure of what came before an example's date, such as a sum or an age."""

    trail: Trail
    aspect: Literal["value", "age", "count", "timing", "season", "lag"]
    """A column's value, or its date's age; how many rows, or when; or of the date alone."""
    statistic: Literal["mean", "sum", "latest"] = "latest"
    span: float | None = None
    """How far back most of its weight lies, if not all time counts alike."""
    column: str | None = None
    """The user's column that it is a figure of."""
    feature: int | None = None
    """That column's place among the features, if it is read from there."""

    @property
    def is_count(self) -> bool:
        return self.kind == "structure"

    @property
    def grows_with_count(self) -> bool:
        return self.kind == "neighbours"
