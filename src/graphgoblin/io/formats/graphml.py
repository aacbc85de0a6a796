"""GraphML. Nested and further graphs are read into one, and each edge keeps its own direction.

NetworkX's reader refuses mixed directions, and the keys that Neo4j uses without declaring them.
"""

from typing import Any
from xml.etree.ElementTree import Element

from graphgoblin.caveats import Concern
from graphgoblin.errors import InputError
from graphgoblin.io.attributed import AttributedGraph
from graphgoblin.io.formats.file import File
from graphgoblin.io.formats.xml_values import typed


def read(file: File) -> AttributedGraph:
    root = file.xml()
    keys = {key.get("id"): key for key in root.iter("key")}
    defaults = {
        kind: {
            _name(key): typed(key.findtext("default"), _kind(key))
            for key in keys.values()
            if key.get("for", "all") in (kind, "all") and key.findtext("default")
        }
        for kind in ("node", "edge")
    }

    def values(element: Element) -> dict[str, Any]:
        found = dict(defaults[element.tag])
        for data in element.iterfind("data"):
            # Neo4j uses keys that it does not declare.
            key = keys.get(data.get("key"), Element("key", id=data.get("key", "")))
            if len(data) == 0:
                found[_name(key)] = typed(data.text, _kind(key))
            elif label := data.findtext(".//NodeLabel", "").strip():  # As yEd draws a node.
                found.setdefault("label", label)
        return found

    if root.find(".//hyperedge") is not None:
        raise InputError(
            f"{file.name} has hyperedges, which are not read. Give a table with a row for each "
            "node of each hyperedge, and say --bipartite."
        )
    records, graphs = AttributedGraph(file.name), list(root.iter("graph"))
    for graph in graphs:
        default = graph.get("edgedefault") == "directed"
        records.nodes += [(node.attrib["id"], values(node)) for node in graph.iterfind("node")]
        for edge in graph.iterfind("edge"):
            directed = typed(edge.get("directed"), "boolean")
            ends = edge.attrib["source"], edge.attrib["target"]
            records.edges.append((*ends, values(edge), default if directed is None else directed))
    if root.find(".//data/*") is not None:
        file.log.used(file.name, "graphics", "left out: how the graph is drawn")
    if len(graphs) > 1:
        file.log.warn(
            Concern.LAYOUT,
            f"The {len(graphs):,} graphs of {file.name}, nested or side by side, were read as one. "
            "If that is not meant, save one alone.",
            file.name,
        )
    return records


def _name(key: Element) -> str:
    return key.get("attr.name") or key.get("id", "")


def _kind(key: Element) -> str:
    """Neo4j writes lists as JSON, and declares the type of their items apart."""
    items = key.get("attr.list")
    return f"list{items}" if items else key.get("attr.type", "string")
