"""The estimate for dated examples: how each later period was predicted from the earlier ones.

Metrics drift, so the estimate m is a weighted mean over the periods, whose weights w halve with
each quarter of the periods back. If the periods' metrics have the variance s², the next period's
lies within m ± t s √(1 + Σ w²). A few periods say little of s², so it is shrunk towards the
variance that sampling alone would give.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from graphgoblin.graph import Indices, Matrix, Task, Vector
from graphgoblin.graph.examples import FORECASTS, PREVIOUS
from graphgoblin.runtime.stored import stored
from graphgoblin.targets import Estimate, Predictions, Target

_FEWEST_LABELS, _FEWEST_PERIODS, _MOST_PERIODS = 150, 3, 18
_PRIOR_PERIODS, _PRIOR_RATIO = 3, 0.35
"""The prior on s²: this many periods, with this share of the variance of sampling alone.

The share is under 1 because the same customers recur from one period to the next.
"""
_ERRORS = ("mae", "rmse")


@stored("backtest/1")
@dataclass(frozen=True, eq=False)
class Backtest:
    starts: tuple[float, ...]
    """The first date of each period."""
    sizes: tuple[int, ...]
    values: dict[str, tuple[float, ...]]
    """Each metric in each period."""
    unchanged: dict[str, tuple[float, ...]]
    """For a forecast: the same, had every outcome been taken to stay as in the last period."""


def backtest(
    task: Task, held: Predictions, new: Predictions | None
) -> tuple[Backtest, dict[str, Estimate]]:
    """The metrics of each period, and the estimate. `task` has only the held-out examples."""
    target, dates = task.target, np.asarray(task.examples.dates)
    answers, periods = target.decide(held, held).values, _periods(dates, target)

    def measured(held: Predictions, answers: Vector, new: Predictions | None) -> dict[str, Matrix]:
        """Shape (periods, 3): each metric's value and the ends of its interval."""
        found = [target[rows].metrics(held[rows], answers[rows], new, 1.0) for rows in periods]
        # Without new rows, the top of a small period is named by that period's own size.
        names = [name for name in found[0] if all(name in each for each in found)]
        return {name: np.array([each[name] for each in found]) for name in names}

    found, unchanged = measured(held, answers, held if new is None else new), {}
    if (naive := _unchanged(task)) is not None:
        naive_held = replace(held, matrix=naive)
        answers = naive.argmax(axis=1) if target.width > 1 else naive[:, 0]
        alike = None if new is None else Predictions.of(np.resize(naive, new.matrix.shape))
        unchanged = measured(naive_held, answers, naive_held if alike is None else alike)
        # Its 0s and 1s are no probabilities, by which its accuracy could be corrected.
        if "accuracy" in unchanged:
            unchanged["accuracy"] = measured(naive_held, answers, None)["accuracy"]
    record = Backtest(
        tuple(float(dates[rows].min()) for rows in periods),
        tuple(map(len, periods)),
        *({name: tuple(each[name][:, 0].tolist()) for name in each} for each in (found, unchanged)),
    )
    overlap = task.examples.horizon / max(np.ptp(record.starts) / max(len(periods) - 1, 1), 1e-9)
    apart = len(periods) / min(max(overlap, 1), len(periods))
    return record, {name: _next_period(name, each, apart) for name, each in found.items()}


def recent_mean(values: Sequence[float] | Vector) -> float:
    """The mean of a metric over consecutive periods, with more weight on the later ones."""
    return float(_weights(len(values)) @ values)


def _weights(count: int) -> Vector:
    weights = np.exp2(np.arange(count) / max(count / 4, 1.5))
    return weights / weights.sum()


def _periods(dates: Vector, target: Target) -> list[Indices]:
    """Periods of similar size, which split no date. One whose labels are all alike is merged."""
    count = np.clip(len(dates) // _FEWEST_LABELS, _FEWEST_PERIODS, _MOST_PERIODS)
    distinct, numbers = np.unique(dates, return_inverse=True)
    if len(distinct) > count:
        numbers = np.searchsorted(np.sort(dates), dates) * count // len(dates)
    periods: list[Indices] = []
    for rows in (np.flatnonzero(numbers == each) for each in np.unique(numbers)):
        varied = (np.ptp(target.matrix[each], axis=0).any() for each in (rows, *periods[-1:]))
        if all(varied) or not periods:
            periods.append(rows)
        else:
            periods[-1] = np.append(periods[-1], rows)
    return periods


def _next_period(name: str, periods: Matrix, apart: float) -> Estimate:
    """The estimate for the next period. `apart` counts the periods whose horizons don't overlap."""
    values, sampling = periods[:, 0], np.square(np.diff(periods[:, 1:]) / (2 * 1.96)).mean()
    seen = values.var() * apart + _PRIOR_PERIODS * _PRIOR_RATIO * sampling
    freedom, mean = apart - 1 + _PRIOR_PERIODS, recent_mean(values)
    doubt = np.square(_weights(len(values))).sum() * len(values) / apart
    reach = float(stdtrit(freedom, 0.975) * np.sqrt(seen / freedom * (1 + doubt)))
    least, most = (-np.inf, 1) if name == "r2" else (0, np.inf) if name in _ERRORS else (0, 1)
    return Estimate(mean, max(mean - reach, least), min(mean + reach, most))


def _unchanged(task: Task) -> Matrix | None:
    """The predictions of "the same as last period". Without a last outcome, a blind guess."""
    if task.table.name != FORECASTS or PREVIOUS not in task.table.amounts:
        return None
    last = task.table.amounts[PREVIOUS][task.labelled].astype(float)
    last = np.where(np.isnan(last), task.target.baseline[-1], last)
    return np.column_stack([1 - last, last])[:, -task.target.width :]
