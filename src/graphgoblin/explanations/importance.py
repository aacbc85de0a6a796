"""What mattered overall, in the user's names."""

from collections.abc import Iterable
from typing import NamedTuple

from graphgoblin.views.description import Kind
from graphgoblin.views.topics import Gain


class Importance(NamedTuple):
    """A column, a path or a use of the labels that helps on held-out labels."""

    text: str
    """Such as "the 'price' of its products"."""
    share: float
    """Of the held-out gain. The shares sum to 1."""
    kind: Kind
    column: str | None = None
    path: str | None = None
    """That along which it tells most, such as "customers → products"."""
    part: str | None = None
    """The place in an array."""


def importance(gains: Iterable[Gain] | None) -> tuple[Importance, ...]:
    return tuple(
        Importance(one.text, one.share, one.topic.kind, one.topic.column, one.path, one.topic.part)
        for one in gains or ()
    )
