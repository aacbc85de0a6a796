"""The GCN that a user would train in place of this library: once, untuned, and without waste.

logits = Â dropout(relu(Â X W₁ + b₁)) W₂ + b₂, for Â = D^-½ (A + I) D^-½ (Kipf and Welling 2017).
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from graphgoblin.graph import Features, Matrix, Sparse, Task
from graphgoblin.runtime.extra import require_torch

_HIDDEN = 64
_EPOCHS = 200
_LARGEST_IDENTITY = 5000
_DENSEST_SPARSE = 0.1


def gcn(task: Task, seed: int) -> Matrix:
    """Probabilities, with directions and edge weights ignored."""
    require_torch("The method 'gcn'")
    import torch
    from torch.nn.functional import cross_entropy, dropout
    from torch.nn.init import xavier_uniform_

    inputs = _features(task, seed)
    project, propagate = _product(inputs), _product(_normalised(task.graph.links()))
    labelled, targets = (torch.tensor(part).long() for part in (task.labelled, task.target.values))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        shapes = (inputs.shape[1], _HIDDEN), (_HIDDEN, task.target.width)
        weights = [xavier_uniform_(torch.empty(shape, requires_grad=True)) for shape in shapes]
        biases = [torch.zeros(shape[1], requires_grad=True) for shape in shapes]

        def logits(training: bool) -> torch.Tensor:
            hidden = (propagate(project(weights[0])) + biases[0]).relu()
            return propagate(dropout(hidden, 0.5, training) @ weights[1]) + biases[1]

        optimiser = torch.optim.Adam(weights + biases, lr=0.01, weight_decay=5e-4, fused=True)
        for _ in range(_EPOCHS):
            optimiser.zero_grad()
            cross_entropy(logits(training=True)[labelled], targets).backward()
            optimiser.step()
        return logits(training=False).softmax(dim=1).detach().numpy()


def _product(matrix: Features) -> Callable[[Any], Any]:
    """values → matrix @ values. Torch by itself would transpose a sparse matrix in every epoch."""
    import torch

    if isinstance(matrix, np.ndarray):
        return torch.tensor(matrix).matmul
    forward, backward = _compressed(matrix.sorted_indices()), _compressed(matrix.T.tocsr())

    class Product(torch.autograd.Function):
        @staticmethod
        def forward(_: Any, values: torch.Tensor) -> torch.Tensor:
            return forward @ values

        @staticmethod
        def backward(_: Any, gradient: torch.Tensor) -> torch.Tensor:
            return backward @ gradient

    return Product.apply


def _compressed(matrix: Sparse) -> Any:
    import torch

    rows, columns, values = map(torch.tensor, (matrix.indptr, matrix.indices, matrix.data))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support")
        return torch.sparse_csr_tensor(rows, columns, values, matrix.shape, check_invariants=False)


def _normalised(links: Sparse) -> Sparse:
    looped = links + sparse.eye_array(links.shape[0], dtype=np.float32)
    scale = sparse.diags_array(looped.sum(axis=1) ** -0.5)
    return sparse.csr_array(scale @ looped @ scale)


def _features(task: Task, seed: int) -> Features:
    """The task's features, or else the identity, or random columns where that is too large."""
    size = task.graph.size
    if task.features is not None:
        compressed = sparse.csr_array(task.features)
        few = compressed.nnz <= _DENSEST_SPARSE * size * compressed.shape[1]
        return compressed if few else compressed.toarray()
    if size <= _LARGEST_IDENTITY:
        return sparse.eye_array(size, dtype=np.float32, format="csr")
    return np.random.default_rng(seed).standard_normal((size, _HIDDEN), np.float32)
