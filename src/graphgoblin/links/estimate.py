"""How well hidden links were found, among all targets, and by popularity alone."""

from dataclasses import dataclass

import numpy as np

from graphgoblin.graph import Indices, Vector
from graphgoblin.links.model import ranked
from graphgoblin.runtime.stored import stored
from graphgoblin.targets.statistics import Estimate, Statistic

_INFLATION = 3.0
"""A factor on the variance: lists share a graph and heads, and a link may count at both ends."""
_OPTIMISM = 3.0
"""The low end of an interval is lowered by this many standard errors.

The folds of one graph share its chance patterns, such as a few triangles too many, and the heads
can learn those.
"""


@stored("links.assessment/1")
@dataclass(frozen=True, eq=False)
class LinkAssessment:
    figures: dict[str, tuple[float, float, float]]
    baseline: dict[str, float]
    """What a list of the most popular targets gets."""
    hidden: int
    """How many links were looked for."""

    @property
    def metrics(self) -> dict[str, Estimate]:
        return {name: Estimate(*each) for name, each in self.figures.items()}


def assess(
    lists: Indices,
    scores: Vector,
    linked: Vector,
    candidate: Vector,
    random: Vector,
    popular_ranks: Vector,
    *,
    top: int,
) -> LinkAssessment:
    """The metrics of held-out pairs. Each array has an entry for each pair.

    `lists` says which list a pair belongs to, in ascending order. A hidden link that is no
    candidate counts as missed, as it would be in a real list.
    """
    places, ranks = np.flatnonzero(candidate), np.zeros(len(lists))
    order, sorted_ranks = ranked(lists[places], scores[places])
    ranks[places[order]] = sorted_ranks
    owners = np.unique(lists[linked], return_inverse=True)[1]
    found = _of_lists(owners, ranks[linked], top)
    others = np.sort(scores[random])
    below = others.searchsorted(scores[linked]) + others.searchsorted(scores[linked], "right")
    found["auc"] = (below + 1) / (2 * len(others) + 2)
    means = {name: Statistic.ratio(each, 1.0, np.ones(len(each))) for name, each in found.items()}
    figures = {}
    for name, each in means.items():
        value, low, high = each.estimate(_INFLATION)
        error = float(np.sqrt(value * (1 - value) / linked.sum()))
        figures[name] = value, max(low - _OPTIMISM * error, 0), high
    popular = _of_lists(owners, popular_ranks[linked], top)
    baseline = {name: float(each.mean()) for name, each in popular.items()}
    return LinkAssessment(figures, baseline, int(linked.sum()))


def _of_lists(owners: Indices, ranks: Vector, top: int) -> dict[str, Vector]:
    """Each list's figures, from the rank of each of its hidden links, which is 0 if it has none."""
    ranks, counts = np.where(ranks > 0, ranks, np.inf), np.bincount(owners)
    ideal = np.cumsum(1 / np.log2(np.arange(top) + 2))[np.minimum(counts, top) - 1]
    best = np.zeros(len(counts))
    np.maximum.at(best, owners, 1 / ranks)
    return {
        f"recall_at_{top}": np.bincount(owners, ranks <= top) / counts,
        f"ndcg_at_{top}": np.bincount(owners, (ranks <= top) / np.log2(ranks + 1)) / ideal,
        "mrr": best,
    }
