"""Histories in which it is known how far back to look."""

import numpy as np
import polars as pl
from scipy.special import expit

_EVENTS, _WEEKS = 60, 102
_START = np.datetime64("2010-01-01", "s")


def fading(
    half_life: float, span: float, size: int = 4000, seed: int = 0
) -> dict[str, pl.DataFrame]:
    """Accounts with a date each, and their events. The latest tenth of them have no label.

    The log odds of an account's label is a sum of its earlier events' values, each weighing
    2^(−age / half_life). Ages are spread evenly on a log scale, so they favour no half-life.

    Args:
        half_life: In days.
        span: The days over which the accounts' dates lie.
        size: The number of accounts.
        seed: The same seed gives the same tables.
    """
    random = np.random.default_rng(seed)
    dates = np.sort(random.uniform(0, span, size))
    owners = np.repeat(np.arange(size), _EVENTS)
    ages, values = 2 ** random.uniform(-4, 12, len(owners)), random.normal(size=len(owners))
    sums = np.bincount(owners, values * 2 ** (-ages / half_life))
    labels = (random.random(size) < expit(3 * sums / sums.std())).astype(float)
    labels[-size // 10 :] = np.nan
    events = {"account_id": owners, "time": _moments(dates[owners] - ages), "value": values}
    accounts = {"id": np.arange(size), "time": _moments(dates), "label": labels}
    return {"accounts": pl.DataFrame(accounts, nan_to_null=True), "events": pl.DataFrame(events)}


def drifting(size: int = 1500, seed: int = 0) -> pl.DataFrame:
    """Two years of orders. Each customer's rate wanders, and so does a factor common to all."""
    random = np.random.default_rng(seed)
    own, common = random.normal(size=size), 0.0
    found = []
    for week in range(_WEEKS):
        own = 0.98 * own + np.sqrt(1 - 0.98**2) * random.normal(size=size)
        common = 0.9 * common + 0.08 * random.normal()
        buyers = np.repeat(np.arange(size), random.poisson(0.15 * np.exp(own + common)))
        times = _moments(7 * (week + random.random(len(buyers))))
        amounts = random.lognormal(3, 0.5, len(buyers)).round(2)
        found.append(pl.DataFrame({"customer_id": buyers, "time": times, "amount": amounts}))
    return pl.concat(found)


def _moments(days: np.ndarray) -> np.ndarray:
    return (_START + (days * 86400).astype("m8[s]")).astype("M8[ms]")
