"""What a method is given. Nodes and classes are numbered from 0; `io` keeps users' names."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from graphgoblin.errors import InputError
from graphgoblin.graph.arrays import Features, Indices, Matrix, Vector
from graphgoblin.graph.columns import Columns
from graphgoblin.graph.graph import Graph


@dataclass(frozen=True, eq=False)
class Task:
    graph: Graph
    features: Features | None
    """(nodes, columns), float32, dense or CSR. It may be the caller's own array: never write."""
    labelled: Indices
    """The nodes whose class is known, in ascending order."""
    targets: Indices
    """The class of each node in `labelled`."""
    class_count: int
    """A class may have no labelled node, as in a fold of a cross-validation."""
    shards: Columns | None = None
    """In place of `features`, where those are spread over a cluster. Only `auto` reads them."""

    def __post_init__(self) -> None:
        if len(self.labelled) == 0:
            raise InputError("No node has a label. Label at least one node of each class.")
        if np.count_nonzero(self.class_sizes) < 2:
            raise InputError(
                "All labelled nodes have the same class, so there is nothing to tell apart. "
                "Label at least one node of another class."
            )
        if self.features is not None:
            object.__setattr__(self, "features", _checked(self.features, self.graph.size))

    @cached_property
    def class_sizes(self) -> Indices:
        """The number of known labels in each class."""
        return np.bincount(self.targets, minlength=self.class_count)

    @cached_property
    def one_hot(self) -> Matrix:
        """Y, shape (labelled, classes)."""
        return (self.targets[:, None] == np.arange(self.class_count)).astype(np.float32)

    def keeping(self, kept: Vector) -> Task:
        """The task with only the labels that `kept`, a mask over `labelled`, selects."""
        return replace(self, labelled=self.labelled[kept], targets=self.targets[kept])


def _checked(features: Features, size: int) -> Features | None:
    if features.ndim != 2 or features.shape[0] != size:
        raise InputError(
            f"The features have shape {features.shape}, but the graph has {size:,} nodes. "
            "Give one row for each node, in node order, or a table with a column of ids."
        )
    if features.shape[1] == 0:
        return None
    with np.errstate(over="ignore"):
        if sparse.issparse(features):
            features = sparse.csr_array(features, dtype=np.float32)
            if not features.has_canonical_format:
                features = features.copy()
                features.sum_duplicates()
            values = features.data
        else:
            features = values = np.ascontiguousarray(features, dtype=np.float32)
    if not np.isfinite([values.min(initial=0), values.max(initial=0)]).all():
        raise InputError(
            "The features hold a value that is NaN, infinite or beyond 3e38. "
            "Replace it, or pass the features as a table, where gaps are allowed."
        )
    return features
