"""TS-GNN's training: show some of a source graph's labels, and ask for the others."""

import numpy as np
import torch

from graphgoblin.graph import Task
from graphgoblin.published.conversions import Conversions
from graphgoblin.published.networks.hop import two_hops
from graphgoblin.published.networks.triple_symmetry import TripleSymmetry
from graphgoblin.published.search.halves import class_ranks
from graphgoblin.published.ts_gnn import feature_views, shown
from graphgoblin.training.loop import as_weights, descend, seeded
from graphgoblin.weights.storage import Weights

_STEPS = 2000
_SHOWN_SHARE = {"ts-mean": 0.4, "ts-gat": 0.25}
_RATE = {"ts-mean": 0.01, "ts-gat": 0.03}


def train(method: str, task: Task, source: str, seed: int) -> Weights:
    with seeded(seed) as random:
        features, views = feature_views(task)
        maps = Conversions.fit(views, task.target.matrix)
        quota = (_SHOWN_SHARE[method] * task.target.sizes).astype(int)[task.target.values]
        network = TripleSymmetry(attentive=method == "ts-gat")

        def episode() -> tuple[torch.Tensor, np.ndarray]:
            kept = class_ranks(task.target.values, random) < quota
            hops = two_hops(task.graph.links(), task.labelled[~kept])
            return network(hops, features, shown(task, kept), maps), task.target.values[~kept]

        descend(torch.optim.AdamW(network.parameters(), _RATE[method]), episode, _STEPS)
    return as_weights(method, network.state_dict(), source, seed, _STEPS)
