"""How well evidence predicts labels, through softmax(temperature × evidence + log prior)."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from graphgoblin.graph import Indices, Matrix, Vector

_NEWTON_STEPS = 12


@dataclass(frozen=True, eq=False)
class Labels:
    """Known classes, one for each row of the evidence that is fitted to them or scored on them."""

    targets: Indices
    class_sizes: Vector
    """Over all labelled nodes; a selection of the rows keeps them."""

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: Vector | slice) -> Labels:
        return replace(self, targets=self.targets[rows])

    @cached_property
    def one_hot(self) -> Matrix:
        return (self.targets[:, None] == np.arange(len(self.class_sizes))).astype(np.float32)

    @cached_property
    def log_prior(self) -> Vector:
        sizes = self.class_sizes + np.where(self.class_sizes > 0, 0.5, 1e-3)
        return np.log(sizes / sizes.sum()).astype(np.float32)

    @cached_property
    def scored(self) -> Indices:
        """Rows worth scoring. Without its only label, a class cannot be predicted at all."""
        return np.flatnonzero(self.class_sizes[self.targets] > 1)

    def contrast(self, evidence: Matrix) -> Matrix:
        """Evidence in units of each class's own spread, so that rare classes can be heard."""
        present = self.class_sizes > 0
        scaled = evidence * (present * np.exp(-self.log_prior / 2))
        mean = np.einsum("uc->u", scaled) / np.float32(present.sum())
        scaled -= mean[:, None]
        return scaled * present if not present.all() else scaled


@dataclass(frozen=True, eq=False)
class Score:
    """Both vectors have an entry for each label, which is 0 if the label is not scored."""

    temperature: float
    gains: Vector
    """Log-likelihood over that of the class prior, in nats."""
    right: Vector

    @cached_property
    def gain(self) -> float:
        return float(self.gains.sum())


def score(contrast: Matrix, labels: Labels, *, least_spread: float = 0) -> Score:
    """Score held-out evidence, shape (labels, classes), at its best temperature of 0 or more.

    Evidence that is faint on the labels may be loud elsewhere: `least_spread` says how loud.
    """
    rows = labels.scored
    gains, right = np.zeros(len(labels)), np.zeros(len(labels), bool)
    spread = float(np.sqrt(np.square(contrast[rows]).mean())) if len(rows) else 0.0
    if not spread > 1e-7:
        right[rows] = labels.targets[rows] == labels.log_prior.argmax()
        return Score(0.0, gains, right)
    spread = max(spread, least_spread)
    # Classes run down the columns, since NumPy reduces fastest over a short first axis.
    unit = np.ascontiguousarray(contrast[rows].T, np.float32) / np.float32(spread)
    true = (labels.targets[rows], np.arange(len(rows)))
    prior, pull = labels.log_prior[:, None], float(unit[true].sum())
    # A slight cost on the temperature keeps it finite where the labels are separable.
    temperature, cost = 0.5, 0.02
    for _ in range(_NEWTON_STEPS):
        weighted = np.exp(log_softmax(temperature * unit + prior, axis=0)) * unit
        mean = weighted.sum(axis=0)
        slope = pull - float(mean.sum()) - cost * temperature
        curvature = max(float(np.vdot(weighted, unit) - mean @ mean), 0) + cost
        previous = temperature
        temperature = min(max(temperature + slope / curvature, temperature / 8), temperature * 3)
        if abs(temperature - previous) < 0.02 * previous + 0.005:
            break
    logs = log_softmax(temperature * unit + prior, axis=0)
    gains[rows] = logs[true] - labels.log_prior[true[0]]
    right[rows] = logs.argmax(axis=0) == true[0]
    return Score(temperature / spread, gains, right)


def log_softmax(logits: Matrix, axis: int = -1) -> Matrix:
    """SciPy's, without the checks that take most of its time on small arrays."""
    shifted = logits - logits.max(axis=axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=axis, keepdims=True))
