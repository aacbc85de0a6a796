"""Users' files and objects to a task, and results to files.

Every input takes one route, which `load` follows:

    read           any input as raw tables and relations, with the others joined to it by id
    assign_roles   the labels, names, times and groups, taken out of the target's columns
    encode         all other columns as features, which gives the `Database`

A saved model takes the same route, with the `Encoding` that its fit left.
"""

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
