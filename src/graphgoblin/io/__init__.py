"""Users' files and objects to a task, and results to files."""

from graphgoblin.io.dataset import Column, Dataset, ReadOptions
from graphgoblin.io.loading import load

__all__ = ["Column", "Dataset", "ReadOptions", "load"]
