"""Pajek's networks and projects. NetworkX's parser merges vertices that share a label."""

import re
from typing import Any

from graphgoblin.encoders.parsing import is_number
from graphgoblin.errors import InputError
from graphgoblin.io.attributed import AttributedGraph
from graphgoblin.io.formats.file import File
from graphgoblin.io.limits import check_size


def read(file: File) -> AttributedGraph:
    records, columns = AttributedGraph(file.name, named=True), []
    nodes: dict[int, dict[str, Any]] = {}
    for (kind, *rest), rows in _sections(file):
        if kind in ("*partition", "*vector"):
            columns.append((" ".join(rest) or kind[1:], int if kind == "*partition" else float))
        elif kind == "*vertices" and columns and nodes:
            name, number = columns.pop()
            for values, row in zip(nodes.values(), rows, strict=True):
                values[name] = number(row[0])
        elif kind == "*vertices":
            if nodes:
                raise InputError(f"{file.name} holds several networks. Save one alone, as .net.")
            check_size(file.name, int(rest[0]), "nodes")
            nodes = {node: {} for node in range(1, int(rest[0]) + 1)}
            nodes |= {int(row[0]): _vertex(row[1:]) for row in rows}
            if any(len(row) > 2 and is_number(row[2]) for row in rows):
                file.log.used(file.name, "coordinates", "left out: how the graph is drawn")
            records.first_mode = int(rest[1]) if len(rest) > 1 and rest[1].isdecimal() else None
        elif kind in ("*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix"):
            # A file with several relations numbers and names them: *Arcs :1 "likes".
            shared = {"relation": rest[-1]} if rest[:1] and rest[0].startswith(":") else {}
            directed = not kind.startswith("*edges") and records.first_mode is None
            for source, target, values in _edges(kind, rows, records.first_mode or 0):
                records.edges.append((source, target, values | shared, directed))
        elif kind != "*network":
            file.log.used(file.name, kind, "left out: a section that is not read")
    records.nodes = list(nodes.items())
    return records


def _sections(file: File) -> list[tuple[list[str], list[list[str]]]]:
    sections: list[tuple[list[str], list[list[str]]]] = []
    for line in file.lines(comment="%"):
        words = [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', line)]
        if line.startswith("*"):
            sections.append(([words[0].lower(), *words[1:]], []))
        elif sections:
            sections[-1][1].append(words)
        else:
            raise ValueError(
                "it does not begin with *Vertices. For a list of edges, say --format csv"
            )
    return sections


def _vertex(words: list[str]) -> dict[str, Any]:
    """A label, then where and how it is drawn, then pairs of a key and a value."""
    rest = words[1:]
    while rest and (is_number(rest[0]) or len(rest) % 2):
        rest = rest[1:]
    return dict(zip(["label", *rest[::2]], [*words[:1], *rest[1::2]], strict=False))


def _edges(kind: str, rows: list[list[str]], offset: int) -> list[tuple[int, int, dict[str, Any]]]:
    if kind == "*matrix":
        return [
            (source, target, {"weight": float(cell)})
            for source, row in enumerate(rows, 1)
            for target, cell in enumerate(row, offset + 1)
            if float(cell)
        ]
    if kind.endswith("list"):
        return [(int(row[0]), abs(int(target)), {}) for row in rows for target in row[1:]]
    return [(int(source), int(target), _edge(rest)) for source, target, *rest in rows]


def _edge(words: list[str]) -> dict[str, Any]:
    words = ["weight", *words] if words and is_number(words[0]) else words
    return dict(zip(words[::2], words[1::2], strict=False))
