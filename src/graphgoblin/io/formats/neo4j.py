"""Neo4j's export of a whole graph as one CSV: the rows of nodes, then those of edges."""

from typing import Any

import polars as pl

from graphgoblin.io.attributed import AttributedGraph
from graphgoblin.io.formats import delimited
from graphgoblin.io.formats.file import File
from graphgoblin.io.header import settle
from graphgoblin.wording import listed


def read(file: File) -> AttributedGraph:
    table = settle(delimited.read(file), lambda _: False, file.options, file.log, edges=False)
    own = {name: name.lower() for name in table.frame.columns if name.startswith("_")}
    frame, is_edge = table.frame.rename(own), pl.col("_id").is_null()
    edges = frame.filter(is_edge)
    if (broken := edges.filter(pl.any_horizontal(pl.col("_start", "_end").is_null()))).height:
        raise ValueError(f"the row {listed(broken.row(0))} has neither an id nor two ends")
    return AttributedGraph(
        file.name,
        [(row.pop("_id"), row) for row in _rows(frame.filter(~is_edge))],
        [(row.pop("_start"), row.pop("_end"), row, None) for row in _rows(edges)],
    )


def _rows(frame: pl.DataFrame) -> list[dict[str, Any]]:
    """The rows as dicts, without the columns that are empty in all of them."""
    return pl.DataFrame([column for column in frame if column.count()]).to_dicts()
