"""TS-GNN's network: two layers, 1 → 16 → 1 channels, on a stream of features and one of labels.

A layer gives each stream the sum of six convolutions G(H) = H W_self + A H W_neighbour. Their
inputs are the stream, its mean, and the other stream through each of four affine maps. A is P in
TS-Mean, and each G's own attention in TS-GAT.

The hidden features have nodes × columns × 16 values. As one channel enters them and one leaves,
they are made and used up a tile at a time, and only single channels travel along edges.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, pad

from graphgoblin.graph import Features, Matrix, dense
from graphgoblin.operators import multiply
from graphgoblin.published.conversions import Conversions
from graphgoblin.published.networks.hop import InEdges
from graphgoblin.published.networks.messages import attend
from graphgoblin.runtime.threads import blocks

WIDTH = 16
_TERMS = 6
_TILE_COLUMNS = 256
_TILE_VALUES = 1 << 14  # With all its channels, a tile stays in the processor's cache.


class Convolutions(nn.Module):
    """The six G's of one stream in one layer."""

    def __init__(self, inputs: int, outputs: int, attentive: bool) -> None:
        super().__init__()
        self.weights = _parameter((2, _TERMS, WIDTH), inputs)
        """W_self and W_neighbour. Their other axis has length 1."""
        self.attention = _parameter((2, _TERMS, outputs), outputs) if attentive else None
        """What scores the receiver and the sender of an edge."""

    def spread(
        self, hop: InEdges, values: Tensor, means: Tensor, terms: slice = slice(None)
    ) -> Tensor:
        """A H, for `values` of shape (senders, terms, any) and H's `means` over its middle axis."""
        if self.attention is None:
            return hop.mean @ values
        # Scores read H W_neighbour. The last layer has applied W_neighbour; the first has not.
        pending = self.weights[1] if self.attention.shape[2] > 1 else 1
        receivers, senders = means * (self.attention * pending).sum(dim=2)[:, None, terms]
        return attend(hop.links, receivers[hop.own], senders, values)


class TripleSymmetry(nn.Module):
    def __init__(self, attentive: bool) -> None:
        super().__init__()
        self.features = Convolutions(1, WIDTH, attentive)
        self.labels = Convolutions(1, WIDTH, attentive)
        self.output = Convolutions(WIDTH, 1, attentive)

    def forward(
        self, hops: tuple[InEdges, InEdges], features: Features, shown: Matrix, maps: Conversions
    ) -> Tensor:
        """The logits where `hops` end. `shown`, (nodes, classes), is one-hot on visible labels."""
        first, second = hops
        features, labels = features[first.senders], torch.from_numpy(shown[first.senders])
        hidden = self._hidden_labels(first, features, labels, maps)
        # Each G's two products with its last weights, shape (2, terms, nodes, classes).
        direct = torch.einsum("stk,ukc->stuc", self.output.weights[:, :2], hidden)
        pooled = direct[:, 1:].mean(dim=3, keepdim=True).expand_as(direct[:, 1:])
        converted = self._converted_features(first, features, labels, maps)
        own, sent = torch.cat([direct[:, :1], pooled, converted], dim=1).transpose(1, 2)
        return (own[second.own] + self.output.spread(second, sent, sent.mean(dim=2))).sum(dim=1)

    def _hidden_labels(
        self, hop: InEdges, features: Features, labels: Tensor, maps: Conversions
    ) -> Tensor:
        """Shape (nodes, channels, classes)."""
        converted = np.stack([multiply(features, each[:-1]) + each[-1] for each in maps.to_labels])
        pooled = labels.mean(dim=1, keepdim=True).expand_as(labels)
        terms = torch.stack([labels, pooled, *torch.from_numpy(converted)], dim=1)
        both = torch.stack([terms[hop.own], self.labels.spread(hop, terms, terms.mean(dim=2))])
        return gelu(torch.einsum("sutc,stk->ukc", both, self.labels.weights))

    def _converted_features(
        self, hop: InEdges, features: Features, labels: Tensor, maps: Conversions
    ) -> Tensor:
        """(X' ∗ W + b) times the last weights, shape (2, maps, nodes, classes)."""
        means = torch.from_numpy(np.asarray(features.mean(axis=1), np.float32))[:, None]
        narrow, widen = self._factors(hop, means, labels, maps)
        weights = self.features.weights
        entering = torch.cat([weights[:, 0], weights[:, 1:].flatten(0, 1)]).T
        leaving = self.output.weights[:, 2:].flatten(0, 1)
        reading = torch.from_numpy(maps.to_labels).repeat(2, 1, 1)
        total = leaving.sum(dim=1)[:, None, None] * reading[:, -1:]
        for columns in blocks(features.shape[1], _TILE_COLUMNS):
            block = torch.tensor(dense(features[:, columns]))
            spread = self.features.spread(hop, block[:, None], means, slice(1))[:, 0]
            wide, rows = torch.stack([block[hop.own], spread]), _TILE_VALUES // block.shape[1]
            widening, tiles = widen[..., columns].contiguous(), []
            for given, factors in zip(wide.split(rows, 1), narrow.split(rows, 1), strict=True):
                inputs = torch.cat([given, factors @ widening])
                outputs = leaving @ gelu(entering @ inputs.flatten(1))
                tiles.append(outputs.unflatten(1, inputs.shape[1:]) @ reading[:, columns])
            total = total + torch.cat(tiles, dim=1)
        return total.unflatten(0, (2, -1))

    def _factors(
        self, hop: InEdges, means: Tensor, labels: Tensor, maps: Conversions
    ) -> tuple[Tensor, Tensor]:
        """Two narrow factors of H and A H, for each input of the feature stream but X itself.

        Each such H is a linear map of [Y, 1, the mean of X], so A can be applied before the map.
        """
        signal = torch.cat([labels, torch.ones_like(means), means], dim=1)
        widen = pad(torch.from_numpy(maps.to_features), (0, 0, 0, 1, 1, 0))
        widen[0, -1] = 1
        copies = signal[:, None].expand(-1, len(widen), -1)
        spread = self.features.spread(hop, copies, signal @ widen.mean(dim=2).T, slice(1, None))
        return torch.cat([copies[hop.own], spread], dim=1).transpose(0, 1), widen.repeat(2, 1, 1)


def _parameter(shape: tuple[int, ...], inputs: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-(inputs**-0.5), inputs**-0.5))
