"""A graph on its own, for work that needs no labels."""

from typing import Any

from graphgoblin.io.log import Log
from graphgoblin.io.network import Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.sources import read_graph
from graphgoblin.runtime.forks import uses_polars


@uses_polars
def read_bare(graph: Any, options: ReadOptions) -> tuple[Network, list[str]]:
    """Any `graph` that `load` takes, and the warnings."""
    log = Log()
    return read_graph(graph, [], options, log), log.warnings
