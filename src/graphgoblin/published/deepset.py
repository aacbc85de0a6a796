"""The paper's mixer: a DeepSet weighs the experts at each node by how much they disagree there."""

from collections.abc import Mapping

import numpy as np
from scipy.special import softmax

from graphgoblin.graph import Matrix
from graphgoblin.runtime.threads import blocks, parallel_map

LAYERS = 3
WIDTH = 64
TEMPERATURE = 2.0
_BLOCK_NODES = 2048


def disagreement(logits: Matrix) -> Matrix:
    """The mean, variance, minimum and maximum of an expert's squared distances to the others.

    `logits` has shape (nodes, experts, classes), and the result (nodes, experts, 4).
    """
    logits = logits.astype(float)
    # Shape (others, nodes, experts): NumPy reduces a short first axis faster than a last one.
    shifts = range(1, logits.shape[1])
    squared = np.stack([((logits - np.roll(logits, by, axis=1)) ** 2).sum(axis=2) for by in shifts])
    summaries = [summary(squared, axis=0) for summary in (np.mean, np.var, np.min, np.max)]
    return np.minimum(np.stack(summaries, axis=2), 1e30).astype(np.float32)


def attention(tensors: Mapping[str, Matrix], logits: Matrix) -> Matrix:
    """α, shape (nodes, experts), for `logits` of shape (nodes, experts, classes)."""

    def weigh(nodes: slice) -> Matrix:
        hidden = disagreement(logits[nodes]).reshape(-1, 4)
        for layer in range(LAYERS):
            weight, bias = tensors[f"layers.{layer}.weight"], tensors[f"layers.{layer}.bias"]
            hidden = np.maximum(hidden @ weight.T + bias, 0)
        # The head's bias and its half for the summed embedding cancel in the softmax.
        scores = hidden @ tensors["head.weight"][0, :WIDTH]
        return softmax(scores.reshape(-1, logits.shape[1]) / TEMPERATURE, axis=1)

    return np.concatenate(parallel_map(weigh, blocks(len(logits), _BLOCK_NODES)))
