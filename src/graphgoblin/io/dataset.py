"""What `load` returns."""

from dataclasses import dataclass, field

from graphgoblin.graph import Task, Vector
from graphgoblin.io.encoding import Encoding
from graphgoblin.io.log import Column
from graphgoblin.io.own_table import OwnTable


@dataclass(frozen=True, eq=False)
class Dataset:
    """A task, and the user's names for what it numbers."""

    task: Task
    nodes: Vector
    """Each node's id, as given: integers, or an array of Python objects. A file's ids are str."""
    classes: Vector
    """Each class or tag, in the same form. It is empty where the labels are numbers."""
    encoding: Encoding
    """What `load` needs to read later input alike."""
    columns: tuple[Column, ...] = ()
    notes: tuple[str, ...] = ()
    """Sentences on how the input was read, such as how many nodes have no edge."""
    warnings: tuple[str, ...] = ()
    """Sentences on what may make the answer wrong, such as a column that gives the label away."""
    positive: int | None = None
    """The place in `classes` of the one to rank the nodes for."""
    only_positives: bool = False
    """Whether every label is of that class, so that no node is known not to be."""
    names: Vector | None = None
    """For each node, text or None."""
    times: Vector | None = None
    """For each node, its date in seconds since 1970, or NaN."""
    groups: Vector | None = None
    """For each node, text or None."""
    own: OwnTable = field(default_factory=OwnTable)
