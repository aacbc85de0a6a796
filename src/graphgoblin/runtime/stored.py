"""The classes that a saved model may hold.

Each is a frozen dataclass whose fields are None, flags, numbers, text, tuples, dicts with text
keys, arrays of numbers, sparse matrices or other such classes. Its tag and its fields' names are
part of the file format, and its own name is not. A change to the fields raises the number in the
tag, and adds a step to `api.upgrades`.
"""

from collections.abc import Callable
from typing import TypeVar

Class = TypeVar("Class", bound=type)

CLASSES: dict[str, type] = {}
TAGS: dict[type, str] = {}


def stored(tag: str) -> Callable[[Class], Class]:
    """Let a model file hold the class, under a tag such as "view.path/1"."""

    def register(kind: Class) -> Class:
        if CLASSES.setdefault(tag, kind).__qualname__ != kind.__qualname__:
            raise TypeError(f"Two stored classes have the tag {tag}.")
        TAGS[kind] = tag
        return kind

    return register
