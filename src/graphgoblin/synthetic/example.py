"""A generated graph, with every node's true class."""

from dataclasses import dataclass

import numpy as np

from graphgoblin.graph import Features, Graph, Indices, Task, Vector
from graphgoblin.targets import Classes


@dataclass(frozen=True, eq=False)
class Example:
    graph: Graph
    features: Features | None
    classes: Indices
    """The class of every node, counted from 0."""

    def task(self, labelled: Vector) -> Task:
        """The task that shows only the classes of `labelled`: nodes in any order, or a mask."""
        nodes = np.unique(np.arange(self.graph.size)[labelled])
        class_count = int(self.classes.max()) + 1
        return Task.on_graph(
            self.graph, self.features, nodes, Classes(self.classes[nodes], class_count)
        )
