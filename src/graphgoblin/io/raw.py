"""What every reader gives: tables and relations whose columns are still as the user has them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.graph import Graph, Indices, Vector
from graphgoblin.io.joining import JoinedNodes, join
from graphgoblin.io.log import Log
from graphgoblin.io.network import Edges, Network, edge_list, read_weights
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.schema import Schema
from graphgoblin.io.sources import Array, Given
from graphgoblin.io.table import InputTable
from graphgoblin.io.values import places_in


@dataclass(frozen=True, eq=False)
class RawTable:
    name: str
    size: int
    ids: Any = None
    """An array or a Series, if the rows have any."""
    columns: Sequence[InputTable] = ()
    """What may become features, from one input or several. Each has the rows in order."""
    array: Array | None = None
    cells: pl.DataFrame | None = None
    """Of one of `Tables`: all its columns, with the ids and keys, and the rows in order."""
    time: Vector | None = None
    dates: Mapping[str, Vector] = field(default_factory=dict)
    """Both as for a `Table`."""

    def keeping(self, rows: Indices) -> "RawTable":
        """With only those rows."""
        columns = [replace(each, frame=each.frame[rows]) if each else each for each in self.columns]
        parts = {name: getattr(self, name) for name in ("ids", "cells", "time")}
        parts = {name: each[rows] for name, each in parts.items() if each is not None}
        if (array := self.array) is not None:
            places = rows if array.ids is None else places_in(array.ids, self.ids[rows])
            parts["array"] = Array(array.name, array.values[places])
        dates = {name: each[rows] for name, each in self.dates.items()}
        return replace(self, size=len(rows), columns=columns, dates=dates, **parts)


@dataclass(frozen=True, eq=False)
class RawRelation:
    kind: str
    source: str
    target: str
    edges: Edges | Graph
    """Their attributes include any column of weights. A matrix stays the graph that it is."""
    origin: str = ""
    """What messages call the input that it came from."""
    derived: bool = False
    time: Vector | None = None
    """As for a `Relation`."""

    @property
    def columns(self) -> InputTable:
        frame = self.edges.attributes if isinstance(self.edges, Edges) else pl.DataFrame()
        return InputTable(self.origin, frame)

    @property
    def listed(self) -> Edges:
        return edge_list(self.edges)

    @property
    def is_empty(self) -> bool:
        edges = self.edges
        return not (len(edges.sources) if isinstance(edges, Edges) else edges.adjacency.nnz)

    def within(self, table: str) -> bool:
        return self.source == self.target == table

    def keeping(self, rows: Indices) -> "RawRelation":
        """With only those edges."""
        time = None if self.time is None else self.time[rows]
        return replace(self, edges=self.listed.rows(rows), time=time)

    def renumbered(self, table: str, places: Indices) -> "RawRelation":
        """With row u of `table` as its row `places[u]`."""
        edges, places = self.listed, places.astype(np.int32)
        sources = places[edges.sources] if self.source == table else edges.sources
        targets = places[edges.targets] if self.target == table else edges.targets
        return replace(self, edges=replace(edges, sources=sources, targets=targets))


@dataclass(frozen=True, eq=False)
class RawDatabase:
    schema: Schema
    tables: Sequence[RawTable]
    """The target comes first."""
    relations: Sequence[RawRelation]

    def table(self, name: str) -> RawTable:
        return next(each for each in self.tables if each.name == name)

    def before(self, date: float) -> "RawDatabase":
        """As it was just before that date: without later rows, and the edges to them."""
        tables, relations = list(self.tables), list(self.relations)
        for place, table in enumerate(tables):
            if table.time is not None and not (kept := table.time < date).all():
                tables[place] = table.keeping(np.flatnonzero(kept))
                places = np.where(kept, np.cumsum(kept) - 1, -1)
                relations = [
                    each.renumbered(table.name, places)
                    if table.name in (each.source, each.target)
                    else each
                    for each in relations
                ]
        for place, each in enumerate(relations):
            kept = (each.listed.sources >= 0) & (each.listed.targets >= 0)
            if not (kept := kept if each.time is None else kept & (each.time < date)).all():
                relations[place] = each.keeping(np.flatnonzero(kept))
        return RawDatabase(self.schema, tables, relations)


@dataclass(frozen=True, eq=False)
class Input:
    """A database whose target has no columns yet, since they may be labels, names or features."""

    database: RawDatabase
    nodes: JoinedNodes
    """The rows of the target, with those columns."""
    options: ReadOptions
    """As they apply to the target."""


def joined_input(
    network: Network,
    given: Given,
    options: ReadOptions,
    log: Log,
    schema: Schema,
    others: Sequence[RawTable],
    relations: Sequence[RawRelation],
) -> Input:
    """`network` has the rows of the target, in the order by which `relations` number them."""
    relations = [
        _weighed(each, network, log) if each.within(schema.target) else each for each in relations
    ]
    nodes = join(network, given, options, log)
    places = places_in(nodes.ids, network.ids)
    if not np.array_equal(places, np.arange(len(places))):
        relations = [each.renumbered(schema.target, places) for each in relations]
    tables = [RawTable(schema.target, len(nodes.ids), nodes.ids), *others]
    return Input(RawDatabase(schema, tables, relations), nodes, options)


def _weighed(relation: RawRelation, network: Network, log: Log) -> RawRelation:
    """With the weights that a graph needs, if their column has been named and not yet read."""
    edges = relation.edges
    if isinstance(edges, Graph) or edges.weight_name is None or edges.weights is not None:
        return relation
    column, ends = edges.attributes[edges.weight_name], [edges.sources, edges.targets]
    weights = read_weights(column, network.ids, ends, relation.origin, log)
    return replace(relation, edges=replace(edges, weights=weights))
