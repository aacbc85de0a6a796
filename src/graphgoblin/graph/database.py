"""Tables of nodes, and the relations between them. A plain graph has one of each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any

import numpy as np
from scipy import sparse

from graphgoblin.arrays import Features, Indices, Vector
from graphgoblin.errors import InputError
from graphgoblin.graph.blocks import Block
from graphgoblin.graph.graph import Graph

DAY = 86400.0
"""Dates are in seconds since 1970."""
EDGE_KEYS = ("edge source", "edge target", "edge pair")
"""Where the examples are edges, these relations lead from each to its ends, and to their pair."""


@dataclass(frozen=True, eq=False)
class Table:
    """A type of node. Its rows are numbered from 0."""

    name: str
    size: int
    features: Features | None = None
    """(size, columns), float32, dense or CSR. It may be the caller's own array: never write."""
    blocks: tuple[Block, ...] = ()
    """What the columns of `features` are, in order. Without any, nothing is known of them."""
    ids: Any = None
    """The user's, as an array or a Series. Without any, a node's number is its id."""
    time: Vector | None = None
    """When each row came to be; infinite if that is not known. Without any, all always were."""
    amounts: Mapping[str, Vector] = field(default_factory=dict)
    """For dated examples: its columns of numbers in their own units, with NaN for gaps."""
    dates: Mapping[str, Vector] = field(default_factory=dict)
    """For dated examples: its columns of dates that are no `time`, and no features either."""
    planned: tuple[str, ...] = ()
    """Those of `dates` that are known before they come, as a date of expiry is."""
    noun: str | None = None
    """What its rows are called, if its name does not say."""
    names: Any = None
    """What people call its rows, as a Series, if a column plainly says."""

    def id(self, node: int) -> Any:
        return node if self.ids is None else self.ids.item(node)

    def name_of(self, node: int) -> str | None:
        return None if self.names is None else self.names[int(node)]


@dataclass(frozen=True, eq=False)
class Relation:
    """Edges from the rows of one table to those of another, or of the same. Edges may repeat."""

    name: str
    """No two relations share one."""
    source: str
    target: str
    starts: Indices
    ends: Indices
    directed: bool = True
    """False only within one table, where the two ends of an edge mean the same."""
    features: Features | None = None
    """The edges' own columns, with a row for each edge."""
    blocks: tuple[Block, ...] = ()
    weightings: tuple[tuple[str, Vector], ...] = ()
    """A few named, non-negative weights for each edge, such as "amount" or "rating below 0"."""
    weights: Vector | None = None
    """What each edge weighs in a graph. Without any, a repeated edge counts once there."""
    derived: bool = False
    """Whether these are links between near rows, which stay out of a graph of real edges."""
    time: Vector | None = None
    """When each edge came to be, if it has a date of its own. See `Database.times`."""
    amounts: Mapping[str, Vector] = field(default_factory=dict)
    """As a table's."""
    _graph: Graph | None = field(default=None, init=False, repr=False)

    @classmethod
    def of_graph(cls, name: str, table: str, graph: Graph) -> Relation:
        """The distinct edges of a graph on one table. It is kept, so as not to be rebuilt."""
        starts, ends, weights = graph.edges()
        relation = cls(name, table, table, starts, ends, graph.directed, weights=weights)
        object.__setattr__(relation, "_graph", graph)
        return relation

    def keeping(self, kept: Vector) -> Relation:
        """With only the edges that `kept` selects."""
        parts = "starts", "ends", "features", "weights", "time"
        found = {name: each[kept] for name in parts if (each := getattr(self, name)) is not None}
        weightings = tuple((name, values[kept]) for name, values in self.weightings)
        amounts = {name: values[kept] for name, values in self.amounts.items()}
        return replace(self, **found, weightings=weightings, amounts=amounts)


@dataclass(frozen=True, eq=False)
class Database:
    tables: tuple[Table, ...]
    relations: tuple[Relation, ...]
    _graphs: dict[str, Graph] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of_graph(
        cls, graph: Graph, features: Features | None = None, blocks: tuple[Block, ...] = ()
    ) -> Database:
        """The table "node" and the relation "edges"."""
        features = None if features is None else checked_features(features, graph.size)
        edges = Relation.of_graph("edges", "node", graph)
        return cls((Table("node", graph.size, features, blocks),), (edges,))

    def table(self, name: str) -> Table:
        return next(each for each in self.tables if each.name == name)

    def relation(self, name: str) -> Relation:
        return next(each for each in self.relations if each.name == name)

    @property
    def is_plain(self) -> bool:
        """Whether one table and its graph are all there is: no other tables, types or columns."""
        has_more = any(each.features is not None or each.derived for each in self.relations)
        return len(self.tables) == 1 and len(self.relations) <= 1 and not has_more

    def with_table(self, table: Table) -> Database:
        """With other columns for the table of that name. The graphs stay as they are."""
        tables = tuple(table if each.name == table.name else each for each in self.tables)
        database = replace(self, tables=tables)
        database._graphs.update(self._graphs)
        return database

    def alone(self, table: str) -> Database:
        """That table, without any edge."""
        return replace(self, tables=(self.table(table),), relations=())

    def times(self, relation: Relation) -> Vector:
        """When each edge was there, with both its ends: −∞ if nothing dates it."""
        times = np.full(len(relation.starts), -np.inf) if relation.time is None else relation.time
        for name, rows in ((relation.source, relation.starts), (relation.target, relation.ends)):
            if (time := self.table(name).time) is not None:
                times = np.maximum(times, time[rows])
        return times

    def before(self, date: float) -> Database:
        """With only the edges from before that date. Later rows keep their numbers, and no edge."""
        relations = tuple(each.keeping(self.times(each) < date) for each in self.relations)
        return replace(self, relations=relations)

    def without(self, edges: Mapping[str, Vector]) -> Database:
        """Without some edges, given as a mask for each of some relations, by name."""
        relations = (
            each.keeping(~edges[each.name]) if each.name in edges else each
            for each in self.relations
        )
        return replace(self, relations=tuple(relations))

    def graph(self, table: str) -> Graph:
        """The edges within one table, whatever their relation."""
        if table not in self._graphs:
            within = [
                each
                for each in self.relations
                if each.source == each.target == table and not each.derived
            ]
            ready = within[0]._graph if len(within) == 1 else None
            self._graphs[table] = ready or _union(within, {table: 0}, self.table(table).size)
        return self._graphs[table]

    def offsets(self, first: str) -> dict[str, int]:
        """Where each table's rows start among the nodes of `merged(first)`."""
        tables = sorted(self.tables, key=lambda each: each.name != first)
        starts = accumulate((each.size for each in tables), initial=0)
        return {each.name: start for each, start in zip(tables, starts, strict=False)}

    def merged(self, first: str) -> Graph:
        """All relations as one undirected, unweighted graph on the rows of all tables.

        The rows of the table `first` come first, so they keep their numbers. Weights are left out,
        since those of two relations have no common unit.
        """
        bare = [replace(each, directed=False, weights=None) for each in self.relations]
        return _union(bare, self.offsets(first), sum(each.size for each in self.tables))


def usual_lull(times: Vector) -> float:
    """Nine moments in ten fall into a wait between two of those times that is no longer."""
    waits = np.sort(np.diff(np.unique(times)))
    return (
        float(waits[np.searchsorted(waits.cumsum(), 0.9 * waits.sum())]) if len(waits) else np.inf
    )


def _union(relations: Sequence[Relation], offsets: dict[str, int], size: int) -> Graph:
    """Beside directed edges, one without a direction goes both ways."""
    if not relations:
        return Graph.from_adjacency(sparse.csr_array((size, size)))
    directed = any(each.directed for each in relations)
    weighted = any(each.weights is not None for each in relations)
    parts = []
    for each in relations:
        starts, ends = each.starts + offsets[each.source], each.ends + offsets[each.target]
        weights = np.ones(len(starts), bool) if each.weights is None else each.weights
        parts.append((starts, ends, weights))
        if directed and not each.directed:
            parts.append((ends, starts, weights))
    starts, ends, weights = map(np.concatenate, zip(*parts, strict=True)) if parts[1:] else parts[0]
    return Graph.from_edges(
        starts, ends, size, weights=weights if weighted else None, directed=directed
    )


def checked_features(features: Features, size: int) -> Features | None:
    """As `Table` holds them; None if they have no column."""
    if features.ndim != 2 or features.shape[0] != size:
        raise InputError(
            f"The features have shape {features.shape}, but the graph has {size:,} nodes. "
            "Give one row for each node, in node order, or a table with a column of ids."
        )
    if features.shape[1] == 0:
        return None
    with np.errstate(over="ignore"):
        if sparse.issparse(features):
            features = sparse.csr_array(features, dtype=np.float32)
            if not features.has_canonical_format:
                features = features.copy()
                features.sum_duplicates()
            values = features.data
        else:
            features = values = np.ascontiguousarray(features, dtype=np.float32)
    if not np.isfinite([values.min(initial=0), values.max(initial=0)]).all():
        raise InputError(
            "The features hold a value that is NaN, infinite or beyond 3e38. "
            "Replace it, or pass the features as a table, where gaps are allowed."
        )
    return features
