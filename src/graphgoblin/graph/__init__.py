"""The checked, immutable task: a database, some examples in it, and their answers."""

from graphgoblin.arrays import Features, Indices, Matrix, Sparse, Vector, dense
from graphgoblin.graph.blocks import Block
from graphgoblin.graph.database import Database, Relation, Table
from graphgoblin.graph.examples import Examples
from graphgoblin.graph.folds import Folds
from graphgoblin.graph.graph import Direction, Graph
from graphgoblin.graph.task import Task

__all__ = [
    "Block",
    "Database",
    "Direction",
    "Examples",
    "Features",
    "Folds",
    "Graph",
    "Indices",
    "Matrix",
    "Relation",
    "Sparse",
    "Table",
    "Task",
    "Vector",
    "dense",
]
