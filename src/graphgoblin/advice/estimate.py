"""How good the answers for the unlabelled nodes are, from the held-out predictions."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from graphgoblin.graph import Task
from graphgoblin.inference import Inference

# In the estimate, the method's own confidence counts for as much as this many held-out labels.
_CONFIDENCE_LABELS = 20


class Estimate(NamedTuple):
    """What to expect of a metric on the unlabelled nodes, with a 95% interval."""

    value: float
    low: float
    high: float


def metrics(task: Task, inference: Inference) -> dict[str, Estimate]:
    """Each of the target's metrics by name, the leading one first."""
    right = inference.held_out.argmax(axis=1) == task.targets
    right = right[task.class_sizes[task.targets] > 1]
    chances = inference.predictions.max(axis=1)
    others = np.delete(chances, task.labelled)
    confidence = np.clip((others if len(others) else chances).mean(), 0.01, 0.99)
    value = (right.sum() + _CONFIDENCE_LABELS * confidence) / (len(right) + _CONFIDENCE_LABELS)
    count = 1 / (1 / (len(right) + 5) + 1 / max(len(others), 5))
    low, high = betaincinv(value * count + 0.5, (1 - value) * count + 0.5, [0.025, 0.975])
    return {"accuracy": Estimate(float(value), float(min(low, value)), float(max(high, value)))}
