"""The nodes about which nothing is known."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from graphgoblin.graph import Task, Vector


def uninformed(task: Task) -> Vector:
    """A mask of the nodes that have no features and no path, in any direction, to a label."""
    blank = np.ones(task.graph.size, bool)
    if isinstance(task.features, np.ndarray):
        blank = ~task.features.any(axis=1)
    elif task.features is not None:
        blank = task.features.count_nonzero(axis=1) == 0
    if not blank.any():
        return blank
    # The links are symmetric, so their strong components will do, and need no transposed copy.
    _, component = connected_components(task.graph.links(), connection="strong")
    return blank & ~np.isin(component, component[task.labelled])
