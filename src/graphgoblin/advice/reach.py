"""The nodes about which nothing is known."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from graphgoblin.graph import Features, Task, Vector


def uninformed(task: Task) -> Vector:
    """A mask of the nodes that have no features and no path, in any direction, to a label."""
    blank = _featureless(task)
    if not blank.any():
        return blank
    links = task.graph.links()
    # SciPy would copy the values to float64 and never read them. The links are symmetric, so
    # their strong components will do, and those need no transposed copy either.
    ones = np.broadcast_to(1.0, links.nnz)
    pattern = sparse.csr_array((ones, links.indices, links.indptr), links.shape)
    count, component = connected_components(pattern, connection="strong")
    unreached = np.bincount(component[task.labelled], minlength=count) == 0
    return blank & unreached[component]


def _featureless(task: Task) -> Vector:
    if task.shards is not None:
        return task.shards.total(_has_values) == 0
    return np.ones(task.graph.size, bool) if task.features is None else ~_has_values(task.features)


def _has_values(features: Features) -> Vector:
    if isinstance(features, np.ndarray):
        return np.asarray(features.any(axis=1))
    return np.diff(features.indptr) > 0 if features.data.all() else features.count_nonzero(1) > 0
