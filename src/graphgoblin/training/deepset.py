"""The paper's training of its mixer, on the labels of one source graph."""

import numpy as np
import torch
from torch import nn

from graphgoblin.errors import InputError
from graphgoblin.experts.least_squares import LeastSquares
from graphgoblin.graph import Matrix, Task
from graphgoblin.mixers.deepset import LAYERS, TEMPERATURE, WIDTH, disagreement
from graphgoblin.mixers.storage import Weights
from graphgoblin.operators import Ruler
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.threads import thread_limit
from graphgoblin.search.gauss_heat import SearchSpace

_STEPS = 500
_RATE = 3e-4
_DROPOUT = 0.1
_POOL_PER_FAMILY = 25
_EXPERTS = 5
_TARGETS = 40
_LABELS_PER_CLASS = 5


class DeepSet(nn.Module):
    """The trainable twin of `mixers.deepset.attention`."""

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


def train(task: Task, source: str, seed: int) -> Weights:
    """Train on the known labels of `task`. `source` names its graph in the recipe."""
    if len(task.labelled) < 2 * _TARGETS:
        raise InputError(
            f"Training needs {2 * _TARGETS} labelled nodes, but the training split of {source} "
            f"has {len(task.labelled)}. Choose a source with more."
        )
    random = np.random.default_rng(seed)
    with thread_limit(), torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        space = SearchSpace(task, Ruler.sampled(task.graph, random))
        pool = [
            space.operator(family, hops)
            for family, grid in space.grids.items()
            for hops in random.uniform(0, grid.values[-1], _POOL_PER_FAMILY)
        ]
        model = DeepSet()
        optimiser = torch.optim.Adam(model.parameters(), _RATE)
        for step in range(_STEPS):
            report(f"training: step {step + 1} of {_STEPS}")
            drawn = random.choice(len(pool), _EXPERTS, replace=False)
            logits, targets = _episode(task, [space.labelled_rows(pool[i]) for i in drawn], random)
            attention = model(torch.from_numpy(disagreement(logits)))
            mixed = torch.einsum("ue,uec->uc", attention, torch.from_numpy(logits))
            optimiser.zero_grad()
            nn.functional.cross_entropy(mixed, torch.from_numpy(targets).long()).backward()
            optimiser.step()
    tensors = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
    return Weights("goblin", tensors, {"source": source, "seed": seed, "steps": _STEPS})


def _episode(task: Task, experts: list[Matrix], random: np.random.Generator) -> tuple[Matrix, ...]:
    """The logits and classes of some labelled nodes, from experts fitted on a few of the rest."""
    asked, rest = np.split(random.permutation(len(task.labelled)), [_TARGETS])
    shown = np.concatenate(
        [rest[task.targets[rest] == each][:_LABELS_PER_CLASS] for each in range(task.class_count)]
    )
    logits = [
        rows[asked] @ LeastSquares(rows[shown], task.one_hot[shown]).weights() for rows in experts
    ]
    return np.stack(logits, axis=1), task.targets[asked]
