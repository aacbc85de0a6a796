"""Differentiable sums over edges, which never hold an array of edges × channels."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphgoblin.graph import Features, Matrix, Sparse, Vector
from graphgoblin.operators import multiply
from graphgoblin.operators._instructions import add_row
from graphgoblin.runtime.compiler import kernel

_SLOPE = np.float32(0.2)


class Constant:
    """A fixed matrix, sparse or dense, that multiplies tensors along their first axis."""

    def __init__(self, matrix: Features) -> None:
        self.matrix = matrix
        self.transpose = matrix.T if isinstance(matrix, np.ndarray) else matrix.T.tocsr()

    def __matmul__(self, values: Tensor) -> Tensor:
        return _Product.apply(self, values.flatten(1)).unflatten(1, values.shape[1:])


def attend(links: Sparse, receivers: Tensor, senders: Tensor, values: Tensor) -> Tensor:
    """Σ_v α[u, v] values[v], where α[u] is a softmax over the entries v in row u of `links`.

    An edge scores LeakyReLU(receivers[u] + senders[v]), for each head apart. `values` has shape
    (columns, heads, channels), and the two others (rows, heads) and (columns, heads).
    """
    return _Attention.apply(links, receivers, senders, values)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, constant: Constant, values: Tensor) -> Tensor:
        context.transpose = constant.transpose
        return torch.from_numpy(multiply(constant.matrix, _array(values)))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, torch.from_numpy(multiply(context.transpose, _array(gradient)))


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, links: Sparse, *tensors: Tensor) -> Tensor:
        receivers, senders, values = inputs = [_array(tensor) for tensor in tensors]
        weights = np.empty((links.nnz, values.shape[1]), np.float32)
        _scores(links.indptr, links.indices, receivers, senders, weights)
        np.exp(weights, out=weights)  # NumPy's is vectorised, and numba's is not.
        out = np.zeros((len(receivers), *values.shape[1:]), np.float32)
        _average(links.indptr, links.indices, weights, values, out)
        context.arrays = (links.indptr, links.indices, weights, *inputs, out)
        return torch.from_numpy(out)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        gradients = [np.zeros_like(array) for array in context.arrays[3:6]]
        _gradients(*context.arrays, _array(gradient), *gradients)
        return None, *map(torch.from_numpy, gradients)


def _array(tensor: Tensor) -> Matrix:
    return tensor.detach().contiguous().numpy()


@kernel
def _scores(
    indptr: Vector, indices: Vector, receivers: Matrix, senders: Matrix, scores: Matrix
) -> None:
    """Each edge's score, less the highest in its row."""
    heads = scores.shape[1]
    highest = np.empty(heads, np.float32)
    for row in range(len(receivers)):
        highest[:] = -np.inf
        for edge in range(indptr[row], indptr[row + 1]):
            sender = indices[edge]
            for head in range(heads):
                score = receivers[row, head] + senders[sender, head]
                scores[edge, head] = score = max(score, _SLOPE * score)
                highest[head] = max(highest[head], score)
        for edge in range(indptr[row], indptr[row + 1]):
            add_row(scores, edge * heads, highest, 0, heads, np.float32(-1))
            for head in range(heads):
                # Past this a weight adds nothing, and subnormal numbers are slow.
                scores[edge, head] = max(scores[edge, head], np.float32(-40))


@kernel
def _average(indptr: Vector, indices: Vector, weights: Matrix, values: Matrix, out: Matrix) -> None:
    """Scale `weights` to sum to 1 in each row, and add the weighted values to `out`."""
    _, heads, channels = values.shape
    totals = np.empty(heads, np.float32)
    for row in range(len(out)):
        totals[:] = 0
        for edge in range(indptr[row], indptr[row + 1]):
            add_row(totals, 0, weights, edge * heads, heads, np.float32(1))
        for edge in range(indptr[row], indptr[row + 1]):
            sender = indices[edge]
            for head in range(heads):
                weights[edge, head] = weight = weights[edge, head] / totals[head]
                to, of = (row * heads + head) * channels, (sender * heads + head) * channels
                add_row(out, to, values, of, channels, weight)


@kernel
def _gradients(
    indptr: Vector,
    indices: Vector,
    weights: Matrix,
    receivers: Matrix,
    senders: Matrix,
    values: Matrix,
    out: Matrix,
    of_out: Matrix,
    of_receivers: Matrix,
    of_senders: Matrix,
    of_values: Matrix,
) -> None:
    _, heads, channels = values.shape
    for row in range(len(out)):
        for edge in range(indptr[row], indptr[row + 1]):
            sender = indices[edge]
            for head in range(heads):
                weight = weights[edge, head]
                of, to = (row * heads + head) * channels, (sender * heads + head) * channels
                add_row(of_values, to, of_out, of, channels, weight)
                # A higher score moves the row's output toward this sender's values.
                pull = np.float32(0)
                for channel in range(channels):
                    gap = values[sender, head, channel] - out[row, head, channel]
                    pull += of_out[row, head, channel] * gap
                rising = receivers[row, head] + senders[sender, head] > 0
                pull *= weight * (np.float32(1) if rising else _SLOPE)
                of_receivers[row, head] += pull
                of_senders[sender, head] += pull
