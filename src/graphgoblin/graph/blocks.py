"""What the columns of a feature matrix are, as far as the reader knew."""

from dataclasses import dataclass
from typing import Literal

from graphgoblin.runtime.stored import stored

Kind = Literal["measure", "flag", "category", "counts", "embedding", "unknown"]
"""A standardised number; a 0/1 column; one-hot values; words or tokens; a sentence embedding; or
an array or a list of numbers, which came without a word on what it holds."""


@stored("block/1")
@dataclass(frozen=True)
class Block:
    """Consecutive columns of a feature matrix that came from one column of the user's."""

    name: str
    kind: Kind
    width: int
    parts: tuple[str, ...] = ()
    """A name for each column, such as a word or a category, if they have any."""
