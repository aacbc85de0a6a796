"""Users' files and objects to a task, and results to files."""

from graphgoblin.io.assembly import encode
from graphgoblin.io.dataset import Dataset
from graphgoblin.io.encoding import Encoding
from graphgoblin.io.loading import load, read
from graphgoblin.io.log import Column
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.related.tables import Tables, as_tables
from graphgoblin.io.roles import assign_roles

__all__ = [
    "Column",
    "Dataset",
    "Encoding",
    "ReadOptions",
    "Tables",
    "as_tables",
    "assign_roles",
    "encode",
    "load",
    "read",
]
