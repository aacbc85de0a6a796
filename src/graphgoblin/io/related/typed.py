"""Types and relations as they were read, before their columns are encoded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphgoblin.graph import Indices
from graphgoblin.io.log import Log
from graphgoblin.io.network import Edges, Network, read_weights
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.related.layout import Layout
from graphgoblin.io.sources import Array
from graphgoblin.io.table import InputTable, Role

Given = dict[Role, InputTable | Array]


@dataclass(frozen=True, eq=False)
class Nodes:
    """The nodes of a type other than the target's."""

    name: str
    size: int
    table: InputTable
    """Their columns, without ids and keys."""
    array: Any = None
    """Features that came as a matrix."""
    ids: Any = None
    """An array or a Series, if they have any."""


@dataclass(frozen=True, eq=False)
class Links:
    """The edges of one kind between two types."""

    kind: str
    source: str
    target: str
    starts: Indices
    ends: Indices
    directed: bool
    table: InputTable
    """Their columns, without the ends."""
    weight: str | None = None
    """The column that holds their weights."""


@dataclass(frozen=True, eq=False)
class Typed:
    """The target's type as a plain graph would come, and all that is linked to it."""

    network: Network
    """In `links`, a node of the target's type is numbered by its place in `network.ids`."""
    given: Given
    options: ReadOptions
    layout: Layout
    """What was settled in reading. The columns' part is still to come."""
    types: Sequence[Nodes]
    links: Sequence[Links]


def edges_among(target: str, links: Sequence[Links], ids: Any, log: Log) -> Edges:
    """All the edges that join two nodes of the type `target`, whatever their kind."""
    own = [each for each in links if each.source == each.target == target]
    directed = any(each.directed for each in own)
    parts: list[tuple[Any, ...]] = [(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0))]
    for each in own:
        weights = np.ones(len(each.starts), np.float32)
        if each.weight is not None:
            column = each.table.frame[each.weight]
            weights = read_weights(column, ids, [each.starts, each.ends], each.table.name, log)
        parts.append((each.starts, each.ends, weights))
        if directed and not each.directed:
            parts.append((each.ends, each.starts, weights))
    starts, ends, weights = map(np.concatenate, zip(*parts, strict=True))
    return Edges(starts, ends, weights if any(each.weight for each in own) else None, directed)
