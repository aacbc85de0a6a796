"""Where independent pieces of work run, and the one place to move them to other machines."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from functools import reduce
from operator import add
from typing import Any

from graphgoblin.runtime.threads import parallel_map

Handle = Any
"""A value that may live on another machine. It can be passed to `Cluster.map` like the value."""


class Cluster:
    """This machine, where a handle is the value itself."""

    def block_width(self, columns: int) -> int:
        """How many columns of a matrix with that many should be kept together."""
        return columns

    def put(self, values: list[Any]) -> list[Handle]:
        return values

    def map(
        self, function: Callable[..., Any], *each: Iterable[Any], **shared: Any
    ) -> list[Handle]:
        """`function(*items, **shared)` for the items of `each` in step. It must be importable."""
        return parallel_map(lambda items: function(*items, **shared), zip(*each, strict=True))

    def fetch(self, handles: list[Handle]) -> list[Any]:
        return handles

    def total(self, handles: list[Handle]) -> Any:
        """The sum. It may empty `handles`, to free the terms early."""
        return reduce(add, handles)


cluster: ContextVar[Cluster] = ContextVar("cluster", default=Cluster())  # noqa: B039
