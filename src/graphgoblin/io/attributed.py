"""Graphs that list their nodes and edges, each with its attributes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.encoders.parsing import is_number
from graphgoblin.errors import InputError
from graphgoblin.graph import Vector
from graphgoblin.io import names
from graphgoblin.io.limits import check_size
from graphgoblin.io.log import Log
from graphgoblin.io.network import Edges, Network, is_unweighted, read_weights
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.table import InputTable, from_records
from graphgoblin.io.values import as_column, as_text, as_values, objects
from graphgoblin.wording import counted, listed, option, shown

Mentions = Callable[[Vector], int]
"""Counts how many of some ids the user's other tables have."""


@dataclass
class AttributedGraph:
    name: str
    nodes: list[tuple[Any, dict[Any, Any]]] = field(default_factory=list)
    edges: list[tuple[Any, Any, dict[Any, Any], bool | None]] = field(default_factory=list)
    """The ends, the attributes, and whether the edge has a direction, if that is declared."""
    from_file: bool = True
    listed: bool = True
    """Whether the format lists every node, so that an end that is not listed is worth a note."""
    named: bool = False
    """Whether the ids are only a numbering, to which the attribute "name" is preferred."""
    weights: tuple[str, ...] = ("weight",)
    """What the format calls a weight."""
    first_mode: int | None = None
    """In a two-mode graph, how many of the nodes, from the first, are of the first mode."""


def from_attributed(
    records: AttributedGraph, mentions: Mentions, options: ReadOptions, log: Log
) -> Network:
    name = records.name
    check_size(name, len(records.edges), "edges")
    nodes = _nodes(records, log)
    ids = as_values(as_column(nodes))
    attributes = _flat(from_records(name, list(nodes.values())), log)
    key = None
    if records.from_file or records.named:
        key = _key(records, attributes, ids, mentions, options)
    if key is not None:
        log.used(name, key, "id")
        titles = attributes.frame[key]
        ids = objects(map(as_text, titles)) if records.from_file else as_values(titles)
        attributes = replace(attributes, frame=attributes.frame.drop(key))
    places = {node: place for place, node in enumerate(nodes)}
    edges = _edges(records, places, ids, options, log)
    modes = None
    if (first := records.first_mode) is not None:
        modes = np.arange(first), np.arange(first, len(ids))
        ends = np.sort([edges.sources, edges.targets], axis=0)
        edges = replace(edges, sources=ends[0], targets=ends[1])
    others = [*edges.attributes.columns, *records.weights, key or "id"]
    return Network(
        name, ids, edges, attributes, None, others, from_file=records.from_file, modes=modes
    )


def node_table(records: AttributedGraph, log: Log) -> InputTable:
    """The nodes alone, for a graph's file that is given as a table."""
    nodes = _nodes(records, log)
    columns = _flat(from_records(records.name, list(nodes.values())), log).frame.to_dict()
    return InputTable.of(records.name, [("id", as_column(nodes)), *columns.items()])


def _nodes(records: AttributedGraph, log: Log) -> dict[Any, dict[Any, Any]]:
    """Each node's attributes, by its id. A file's ids are text."""
    spelled = as_text if records.from_file else lambda node: node
    nodes: dict[Any, dict[Any, Any]] = {}
    for node, values in records.nodes:
        first = nodes.setdefault(spelled(node), values)
        if first is not values and first != values:
            raise InputError(
                f"The node {shown(node)} is listed twice in {records.name}, with different "
                "attributes. Give each node its own id."
            )
    ends = dict.fromkeys(spelled(end) for edge in records.edges for end in edge[:2])
    if (unlisted := [end for end in ends if end not in nodes]) and records.listed:
        log.warnings.append(
            f"Kept {counted(len(unlisted), 'node')} that the edges of {records.name} have and its "
            f"list of nodes lacks: {listed(unlisted, 3)}. Check that both spell the ids alike."
        )
    return nodes | {node: {} for node in unlisted}


def _flat(table: InputTable, log: Log) -> InputTable:
    """Without attributes that are structures themselves, such as GML's `graphics`."""
    nested = [
        column.name
        for column in table.frame
        if column.dtype == pl.Object and any(isinstance(value, dict) for value in column)
    ]
    for name in nested:
        log.used(table.name, name, "left out: holds attributes of its own")
    return replace(table, frame=table.frame.drop(nested))


def _edges(
    records: AttributedGraph, places: dict[Any, int], ids: Vector, options: ReadOptions, log: Log
) -> Edges:
    name, rows = records.name, records.edges
    spelled = as_text if records.from_file else lambda node: node
    ends = [np.array([places[spelled(row[side])] for row in rows], dtype=int) for side in (0, 1)]
    table = _flat(from_records(name, [row[2] for row in rows]), log)
    weight, weights = _weight(table, records.weights, options), None
    if weight is not None and not is_unweighted(options, weight):
        # As in NetworkX, an edge without the attribute weighs 1.
        given = (row[2].get(weight) for row in rows)
        column = as_column(1.0 if value is None else value for value in given).alias(weight)
        weights = read_weights(column, ids, ends, name, log)
    weight = None if weights is None else weight
    others = table.frame.drop([weight or "id", "id"], strict=False)
    for other in others.columns:
        log.used(name, other, "left out: an edge attribute, not named as the weight")
    directed = np.array([options.directed if row[3] is None else row[3] for row in rows], bool)
    edges = Edges(ends[0], ends[1], weights, False, others, weight_name=weight)
    return edges if options.directed is False else edges.directed_where(directed, name, log)


def _weight(table: InputTable, declared: tuple[str, ...], options: ReadOptions) -> str | None:
    if options.weight is not None:
        return table.require(options.weight, "weight")
    if found := table.find("weight"):
        return found
    usual = table.called({*declared, *names.WEIGHTS})
    usual = [name for name in usual if _weighs(table.frame[name])]
    return usual[0] if len(usual) == 1 else None


def _weighs(column: pl.Series) -> bool:
    return all(is_number(text) and float(text) > 0 for text in map(as_text, column))


def _key(
    records: AttributedGraph,
    attributes: InputTable,
    ids: Vector,
    mentions: Mentions,
    options: ReadOptions,
) -> str | None:
    """The attribute that names the nodes, where the ids are only the graph's own numbering."""
    if not str(options.id).isdecimal() and (key := attributes.find(options.id)):
        if not _distinct(attributes.frame[key]):
            raise InputError(
                f"The attribute {shown(key)} of {attributes.name} is missing or repeated, so it "
                f"cannot be the id. Give {option('id')} another, or leave it out."
            )
        return key
    named = {attributes.find(name) for name in (options.label, options.names)}
    keys = [key for key in attributes.called({"label", "name", "id"}) if key not in named]
    keys = [key for key in keys if _distinct(attributes.frame[key])]
    if not keys:
        return None
    counts = {key: mentions(objects(map(as_text, attributes.frame[key]))) for key in keys}
    best = max(keys, key=counts.__getitem__)
    return best if counts[best] + records.named > mentions(objects(map(as_text, ids))) else None


def _distinct(column: pl.Series) -> bool:
    return not column.has_nulls() and len(set(map(as_text, column))) == len(column)
