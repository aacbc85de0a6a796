"""Which reader takes an input that has types by its very kind."""

from typing import Any

from graphgoblin.errors import InputError
from graphgoblin.io.encoding import Encoding
from graphgoblin.io.log import Log
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.related.hetero import from_hetero, is_hetero
from graphgoblin.io.related.layout import Layout
from graphgoblin.io.related.linking import from_tables
from graphgoblin.io.related.tables import Tables, as_tables
from graphgoblin.io.related.typed import Given, Typed
from graphgoblin.wording import listed


def read_typed(
    graph: Any, given: Given, options: ReadOptions, log: Log, encoding: Encoding | None
) -> Typed | None:
    """None for any graph but related tables or `HeteroData`."""
    fitted: Layout | None = encoding.related if encoding else None
    graph = as_tables(graph, label=f"{fitted.target}." if fitted else options.label)
    if fitted and fitted.tables and not isinstance(graph, Tables):
        tables = listed([table.name for table in fitted.tables])
        raise InputError(f"The model was fitted on the tables {tables}. Give such tables.")
    if encoding and isinstance(graph, Tables) and not (fitted and fitted.tables):
        raise InputError("The model was fitted on one graph, not on tables. Give such a graph.")
    if isinstance(graph, Tables):
        return from_tables(graph, given, options, fitted, log)
    if is_hetero(graph):
        if encoding and not fitted:
            raise InputError("The model was fitted on a graph without types. Give such a graph.")
        return from_hetero(graph, given, options, fitted, log)
    return None
