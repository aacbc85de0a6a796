"""GML. NetworkX's parser reads 1e-05 as 1, and refuses igraph's NaN and a repeated edge."""

import html
import re
from contextlib import suppress
from typing import Any

from graphgoblin.io.attributed import AttributedGraph
from graphgoblin.io.formats.file import File

_TOKEN = re.compile(r'"[^"]*"|#.*|[\[\]]|[^\s\[\]"]+')

Pairs = list[tuple[str, Any]]


def read(file: File) -> AttributedGraph:
    graphs = [value for key, value in _parsed(file.text("bytes of markup")) if key == "graph"]
    if len(graphs) != 1:
        raise ValueError(f"it holds {len(graphs)} graphs, not one")
    directed = bool(dict(graphs[0]).get("directed"))
    # Newman's and Pajek's files call a weight `value`.
    records = AttributedGraph(file.name, weights=("weight", "value"))
    for key, pairs in graphs[0]:
        if key == "node":
            values = _values(pairs)
            records.nodes.append((values.pop("id"), values))
        elif key == "edge":
            values = _values(pairs)
            records.edges.append((values.pop("source"), values.pop("target"), values, directed))
    # NetworkX numbers the nodes in turn, and keeps their ids as labels.
    in_turn = [node for node, _ in records.nodes] == list(range(len(records.nodes)))
    titles = (str(values.get("label", values.get("name"))) for _, values in records.nodes)
    records.named = in_turn and all(map(str.isdecimal, titles))
    return records


def _parsed(text: str) -> Pairs:
    lists: list[Pairs] = [[]]
    tokens = (token for token in _TOKEN.findall(text) if token[0] != "#")
    for key in tokens:
        if key == "]":
            lists.pop()
        elif (token := next(tokens, "]")) == "]":
            raise ValueError(f"the key {key[:30]!r} has no value")
        elif token == "[":
            lists[-1].append((key, inner := list[Any]()))
            lists.append(inner)
        else:
            lists[-1].append((key, _value(token)))
    if len(lists) != 1:
        raise ValueError("its brackets do not match")
    return lists[0]


def _value(token: str) -> Any:
    if token[0] == '"':
        return re.sub(r"&#?\w+;", lambda found: html.unescape(found[0]), token[1:-1]) or None
    for kind in (int, float):
        with suppress(ValueError):
            return kind(token)
    return token


def _values(pairs: Pairs) -> dict[str, Any]:
    """A key that is repeated holds a list."""
    found: dict[str, list[Any]] = {}
    for key, value in pairs:
        found.setdefault(key, []).append(dict(value) if isinstance(value, list) else value)
    return {
        key: items[0] if len(items) == 1 else [i for i in items if i != "_networkx_list_start"]
        for key, items in found.items()
    }
