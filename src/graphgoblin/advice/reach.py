"""The nodes about which nothing is known."""

import numpy as np

from graphgoblin.graph import Features, Task, Vector
from graphgoblin.views.backend import Backend


def uninformed(task: Task) -> Vector:
    """A mask of the nodes that have no features and no path, in any direction, to a label."""
    backend = Backend.of(task)
    blank = np.ones(backend.size, bool)
    if backend.features is not None:
        blank = ~backend.map(lambda rows: _has_values(rows)[:, None], backend.features)[:][:, 0]
    if not task.database.is_plain or task.is_dated:
        blank &= degrees(task) == 0  # Any link may lead to another type's features.
    return blank & ~backend.connected(task.labelled)[:][:, 0] if blank.any() else blank


def degrees(task: Task) -> Vector:
    """Each node's number of links, to nodes of every type."""
    degrees = np.diff(task.graph.links().indptr)
    for each in () if task.database.is_plain else task.database.relations:
        for table, ends in ((each.source, each.starts), (each.target, each.ends)):
            if table == task.examples.table:
                degrees = degrees + np.bincount(ends, minlength=len(degrees))
    return degrees


def _has_values(features: Features) -> Vector:
    if isinstance(features, np.ndarray):
        return np.asarray(features.any(axis=1))
    return np.diff(features.indptr) > 0 if features.data.all() else features.count_nonzero(1) > 0
