"""Users' files and objects to a task, and results to files."""

from graphgoblin.io.dataset import Column, Dataset, ReadOptions

__all__ = ["Column", "Dataset", "ReadOptions"]
