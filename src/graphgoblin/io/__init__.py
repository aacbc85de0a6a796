"""Users' files and objects to a task, and results to files."""

from graphgoblin.io.dataset import Column, Dataset
from graphgoblin.io.loading import load
from graphgoblin.io.options import ReadOptions

__all__ = ["Column", "Dataset", "ReadOptions", "load"]
