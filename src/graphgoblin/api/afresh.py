"""An answer for a node that the model learnt from, with what it learnt of that node taken out.

Views can be kept from reading a node's own label, but a kernel or a tree remembers it. In the fit,
that memory was the gap between the model's answer and the held-out one. So, as scores,

    afresh = now − persistence × (remembered − held out)

Where nothing about a node has changed, the persistence is 1, which gives the held-out answer. The
memory of a row fades as the row moves. For the nodes that have moved, the persistence is that
which leaves their change from the held-out answer uncorrelated with the memory.
"""

import numpy as np
from scipy.special import expit, logit, softmax

from graphgoblin.graph import Matrix, Vector
from graphgoblin.targets import Classes, Numbers, Target

_LEAST = 1e-7


def afresh(
    labels: Target, now: Matrix, remembered: Matrix | None, held_out: Matrix
) -> tuple[Matrix, Vector]:
    """Each matrix has shape (nodes, target's width). Also, which nodes have not moved.

    Where nothing was `remembered`, the memory is taken to be a multiple of the held-out error.
    """
    task, unmoved = labels.task, np.zeros(len(now), bool)
    if not len(now):
        return now, unmoved
    scores, held = _scores(task, now), _scores(task, held_out)
    if remembered is None:
        memory, most = labels.matrix - held_out.astype(float), np.inf
    else:
        memory, most = _scores(task, remembered) - held, 1
        unmoved = np.abs(scores - held - memory).max(axis=1) <= 1e-3 * (held.std() or 1)
    scores, held, memory = scores[~unmoved], held[~unmoved], memory[~unmoved]
    persistence = np.clip(np.sum((scores - held) * memory) / (np.sum(memory**2) or 1), 0, most)
    answers = held_out.copy()
    answers[~unmoved] = _predictions(task, scores - persistence * memory)
    return answers, unmoved


def _scores(task: str, predictions: Matrix) -> Matrix:
    if task == Numbers.task:
        return predictions.astype(float)
    chances = np.clip(predictions.astype(float), _LEAST, 1 - _LEAST)
    if task == Classes.task:
        return np.log(chances) - np.log(chances).mean(axis=1, keepdims=True)
    return logit(chances)


def _predictions(task: str, scores: Matrix) -> Matrix:
    if task == Numbers.task:
        return scores
    return softmax(scores, axis=1) if task == Classes.task else expit(scores)
