"""A small basis of experts that score well and disagree."""

import numpy as np

from graphgoblin.graph import Matrix, Vector

_PENALTY = 0.2


def diverse_basis(scores: Vector, logits: Matrix, size: int) -> list[int]:
    """The indices of `size` candidates, starting with candidate 0. Ties go to the earlier one.

    Each next one maximises its score − 0.2 × its highest cosine similarity to a chosen
    one. `logits` has shape (candidates, nodes, classes).
    """
    flat = logits.reshape(len(logits), -1).astype(float)
    directions = flat / np.maximum(np.linalg.norm(flat, axis=1, keepdims=True), 1e-30)
    chosen = [0]
    while len(chosen) < min(size, len(scores)):
        gains = scores - _PENALTY * (directions @ directions[chosen].T).max(axis=1)
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
    return chosen
