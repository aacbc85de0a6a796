"""Formats with a line for each node or edge, and no table: adjacency lists, LGL, SIF and TGF."""

import ast
import re
from itertools import islice

from graphgoblin.io.attributed import AttributedGraph
from graphgoblin.io.formats.file import File


def read(file: File) -> AttributedGraph:
    """Each line has a node and then its neighbours."""
    lines, records = file.lines(comment=("#", "%")), AttributedGraph(file.name, listed=False)
    if not any(line.endswith("}") for line in lines[:200]):
        rows = [re.sub(r"^([^\s,;]+):(\s|$)", "\\1\t", line) for line in lines]
        # Spaces separate too, unless a node's own name has one.
        starts = (re.match(r"[^\t,;]*(?=[\t,;])", row) for row in rows)
        spaced = any(start and " " in start[0].strip() for start in starts)
        marks = re.escape(file.options.separator or "") or (r"[\t,;]" if spaced else r"[\s,;]")
        for row in filter(None, (_words(row, marks) for row in rows[bool(file.options.header) :])):
            node, *others = row
            records.nodes.append((node, {}))
            records.edges += [(node, other, {}, None) for other in others]
        return records
    # In NetworkX's multiline form, a node and its degree stand above a line for each neighbour.
    for line in (rest := iter(lines)):
        node, degree = line.rsplit(None, 1)
        records.nodes.append((node, {}))
        for other, _, pairs in (line.partition("{") for line in islice(rest, int(degree))):
            records.edges.append((node, other.strip(), ast.literal_eval("{" + pairs), None))
    return records


def read_lgl(file: File) -> AttributedGraph:
    """A line "# node" stands above a line for each neighbour, perhaps with a weight."""
    records = AttributedGraph(file.name, listed=False)
    for line in file.lines():
        if line.startswith("#"):
            records.nodes.append((line[1:].strip(), {}))
        else:
            other, *weight = line.split()
            values = dict(zip(["weight"], weight, strict=False))
            records.edges.append((records.nodes[-1][0], other, values, None))
    return records


def read_sif(file: File) -> AttributedGraph:
    """Each line has a node, a kind of interaction, and any number of other nodes."""
    lines, records = file.lines(comment="# "), AttributedGraph(file.name, listed=False)
    separator = "\t" if any("\t" in line for line in lines) else " "
    for line in lines:
        node, *rest = _words(line, separator)
        if len(rest) == 1:
            raise ValueError(
                f"the line {line[:60]!r} lacks a kind of interaction, or a second node"
            )
        records.nodes.append((node, {}))
        records.edges += [(node, other, {"interaction": rest[0]}, None) for other in rest[1:]]
    return records


def read_tgf(file: File) -> AttributedGraph:
    """Nodes, a line "#", and edges. The rest of a line is a label."""
    lines = file.lines()
    middle = lines.index("#") if "#" in lines else len(lines)
    nodes = [line.split(None, 1) for line in lines[:middle]]
    edges = [line.split(None, 2) for line in lines[middle + 1 :]]
    return AttributedGraph(
        file.name,
        [(node, dict(zip(["label"], rest, strict=False))) for node, *rest in nodes],
        [(one, two, dict(zip(["label"], rest, strict=False)), None) for one, two, *rest in edges],
    )


def _words(line: str, separator: str) -> list[str]:
    return [word for part in re.split(separator, line) if (word := part.strip(' "'))]
