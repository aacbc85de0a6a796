"""The examples whose answers are known."""

from __future__ import annotations

from dataclasses import dataclass

from graphgoblin.arrays import Indices, Vector


@dataclass(frozen=True, eq=False)
class Examples:
    """Some rows of one table. Its other rows are the ones to answer for."""

    table: str
    nodes: Indices
    """In ascending order. A saved model needs none."""
    dates: Vector | None = None
    """When each one's answer was wanted, if that is to be heeded."""
    groups: Indices | None = None
    """Examples with the same number here are too alike for one to test what another taught."""

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, rows: Vector | slice) -> Examples:
        parts = (None if each is None else each[rows] for each in (self.dates, self.groups))
        return Examples(self.table, self.nodes[rows], *parts)
