"""The influence of each node's features on a torch model's outputs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from graphgoblin.errors import InputError
from graphgoblin.graph import Graph, Indices, Matrix


def influence(model: Any, graph: Graph, features: Matrix) -> Callable[[Indices], Matrix]:
    """nodes → I[nodes, :], for I[u, v] = Σ_ab |∂ model(x, edge_index)[u, a] / ∂ x[v, b]|.

    It takes one forward pass, and then a backward pass for each node and output column.
    """
    parameters = model.parameters() if isinstance(model, torch.nn.Module) else ()
    like = next((each for each in parameters if each.is_floating_point()), torch.empty(0))
    # Leaving inference mode also turns gradients on.
    with torch.inference_mode(False), _evaluating(model):
        inputs = torch.tensor(features, dtype=like.dtype, device=like.device, requires_grad=True)
        edges = torch.tensor(np.stack(graph.adjacency.nonzero()), device=like.device).long()
        outputs = model(inputs.clone(), edges)  # The model may write to its copy.
        if not isinstance(outputs, torch.Tensor) or outputs.shape[:1] != (graph.size,):
            raise InputError(
                f"The model must return one tensor with a row for each of the {graph.size:,} "
                "nodes. Wrap it in a function of (x, edge_index) that does."
            )
        if not outputs.requires_grad:
            raise InputError("The model's output has no gradient. Remove detach() and no_grad().")

    def row(node: int) -> Matrix:
        total = torch.zeros(graph.size, device=like.device)
        for output in outputs[node].ravel():
            (slopes,) = torch.autograd.grad(
                output, inputs, retain_graph=True, materialize_grads=True
            )
            total += slopes.abs().reshape(graph.size, -1).sum(dim=1)
        return total.cpu().numpy()

    def rows(nodes: Indices) -> Matrix:
        with torch.inference_mode(False):
            return np.stack([row(node) for node in nodes])

    return rows


@contextmanager
def _evaluating(model: Any) -> Iterator[None]:
    """Without dropout, and without a change to batch statistics."""
    modules = model.modules() if isinstance(model, torch.nn.Module) else ()
    training = [module for module in modules if module.training]
    try:
        for module in training:
            module.training = False
        yield
    finally:
        for module in training:
            module.training = True
