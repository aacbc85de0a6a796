"""The checked, immutable task: a graph, its features and its known labels."""

from graphgoblin.graph.arrays import Features, Indices, Matrix, Sparse, Vector, dense
from graphgoblin.graph.columns import Columns
from graphgoblin.graph.graph import Direction, Graph
from graphgoblin.graph.task import Task

__all__ = [
    "Columns",
    "Direction",
    "Features",
    "Graph",
    "Indices",
    "Matrix",
    "Sparse",
    "Task",
    "Vector",
    "dense",
]
