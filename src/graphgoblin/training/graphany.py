"""The training of GraphAny's mixer, on the labels of one source graph."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from graphgoblin.graph import Indices, Task
from graphgoblin.operators import DistanceSample
from graphgoblin.published.graphany import VARIANTS
from graphgoblin.published.graphany_mixer import TEMPERATURE, similarities
from graphgoblin.published.mixture import labelled_rows
from graphgoblin.published.search.gauss_heat import SearchSpace
from graphgoblin.training.loop import as_weights, descend, few_shot_logits, require_labels, seeded
from graphgoblin.weights.storage import Weights

# The widths of the hidden layers, and the number of steps.
_RECIPES: dict[str, tuple[tuple[int, ...], int]] = {
    "graphany": ((), 500),
    "graphany-powers": ((128, 128), 1500),
    "graphany-hops": ((64, 64), 1500),
    "graphany-hopbins": ((128, 128), 1000),
    "graphany-heat": ((64,), 1500),
}
_RATE = 2e-4
_WEIGHT_DECAY = 0.02
_DROPOUT = 0.5
_TARGETS = 128


class Perceptron(nn.Module):
    """The trainable twin of `published.graphany_mixer.attention`."""

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for width in widths[1:-1])

    def forward(self, hidden: Tensor) -> Tensor:
        for layer, norm in zip(self.layers, self.norms, strict=False):
            hidden = nn.functional.dropout(norm(layer(hidden).relu()), _DROPOUT, self.training)
        return (self.layers[-1](hidden) / TEMPERATURE).softmax(dim=1)

    def folded(self) -> dict[str, Tensor]:
        """The layers' weights, with each batch norm folded into the next layer. It is affine."""
        tensors = self.layers.state_dict()
        for index, norm in enumerate(self.norms, 1):
            learnt, weight = norm.state_dict(), tensors[f"{index}.weight"]
            scale = learnt["weight"] / (learnt["running_var"] + norm.eps).sqrt()
            shift = learnt["bias"] - scale * learnt["running_mean"]
            tensors[f"{index}.bias"] = tensors[f"{index}.bias"] + weight @ shift
            tensors[f"{index}.weight"] = weight * scale
        return tensors


def train(method: str, task: Task, source: str, seed: int) -> Weights:
    require_labels(task, source, _TARGETS)
    variant, (hidden, steps) = VARIANTS[method], _RECIPES[method]
    with seeded(seed) as random:
        sample = DistanceSample.drawn(task.graph, random)
        space = SearchSpace(task, sample)
        rows = labelled_rows(task, space.features, variant.operators(sample, space.horizon))
        model = Perceptron((len(rows) * (len(rows) - 1), *hidden, variant.mixed))

        def episode() -> tuple[Tensor, Indices]:
            asked, rest = np.split(random.permutation(len(task.labelled)), [_TARGETS])
            if len(rest) < _TARGETS:
                rest = random.permutation(np.concatenate([rest, asked[: _TARGETS // 2]]))
            logits = few_shot_logits(task, rows, asked, rest)
            attention = model(torch.from_numpy(similarities(logits, variant.bits)))
            mixed = torch.from_numpy(logits[:, : variant.mixed])
            return torch.einsum("ue,uec->uc", attention, mixed), task.target.values[asked]

        optimiser = torch.optim.AdamW(model.parameters(), _RATE, weight_decay=_WEIGHT_DECAY)
        descend(optimiser, episode, steps)
    return as_weights(method, model.folded(), source, seed, steps)
