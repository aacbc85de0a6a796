"""Any number of tags a node."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from graphgoblin.arrays import Matrix, Vector
from graphgoblin.errors import InputError
from graphgoblin.runtime.stored import stored


@stored
@dataclass(frozen=True, eq=False)
class Tags:
    task: ClassVar[str] = "multilabel"

    values: Matrix
    """Whether each labelled node has each tag, shape (labels, tags)."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Vector | slice) -> Tags:
        return replace(self, values=self.values[rows])

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    @cached_property
    def matrix(self) -> Matrix:
        return self.values.astype(np.float32)

    def check(self) -> None:
        """Refuse labels from which nothing can be learnt."""
        if not (self.values.any(axis=0) & ~self.values.all(axis=0)).any():
            raise InputError(
                "All labelled nodes have the same tags, so there is nothing to tell apart. "
                "Label a node with other tags, or give an empty list for one that has none."
            )
