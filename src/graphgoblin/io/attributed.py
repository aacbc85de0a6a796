"""NetworkX graphs, and the GraphML, GML and GEXF files that NetworkX reads."""

import io
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.graph import Vector
from graphgoblin.io import files
from graphgoblin.io.log import Log, option, shown
from graphgoblin.io.network import Edges, Network, is_unweighted, read_weights
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.table import Table, from_records
from graphgoblin.io.values import as_column, as_text, as_values, objects

ENDINGS = (".graphml", ".gml", ".gexf")


def from_networkx(graph: Any, name: str, options: ReadOptions, log: Log) -> Network:
    ids = as_values(as_column(graph))
    places = {node: place for place, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    ends = [np.array([places[edge[side]] for edge in edges], dtype=int) for side in (0, 1)]
    columns = from_records(name, [data for *_, data in edges])
    weight = columns.find("weight")
    if options.weight is not None:
        weight = columns.require(options.weight, "weight")
    weights = None
    if weight is not None and not is_unweighted(options, weight):
        # As in NetworkX, an edge without the attribute weighs 1.
        column = as_column(data.get(weight, 1.0) for *_, data in edges).alias(weight)
        weights = read_weights(column, ids, ends, name, log)
    for other in columns.frame.columns:
        if other not in (weight, "id"):
            log.used(name, other, "left out: an edge attribute, not named as the weight")
    weight = None if weights is None else weight
    others = columns.frame.drop([weight or "id", "id"], strict=False)
    directed = graph.is_directed() and options.directed is not False
    links = Edges(ends[0], ends[1], weights, directed, others, weight_name=weight)
    attributes = from_records(name, [data for _, data in graph.nodes(data=True)])
    return Network(name, ids, links, attributes, other_columns=columns.frame.columns)


def read_attributed(
    path: Path, mentions: Callable[[Vector], int], options: ReadOptions, log: Log
) -> Network:
    """`mentions` counts how many of some ids the user's other tables have."""
    with files.reading(path):
        graph = _parse(path, options.encoding)
    network = from_networkx(graph, path.name, options, log)
    ids = objects(map(as_text, network.ids))
    attributes = network.attributes
    assert attributes is not None
    key = _key(attributes, ids, mentions, options, files.ending(path) == ".gml")
    if key is not None:
        log.used(path.name, key, "id")
        ids = objects(map(as_text, attributes.frame[key]))
        attributes = replace(attributes, frame=attributes.frame.drop(key))
    others = [*network.other_columns, key or "id"]
    return replace(network, ids=ids, attributes=attributes, other_columns=others, from_file=True)


def _parse(path: Path, encoding: str) -> Any:
    import networkx as nx

    if files.ending(path) == ".gml":
        text = files.read_text(path, encoding, "bytes of markup")
        # NetworkX refuses a repeated edge unless the file declares a multigraph.
        text = re.sub(r"\bmultigraph\s+[01]\b", "", text, count=1)
        return nx.parse_gml(
            re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1), label=None
        )
    content = io.BytesIO(files.read_bytes(path, "bytes of markup"))
    if files.ending(path) == ".gexf":
        return nx.read_gexf(content)
    graph = nx.read_graphml(content)
    # NetworkX sets the declared defaults aside.
    for kind, rows in (("node", graph.nodes(data=True)), ("edge", graph.edges(data=True))):
        for *_, data in rows:
            data.update(graph.graph.get(f"{kind}_default", {}) | data)
    return graph


def _key(
    attributes: Table,
    ids: Vector,
    mentions: Callable[[Vector], int],
    options: ReadOptions,
    gml: bool,
) -> str | None:
    """The attribute that names the nodes, where the file's ids are only its own numbering."""
    if not str(options.id).isdecimal() and (key := attributes.find(options.id)):
        if not _distinct(attributes.frame[key]):
            raise InputError(
                f"The attribute {shown(key)} of {attributes.name} is missing or repeated, so it "
                f"cannot be the id. Give {option('id')} another, or leave it out."
            )
        return key
    for key in attributes.called({"label", "name"}):
        if key == attributes.find(options.label) or not _distinct(attributes.frame[key]):
            continue
        titles = objects(map(as_text, attributes.frame[key]))
        # networkx.write_gml numbers the nodes in turn, and keeps their ids as labels.
        in_turn = list(ids) == list(map(str, range(len(ids))))
        if (gml and in_turn and all(map(str.isdecimal, titles))) or mentions(titles) > mentions(
            ids
        ):
            return key
    return None


def _distinct(column: pl.Series) -> bool:
    return not column.has_nulls() and len(set(map(as_text, column))) == len(column)
