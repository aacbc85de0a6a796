"""The classes that a saved model may hold.

Each is a frozen dataclass whose fields are None, flags, numbers, text, tuples, dicts with text
keys, arrays of numbers, sparse matrices or other such classes. Its name and its fields' names
are part of the file format.
"""

from typing import TypeVar

Class = TypeVar("Class", bound=type)

STORED: dict[str, type] = {}


def stored(kind: Class) -> Class:
    if STORED.setdefault(kind.__name__, kind).__module__ != kind.__module__:
        raise TypeError(f"Two stored classes are called {kind.__name__}.")
    return kind
