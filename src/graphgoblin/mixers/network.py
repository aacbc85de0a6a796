"""The pretrained mixer of `auto`: a set network over a panel of experts, and a gate for each node.

The network weighs the stack, which many labels make reliable, against a mixture of its own,
which draws on thousands of other tasks. `xp` is NumPy in prediction and torch in training.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

import numpy as np

from graphgoblin.mixers.panel import RECORD_WIDTH, Panel

_WIDTH = 32
_ROUNDS = 2
_CUES = 4

SHAPES = {
    "embed": (RECORD_WIDTH, _WIDTH),
    "embed.bias": (_WIDTH,),
    **{
        f"round{index}.{part}": (_WIDTH,) if part == "bias" else (_WIDTH, _WIDTH)
        for index in range(_ROUNDS)
        for part in ("own", "all", "alike", "bias")
    },
    "head.expert": (_WIDTH, 1 + _CUES),
    "head.task": (_WIDTH, 4),
}


@dataclass(frozen=True, eq=False)
class Mixture:
    """As a `Stack`, but at node u expert i has the weight weights_i × exp(tanh(gates_i · cues))."""

    members: Any
    weights: Any
    gates: Any
    transfer: Any
    bias: Any
    """The log prior is part of it."""

    def logits(self, unit: Any, degrees: Any, xp: ModuleType = np) -> Any:
        """From unit evidence, shape (members, nodes, classes), and standardised log degrees."""
        mixed = xp.einsum("eu,euc->uc", self.attention(unit, degrees, xp), unit)
        return mixed + mixed @ self.transfer + self.bias

    def attention(self, unit: Any, degrees: Any, xp: ModuleType = np) -> Any:
        """Each expert's weight at each node, shape (members, nodes)."""
        consensus = xp.einsum("e,euc->uc", self.weights, unit)
        squares = xp.einsum("euc,euc->eu", unit, unit) + 1e-6
        shared = xp.einsum("uc,uc->u", consensus, consensus) + 1e-6
        cues = (
            xp.log(squares / unit.shape[2] + 0.05) / 2,  # How strongly the expert speaks here,
            xp.einsum("euc,uc->eu", unit, consensus) / xp.sqrt(squares * shared),  # and agrees.
            degrees,
            degrees * degrees / 4,
        )
        gate = sum(self.gates[:, index, None] * cue for index, cue in enumerate(cues))
        return self.weights[:, None] * xp.exp(xp.tanh(gate))

    def pruned(self, most: int, least_share: float) -> Mixture:
        """Without the minor experts, which would cost as much to apply as the others."""
        order = np.argsort(-self.weights, kind="stable")[:most]
        kept = order[
            self.weights[order] >= min(least_share * self.weights.sum(), self.weights.max())
        ]
        weights = self.weights[kept] * (self.weights.sum() / self.weights[kept].sum())
        return replace(self, members=self.members[kept], weights=weights, gates=self.gates[kept])


def mixture(
    tensors: Mapping[str, Any], panel: Panel, log_prior: Any, xp: ModuleType = np
) -> Mixture:
    """Run the network. Permuting the panel permutes the weights and gates alike."""
    records, agreement, stacked, transfer, bias, log_prior = (
        xp.asarray(array, dtype=xp.float32)
        for array in (
            panel.records,
            panel.agreement,
            panel.stack.weights,
            panel.stack.transfer,
            panel.stack.bias,
            log_prior,
        )
    )
    hidden = (records @ tensors["embed"] + tensors["embed.bias"]).clip(min=0)
    for index in range(_ROUNDS):
        views = {"own": hidden, "all": hidden.mean(0), "alike": agreement @ hidden / len(hidden)}
        update = sum(view @ tensors[f"round{index}.{name}"] for name, view in views.items())
        hidden = hidden + (update + tensors[f"round{index}.bias"]).clip(min=0)
    outputs = hidden @ tensors["head.expert"]
    shares = xp.exp(outputs[:, 0] - outputs[:, 0].max())
    shares = shares / shares.sum()
    # Each factor is in (0, 2), and 1 in an untrained network.
    stack_weight, own_weight, correction, prior = 1 + xp.tanh(
        shares @ hidden @ tensors["head.task"]
    )
    weights = stack_weight / 2 * stacked + own_weight**2 / 4 * (1 + stacked.sum()) * shares
    bias = correction * bias + prior * log_prior
    return Mixture(panel.members, weights, outputs[:, 1:], correction * transfer, bias)
