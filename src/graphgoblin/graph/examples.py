"""The examples whose answers are known."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphgoblin.arrays import Indices, Vector

FORECASTS = "(forecasts)"
"""The table of examples that is drawn from the history for a forecast. Its rows are no facts."""
PREVIOUS = "outcome in the last period"
"""One of its columns."""


@dataclass(frozen=True, eq=False)
class Examples:
    """Some rows of one table. Its other rows are the ones to answer for."""

    table: str
    nodes: Indices
    """In ascending order. A saved model needs none."""
    dates: Vector | None = None
    """When each one's answer was wanted, if that is to be heeded: their table's `time`."""
    groups: Indices | None = None
    """Examples with the same number here are too alike for one to test what another taught."""
    horizon: float = 0.0
    """How long after its date an answer is known."""

    @classmethod
    def dated(cls, table: str, nodes: Indices, time: Any, horizon: float) -> Examples:
        """`time` is the table's. One whose date is not known is taken for the earliest."""
        dates = time[nodes]
        dates = np.where(dates < np.inf, dates, dates.min(initial=np.inf))
        return cls(table, nodes, dates, horizon=horizon)

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, rows: Vector | slice) -> Examples:
        dates, groups = (None if each is None else each[rows] for each in (self.dates, self.groups))
        return replace(self, nodes=self.nodes[rows], dates=dates, groups=groups)
