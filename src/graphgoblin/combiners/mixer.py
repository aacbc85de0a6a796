"""The pretrained mixer: a set network over the experts' held-out records, and a gate at each node.

The network weighs the stack, which many labels make reliable, against a mixture of its own,
which draws on thousands of other tasks. `xp` is NumPy in prediction and torch in training.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from graphgoblin.combiners.stack import Stack
from graphgoblin.graph import Matrix
from graphgoblin.runtime.stored import stored

INPUTS = (
    # The expert's held-out record.
    "gain_over_entropy",
    "gain",
    "gain_behind_best",
    "gain_behind_best_in_errors",
    "accuracy",
    "accuracy_behind_best",
    "factor",
    # Its place among the others.
    "stack_weight",
    "stack_share",
    "mean_agreement",
    "agreement_with_stack",
    # The task.
    "labels",
    "labels_a_class",
    "classes",
    "scored_share",
    "class_balance",
    # What can be said of the expert without labels.
    "reads_features",
    "reads_structure",
    "reads_labels",
    "range",
    "tries",
    "evenness",
    "prior_overlap",
)
"""The rows of "embed", in the order of version 1 of the weights. None names a family or a class."""

_WIDTH = 32
_ROUNDS = 2
GATE_INPUTS = 4

SHAPES = {
    "embed": (len(INPUTS), _WIDTH),
    "embed.bias": (_WIDTH,),
    **{
        f"round{index}.{part}": (_WIDTH,) if part == "bias" else (_WIDTH, _WIDTH)
        for index in range(_ROUNDS)
        for part in ("own", "all", "alike", "bias")
    },
    "head.expert": (_WIDTH, 1 + GATE_INPUTS),
    "head.task": (_WIDTH, 4),
}


@dataclass(frozen=True, eq=False)
class Records:
    """What the mixer is told of some experts. Their order means nothing."""

    inputs: Matrix
    """Shape (experts, INPUTS)."""
    agreement: Matrix
    """The cosines between their scores, which need no labels."""
    stack: Stack
    log_prior: Matrix


@stored("mixture/1")
@dataclass(frozen=True, eq=False)
class Mixture:
    """At node u, expert i has the weight weights_i × exp(tanh(gates_i · what u shows of i))."""

    weights: Any
    gates: Any
    bias: Any
    """The log prior is part of it."""

    def scores(self, experts: Any, degrees: Any, xp: ModuleType = np) -> Any:
        """From the experts' scores, shape (experts, nodes, outputs), and centred log degrees."""
        return xp.einsum("eu,euc->uc", self.attention(experts, degrees, xp), experts) + self.bias

    def attention(self, experts: Any, degrees: Any, xp: ModuleType = np) -> Any:
        """Each expert's weight at each node, shape (experts, nodes)."""
        consensus = xp.einsum("e,euc->uc", self.weights, experts)
        squares = xp.einsum("euc,euc->eu", experts, experts) + 1e-6
        shared = xp.einsum("uc,uc->u", consensus, consensus) + 1e-6
        strength = xp.log(squares / experts.shape[2] + 0.05) / 2
        agreement = xp.einsum("euc,uc->eu", experts, consensus) / xp.sqrt(squares * shared)
        inputs = strength, agreement, degrees, degrees * degrees / 4
        gate = sum(self.gates[:, index, None] * each for index, each in enumerate(inputs))
        return self.weights[:, None] * xp.exp(xp.tanh(gate))


def mixture(tensors: Mapping[str, Any], records: Records, xp: ModuleType = np) -> Mixture:
    """Run the network. Permuting the experts permutes the weights and gates alike."""
    stack = records.stack
    inputs, agreement, stacked, bias, log_prior = (
        xp.asarray(array, dtype=xp.float32)
        for array in (
            records.inputs,
            records.agreement,
            stack.weights,
            stack.bias,
            records.log_prior,
        )
    )
    hidden = (inputs @ tensors["embed"] + tensors["embed.bias"]).clip(min=0)
    for index in range(_ROUNDS):
        views = {"own": hidden, "all": hidden.mean(0), "alike": agreement @ hidden / len(hidden)}
        update = sum(view @ tensors[f"round{index}.{name}"] for name, view in views.items())
        hidden = hidden + (update + tensors[f"round{index}.bias"]).clip(min=0)
    outputs = hidden @ tensors["head.expert"]
    shares = xp.exp(outputs[:, 0] - outputs[:, 0].max())
    shares = shares / shares.sum()
    # Each factor is in (0, 2), and 1 in an untrained network.
    of_stack, of_own, of_bias, of_prior = 1 + xp.tanh(shares @ hidden @ tensors["head.task"])
    weights = of_stack / 2 * stacked + of_own**2 / 4 * (1 + stacked.sum()) * shares
    return Mixture(weights, outputs[:, 1:], of_bias * bias + of_prior * log_prior)
