"""What every reader gives: tables and relations whose columns are still as the user has them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.graph import Graph, Indices, Vector
from graphgoblin.io.joining import JoinedNodes, join
from graphgoblin.io.log import Log
from graphgoblin.io.names import plain
from graphgoblin.io.network import Edges, Network, edge_list, read_weights
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.own_table import OwnTable
from graphgoblin.io.schema import Schema
from graphgoblin.io.sources import Array, Given
from graphgoblin.io.table import InputTable
from graphgoblin.io.values import places_in
from graphgoblin.wording import plural, singular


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
    """For one of `Tables`: all its columns, with the ids and keys, and the rows in order."""
    time: Vector | None = None
    dates: Mapping[str, Vector] = field(default_factory=dict)
    """`time` and `dates` are as in `graph.Table`."""

    @property
    def names(self) -> pl.Series | None:
        """A column of text that is called a name or a title, or else a first and a last name."""
        frames = (each.frame for each in self.columns if each.frame.height == self.size)
        texts = {
            plain(one.name): one for frame in frames for one in frame if one.dtype == pl.String
        }
        for first, last in (("firstname", "lastname"), ("forename", "surname")):
            if first in texts and last in texts and "name" not in texts:
                return texts[first] + " " + texts[last]
        own = plain(singular(plural(self.name)))
        wanted = "name", f"{own}name", "fullname", "title", f"{own}title", own
        return next((texts[name] for name in wanted if name in texts), None)

    def keeping(self, rows: Indices) -> "RawTable":
        """The table with only those rows."""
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
    """As in `graph.Relation`."""

    @property
    def columns(self) -> InputTable:
        frame = self.edges.attributes if isinstance(self.edges, Edges) else pl.DataFrame()
        return InputTable(self.origin, frame)

    @property
    def ends(self) -> tuple[str, str]:
        return self.source, self.target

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
        """The relation with only those edges."""
        time = None if self.time is None else self.time[rows]
        return replace(self, edges=self.listed.rows(rows), time=time)

    def renumbered(self, table: str, places: Indices) -> "RawRelation":
        """The relation after row u of `table` has become its row `places[u]`."""
        ends = (places.astype(np.int32) if end == table else None for end in self.ends)
        return replace(self, edges=self.listed.renumbered(*ends))

    def parents(self, size: int) -> Indices:
        """For a key of a table with `size` rows: the row that each refers to, or −1."""
        parents = np.full(size, -1)
        parents[self.listed.sources] = self.listed.targets
        return parents


@dataclass(frozen=True, eq=False)
class RawDatabase:
    schema: Schema
    tables: Sequence[RawTable]
    """The target comes first."""
    relations: Sequence[RawRelation]

    def table(self, name: str) -> RawTable:
        return next(each for each in self.tables if each.name == name)

    def with_table(self, table: RawTable) -> "RawDatabase":
        """With `table` in place of the one of that name."""
        tables = [table if each.name == table.name else each for each in self.tables]
        return replace(self, tables=tables)

    def with_target(self, **changes: Any) -> "RawDatabase":
        """With those fields of the target table replaced."""
        return self.with_table(replace(self.tables[0], **changes))

    def before(self, date: float) -> "RawDatabase":
        """The database as it was just before that date, without later rows and their edges."""
        tables, relations = list(self.tables), list(self.relations)
        for place, table in enumerate(tables):
            if table.time is not None and not (kept := table.time < date).all():
                tables[place] = table.keeping(np.flatnonzero(kept))
                places = np.where(kept, np.cumsum(kept) - 1, -1)
                relations = [
                    each.renumbered(table.name, places) if table.name in each.ends else each
                    for each in relations
                ]
        for place, each in enumerate(relations):
            kept = (each.listed.sources >= 0) & (each.listed.targets >= 0)
            if not (kept := kept if each.time is None else kept & (each.time < date)).all():
                relations[place] = each.keeping(np.flatnonzero(kept))
        return RawDatabase(self.schema, tables, relations)


@dataclass(frozen=True, eq=False)
class Input:
    """What `read` gives. The target's columns are kept apart until their roles are assigned."""

    database: RawDatabase
    nodes: JoinedNodes
    """The rows of the target, with those columns."""
    options: ReadOptions
    """As they apply to the target."""
    own: OwnTable = field(default_factory=OwnTable)


def joined_input(
    network: Network,
    given: Given,
    options: ReadOptions,
    log: Log,
    schema: Schema,
    others: Sequence[RawTable],
    relations: Sequence[RawRelation],
) -> Input:
    """Join the `given` inputs to the target, whose rows are the nodes of `network`.

    The join may add nodes and reorder them, so `relations` are renumbered to match.
    """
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
    """Read the relation's weights, if their column has been named but not yet read."""
    edges = relation.edges
    if isinstance(edges, Graph) or edges.weight_name is None or edges.weights is not None:
        return relation
    column, ends = edges.attributes[edges.weight_name], [edges.sources, edges.targets]
    weights = read_weights(column, network.ids, ends, relation.origin, log)
    return replace(relation, edges=replace(edges, weights=weights))
