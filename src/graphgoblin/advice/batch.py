"""What to label next: the nodes that best stand for the doubtful ones that no label is near."""

import numpy as np

from graphgoblin.errors import InputError
from graphgoblin.experts.sketch import sketch, unit_rows
from graphgoblin.graph import Columns, Indices, Matrix, Task, Vector
from graphgoblin.methods.inference import Inference
from graphgoblin.operators import Step, walk
from graphgoblin.runtime.threads import thread_limit

_LARGEST_BATCH = 1000
_POOL = 3000
_WIDTH = 32


def check_batch(count: int) -> None:
    if not isinstance(count, int | np.integer) or not 1 <= count <= _LARGEST_BATCH:
        raise InputError(f"A batch has from 1 to {_LARGEST_BATCH:,} nodes, not {count!r}.")


def label_next(task: Task, inference: Inference, count: int, seed: int = 0) -> Indices:
    """Up to `count` unlabelled nodes, the most useful first. A longer batch starts the same."""
    check_batch(count)
    random = np.random.default_rng(seed)
    pool = random.permutation(np.delete(np.arange(task.graph.size), task.labelled))[:_POOL]
    labelled = random.permutation(task.labelled)[:_POOL]
    with thread_limit():
        points = _embedding(task, random)
        similarity = points[pool] @ points[pool].T
        served = (points[labelled] @ points[pool].T).max(axis=0)
        doubt = 1 - inference.probabilities[pool].max(axis=1)
        return pool[_greedy_cover(similarity, served, doubt, min(count, len(pool)))]


def _embedding(task: Task, random: np.random.Generator) -> Matrix:
    if task.features is None:
        signal = random.standard_normal((task.graph.size, _WIDTH), np.float32)
    else:
        signal = sketch(Columns.of(task.features), task.graph.size, _WIDTH, random).columns.rows()
    return unit_rows(walk(2, Step(loops="added")).apply(task.graph, signal))


def _greedy_cover(similarity: Matrix, served: Vector, need: Vector, count: int) -> Indices:
    """Greedily raise Σ_v need[v] × max(served[v], v's similarity to the nearest chosen node)."""
    gains = need @ np.maximum(similarity - served[:, None], 0)
    chosen = np.empty(count, int)
    for rank in range(count):
        chosen[rank] = best = gains.argmax()
        closer = np.flatnonzero(similarity[:, best] > served)
        before, after = served[closer, None], similarity[closer, best, None]
        gains -= need[closer] @ (np.clip(similarity[closer], before, after) - before)
        gains[best] = -np.inf
        served = np.maximum(served, similarity[:, best])
    return chosen
