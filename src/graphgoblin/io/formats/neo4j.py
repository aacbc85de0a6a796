"""Neo4j's export of a whole graph as one CSV: the rows of nodes, then those of edges."""

import polars as pl

from graphgoblin.io.attributed import Records
from graphgoblin.io.formats import delimited
from graphgoblin.io.formats.file import File
from graphgoblin.io.table import Table


def read(file: File) -> Records:
    cells = delimited.read(file).frame
    cells = cells.filter(pl.any_horizontal(pl.all().is_not_null()))
    header, rows = cells.row(0), cells[1:]
    # The nodes' columns come first, and a property may have a column on either side.
    start = header.index("_start")
    nodes, edges = (
        Table.of(file.name, zip(header[side], rows[:, side], strict=True)).frame
        for side in (slice(start), slice(start, None))
    )
    return Records(
        file.name,
        [(row.pop("_id"), row) for row in nodes.drop_nulls("_id").to_dicts()],
        [
            (row.pop("_start"), row.pop("_end"), row, None)
            for row in edges.drop_nulls("_start").to_dicts()
        ],
    )
