"""What all targets share."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

from graphgoblin.arrays import Matrix, Vector
from graphgoblin.errors import InputError


class UnavailableError(InputError, AttributeError):
    """Also an AttributeError, so that `hasattr` can ask."""


@dataclass(frozen=True, eq=False)
class Base:
    task: ClassVar[str]
    baseline_name: ClassVar[str]
    lacks: ClassVar[dict[str, str]]
    """The parts of a result that this target has none of, and what to use instead."""

    values: Vector
    """A row for each labelled node."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Vector | slice) -> Self:
        return replace(self, values=self.values[rows])

    @property
    def strata(self) -> Vector:
        """What the folds of a cross-validation should share out evenly."""
        return self.values

    def columns(self, matrix: Matrix) -> dict[str, Vector]:
        """The further columns of the output table, for answers whose predictions are `matrix`."""
        return {}

    def require(self, part: str) -> None:
        if part in self.lacks:
            raise UnavailableError(f"This task has no {part}. {self.lacks[part]}")
