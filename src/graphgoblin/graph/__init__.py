"""The checked, immutable task: a graph, its features and its known labels."""

from graphgoblin.arrays import Features, Indices, Matrix, Sparse, Vector, dense
from graphgoblin.graph.blocks import Block
from graphgoblin.graph.graph import Direction, Graph
from graphgoblin.graph.schema import NodeType, Relation, Schema
from graphgoblin.graph.task import Task

__all__ = [
    "Block",
    "Direction",
    "Features",
    "Graph",
    "Indices",
    "Matrix",
    "NodeType",
    "Relation",
    "Schema",
    "Sparse",
    "Task",
    "Vector",
    "dense",
]
