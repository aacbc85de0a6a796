"""GEXF, of any version. A dynamic graph is read as all that it ever holds.

NetworkX's reader leaves defaults out, and refuses the namespace that Gephi 0.9 writes.
"""

from typing import Any
from xml.etree.ElementTree import Element

from graphgoblin.caveats import Concern
from graphgoblin.io.attributed import AttributedGraph
from graphgoblin.io.formats.file import File
from graphgoblin.io.formats.xml_values import typed
from graphgoblin.wording import shown

_OWN = {"label": "string", "weight": "double", "kind": "string", "pid": "string"}
_OWN |= {"start": "string", "end": "string"}


def read(file: File) -> AttributedGraph:
    root, records, changing = file.xml(), AttributedGraph(file.name), set()
    declared: dict[str, dict[Any, Element]] = {"node": {}, "edge": {}}
    for group in root.iter("attributes"):
        declared[group.get("class", "node")] |= {each.get("id"): each for each in group}

    def values(element: Element) -> dict[str, Any]:
        attributes = declared[element.tag]
        found = {key: typed(element.get(key), _OWN[key]) for key in _OWN if key in element.attrib}
        texts = {key: attribute.findtext("default") for key, attribute in attributes.items()}
        seen = set()
        for value in element.iterfind("attvalues/attvalue"):
            if (key := value.get("for", value.get("id"))) in seen:
                changing.add(attributes[key].get("title", key) if key in attributes else key)
            seen.add(key)
            texts[key] = value.get("value")
        for key, text in texts.items():
            attribute = attributes.get(key, Element("attribute"))
            if text is not None:
                found[attribute.get("title", key)] = typed(text, attribute.get("type", "string"))
        found.pop("networkx_key", None)
        return found

    for graph in root.iter("graph"):
        default = graph.get("defaultedgetype", "undirected")
        records.nodes += [(node.attrib["id"], values(node)) for node in graph.iter("node")]
        for edge in graph.iter("edge"):
            ends = edge.attrib["source"], edge.attrib["target"]
            records.edges.append((*ends, values(edge), edge.get("type", default) == "directed"))
    for tag in ("color", "position", "size", "spells", "parents"):
        if root.find(f".//{tag}") is not None:
            file.log.used(file.name, tag, "left out: how or when the graph is drawn")
    if changing:
        title = shown(min(map(str, changing)))
        file.log.warn(
            Concern.LAYOUT,
            f"The attribute {title} of {file.name} changes over time, and its last value was "
            "read. For another time, export that time alone.",
            file.name,
        )
    return records
