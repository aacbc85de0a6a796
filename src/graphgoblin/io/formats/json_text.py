"""JSON and JSON Lines: a graph, a table, or a mapping from each node to a value."""

import json
from typing import Any

from graphgoblin.errors import InputError
from graphgoblin.io import files
from graphgoblin.io.attributed import AttributedGraph
from graphgoblin.io.formats.file import File
from graphgoblin.io.formats.objects import from_collection
from graphgoblin.io.table import InputTable, from_mapping, from_records

_WRAPPERS = ("data", "attributes", "properties", "metadata")
"""Where Cytoscape, graphology, Neo4j and the JSON Graph Format keep an element's attributes."""


class _Object(dict[str, Any]):
    """Keeps a key that is given twice, so that a conflict shows."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs if len(pairs) > len(self) else self.items()


def read(file: File) -> InputTable | AttributedGraph:
    document = _parsed(file)
    if (graph := _graph(document)) is not None:
        return _records(graph, file.name)
    if isinstance(document, dict) and {"columns", "data"} <= document.keys():  # pandas' "split".
        document = [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
    if isinstance(document, list) and all(isinstance(row, dict) for row in document):
        return from_records(file.name, document)
    if file.role == "edge":
        return from_collection(document, file.name, as_file=True)
    if not isinstance(document, _Object) or not document:
        raise InputError(
            f"{file.name} is not a JSON object from each node to its label or its list of tokens. "
            "Save it as one, or as CSV."
        )
    values = (dict(value) if isinstance(value, dict) else value for _, value in document.pairs)
    return from_mapping(file.name, (key for key, _ in document.pairs), values)


def _parsed(file: File) -> Any:
    text = file.text().strip()
    first, stop = json.JSONDecoder(object_pairs_hook=_Object).raw_decode(text)
    lined = isinstance(first, dict) and files.ending(file.path) in (".jsonl", ".ndjson")
    if stop == len(text) and not lined:
        return first
    return [json.loads(line) for line in text.split("\n") if line.strip()]


def _graph(document: Any) -> dict[str, Any] | None:
    """The object with the lists "nodes" and "edges", if the document is a graph."""
    if isinstance(document, list):
        # Cytoscape.js and Neo4j list nodes and edges together.
        if not document or not all(isinstance(row, dict) for row in document):
            return None
        if all(isinstance(row.get("data"), dict) for row in document):
            kinds = ["source" in row["data"] for row in document]
        elif {str(row.get("type")) for row in document} == {"node", "relationship"}:
            kinds = [row.pop("type") == "relationship" for row in document]
        else:
            return None
        pairs = list(zip(document, kinds, strict=True))
        return {
            "nodes": [row for row, is_edge in pairs if not is_edge],
            "edges": [row for row, is_edge in pairs if is_edge],
        }
    if not isinstance(document, dict):
        return None
    if isinstance(graphs := document.get("graphs"), list) and len(graphs) > 1:
        raise ValueError(f"it holds {len(graphs)} graphs, not one")
    for inner in (document.get("elements"), document.get("graph"), graphs and graphs[0]):
        if isinstance(inner, dict | list) and (found := _graph(inner)):
            return document | found
    if "adjacency" in document and "nodes" in document:
        return document | {"edges": _adjacent(document)}
    edges = document.get("edges", document.get("links"))
    if isinstance(edges, list) and all(isinstance(edge, dict | list) for edge in edges):
        return document | {"edges": edges}
    return None


def _adjacent(document: dict[str, Any]) -> list[dict[str, Any]]:
    """The edges of NetworkX's adjacency_data, which lists an undirected one at both ends."""
    places = {str(node["id"]): place for place, node in enumerate(document["nodes"])}
    return [
        {"source": node["id"], "target": edge.pop("id")} | edge
        for place, node in enumerate(document["nodes"])
        for edge in document["adjacency"][place]
        if document.get("directed") or places[str(edge["id"])] >= place
    ]


def _records(graph: dict[str, Any], name: str) -> AttributedGraph:
    nodes = graph.get("nodes", [])
    if isinstance(nodes, dict):
        nodes = [values | {"id": node} for node, values in nodes.items()]
    nodes = [_flat(node) if isinstance(node, dict) else {"id": node} for node in nodes]
    key = next((key for key in ("id", "key", "name") if all(key in node for node in nodes)), None)
    ids = [node.pop(key) if key else place for place, node in enumerate(nodes)]
    kind = graph.get("options", {}).get("type")
    directed = graph.get("directed", None if kind is None else kind != "undirected")
    edges = [_edge(edge, directed) for edge in graph["edges"]]
    # D3 gives an end by its place in the list of nodes.
    ends = [end for edge in edges for end in edge[:2]]
    places = all(type(end) is int and 0 <= end < len(ids) for end in ends)
    if places and not set(map(str, ends)) <= set(map(str, ids)):
        edges = [(ids[source], ids[target], *rest) for source, target, *rest in edges]
    nodes = list(zip(ids, nodes, strict=True))
    return AttributedGraph(name, nodes, edges, listed=bool(nodes), weights=("weight", "value"))


def _edge(edge: Any, directed: bool | None) -> Any:
    if isinstance(edge, list):
        edge = dict(zip(("source", "target", "weight"), edge, strict=False))
    values = _flat(edge)
    for keys in (("source", "target"), ("from", "to"), ("start", "end"), ("src", "dst")):
        if set(keys) <= values.keys():
            ends = [end["id"] if isinstance(end, dict) else end for end in map(values.pop, keys)]
            directed = False if values.pop("undirected", False) else directed
            own = values.pop("directed", directed)
            return *ends, values, None if own is None else bool(own)
    raise ValueError(f"the edge {str(edge)[:80]} has no source and target")


def _flat(element: dict[str, Any]) -> dict[str, Any]:
    inner = [element.pop(key) for key in _WRAPPERS if isinstance(element.get(key), dict)]
    return {key: value for values in (*inner, element) for key, value in values.items()}
