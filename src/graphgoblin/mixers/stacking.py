"""Non-negative stacking: the mixture of held-out evidence that best explains the labels."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize

from graphgoblin.experts.scoring import Labels, log_softmax
from graphgoblin.graph import Matrix, Vector

# Standard deviations of the Gaussian priors, which rule where labels are few.
_WEIGHT_SPREAD, _BIAS_SPREAD, _TRANSFER_SPREAD = 0.1, 0.3, 0.15
_MOST_TRANSFER_CLASSES = 32


@dataclass(frozen=True, eq=False)
class Stack:
    """With z = Σ_i weights_i × evidence_i, the logits are z + z transfer + bias + log prior.

    Least squares on one-hot labels hides a class that lies between two others, as ordered classes
    do. The transfer and the bias bring it back.
    """

    weights: Vector
    transfer: Matrix
    bias: Vector


def stack(evidence: Matrix, temperatures: Vector, gains: Vector, labels: Labels) -> Stack:
    """Fit to `evidence`, shape (experts, labels, classes), given each expert's score alone."""
    experts, count, classes = evidence.shape
    start = np.exp(log_softmax(gains / np.sqrt(max(count, 1))))
    design = evidence.transpose(0, 2, 1) * temperatures.astype(np.float32)[:, None, None]
    design = np.ascontiguousarray(design).reshape(experts, -1)
    one_hot = np.ascontiguousarray(labels.one_hot.T)
    # The bias moves a threshold, so it is measured against the size of the logits.
    size = max(float(np.linalg.norm(start @ design)) / np.sqrt(max(one_hot.size, 1)), 0.3)
    side = classes if classes <= _MOST_TRANSFER_CLASSES else 0
    centre = np.concatenate([start, np.zeros(classes + side**2)])
    spreads = [_WEIGHT_SPREAD, _BIAS_SPREAD * size, _TRANSFER_SPREAD]
    spread = np.repeat(spreads, [experts, classes, side**2])
    # The rarer a class, the further its threshold lies from where the log prior puts it.
    rarity = np.exp(-labels.log_prior) / classes * (labels.class_sizes > 1)
    spread[experts : experts + classes] *= np.sqrt(np.maximum(rarity, 1))

    def unpack(deviations: Vector) -> tuple[Vector, Vector, Matrix]:
        values = (centre + spread * deviations).astype(np.float32)
        transfer = values[experts + classes :].reshape(side, side)
        return values[:experts], values[experts : experts + classes], transfer

    def objective(deviations: Vector) -> tuple[float, Vector]:
        weights, bias, transfer = unpack(deviations)
        mixed = (weights @ design).reshape(classes, count)
        logits = mixed + (bias + labels.log_prior)[:, None]
        logits[:side] += transfer.T @ mixed[:side]
        logs = log_softmax(logits, axis=0)
        error = np.exp(logs) - one_hot
        slopes = [error.sum(axis=1), (mixed[:side] @ error[:side].T).ravel()]
        error[:side] += transfer @ error[:side]
        slope = np.concatenate([design @ error.ravel(), *slopes])
        loss = deviations @ deviations / 2 - (logs * one_hot).sum(dtype=float)
        return loss, spread * slope + deviations

    lowest = np.concatenate([-start / _WEIGHT_SPREAD, np.full(classes + side**2, -np.inf)])
    bounds = Bounds(lowest, np.inf)
    options = {"maxiter": 50, "ftol": 1e-5}
    best = minimize(objective, np.zeros(len(centre)), jac=True, bounds=bounds, options=options).x
    weights, bias, transfer = unpack(best)
    return Stack(np.maximum(weights, 0) * temperatures, np.pad(transfer, (0, classes - side)), bias)
