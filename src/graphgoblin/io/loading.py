"""From whatever the user has to a `Dataset`."""

from dataclasses import replace
from typing import Any

from graphgoblin.errors import InputError
from graphgoblin.io import files
from graphgoblin.io.assembly import assemble
from graphgoblin.io.dataset import Dataset
from graphgoblin.io.log import Log
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.sources import read_graph, read_rows
from graphgoblin.io.table import Role, Table

_INFERRED = ReadOptions()


def load(
    graph: Any, labels: Any = None, features: Any = None, *, options: ReadOptions = _INFERRED
) -> Dataset:
    """Read a graph, its known labels and its features. `docs/inputs.md` lists what each can be.

    Raises `InputError` where the input is unusable, or could be read in more than one way.
    """
    if isinstance(labels, str) and options.label is None and not files.names_file(labels):
        labels, options = None, replace(options, label=labels)
    log = Log()
    others: dict[Role, Any] = {"node": options.nodes, "label": labels, "feature": features}
    try:
        given = {
            role: read_rows(rows, role, options, log)
            for role, rows in others.items()
            if rows is not None
        }
        tables = [rows for rows in given.values() if isinstance(rows, Table)]
        return assemble(read_graph(graph, tables, options, log), given, options, log)
    except MemoryError as error:
        raise InputError(
            "The input does not fit in memory. Save tables as Parquet with whole numbers for ids, "
            "leave columns out, or use a larger machine."
        ) from error
