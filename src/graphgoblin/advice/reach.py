"""The nodes about which nothing is known."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from graphgoblin.graph import Features, Task, Vector
from graphgoblin.views.backend import Backend


def uninformed(task: Task) -> Vector:
    """A mask of the nodes that have no features and no path, in any direction, to a label."""
    blank = _featureless(task)
    if not task.database.is_plain:
        blank &= degrees(task) == 0  # Any link may lead to another type's features.
    if not blank.any():
        return blank
    if task.database.spread:
        return blank & ~Backend.of(task).reached(task.labelled, task.graph.size)[:][:, 0]
    links = task.graph.links()
    # SciPy would copy the values to float64 and never read them. The links are symmetric, so
    # their strong components will do, and those need no transposed copy either.
    ones = np.broadcast_to(1.0, links.nnz)
    pattern = sparse.csr_array((ones, links.indices, links.indptr), links.shape)
    count, component = connected_components(pattern, connection="strong")
    unreached = np.bincount(component[task.labelled], minlength=count) == 0
    return blank & unreached[component]


def degrees(task: Task) -> Vector:
    """With links to nodes of every type."""
    degrees = np.diff(task.graph.links().indptr)
    for each in () if task.database.is_plain else task.database.relations:
        for table, ends in ((each.source, each.starts), (each.target, each.ends)):
            if table == task.examples.table:
                degrees = degrees + np.bincount(ends, minlength=len(degrees))
    return degrees


def _featureless(task: Task) -> Vector:
    if task.database.spread and task.features is not None:
        backend = Backend.of(task)
        return ~backend.map(lambda rows: _has_values(rows)[:, None], backend.features)[:][:, 0]
    return np.ones(task.graph.size, bool) if task.features is None else ~_has_values(task.features)


def _has_values(features: Features) -> Vector:
    if isinstance(features, np.ndarray):
        return np.asarray(features.any(axis=1))
    return np.diff(features.indptr) > 0 if features.data.all() else features.count_nonzero(1) > 0
