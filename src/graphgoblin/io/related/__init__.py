"""Input with types: related tables, typed or bipartite graphs, and the columns of edges."""

from graphgoblin.io.related.assembly import assemble_typed
from graphgoblin.io.related.networks import as_fitted, from_network
from graphgoblin.io.related.reading import read_typed
from graphgoblin.io.related.tables import Tables, as_tables

__all__ = ["Tables", "as_fitted", "as_tables", "assemble_typed", "from_network", "read_typed"]
