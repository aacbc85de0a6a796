"""The peer: what a user would train in place of this library, once and untuned."""

import warnings
from typing import Any

import numpy as np

from graphgoblin.graph import Features, Matrix, Task, dense
from graphgoblin.runtime.extra import require_torch

_HIDDEN = 64
_EPOCHS = 200
_LARGEST_IDENTITY = 5000
_MOST_DENSE_VALUES = 1 << 27


def gcn(task: Task, seed: int) -> Matrix:
    """Probabilities from PyG's two-layer GCN, with directions and edge weights ignored."""
    require_torch("The method 'gcn'")
    import torch
    from torch.nn.functional import cross_entropy
    from torch_geometric.nn.models import GCN

    labelled, targets = (torch.tensor(part).long() for part in (task.labelled, task.targets))
    with torch.random.fork_rng(devices=[]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
        torch.manual_seed(seed)
        features, adjacency = _tensor(_features(task, seed)), _tensor(task.graph.links())
        model = GCN(features.shape[1], _HIDDEN, 2, task.class_count, dropout=0.5, cached=True)
        optimiser = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
        for _ in range(_EPOCHS):
            optimiser.zero_grad()
            cross_entropy(model(features, adjacency)[labelled], targets).backward()
            optimiser.step()
        return model.eval()(features, adjacency).softmax(dim=1).detach().numpy()


def _features(task: Task, seed: int) -> Features:
    """The task's features, or else the identity, or random columns where that is too large."""
    size = task.graph.size
    if task.features is not None:
        fits = size * task.features.shape[1] <= _MOST_DENSE_VALUES
        return dense(task.features) if fits else task.features
    if size <= _LARGEST_IDENTITY:
        return np.eye(size, dtype=np.float32)
    return np.random.default_rng(seed).standard_normal((size, _HIDDEN), np.float32)


def _tensor(matrix: Features) -> Any:
    import torch

    if isinstance(matrix, np.ndarray):
        return torch.tensor(matrix)
    rows, columns = (torch.tensor(part).long() for part in (matrix.indptr, matrix.indices))
    return torch.sparse_csr_tensor(rows, columns, torch.tensor(matrix.data), matrix.shape)
