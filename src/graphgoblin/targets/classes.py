"""One class a node."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from graphgoblin.arrays import Indices, Matrix, Vector
from graphgoblin.errors import InputError
from graphgoblin.runtime.stored import stored


@stored
@dataclass(frozen=True, eq=False)
class Classes:
    task: ClassVar[str] = "classification"

    values: Indices
    """The class of each labelled node, counted from 0."""
    width: int
    """The number of classes. One may have no label, as in a fold of a cross-validation."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Vector | slice) -> Classes:
        return replace(self, values=self.values[rows])

    @cached_property
    def sizes(self) -> Indices:
        """The number of labels in each class."""
        return np.bincount(self.values, minlength=self.width)

    @cached_property
    def matrix(self) -> Matrix:
        """One-hot, shape (labels, classes)."""
        return (self.values[:, None] == np.arange(self.width)).astype(np.float32)

    def check(self) -> None:
        """Refuse labels from which nothing can be learnt."""
        if len(self) == 0:
            raise InputError("No node has a label. Label at least one node of each class.")
        if np.count_nonzero(self.sizes) < 2:
            raise InputError(
                "All labelled nodes have the same class, so there is nothing to tell apart. "
                "Label at least one node of another class."
            )
