"""One number a node."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from graphgoblin.arrays import Matrix, Vector
from graphgoblin.errors import InputError
from graphgoblin.runtime.stored import stored


@stored
@dataclass(frozen=True, eq=False)
class Numbers:
    task: ClassVar[str] = "regression"
    width: ClassVar[int] = 1

    values: Vector
    """The number of each labelled node: float64, finite, in the user's units."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Vector | slice) -> Numbers:
        return replace(self, values=self.values[rows])

    @property
    def matrix(self) -> Matrix:
        """Shape (labels, 1)."""
        return self.values[:, None]

    def check(self) -> None:
        """Refuse labels from which nothing can be learnt."""
        if len(np.unique(self.values)) < 2:
            raise InputError(
                "The known values are all the same, so there is nothing to learn. "
                "Give at least two different values."
            )
