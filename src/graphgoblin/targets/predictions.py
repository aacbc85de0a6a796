"""What a target judges."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graphgoblin.arrays import Indices, Matrix, Vector
from graphgoblin.runtime.stored import stored


@stored("predictions/1")
@dataclass(frozen=True, eq=False)
class Predictions:
    """A method's answers for some nodes."""

    matrix: Matrix
    """Shape (nodes, target's width)."""
    spreads: Vector
    """For numbers: how large an error to expect at each node, up to a common factor."""
    weights: Vector
    """For held-out nodes: how much each counts, so that together they resemble the unlabelled."""

    @classmethod
    def of(cls, matrix: Matrix, spreads: Vector | None = None) -> Predictions:
        ones = np.broadcast_to(1.0, len(matrix))
        return cls(matrix, ones if spreads is None else spreads, ones)

    def __len__(self) -> int:
        return len(self.matrix)

    def __getitem__(self, rows: Vector | slice) -> Predictions:
        return Predictions(self.matrix[rows], self.spreads[rows], self.weights[rows])


class Suspects(NamedTuple):
    """Labels that their held-out predictions contradict, the most doubtful first."""

    rows: Indices
    """Their positions among the labels."""
    probability: Vector
    suggested: Vector
    """In the form of the target's values."""
    suggested_probability: Vector | None
