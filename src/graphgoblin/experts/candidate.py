"""The interface between expert families and the search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from graphgoblin.graph import Matrix
from graphgoblin.operators import Operator

Source = Literal["features", "structure", "labels"]


@dataclass(frozen=True, eq=False)
class Candidate:
    """A fitted expert. Its evidence for a class is about P(class | node) − P(class)."""

    name: str
    reads: Source
    operators: tuple[Operator, ...]
    """What it reads the graph through; its range is the mean of theirs."""
    evidence: Matrix
    """For the workspace's probe nodes. No row depends on that node's own label."""
    predict: Callable[[], Matrix]
    """The evidence for all nodes: the costly part, left until the expert is chosen."""


def _nowhere(point: Any) -> Sequence[Any]:
    return ()


@dataclass(frozen=True, eq=False)
class Family:
    """Experts that differ in a *point*: any hashable value, such as a tuple of parameters."""

    name: str
    fit: Callable[[Any, int], Candidate]
    """The expert at a point, fitted on that many of the workspace's labels."""
    starts: Sequence[Any] = (None,)
    """The points to try first."""
    around: Callable[[Any], Sequence[Any]] = _nowhere
    """The points to try next, if this one is the family's best and the family shows promise."""
