"""What `auto` will hold at its peak, estimated before it starts.

Each term counts the arrays that are alive together in one stage. They must follow the experts
when those change: `python -m graphgoblin.benchmarks.memory` sets them beside measured peaks.
"""

from dataclasses import replace

import psutil
from scipy import sparse

from graphgoblin.auto.budget import EFFORTS, Budget
from graphgoblin.errors import InputError
from graphgoblin.graph import Features, Task
from graphgoblin.inference import Settings
from graphgoblin.runtime.threads import thread_count

_FLOAT = 4
_COLUMNS_BESIDE = 72
"""Degrees, scales and the local features that several families share, in floats a node."""


def affordable(task: Task, settings: Settings) -> tuple[Settings, tuple[str, ...]]:
    """The settings, lowered as far as it takes to fit, and a note if the effort had to be.

    Threads give way first, so that the effort, and with it the result, never depends on them.
    """
    held = held_bytes(task)
    limit = settings.memory or psutil.virtual_memory().available + held
    efforts = list(EFFORTS)[: list(EFFORTS).index(settings.effort) + 1]
    needs = {effort: held + working_bytes(task, effort, 1) for effort in reversed(efforts)}
    bound = f"the limit is {_size(limit)}" if settings.memory else f"{_size(limit)} is free"
    chosen = next((effort for effort, need in needs.items() if need <= limit), None)
    if chosen is None:
        raise InputError(
            f"This job needs about {_size(min(needs.values()))} of memory, and {bound}. "
            f"{_remedy(task)}, or allow more with --memory (memory= in Python)."
        )
    threads = settings.threads or thread_count()
    while held + working_bytes(task, chosen, threads) > limit:
        threads = min(threads, EFFORTS[chosen].promotions) - 1  # No more fits run at once.
        settings = replace(settings, threads=threads)
    if chosen == settings.effort:
        return settings, ()
    return replace(settings, effort=chosen), (
        f"The effort '{settings.effort}' needs about {_size(needs[settings.effort])} of "
        f"memory and {bound}, so the effort was '{chosen}'.",
    )


def held_bytes(task: Task) -> int:
    return _bytes(task.graph.adjacency) + _bytes(task.features)


def working_bytes(task: Task, effort: str, threads: int) -> int:
    """The peak on this machine, beyond the task itself."""
    budget, size, classes = EFFORTS[effort], task.graph.size, task.class_count
    kept, reducing = _sketch_bytes(task, max(budget.sketch_width, 2 * classes))
    # A directed graph is also held reversed, and undirected with and without weights.
    kept += _bytes(task.graph.adjacency) * (4 if task.graph.directed else task.graph.weighted / 2)

    # Labels spread in folds, as many at a time as fit in 2²⁷ values.
    folds = min(max(48 // classes, 3), 12, max(2**27 // (size * classes), 1))
    spreading, predicting = (5 * folds + 1) * classes, 11 * classes
    positions = 6 * 64 if _width(task) == 0 else 0
    searching = size * _FLOAT * max(spreading, predicting, positions)
    kept += size * _FLOAT * _COLUMNS_BESIDE
    return int(kept + max(reducing, searching + _fitting_bytes(task, budget, threads)))


def _sketch_bytes(task: Task, width: int) -> tuple[float, float]:
    """What the sketch keeps, and what more it takes while it is made."""
    column, here = task.graph.size * _FLOAT, task.features is not None
    if _width(task) <= width:
        return here * _width(task) * column, 0
    kept = _bytes(task.features) + here * width * column
    copies = sparse.issparse(task.features) * _bytes(task.features)
    return kept, (4 * (width + 8) - here * width) * column + copies


def _fitting_bytes(task: Task, budget: Budget, threads: int) -> float:
    """The tables and the fits on the probe, which grow with the labels and not with the graph."""
    size, classes = task.graph.size, task.class_count
    fitted = min(len(task.labelled), max(budget.fitted_labels, 40 * classes))
    probe = min(fitted + 1536, size)
    tables = 20 * min(_width(task), budget.sketch_width) + 100 * classes
    kernel = min(fitted, budget.kernel_labels, max(1e9 / size, 256))
    at_once = 1 if task.graph.large else min(threads, budget.promotions)
    return _FLOAT * probe * (tables + 3 * max(kernel, 600) * at_once**0.5)


def _remedy(task: Task) -> str:
    if _width(task) > 4 * task.class_count and task.features is not None:
        return "Leave feature columns out, spread them over a Dask cluster"
    if task.class_count > 10:
        return "Merge rare classes"
    return "Keep the part of the graph around the nodes that matter"


def _width(task: Task) -> int:
    if task.features is not None:
        return int(task.features.shape[1])
    return 0


def _bytes(matrix: Features | None) -> int:
    if isinstance(matrix, sparse.csr_array):
        return int(matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes)
    return 0 if matrix is None else matrix.nbytes


def _size(count: float) -> str:
    return f"{count / 2**30:,.1f} GiB" if count >= 2**30 else f"{count / 2**20:,.1f} MiB"
