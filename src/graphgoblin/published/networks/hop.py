"""The part of a graph that one layer reads, so that a network computes no row in vain."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from graphgoblin.graph import Indices, Sparse
from graphgoblin.published.networks.messages import Constant


@dataclass(frozen=True, eq=False)
class InEdges:
    """The edges into some nodes."""

    links: Sparse
    """Shape (nodes, senders)."""
    senders: Indices
    """The nodes and their neighbours."""
    own: Tensor
    """Each node's position among the senders."""

    @classmethod
    def into(cls, links: Sparse, nodes: Indices) -> "InEdges":
        rows = links[nodes]
        senders = np.union1d(rows.indices, nodes)
        return cls(rows[:, senders], senders, torch.tensor(np.searchsorted(senders, nodes)))

    @cached_property
    def mean(self) -> Constant:
        """P, from the senders to the nodes."""
        scale = 1 / np.maximum(np.diff(self.links.indptr), 1).astype(np.float32)
        return Constant(sparse.diags_array(scale, format="csr") @ self.links)


def two_hops(links: Sparse, nodes: Indices) -> tuple[InEdges, InEdges]:
    """What the first and the second layer read, for an output at `nodes`."""
    second = InEdges.into(links, nodes)
    return InEdges.into(links, second.senders), second
