"""Forecasts on generated histories: the half-life found, the interval's coverage, and the cost."""

import re
import warnings
from collections.abc import Iterator
from datetime import timedelta
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import r2_score, roc_auc_score

import graphgoblin as gg
from graphgoblin.benchmarks.cost import Cost, in_a_new_process, measured
from graphgoblin.benchmarks.parts import Row, run_parts
from graphgoblin.synthetic.history import drifting, fading
from graphgoblin.synthetic.shop import shop

_CHURN = "COUNT(orders.*) = 0"
_SEEDS, _DATES = 4, 6


def found_half_life(result: gg.Result) -> float:
    """In days. A window counts for half its length."""
    (note,) = (each for each in result.summary()["notes"] if "tells most" in each)
    if not (match := re.search(r"(half-life|last) ([\d.,]+) (day|hour)", note)):
        return np.inf
    days = float(match[2].replace(",", "")) / (24 if match[3] == "hour" else 1)
    return days / 2 if match[1] == "last" else days


def half_lives(_: Path) -> Iterator[Row]:
    for planted in (1, 3, 7, 30, 90, 365):
        row = {"planted, days": str(planted)}
        for span in (200, 2000):
            result = gg.predict(gg.Tables(fading(planted, span)), "accounts.label", positive=1)
            row[f"found, labels over {span} days"] = f"{found_half_life(result):.3g}"
        yield row


def coverage(_: Path) -> Iterator[Row]:
    """How often the interval holds the metric of the period that follows."""
    for outcome, metric in ((_CHURN, "auc"), ("SUM(orders.amount)", "r2")):
        held, widths = [], []
        for seed, step in product(range(_SEEDS), range(1, _DATES + 1)):
            orders = drifting(600, seed=seed)
            date = orders["time"].dt.date().max() - timedelta(60 * step)  # type: ignore[operator]
            result = gg.forecast(
                orders,
                each="customer_id",
                outcome=outcome,
                horizon="30d",
                as_of=date,
                effort="fast",
            )
            later = orders.filter(pl.col("time").is_between(date, date + timedelta(30), "left"))
            spent = np.bincount(later["customer_id"], later["amount"], 600)[result.nodes]
            truth = (
                roc_auc_score(spent == 0, result.scores)
                if metric == "auc"
                else r2_score(spent, result.labels)
            )
            estimate = result.metrics[metric]
            held.append(estimate.low <= truth <= estimate.high)
            widths.append(estimate.high - estimate.low)
        yield {
            "metric": metric,
            "dates": str(len(held)),
            "held": f"{np.mean(held):.0%}",
            "mean width": f"{np.mean(widths):.3f}",
        }


def scale(_: Path) -> Iterator[Row]:
    costs = {size: in_a_new_process(_cost, size) for size in (100_000, 1_000_000)}
    for size, cost in costs.items():
        yield {
            "customers": f"{size:,}",
            "orders": f"{10 * size:,}",
            "processor seconds": f"{cost.cpu_seconds:.1f}",
            "ratio": f"{cost.cpu_seconds / costs[100_000].cpu_seconds:.1f}",
            "peak, GiB": f"{cost.peak_bytes / 2**30:.1f}",
        }


def _cost(customers: int) -> Cost:
    tables = gg.Tables(shop(customers).tables)
    with measured() as cost:
        ignored = ["fraud", "value", "name"]
        gg.forecast(tables, each="customers", outcome=_CHURN, horizon="30d", ignore=ignored)
    return cost


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    run_parts({each.__name__: each for each in (half_lives, coverage, scale)})
