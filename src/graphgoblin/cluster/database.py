"""The database of a job on a cluster."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from graphgoblin.cluster.backend import DriverBackend, PartitionedBackend
from graphgoblin.cluster.layout import Layout, Rows
from graphgoblin.cluster.partitions import PartitionedGraph
from graphgoblin.graph import Database
from graphgoblin.views.backend import Backend, backend_for


@dataclass(frozen=True, eq=False)
class ClusterDatabase(Database):
    """The workers hold the features of the examples' table, and perhaps its edges too."""

    layout: Layout
    features: Rows | None
    """If the driver never had them, the table has these `Rows` as well."""
    edges: PartitionedGraph | None
    """All the edges, in place of any relation. None if the driver has the relations."""

    def graph(self, table: str) -> Any:
        """A `Graph`, or a `PartitionedGraph`, which has the same facts and fetches rows."""
        return self.edges or super().graph(table)

    def alone(self, table: str) -> ClusterDatabase:
        bare = Database((self.table(table),), ())
        edges = self.edges and PartitionedGraph.send(self.layout, bare.graph(table))
        return replace(self, tables=bare.tables, relations=(), edges=edges)

    def on_driver(self) -> Database:
        """The database without the edges and the features that only the workers have."""
        tables = tuple(
            replace(each, features=None, blocks=()) if isinstance(each.features, Rows) else each
            for each in self.tables
        )
        return Database(tables, self.relations)


@backend_for.register
def _backend(database: ClusterDatabase, table: str) -> Backend:
    features: Any = database.features
    if database.edges:
        return PartitionedBackend(database.edges, features)
    return DriverBackend(database.graph(table), features)
