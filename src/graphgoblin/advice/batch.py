"""What to label next: the nodes whose labels would say most about the doubtful ones.

Take the target for a linear function, with Gaussian weights, of a description of each node.
With K its covariance given the labels so far, labelling u takes K[v, u]² / (K[u, u] + noise) off
the variance at v, whatever the label turns out to be. So a batch can be chosen greedily without
its labels, and it is varied because each choice leaves less to learn from the nodes like it.
"""

import numpy as np

from graphgoblin.advice.description import descriptions
from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Matrix, Task, Vector
from graphgoblin.inference import Inference
from graphgoblin.runtime.threads import thread_limit
from graphgoblin.targets import Predictions

LARGEST_BATCH = 1000
_POOL = 3000
_NOISE = 0.5
_INTERCEPT = 0.5
# Nodes without edges look alike and stay doubtful whatever is labelled, so they would fill a batch.
_LONE = 0.25


def check_batch(count: int) -> None:
    if not isinstance(count, int | np.integer) or not 1 <= count <= LARGEST_BATCH:
        raise InputError(f"A batch has from 1 to {LARGEST_BATCH:,} nodes, not {count!r}.")


def label_next(task: Task, inference: Inference, count: int, seed: int = 0) -> Indices:
    """Up to `count` unlabelled nodes, the most useful first. A longer batch starts the same."""
    check_batch(count)
    random = np.random.default_rng(seed)
    others = np.delete(np.arange(task.graph.size), task.labelled)
    pool, labelled = (
        random.choice(nodes, min(len(nodes), _POOL), replace=False)
        for nodes in (others, task.labelled)
    )
    if not len(pool):
        return pool
    nodes = np.concatenate([pool, labelled])
    predictions = Predictions.of(inference.predictions, inference.spreads)
    with thread_limit():
        points = _weighed(descriptions(task, nodes, random), predictions.matrix[nodes])
        doubt = task.target.doubt(predictions[pool])
        starts = task.graph.links().indptr
        doubt[starts[pool] == starts[pool + 1]] *= _LONE
        unseen, seen = np.split(points, [len(pool)])
        return pool[_most_telling(unseen, seen, doubt, min(count, len(pool)))]


def _weighed(parts: list[Matrix], predictions: Matrix) -> Matrix:
    """The parts side by side, each scaled by how well its kernel aligns with the predictions'."""
    centred = predictions - predictions.mean(axis=0, dtype=float)
    centred /= np.abs(centred).max() or 1
    alignments = np.array(
        [np.square(part.T @ centred).sum() / (np.linalg.norm(part.T @ part) + 1) for part in parts]
    )
    votes = alignments**2 + 1e-30
    shares = 0.6 * votes / votes.sum() + 0.4 / len(parts)
    scaled = [part * np.sqrt(share) for part, share in zip(parts, shares, strict=True)]
    return np.hstack([*scaled, np.full((len(centred), 1), _INTERCEPT)])


def _most_telling(points: Matrix, labelled: Matrix, need: Vector, count: int) -> Indices:
    """Greedily lower Σ_v need[v] K[v, v], where K = points Σ pointsᵀ."""
    covariance = np.linalg.inv(np.eye(points.shape[1]) + labelled.T @ labelled / _NOISE)  # Σ
    moments, spread = (points.T * need) @ points, points @ covariance
    variances = np.einsum("ud,ud->u", spread, points)
    squares = np.einsum("ud,ud->u", spread @ moments, spread)  # Σ_v need[v] K[v, u]²
    chosen = np.empty(count, int)
    for rank in range(count):
        chosen[rank] = best = (squares / (variances + _NOISE)).argmax()
        step = covariance @ points[best] / np.sqrt(variances[best] + _NOISE)
        column, pulled = points @ step, moments @ step  # K loses column columnᵀ.
        squares -= column * (points @ (2 * (covariance @ pulled)) - column * (step @ pulled))
        squares[best] = -np.inf
        variances -= column**2
        covariance -= np.outer(step, step)
    return chosen
