"""The known labels that held-out predictions contradict."""

import numpy as np

from graphgoblin.graph import Indices, Task
from graphgoblin.inference import Inference


def suspects(task: Task, inference: Inference) -> Indices:
    """Positions in `task.labelled`, the least probable label first.

    If a slip gives any other class alike, the odds that a label is one are (1 − p) / p times a
    constant, where p is the label's held-out probability: the rival classes do not matter.
    """
    given = inference.held_out[np.arange(len(task.targets)), task.targets]
    best = inference.held_out.max(axis=1)
    # Held out, the only label of a class is always contradicted, which says nothing against it.
    contradicted = np.flatnonzero((given < best) & (task.class_sizes[task.targets] > 1))
    return contradicted[np.argsort(given[contradicted], kind="stable")]
