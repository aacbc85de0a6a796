"""Types of node, and the relations between them."""

from dataclasses import dataclass
from typing import Any

from graphgoblin.arrays import Features, Indices, Vector
from graphgoblin.graph.blocks import Block


@dataclass(frozen=True, eq=False)
class NodeType:
    """A type other than the target's. Its nodes are numbered from 0."""

    name: str
    size: int
    features: Features | None = None
    blocks: tuple[Block, ...] = ()
    ids: Any = None
    """The user's, as an array or a Series. Without any, a node's number is its id."""

    def id(self, node: int) -> Any:
        return node if self.ids is None else self.ids.item(node)


@dataclass(frozen=True, eq=False)
class Relation:
    """Edges from nodes of one type to nodes of another, or of the same. Edges may repeat."""

    name: str
    """No two relations share one."""
    source: str
    target: str
    starts: Indices
    ends: Indices
    directed: bool = True
    """False only within one type, where the two ends of an edge mean the same."""
    features: Features | None = None
    """The edges' own columns, with a row for each edge."""
    blocks: tuple[Block, ...] = ()
    weightings: tuple[tuple[str, Vector], ...] = ()
    """A few named, non-negative weights for each edge, such as "amount" or "rating below 0"."""


@dataclass(frozen=True, eq=False)
class Schema:
    """What lies beyond a task's own graph and features, which are those of the target's type."""

    target: str
    """The name of the type whose nodes are predicted."""
    types: tuple[NodeType, ...]
    """The other types."""
    relations: tuple[Relation, ...]
