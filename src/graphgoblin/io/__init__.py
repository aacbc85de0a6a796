"""Users' files and objects to a task, and results to files."""

from graphgoblin.io.dataset import Dataset
from graphgoblin.io.encoding import Encoding
from graphgoblin.io.loading import load
from graphgoblin.io.log import Column
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.related import Tables, as_tables

__all__ = ["Column", "Dataset", "Encoding", "ReadOptions", "Tables", "as_tables", "load"]
