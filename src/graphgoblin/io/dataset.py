"""What `load` is told, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from graphgoblin.graph import Task, Vector


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read the input. What is left as None is inferred, where that is plain.

    A column is named by its header, in any letter case, or by its position: 1 is the first and
    -1 the last. Each field is a keyword in Python and a flag of the same name.
    """

    nodes: Any = None
    """A table with a row for each node, as a path or a data frame: ids, features, labels."""
    id: str | int | None = None
    """The column of node ids, in the node, label and feature tables."""
    label: str | int | None = None
    """The column, or node attribute, of known labels."""
    source: str | int | None = None
    """The column of the edge table where an edge starts."""
    target: str | int | None = None
    """The column of the edge table where an edge ends."""
    weight: str | int | None = None
    """The column, or edge attribute, of edge weights. By default, one called "weight"."""
    directed: bool | None = None
    """Whether edges have a direction. By default a table's have none, and others' as given."""
    ignore: Sequence[str | int] = ()
    """Columns or attributes to leave out. Ignoring "weight" makes the graph unweighted."""
    unlabelled: Any = None
    """A value, or a list of values, that stands for "no label", as a gap always does."""
    header: bool | None = None
    """Whether the first row of the edge file names its columns."""
    encoding: str = "utf-8"
    """The encoding of text files, such as "cp1252" or "utf-16"."""

    def __post_init__(self) -> None:
        # One column needs no list, and None means the default, as it does for the other options.
        ignore = () if self.ignore is None else self.ignore
        ignore = [ignore] if isinstance(ignore, str | int) else list(ignore)
        object.__setattr__(self, "ignore", ignore)
        object.__setattr__(self, "encoding", self.encoding or "utf-8")


@dataclass(frozen=True)
class Column:
    """What became of one column of the input, or of a block of like columns."""

    table: str
    """The file's name, or a phrase such as "the node table"."""
    name: str
    use: str
    """Such as "id", "label", "edge weight", "category (7 values)" or "left out: constant"."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """A task, and the user's names for what it numbers."""

    task: Task
    nodes: Vector
    """Each node's id, as given: integers, or an array of Python objects. A file's ids are str."""
    classes: Vector
    """Each class's value, as given, likewise. `task.targets` indexes it."""
    columns: tuple[Column, ...] = ()
    notes: tuple[str, ...] = ()
    """Sentences on how the input was read, such as how many nodes have no edge."""
    warnings: tuple[str, ...] = ()
    """Sentences on what may make the answer wrong, such as a column that gives the label away."""
