"""What a method is given. Nodes and classes are numbered from 0; `io` keeps users' names."""

from __future__ import annotations

from dataclasses import dataclass, replace

from graphgoblin.arrays import Features, Indices, Vector
from graphgoblin.graph.blocks import Block
from graphgoblin.graph.database import Database, Table
from graphgoblin.graph.examples import Examples
from graphgoblin.graph.graph import Graph
from graphgoblin.targets import Target


@dataclass(frozen=True, eq=False)
class Task:
    """Answer for every row of the examples' table, from the database and the examples' answers."""

    database: Database
    examples: Examples
    target: Target
    """The answer of each example."""

    @classmethod
    def on_graph(
        cls,
        graph: Graph,
        features: Features | None,
        labelled: Indices,
        target: Target,
        blocks: tuple[Block, ...] = (),
    ) -> Task:
        return cls(Database.of_graph(graph, features, blocks), Examples("node", labelled), target)

    @property
    def table(self) -> Table:
        return self.database.table(self.examples.table)

    @property
    def features(self) -> Features | None:
        return self.table.features

    @property
    def graph(self) -> Graph:
        """The edges within the examples' table."""
        return self.database.graph(self.examples.table)

    @property
    def labelled(self) -> Indices:
        return self.examples.nodes

    @property
    def is_dated(self) -> bool:
        """Whether each row is to be answered from what came before its own date."""
        return self.examples.dates is not None

    def keeping(self, kept: Vector) -> Task:
        """The task with only the examples that `kept` selects."""
        return replace(self, examples=self.examples[kept], target=self.target[kept])

    def with_labels(self, labelled: Indices, target: Target) -> Task:
        examples = Examples(self.examples.table, labelled)
        if self.is_dated:
            examples = Examples.dated(
                examples.table, labelled, self.table.time, self.examples.horizon
            )
        return Task(self.database, examples, target)
