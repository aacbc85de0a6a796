"""Graphs of NetworkX, igraph, rustworkx and PyG, and those in plain lists and mappings."""

import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from graphgoblin.errors import InputError
from graphgoblin.graph import Vector
from graphgoblin.io import names
from graphgoblin.io.attributed import AttributedGraph
from graphgoblin.io.log import Log
from graphgoblin.io.matrices import Arrays, as_array, is_array
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.table import InputTable, from_records
from graphgoblin.io.values import as_column, as_text

_NAME = "the graph"
_PYG_KEYS = {"edge_index", "adj_t", "edge_weight", "x", "y"}


def from_networkx(graph: Any) -> AttributedGraph:
    directed = graph.is_directed()
    edges = [(*edge, directed) for edge in graph.edges(data=True)]
    return AttributedGraph(_NAME, list(graph.nodes(data=True)), edges, from_file=False)


def from_igraph(graph: Any) -> AttributedGraph:
    directed = graph.is_directed()
    nodes = [(vertex.index, vertex.attributes()) for vertex in graph.vs]
    for _, values in nodes:
        if "_nx_name" in values:  # As Graph.from_networkx keeps the ids.
            values["name"] = values.pop("_nx_name")
    edges = [(*edge.tuple, edge.attributes(), directed) for edge in graph.es]
    return AttributedGraph(_NAME, nodes, edges, from_file=False, named=True)


def from_rustworkx(graph: Any) -> AttributedGraph:
    """A node's payload is its attributes or its name, and an edge's its attributes or weight."""

    def values(payload: Any, key: str) -> dict[Any, Any]:
        if isinstance(payload, Mapping):
            return {"name" if k == "__networkx_node__" else k: v for k, v in payload.items()}
        return {} if payload is None else {key: payload}

    directed = hasattr(graph, "in_degree")
    nodes = [(node, values(graph[node], "name")) for node in graph.node_indices()]
    edges: list[Any] = [
        (source, target, values(load, "weight" if isinstance(load, Real) else "value"), directed)
        for source, target, load in graph.weighted_edge_list()
    ]
    return AttributedGraph(_NAME, nodes, edges, from_file=False, named=True)


def from_pyg(data: Any, options: ReadOptions, log: Log) -> Arrays:
    if hasattr(data, "node_types") or not {"edge_index", "adj_t"} & set(data.keys()):
        raise InputError("The graph must be a Data with edges. Convert it with to_homogeneous().")
    wanted = _PYG_KEYS | {name.partition(":")[0] for name in names.given(options)}
    if "edge_weight" not in data and np.shape(data.get("weight"))[:1] == (data.num_edges,):
        wanted.add("weight")  # As from_networkx keeps them.
    arrays: dict[str, Any] = {}
    for key, value in data.to_dict().items():
        if (mask := _as_mask(key, value, data.num_nodes)) is not None:
            arrays.setdefault(f"{names.words(key)[0]}_mask", mask)
        elif key in wanted or "mask" in names.words(key):
            arrays[key] = as_array(value) if is_array(value) else np.array(value)
        elif key != "num_nodes":
            log.used(_NAME, key, "left out: not x, y or edge_weight, nor named by an option")
    if "edge_attr" in data and options.weight is None and not {"edge_weight", "weight"} & {*arrays}:
        log.notes.append("If edge_attr holds the edges' weights, say weight='edge_attr'.")
    if "adj_t" in arrays:
        arrays["adj_t"] = arrays["adj_t"].T
    return Arrays(_NAME, arrays | {"num_nodes": np.array(data.num_nodes)})


def _as_mask(key: str, value: Any, size: int) -> Vector | None:
    """A split that is given as the numbers of its nodes, as `train_idx` is."""
    if not re.fullmatch(r"(train|val|test)_(mask|idx|index)", key) or not is_array(value):
        return None
    nodes = as_array(value)
    are_numbers = nodes.ndim == 1 and nodes.dtype.kind in "iu"
    if not are_numbers or (len(nodes) == size and nodes.max(initial=0) <= 1):
        return None
    return np.isin(np.arange(size), nodes)


def from_collection(
    source: Any, name: str, *, as_file: bool = False
) -> InputTable | AttributedGraph:
    """Pairs or triples, two lists of ends, or a mapping from each node to its neighbours."""
    column = (lambda cells: as_column(map(_text, cells))) if as_file else as_column
    if isinstance(source, Mapping):
        if names.usual_ends(list(map(str, source))):
            values = (
                cells.values() if isinstance(cells, Mapping) else cells for cells in source.values()
            )
            return InputTable.of(name, zip(source, map(column, values), strict=True))
        return _from_neighbours(source, name, as_file)
    rows = [as_array(row) for row in source]
    if rows and all(isinstance(row, Mapping) for row in rows):
        return from_records(name, rows)
    if not all(_is_sequence(row) for row in rows) or len(set(map(len, rows))) != 1:
        raise InputError(
            f"The items of {name} are not all pairs of nodes, nor all triples with a weight. "
            "Give those, or a mapping from each node to its neighbours."
        )
    columns = rows if len(rows) == 2 and len(rows[0]) > 3 else list(zip(*rows, strict=True))
    return InputTable.of(name, enumerate(map(column, columns), 1), "unnamed")


def _from_neighbours(source: Mapping[Any, Any], name: str, as_file: bool) -> AttributedGraph:
    records = AttributedGraph(
        name, [(node, {}) for node in source], from_file=as_file, listed=False
    )
    for node, others in source.items():
        if not isinstance(others, Mapping):
            if not _is_sequence(others) and not isinstance(others, set):
                raise InputError(
                    f"In {name}, {node!r} has a single value. Give each node a list of neighbours."
                )
            others = dict.fromkeys(others)
        for other, values in others.items():
            values = {"weight": values} if isinstance(values, Real) else dict(values or {})
            records.edges.append((node, other, values, None))
    return records


def _is_sequence(row: Any) -> bool:
    return isinstance(row, list | tuple) or np.ndim(row) == 1


def _text(cell: Any) -> Any:
    return cell if cell is None or isinstance(cell, dict) else as_text(cell)
