"""Graphs that list their nodes and edges, each with its attributes."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.caveats import Concern
from graphgoblin.encoders.parsing import is_number
from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Vector
from graphgoblin.io import names
from graphgoblin.io.edge_tables import read_edges
from graphgoblin.io.limits import check_size
from graphgoblin.io.log import Log
from graphgoblin.io.mentions import Mentions
from graphgoblin.io.network import Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.spelling import respelled
from graphgoblin.io.table import InputTable, from_records
from graphgoblin.io.values import as_column, as_text, as_values, objects
from graphgoblin.wording import counted, listed, option, shown


@dataclass
class AttributedGraph:
    name: str
    nodes: list[tuple[Any, dict[Any, Any]]] = field(default_factory=list)
    edges: list[tuple[Any, Any, dict[Any, Any], bool | None]] = field(default_factory=list)
    """The ends, the attributes, and whether the edge has a direction, if that is declared."""
    from_file: bool = True
    listed: bool = True
    """Whether the format lists every node, so that an end missing from the list gets a warning."""
    named: bool = False
    """Whether the ids are only a numbering, so that the attribute "name" makes a better id."""
    weights: tuple[str, ...] = ("weight",)
    """What the format calls a weight."""
    first_mode: int | None = None
    """In a two-mode graph, how many of the nodes, from the first, are of the first mode."""


def from_attributed(
    graph: AttributedGraph, mentions: Mentions, options: ReadOptions, log: Log
) -> Network:
    name = graph.name
    check_size(name, len(graph.edges), "edges")
    nodes, ends = _nodes(graph, log)
    ids, attributes = as_values(as_column(nodes)), _table(name, list(nodes.values()), log)
    if key := _key(graph, attributes, ids, mentions, options):
        log.used(name, key, "id")
        titles = attributes.frame[key]
        ids = objects(map(as_text, titles)) if graph.from_file else as_values(titles)
        attributes = replace(attributes, frame=attributes.frame.drop(key))
    modes = None
    if (first := graph.first_mode) is not None:
        modes, ends = (np.arange(first), np.arange(first, len(ids))), np.sort(ends, axis=0)
    table, weight = _edge_table(graph, options, log)
    directed = np.array([options.directed if own is None else own for *_, own in graph.edges], bool)
    edges = read_edges(table, ids, list(ends), weight, directed, options, log)
    others = [*table.frame.columns, *graph.weights, key or "id"]
    return Network(
        name, ids, edges, attributes, None, others, from_file=graph.from_file, modes=modes
    )


def node_table(graph: AttributedGraph, log: Log) -> InputTable:
    """The nodes alone, for a graph's file that is given as a table."""
    nodes, _ = _nodes(graph, log)
    columns = _table(graph.name, list(nodes.values()), log).frame.to_dict()
    return InputTable.of(graph.name, [("id", as_column(nodes)), *columns.items()])


def _nodes(graph: AttributedGraph, log: Log) -> tuple[dict[Any, dict[Any, Any]], Indices]:
    """Each node's attributes by its id, and the edges' ends as node numbers, shape (2, edges)."""
    spelled = as_text if graph.from_file else lambda node: node
    nodes: dict[Any, dict[Any, Any]] = {}
    for node, values in graph.nodes:
        first = nodes.setdefault(spelled(node), values)
        if first is not values and first != values:
            raise InputError(
                f"The node {shown(node)} is listed twice in {graph.name}, with different "
                "attributes. Give each node its own id."
            )
    places = {node: place for place, node in enumerate(nodes)}
    named = [spelled(end) for edge in graph.edges for end in edge[:2]]
    if graph.from_file and graph.listed and nodes and not places.keys() >= set(named):
        named = respelled(pl.Series(named), pl.Series(list(nodes))).to_list()
    ends = [places.setdefault(end, len(places)) for end in named]
    if (unlisted := list(places)[len(nodes) :]) and graph.listed:
        log.warn(
            Concern.LOOKALIKES,
            f"Kept {counted(len(unlisted), 'node')} that the edges of {graph.name} have and its "
            f"list of nodes lacks: {listed(unlisted, 3)}. Check that both spell the ids alike.",
            graph.name,
        )
    return nodes | {node: {} for node in unlisted}, np.array([ends[::2], ends[1::2]], int)


def _table(name: str, rows: list[dict[Any, Any]], log: Log) -> InputTable:
    """A column for each attribute. Nested ones, such as GML's `graphics`, are left out."""
    frame = from_records(name, rows).frame
    for column in frame:
        if column.dtype == pl.Object and any(isinstance(value, dict) for value in column):
            log.used(name, column.name, "left out: holds attributes of its own")
            frame = frame.drop(column.name)
    return InputTable(name, frame)


def _edge_table(
    graph: AttributedGraph, options: ReadOptions, log: Log
) -> tuple[InputTable, str | None]:
    """The edges' attributes, and which of them is the weight."""
    rows = [edge[2] for edge in graph.edges]
    table = _table(graph.name, rows, log)
    weight = _weight(table, graph.weights, options)
    frame = table.frame.drop("id", strict=False)
    if weight is not None:  # As in NetworkX, an edge without the attribute weighs 1.
        given = as_column(1.0 if row.get(weight) is None else row[weight] for row in rows)
        frame = frame.with_columns(given.alias(weight))
    return replace(table, frame=frame), weight


def _weight(table: InputTable, declared: tuple[str, ...], options: ReadOptions) -> str | None:
    if options.weight is not None:
        return table.require(options.weight, "weight")
    if found := table.find("weight"):
        return found
    usual = table.called({*declared, *names.WEIGHTS})
    usual = [name for name in usual if _weighs(table.frame[name])]
    return usual[0] if len(usual) == 1 else None


def _weighs(column: pl.Series) -> bool:
    """Whether every cell is a positive number."""
    return all(is_number(text) and float(text) > 0 for text in map(as_text, column))


def _key(
    graph: AttributedGraph,
    attributes: InputTable,
    ids: Vector,
    mentions: Mentions,
    options: ReadOptions,
) -> str | None:
    """The attribute that names the nodes, where the ids are only the graph's own numbering."""
    if not (graph.from_file or graph.named):
        return None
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
    counts = {key: mentions(list(map(as_text, attributes.frame[key]))) for key in keys}
    best = max(keys, key=counts.__getitem__)
    return best if counts[best] + graph.named > mentions(list(map(as_text, ids))) else None


def _distinct(column: pl.Series) -> bool:
    return not column.has_nulls() and len(set(map(as_text, column))) == len(column)
