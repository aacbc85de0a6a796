"""A graph on its own, for work that needs no labels."""

from dataclasses import fields
from typing import Any

from graphgoblin.io.log import Log
from graphgoblin.io.network import Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.sources import read_graph
from graphgoblin.runtime.forks import uses_polars

_ABOUT_NODES = {"nodes", "id", "label", "unlabelled"}
GRAPH_OPTIONS = [field.name for field in fields(ReadOptions) if field.name not in _ABOUT_NODES]


@uses_polars
def read_bare(graph: Any, **options: Any) -> tuple[Network, list[str]]:
    """Any `graph` that `load` takes, and the warnings. `options` are among `GRAPH_OPTIONS`."""
    if unknown := options.keys() - GRAPH_OPTIONS:
        raise TypeError(
            f"There is no option '{min(unknown)}'. Choose from: {', '.join(GRAPH_OPTIONS)}."
        )
    log = Log()
    return read_graph(graph, [], ReadOptions(**options), log), log.warnings
