"""What `auto` will hold at its peak, estimated before it starts.

Each term counts the arrays that are alive together in one stage, by the widths that the search
itself uses.
"""

from dataclasses import replace

import psutil
from scipy import sparse

from graphgoblin.auto.budget import (
    EFFORTS,
    SAMPLED_NODES,
    SKETCHED_NODES,
    Budget,
    expert_limits,
    fold_count,
)
from graphgoblin.auto.families import LOCAL_WIDTH, POSITION_WIDTH, TERMS
from graphgoblin.errors import InputError
from graphgoblin.graph import Features, Task
from graphgoblin.graph.graph import LARGE_GRAPH
from graphgoblin.inference import Settings
from graphgoblin.learners.designs import RANDOM_FEATURES
from graphgoblin.runtime.threads import thread_count
from graphgoblin.views.labels import columns_at_once

_FLOAT = 4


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
    tables, relations = task.database.tables, task.database.relations
    columns = sum(_bytes(each.features) for each in tables)
    columns += sum(_bytes(each.features) for each in relations)
    edges = sum(each.starts.nbytes + each.ends.nbytes for each in relations)
    return _bytes(task.graph.adjacency) + columns + edges


def working_bytes(task: Task, effort: str, threads: int) -> int:
    """The peak on this machine, beyond the task itself."""
    budget, size, outputs = EFFORTS[effort], task.graph.size, task.target.width
    width = min(_width(task), max(budget.sketch_width, 2 * outputs))
    # The sketch, and a few views of its leading columns and of the degrees.
    kept = size * _FLOAT * (width + 4 * LOCAL_WIDTH)
    # A directed graph is also held reversed, and undirected with and without weights.
    copies = 4 if task.graph.directed else task.graph.weighted / 2
    kept += int(_bytes(task.graph.adjacency) * copies)
    if not task.database.is_plain:
        # Each relation as a matrix in both directions, in the merged graph, and its far columns.
        edges = sum(len(each.starts) for each in task.database.relations)
        kept += edges * _FLOAT * (12 + LOCAL_WIDTH)

    # A series holds its signal, two terms and the sum.
    labels = min(fold_count(len(task.labelled)) * (outputs + 1), columns_at_once(size))
    spreading = 5 * max(labels, outputs, POSITION_WIDTH * (_width(task) == 0))
    predicting = (expert_limits(size)[0] + 6) * outputs
    searching = size * _FLOAT * max(spreading, predicting, 2 * width)
    sketching = min(size, SKETCHED_NODES) * _FLOAT * 4 * width + 3 * _sketched_bytes(task)
    return kept + max(sketching, searching + _fitting_bytes(task, budget, width, threads))


def _sketched_bytes(task: Task) -> int:
    return _bytes(task.features) * min(task.graph.size, SKETCHED_NODES) // task.graph.size


def _fitting_bytes(task: Task, budget: Budget, width: int, threads: int) -> int:
    """The tables and the fits on the probe, which grow with the labels and not with the graph."""
    size, outputs = task.graph.size, task.target.width
    fitted = budget.fitted(len(task.labelled), outputs)
    probe = min(fitted + SAMPLED_NODES, size)
    tables = 2 * TERMS * width + 100 * outputs
    design = max(min(fitted, budget.compared_labels(size)), RANDOM_FEATURES)
    at_once = 1 if size >= LARGE_GRAPH else min(threads, budget.promotions)
    return int(_FLOAT * probe * (tables + 3 * design * at_once**0.5))


def _remedy(task: Task) -> str:
    if _width(task) > 4 * task.target.width and task.features is not None:
        return "Leave feature columns out, spread them over a Dask cluster"
    if task.target.width > 10:
        return "Merge rare classes"
    return "Keep the part of the graph around the nodes that matter"


def _width(task: Task) -> int:
    """A sparse matrix has no more columns in use than it has values."""
    if isinstance(task.features, sparse.csr_array):
        return int(min(task.features.shape[1], task.features.nnz))
    return 0 if task.features is None else task.features.shape[1]


def _bytes(matrix: Features | None) -> int:
    if isinstance(matrix, sparse.csr_array):
        return int(matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes)
    return getattr(matrix, "nbytes", 0)  # Features on a cluster take no room here.


def _size(count: float) -> str:
    return f"{count / 2**30:,.1f} GiB" if count >= 2**30 else f"{count / 2**20:,.1f} MiB"
