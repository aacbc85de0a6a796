"""Two-layer GAT and mean GNN, and their training on the target graph.

The layers are PyG's, with its parameters and initial values. They compute only the rows that are
asked for, so a step of training costs no more than the two hops around the labels.
"""

from collections.abc import Iterator

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch_geometric.nn import GATConv, SAGEConv

from graphgoblin.graph import Indices, Matrix, Task
from graphgoblin.published.least_squares import raw_features
from graphgoblin.published.networks.hop import InEdges, two_hops
from graphgoblin.published.networks.messages import Constant, attend

_HEADS = 8


class Neighbourhood:
    """All that the output at `nodes` depends on."""

    def __init__(self, task: Task, nodes: Indices) -> None:
        loops = sparse.eye_array(task.graph.size, dtype=np.float32, format="csr")
        self.first, self.second = two_hops(task.graph.links() + loops, nodes)
        self.features = Constant(raw_features(task)[self.first.senders])


class Attention(GATConv):
    def forward(self, inputs: Constant | Tensor, hop: InEdges) -> Tensor:
        values = (inputs @ self.lin.weight.T).view(-1, self.heads, self.out_channels)
        # One product gives both scores of every head.
        readers = [torch.block_diag(*vectors[0]) for vectors in (self.att_dst, self.att_src)]
        receivers, senders = (values.flatten(1) @ torch.cat(readers).T).chunk(2, dim=1)
        return attend(hop.links, receivers[hop.own], senders, values).flatten(1) + self.bias


class Mean(SAGEConv):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, root_weight=False)

    def forward(self, inputs: Constant | Tensor, hop: InEdges) -> Tensor:
        return hop.mean @ (inputs @ self.lin_l.weight.T) + self.lin_l.bias


class Baseline(nn.Module):
    def __init__(self, method: str, columns: int, width: int, classes: int) -> None:
        super().__init__()
        attentive = method == "gat"
        self.first = (
            Attention(columns, width // _HEADS, _HEADS) if attentive else Mean(columns, width)
        )
        self.activation = nn.ELU() if attentive else nn.ReLU()
        self.second = (Attention if attentive else Mean)(width, classes)

    def forward(self, around: Neighbourhood) -> Tensor:
        hidden = self.activation(self.first(around.features, around.first))
        return self.second(hidden, around.second)

    def probabilities(self, around: Neighbourhood) -> Matrix:
        with torch.no_grad():
            return self(around).softmax(dim=1).numpy()


def training(method: str, task: Task, width: int, rate: float, seed: int) -> Iterator[Baseline]:
    """One network, yielded again after each epoch of Adam on the task's labels, without end."""
    around, targets = Neighbourhood(task, task.labelled), torch.tensor(task.target.values).long()
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = Baseline(method, around.features.matrix.shape[1], width, task.target.width)
    optimiser = torch.optim.Adam(network.parameters(), rate, fused=True)
    while True:
        with torch.enable_grad():  # The caller may have turned gradients off.
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(around), targets).backward()
        optimiser.step()
        yield network
