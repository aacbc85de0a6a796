"""The paper's training of its mixer, on the labels of one source graph."""

import numpy as np
import torch
from torch import nn

from graphgoblin.graph import Indices, Task
from graphgoblin.operators import DistanceSample
from graphgoblin.published.deepset import LAYERS, TEMPERATURE, WIDTH, disagreement
from graphgoblin.published.search.gauss_heat import SearchSpace
from graphgoblin.training.loop import as_weights, descend, few_shot_logits, require_labels, seeded
from graphgoblin.weights.storage import Weights

_STEPS = 500
_RATE = 3e-4
_DROPOUT = 0.1
_POOL_PER_FAMILY = 25
_EXPERTS = 5
_TARGETS = 40


class DeepSet(nn.Module):
    """The trainable twin of `published.deepset.attention`."""

    def __init__(self) -> None:
        super().__init__()
        widths = [4] + [WIDTH] * (LAYERS - 1)
        self.layers = nn.ModuleList(nn.Linear(width, WIDTH) for width in widths)
        self.head = nn.Linear(2 * WIDTH, 1)

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        """α, shape (nodes, experts), from the disagreement, shape (nodes, experts, 4)."""
        for layer in self.layers:
            hidden = nn.functional.dropout(layer(hidden).relu(), _DROPOUT, self.training)
        summed = hidden.sum(dim=1, keepdim=True).expand_as(hidden)
        scores = self.head(torch.cat([hidden, summed], dim=2)).squeeze(2)
        return (scores / TEMPERATURE).softmax(dim=1)


def train(method: str, task: Task, source: str, seed: int) -> Weights:
    require_labels(task, source, 2 * _TARGETS)
    with seeded(seed) as random:
        space = SearchSpace(task, DistanceSample.drawn(task.graph, random))
        pool = [
            space.operator(family, hops)
            for family, grid in space.grids.items()
            for hops in random.uniform(0, grid.values[-1], _POOL_PER_FAMILY)
        ]
        model = DeepSet()

        def episode() -> tuple[torch.Tensor, Indices]:
            drawn = random.choice(len(pool), _EXPERTS, replace=False)
            asked, rest = np.split(random.permutation(len(task.labelled)), [_TARGETS])
            rows = [space.labelled_rows(pool[index]) for index in drawn]
            logits = few_shot_logits(task, rows, asked, rest)
            attention = model(torch.from_numpy(disagreement(logits)))
            mixed = torch.einsum("ue,uec->uc", attention, torch.from_numpy(logits))
            return mixed, task.target.values[asked]

        descend(torch.optim.Adam(model.parameters(), _RATE), episode, _STEPS)
    return as_weights(method, model.state_dict(), source, seed, _STEPS)
