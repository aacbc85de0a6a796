"""What `load` is told."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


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
    format: str | None = None
    """The graph file's format, such as "pajek", or its table's layout: "edges" or "matrix"."""
    separator: str | None = None
    """What separates the cells of delimited text."""
    mask: str | None = None
    """The mask of a PyG object, such as "train_mask", outside which no label is used."""
    task: str | None = None
    """One of "classification", "regression" or "multilabel". By default, as the labels suggest."""
    positive: Any = None
    """The class to rank the nodes for."""
    coordinates: Sequence[str | int] | None = None
    """Columns that place the nodes, such as latitude and longitude. Near rows are linked."""
    text_model: str | None = None
    """A sentence-transformers model, by its hub name or folder, to embed columns of text."""
    bipartite: bool = False
    """Whether the two ends of an edge are of different types, each with its own ids."""
    node_type: str | int | None = None
    """The column, or node attribute, that gives each node's type."""
    edge_type: str | int | None = None
    """The column, or edge attribute, that gives each edge's type."""
    names: str | int | None = None
    """The column of the nodes' names, to show beside their ids. It is no feature."""
    time: str | int | None = None
    """For `evaluate`: the column of times, so that the past predicts the future."""
    group: str | int | None = None
    """For `evaluate`: the column of groups, none of which is split between folds."""

    def __post_init__(self) -> None:
        # One column needs no list, and None means the default, as it does for the other options.
        ignore = () if self.ignore is None else self.ignore
        ignore = [ignore] if isinstance(ignore, str | int) else list(ignore)
        object.__setattr__(self, "ignore", ignore)
        object.__setattr__(self, "encoding", self.encoding or "utf-8")
