"""What all targets share."""

from typing import ClassVar

from graphgoblin.errors import InputError


class UnavailableError(InputError, AttributeError):
    """Also an AttributeError, so that `hasattr` can ask."""


class Base:
    task: ClassVar[str]
    baseline_name: ClassVar[str]
    lacks: ClassVar[dict[str, str]]
    """The parts of a result that this target has none of, and what to use instead."""

    def require(self, part: str) -> None:
        if part in self.lacks:
            raise UnavailableError(f"This task has no {part}. {self.lacks[part]}")
