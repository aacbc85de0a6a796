"""How an input falls into tables and relations. A model keeps it, to read new data alike."""

from dataclasses import dataclass

from graphgoblin.runtime.stored import stored

UNTYPED = "node"
"""The name of a plain graph's only table."""


@stored("key/1")
@dataclass(frozen=True)
class Key:
    """Columns of one table whose values name a row of another, or of the same."""

    table: str
    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]

    @property
    def title(self) -> str:
        return f"{self.table}.{'+'.join(self.columns)}"

    def __str__(self) -> str:
        return f"{self.title} → {self.parent}.{'+'.join(self.parent_columns)}"


@stored("label_key/1")
@dataclass(frozen=True)
class LabelKey:
    """A label whose values are the ids of another table."""

    key: Key
    names: str | None
    """The column of that table by which the classes are shown."""


@stored("layout.table/1")
@dataclass(frozen=True)
class TableKeys:
    """The keys of one of the user's tables."""

    name: str
    primary: tuple[str, ...]
    keys: tuple[Key, ...]
    is_link: bool
    """Whether its rows are edges between its two keys, rather than nodes."""


@stored("question/1")
@dataclass(frozen=True)
class Question:
    """What a forecast asks. Its horizon is kept in the `Schema`."""

    each: str
    outcome: str
    via: str | None
    active: float | None


@stored("schema/1")
@dataclass(frozen=True)
class Schema:
    target: str = UNTYPED
    """The table whose rows are predicted."""
    tables: tuple[TableKeys, ...] = ()
    """The keys of each table, if the input was `Tables`."""
    label_key: LabelKey | None = None
    side: int | None = None
    """If the input was bipartite, the end of an edge at which the target is: 0 or 1."""
    node_type: str | None = None
    edge_type: str | None = None
    coordinates: tuple[str, ...] = ()
    near_is_graph: bool = False
    """Whether the links between near rows are the target's graph, as the fit had no edges there."""
    lacked: tuple[tuple[str, str, str], ...] = ()
    """The kind, source and target of each relation that only the labelled rows had."""
    times: dict[str, str | None] | None = None
    """For each table, the column that dates its rows, if it has one."""
    horizon: float | None = None
    """If the examples are dated: how long after its date a label is known, in seconds."""
    question: Question | None = None
    """Set for a forecast, whose examples are drawn from the history."""
    on_edges: bool = False
    """Whether the target's rows are the edges of a graph."""
    counts_from_1: bool = False
    """Whether the rows of a matrix in a file were the nodes 1 to N."""

    @property
    def has_types(self) -> bool:
        return bool(self.target != UNTYPED or self.tables or self.node_type or self.edge_type)

    def key_columns(self, table: TableKeys) -> dict[str, str]:
        """The columns of `table` that are ids or keys, each with its use as the summary says it."""
        keys = [key for each in self.tables for key in each.keys]
        ids = [name for key in keys if key.parent == table.name for name in key.parent_columns]
        uses = dict.fromkeys([*table.primary, *ids], "id")
        return uses | {name: f"key to {key.parent}" for key in table.keys for name in key.columns}
