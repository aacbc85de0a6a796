"""The classes' shares among the unlabelled nodes, where the labels were not drawn in proportion.

If labels are drawn class by class, as with 50 of each, a class looks the same in both groups. So
the unlabelled nodes' log probabilities z are a mixture Σ_c π_c f_c(z) of the held-out labels'. With
f_c(z) ∝ exp(a z_c + b_c) f(z) for a free f, the shares π and the calibration a, b are estimated
together by maximum empirical likelihood (Qin 1999).
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import approx_fprime, minimize
from scipy.special import chdtrc, entr, rel_entr, softmax

from graphgoblin.graph import Indices, Matrix, Vector
from graphgoblin.targets import Classes, Ranking, Target
from graphgoblin.targets.statistics import kish

_MOST_CLASSES = 100
_FALSE_ALARMS, _FALSE_ALARMS_IF_EVEN = 0.001, 0.02
_LEAST_LEAD = 0.25
"""The least mean recall, on a scale from chance (0) to 1, from which shares are estimated."""
_LEAST_DIVERGENCE = 0.03
"""The least KL divergence of the shares, over the labels' entropy, that is corrected.

It is reached by 50% against 40%, or by 2% against 1%.
"""
_LEAST_DIVERGENCE_OF_SEVERAL = 0.2
"""With more classes, a mild correction gains accuracy but costs the small classes their F1."""
_SLOPE_SPREAD, _OFFSET_SPREAD = 0.3, 0.5
"""Standard deviations of the priors on log a and b."""
_TINY = 1e-6


@dataclass(frozen=True, eq=False)
class Shares:
    """The fitted shares. A `deviation` moves them that many standard errors from the labels'."""

    offsets: Vector
    """Added to the method's log probabilities, they give z."""
    parameters: Vector
    """log a, b and log π."""
    error: Vector
    """One standard error of the parameters, in the direction away from the labels' shares."""
    differ: bool
    """Whether the shares plainly differ from the labels' own."""

    def values(self, deviation: float = 0) -> Vector:
        return _unpacked(self.parameters + deviation * self.error)[2]

    def weights(self, target: Target, deviation: float = 0) -> Vector:
        """A weight for each label, with mean 1, that gives the labels these shares."""
        return self.values(deviation)[target.values] / target.baseline[target.values]

    def chances(self, probabilities: Matrix, deviation: float = 0) -> Matrix:
        """The unlabelled nodes' probabilities, calibrated."""
        slope, offsets, shares = _unpacked(self.parameters + deviation * self.error)
        logs = _logs(tilted(probabilities, self.offsets))
        return softmax(slope * logs + offsets + np.log(shares), axis=1)


def find_shares(
    target: Classes, held: Matrix, new: Matrix, groups: Indices | None = None
) -> Shares | None:
    """Estimate the shares from the probabilities of held-out and unlabelled nodes.

    None if nothing suggests that they differ from the labels' shares. A ranking with exactly as
    many positives as negatives does suggest it, as chance seldom gives that. The answer is the same
    for probabilities that were corrected already. The labels of one of the `groups` err together,
    so they count as one.
    """
    if target.width > _MOST_CLASSES or target.sizes.min() < 2:
        return None
    own = target.baseline
    # Sums over a row's few classes are far faster where each column lies together.
    held, new = np.asfortranarray(held), np.asfortranarray(new)
    offsets = offsets_for(held, own)
    held, new = tilted(held, offsets), tilted(new, offsets)
    is_even = isinstance(target, Ranking) and not np.ptp(target.sizes)
    level = _FALSE_ALARMS_IF_EVEN if is_even else _FALSE_ALARMS
    draws = len(held) if groups is None else kish(np.unique_counts(groups).counts)
    differ = _lead(target, held / own) >= _LEAST_LEAD and _chance_of_means(held, new, draws) < level
    if not differ and not is_even:
        return None
    logs = _logs(tilted(np.vstack([held, new]), -np.log(own)))
    cost = partial(_cost, logs=logs - logs.max(axis=1, keepdims=True), classes=target.values)
    start = np.concatenate([np.zeros(1 + target.width), np.log(own)])
    best = minimize(cost, start, jac=True, method="L-BFGS-B").x
    shares = _unpacked(best)[2]
    least = _LEAST_DIVERGENCE if target.width == 2 else _LEAST_DIVERGENCE_OF_SEVERAL
    differ &= bool(rel_entr(own, shares).sum() >= least * entr(own).sum())
    curvature = approx_fprime(best, lambda at: cost(at)[1], 1e-5)
    away = np.log(shares / own)
    away = np.append(np.zeros(1 + target.width), (away - away.mean()) / (np.ptp(away) + 1e-300))
    step = np.linalg.solve(curvature + 0.01 * np.eye(len(best)), away)
    return Shares(offsets - np.log(own), best, step / np.sqrt(max(away @ step, _TINY)), differ)


def tilted(probabilities: Matrix, offsets: Vector) -> Matrix:
    """The probabilities with `offsets` added to their logits: Bayes' rule for another prior."""
    odds = probabilities * np.exp(offsets - offsets.max())
    return odds / odds.sum(axis=1, keepdims=True)


def offsets_for(probabilities: Matrix, shares: Vector) -> Vector:
    """The offsets that tilt the probabilities to the mean `shares`, by iterative scaling."""
    offsets = np.zeros(len(shares))
    for _ in range(200):
        offsets += (step := _logs(shares) - _logs(tilted(probabilities, offsets).mean(axis=0)))
        if np.abs(step).max() < 1e-4:
            break
    return offsets


def _lead(target: Classes, scores: Matrix) -> float:
    recalls = np.bincount(target.values, scores.argmax(axis=1) == target.values) / target.sizes
    return float((recalls.sum() - 1) / (target.width - 1))


def _chance_of_means(held: Matrix, new: Matrix, draws: float) -> float:
    """The p-value of Hotelling's test for equal means, where `held` is worth so many `draws`."""
    difference = (held.mean(axis=0) - new.mean(axis=0))[1:]
    spread = np.mean([np.atleast_2d(np.cov(each.T[1:])) for each in (held, new)], axis=0)
    spread = spread * (1 / draws + 1 / len(new)) + _TINY * np.eye(len(difference))
    return float(chdtrc(len(difference), difference @ np.linalg.solve(spread, difference)))


def _cost(parameters: Vector, logs: Matrix, classes: Indices) -> tuple[float, Vector]:
    """The negative log posterior and its gradient. The first rows of `logs` are labelled.

    A row's likelihood is its class's density, or the mixture's, over that of all rows pooled.
    """
    slope, offsets, shares = _unpacked(parameters)
    known, sizes = len(classes), np.bincount(classes)
    counts = sizes + (len(logs) - known) * shares
    densities = np.exp(slope * logs + (offsets - offsets.max())) + 1e-300

    def mixture(rows: slice, weights: Vector) -> tuple[float, Vector, float]:
        """The log density of those rows, and its derivatives by the offsets and by the slope."""
        totals = densities[rows] @ weights
        by_slope = (densities[rows] * logs[rows]) @ weights @ (1 / totals)
        return np.log(totals).sum(), (1 / totals) @ densities[rows] * weights, by_slope

    own = logs[np.arange(known), classes].sum()
    mixed, pooled = mixture(slice(known, None), shares), mixture(slice(None), counts)
    likelihood = slope * own + sizes @ (offsets - offsets.max()) + mixed[0] - pooled[0]
    by_offset, by_slope = sizes + mixed[1] - pooled[1], own + mixed[2] - pooled[2]
    by_share = mixed[1] - pooled[1] * (1 - sizes / counts) + 1
    spreads = np.append(_SLOPE_SPREAD, np.full(len(shares), _OFFSET_SPREAD))
    standard = parameters[: len(spreads)] / spreads
    by_calibration = np.append(slope * by_slope, by_offset) - standard / spreads
    gradient = np.append(by_calibration, by_share - shares * by_share.sum())
    return standard @ standard / 2 - np.log(shares).sum() - likelihood, -gradient


def _unpacked(parameters: Vector) -> tuple[float, Vector, Vector]:
    offsets, logs = parameters[1:].reshape(2, -1)
    return np.exp(parameters[0]), offsets, softmax(logs)


def _logs(probabilities: Matrix) -> Matrix:
    return np.log(probabilities + _TINY)
