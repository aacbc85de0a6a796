"""What a method is given. Nodes and classes are numbered from 0; `io` keeps users' names."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from graphgoblin.arrays import Features, Indices, Matrix, Vector
from graphgoblin.errors import InputError
from graphgoblin.graph.blocks import Block
from graphgoblin.graph.graph import Graph
from graphgoblin.graph.schema import Schema
from graphgoblin.targets import Target


@dataclass(frozen=True, eq=False)
class Task:
    graph: Graph
    features: Features | None
    """(nodes, columns), float32, dense or CSR. It may be the caller's own array: never write."""
    labelled: Indices
    """The nodes whose answer is known, in ascending order. A saved model needs none."""
    target: Target
    """The answer of each node in `labelled`."""
    blocks: tuple[Block, ...] = ()
    """What the columns of `features` are, in order. Without any, nothing is known of them."""
    schema: Schema | None = None
    """Other types of node, and edges that have types or columns. `graph` joins the target's."""
    spread: Any = None
    """On a cluster, what makes a backend of `graph` and `features`.

    If only the workers have those, they are stand-ins, which give facts and chosen rows.
    """

    def __post_init__(self) -> None:
        if self.features is not None and self.spread is None:
            object.__setattr__(self, "features", _checked(self.features, self.graph.size))

    @property
    def targets(self) -> Indices:
        """For classes: that of each node in `labelled`."""
        return self.target.values

    @property
    def class_count(self) -> int:
        return self.target.width

    @cached_property
    def class_sizes(self) -> Indices:
        """The number of known labels in each class."""
        return np.bincount(self.targets, minlength=self.class_count)

    @property
    def one_hot(self) -> Matrix:
        """Y, shape (labelled, classes)."""
        return self.target.matrix

    def keeping(self, kept: Vector) -> Task:
        """The task with only the labels that `kept`, a mask over `labelled`, selects."""
        return replace(self, labelled=self.labelled[kept], target=self.target[kept])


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
