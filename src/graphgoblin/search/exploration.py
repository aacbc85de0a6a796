"""Try every family's starting points, climb within those that show promise, and race the best."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphgoblin.experts.candidate import Candidate, Family
from graphgoblin.experts.scoring import Labels, Score, score
from graphgoblin.experts.workspace import Workspace
from graphgoblin.graph import Matrix
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.threads import parallel_map

# An attempt shows promise if it has this share of the best gain, and this many nats of its own.
_PROMISING_SHARE = 0.45
_PROMISING_GAIN = 8.0
_PROMOTIONS_A_FAMILY = 2


@dataclass(frozen=True, eq=False)
class Attempt:
    family: Family
    point: Any
    candidate: Candidate
    scale: float
    """What gives the contrast of the candidate's evidence a mean square of 1 over the probe."""
    unit: Matrix
    """That contrast, so scaled."""
    score: Score

    @classmethod
    def of(cls, family: Family, point: Any, labels: Labels, count: int) -> Attempt:
        report(f"trying experts: {family.name}")
        candidate = family.fit(point, count)
        contrast = labels.contrast(candidate.evidence)
        spread = float(np.sqrt(np.square(contrast).mean()))
        scale = 1 / spread if spread > 1e-5 else 0.0  # Do not magnify mere rounding.
        unit = contrast * np.float32(scale)
        scored = score(unit[: len(labels)], labels, least_spread=1)
        return cls(family, point, candidate, scale, unit, scored)


def explore(families: Sequence[Family], workspace: Workspace) -> list[Attempt]:
    """Every point that was tried, each fitted on all labels or, if it lost the race, on a few."""
    labels, budget, bulky = workspace.labels, workspace.budget, workspace.graph.large
    count = workspace.pilot if len(labels) > 1.5 * workspace.pilot else len(labels)
    attempts: list[Attempt] = []
    queue = [(family, point) for family in families for point in family.starts]
    most = len(queue) + budget.refinements
    while queue:
        attempts += parallel_map(
            lambda entry: Attempt.of(*entry, labels, count), queue, bulky=bulky
        )
        queue = _next_points(attempts)[: most - len(attempts)]
    if count == len(labels):
        return attempts
    winners = _promising(attempts, _PROMOTIONS_A_FAMILY)[: budget.promotions]
    refits = parallel_map(
        lambda won: Attempt.of(won.family, won.point, labels, len(labels)), winners, bulky=bulky
    )
    promoted = dict(zip(winners, refits, strict=True))
    return [promoted.get(attempt, attempt) for attempt in attempts]


def _promising(attempts: list[Attempt], most_a_family: int) -> list[Attempt]:
    """The best first."""
    ranked = sorted(attempts, key=lambda attempt: -attempt.score.gain)
    floor = max(_PROMISING_SHARE * ranked[0].score.gain, _PROMISING_GAIN)
    places: Counter[Family] = Counter()
    promising = []
    for attempt in ranked:
        places[attempt.family] += 1
        if attempt.score.gain >= floor and places[attempt.family] <= most_a_family:
            promising.append(attempt)
    return promising


def _next_points(attempts: list[Attempt]) -> list[tuple[Family, Any]]:
    """The untried points around the best attempt of the best family that still has some."""
    tried = {(attempt.family, attempt.point) for attempt in attempts}
    for leader in _promising(attempts, 1):
        nearby = [(leader.family, point) for point in leader.family.around(leader.point)]
        if untried := [entry for entry in nearby if entry not in tried]:
            return untried
    return []
