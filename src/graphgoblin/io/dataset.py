"""What `load` returns."""

from dataclasses import dataclass

from graphgoblin.graph import Task, Vector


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
