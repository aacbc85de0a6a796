"""GUESS's GDF, as Gephi writes it: a table of nodes above a table of edges."""

import csv
import re
from typing import Any

from graphgoblin.io.attributed import AttributedGraph
from graphgoblin.io.formats.file import File
from graphgoblin.io.formats.xml_values import typed


def read(file: File) -> AttributedGraph:
    parts = re.split(r"(?im)^\s*(nodedef|edgedef)>", file.text("bytes of markup"))
    if len(parts) == 1:
        raise ValueError("it has no line that begins with nodedef> or edgedef>")
    records = AttributedGraph(file.name)
    for kind, section in zip(parts[1::2], parts[2::2], strict=True):
        for values in _rows(section):
            keys = iter(list(values))
            if kind.lower() == "nodedef":
                records.nodes.append((values.pop(next(keys)), values))
            else:
                ends = values.pop(next(keys)), values.pop(next(keys))
                directed = typed(str(values.pop("directed", "")), "boolean")
                records.edges.append((*ends, values, directed))
    return records


def _rows(section: str) -> list[dict[str, Any]]:
    header, *lines = (line for line in section.split("\n") if line.strip())
    # Each column is declared as: name, type, and perhaps "default" and a value.
    declared = (
        r"\s*(.+?)(?: +(varchar|boolean|double|float|\w*int\w*|long)\S*)?(?: +default +(.*))?\s*"
    )
    columns = [re.findall(f"^{declared}$", cell, re.IGNORECASE)[0] for cell in header.split(",")]
    quote = '"' if re.search(r'(?m)(^|,) *"', section) else "'"
    rows = csv.reader(lines, quotechar=quote, skipinitialspace=True)

    def record(row: list[str]) -> dict[str, Any]:
        cells = row + [""] * (len(columns) - len(row))
        return {
            name: typed(cell.strip() or default.strip("'\""), kind)
            for (name, kind, default), cell in zip(columns, cells, strict=True)
        }

    return list(map(record, rows))
