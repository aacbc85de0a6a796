"""What a model keeps of the types that it was fitted on, so that new data is read alike."""

from dataclasses import dataclass

from graphgoblin.encoders import ColumnEncoder
from graphgoblin.io.related.catalog import Key
from graphgoblin.io.related.weightings import Weighting
from graphgoblin.runtime.stored import stored


@stored("layout.type/1")
@dataclass(frozen=True)
class TypeLayout:
    name: str
    encoders: tuple[ColumnEncoder, ...]


@stored("layout.relation/1")
@dataclass(frozen=True)
class RelationLayout:
    name: str
    kind: str
    source: str
    target: str
    directed: bool
    encoders: tuple[ColumnEncoder, ...]
    weightings: tuple[Weighting, ...]


@stored("layout.table/1")
@dataclass(frozen=True)
class TableLayout:
    name: str
    primary: tuple[str, ...]
    keys: tuple[Key, ...]
    is_link: bool
    """Whether its rows are edges between its two keys, rather than nodes."""


@stored("layout/1")
@dataclass(frozen=True)
class Layout:
    target: str
    types: tuple[TypeLayout, ...] = ()
    relations: tuple[RelationLayout, ...] = ()
    tables: tuple[TableLayout, ...] = ()
    """If the input was `Tables`."""
    side: int | None = None
    """If the input was bipartite, the end of an edge at which the target's type is: 0 or 1."""
    node_type: str | None = None
    edge_type: str | None = None

    def key_columns(self, table: TableLayout) -> dict[str, str]:
        """The use of each column of `table` that names rows."""
        keys = [key for each in self.tables for key in each.keys]
        ids = [name for key in keys if key.parent == table.name for name in key.parent_columns]
        uses = dict.fromkeys([*table.primary, *ids], "id")
        return uses | {name: f"key to {key.parent}" for key in table.keys for name in key.columns}
