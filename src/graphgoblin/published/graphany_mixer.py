"""GraphAny's mixer: an MLP weighs the experts at each node by how alike their logits are there."""

from collections.abc import Mapping

import numpy as np
from scipy.special import softmax

from graphgoblin.graph import Matrix
from graphgoblin.runtime.compiler import kernel
from graphgoblin.runtime.threads import blocks, parallel_map

TEMPERATURE = 5.0
_BLOCK_NODES = 2048
# The tolerance of t-SNE's search is part of the model: where the entropy asked for is the highest
# possible, it is all that keeps the similarities from being uniform.
_TOLERANCE = 1e-5
_MOST_STEPS = 100


def similarities(logits: Matrix, bits: float) -> Matrix:
    """p(j | i) ∝ exp(−β_i ‖logits_i − logits_j‖²) for j ≠ i, with β_i set for that entropy.

    `logits` has shape (nodes, experts, classes), and the result (nodes, experts × (experts − 1)).
    """
    nodes, experts, _ = logits.shape
    own, other = np.nonzero(~np.eye(experts, dtype=bool))
    squared = ((logits[:, own].astype(float) - logits[:, other]) ** 2).sum(axis=2)
    rows = np.ascontiguousarray(squared.reshape(-1, experts - 1))
    _to_probabilities(rows, bits * np.log(2))
    return rows.reshape(nodes, -1).astype(np.float32)


def attention(tensors: Mapping[str, Matrix], logits: Matrix, bits: float) -> Matrix:
    """α, shape (nodes, mixed experts). Batch norm is folded into the stored layers."""

    def weigh(nodes: slice) -> Matrix:
        hidden = similarities(logits[nodes], bits)
        for layer in range(len(tensors) // 2):
            weight, bias = tensors[f"{layer}.weight"], tensors[f"{layer}.bias"]
            hidden = (np.maximum(hidden, 0) if layer else hidden) @ weight.T + bias
        return softmax(hidden / TEMPERATURE, axis=1)

    return np.concatenate(parallel_map(weigh, blocks(len(logits), _BLOCK_NODES)))


@kernel
def _to_probabilities(rows: Matrix, entropy: float) -> None:
    """Replace each row of squared distances. β doubles from 1 until it can be bisected."""
    odds = np.empty(rows.shape[1])
    for row in rows:
        nearest, beta, low, high = row.min(), 1.0, 0.0, np.inf
        for _ in range(_MOST_STEPS):
            total = energy = 0.0
            for column in range(len(row)):
                exponent = beta * (row[column] - nearest)
                odds[column] = np.exp(-exponent)
                total += odds[column]
                energy += odds[column] * exponent
            excess = np.log(total) + energy / total - entropy
            if abs(excess) <= _TOLERANCE:
                break
            low, high = (beta, high) if excess > 0 else (low, beta)
            beta = 2 * beta if high == np.inf else (low + high) / 2
        for column in range(len(row)):
            row[column] = odds[column] / total
