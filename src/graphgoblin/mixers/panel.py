"""What the mixer of `auto` knows about the experts: their held-out records, and how they agree."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from graphgoblin.experts.candidate import Source
from graphgoblin.experts.scoring import Labels, score
from graphgoblin.graph import Indices, Matrix, Vector
from graphgoblin.mixers.stacking import Stack, stack
from graphgoblin.search.exploration import Attempt

RECORD_WIDTH = 23
_SEATS_A_FAMILY = 3
_MOST_STACKED_VALUES = 100_000
_MOST_RESCORED = 1500


@dataclass(frozen=True, eq=False)
class Panel:
    """The best attempts of each family, judged on some of the labels. Their order means nothing."""

    members: Indices
    """Positions among the attempts."""
    records: Matrix
    """(members, RECORD_WIDTH). No column names a family, a class or a feature."""
    agreement: Matrix
    """(members, members): the correlations of their evidence, which need no labels."""
    stack: Stack


class Judge:
    """Forms panels from one search's attempts."""

    def __init__(
        self, attempts: Sequence[Attempt], ranges: Mapping[Attempt, float], labels: Labels
    ) -> None:
        self.attempts, self.labels = attempts, labels
        self.unit = np.stack([attempt.unit for attempt in attempts])
        """(attempts, probe, classes)."""
        sample = self.unit[:, -1024:]
        flat = sample.reshape(len(attempts), -1)
        flat = flat / np.maximum(np.linalg.norm(flat, axis=1, keepdims=True), 1e-6)
        self._agreement = flat @ flat.T
        tries = Counter(attempt.family for attempt in attempts)
        self._traits = np.array(
            [
                _traits(attempt, ranges[attempt], tries[attempt.family], rows, labels)
                for attempt, rows in zip(attempts, sample, strict=True)
            ]
        )

    def panel(self, rows: Indices) -> Panel:
        """The panel that the labels in `rows`, which are all scored, would choose."""
        gains, right, temperatures = self._records(rows)
        members = self._seat(gains)
        gains, temperatures = gains[members], temperatures[members]
        stacked = rows[: max(_MOST_STACKED_VALUES // self.unit.shape[2], 2000)]
        held_out = self.unit[np.ix_(members, stacked)]
        fitted = stack(held_out, temperatures, gains * _ratio(stacked, rows), self.labels[stacked])
        agreement = self._agreement[np.ix_(members, members)]
        count = max(len(rows), 1)
        accuracy = right[members] / count
        share = fitted.weights / max(fitted.weights.sum(), 1e-6)
        prior, classes = self.labels.log_prior, np.count_nonzero(self.labels.class_sizes)
        entropy = -float(np.exp(prior) @ prior)
        columns = [
            gains / (count * entropy),
            np.arcsinh(gains) / 4,
            np.arcsinh(gains - gains.max()) / 4,
            np.tanh((gains - gains.max()) / np.sqrt(count) / 3),
            accuracy,
            accuracy - accuracy.max(),
            np.arcsinh(temperatures),
            np.arcsinh(fitted.weights),
            np.sqrt(share),
            agreement.mean(axis=1),
            agreement @ share,
            # The task. Past what pretraining saw, more labels or classes change nothing.
            np.log1p(min(len(rows), 1500)) / 4,
            np.log(np.clip(len(self.labels) / classes, 1, 300)) / 3,
            np.log(np.minimum(classes, 50)) / 2,
            _ratio(self.labels.scored, self.labels.targets),
            entropy / np.log(classes),
        ]
        records = np.column_stack([*np.broadcast_arrays(*columns), self._traits[members]])
        return Panel(members, records.astype(np.float32), agreement, fitted)

    def _records(self, rows: Indices) -> Matrix:
        """Each attempt's gain, number right and temperature on `rows`, shape (3, attempts)."""
        scores = [attempt.score for attempt in self.attempts]
        # Temperatures that were fitted to all labels would tell of those left out.
        if len(rows) < min(len(self.labels.scored), _MOST_RESCORED):
            labels = self.labels[rows]
            scores = [score(unit[rows], labels, least_spread=1) for unit in self.unit]
            rows = np.arange(len(rows))
        records = [
            (one.gains[rows].sum(), one.right[rows].sum(), one.temperature) for one in scores
        ]
        return np.array(records).T

    def _seat(self, gains: Vector) -> Indices:
        seats: Counter[object] = Counter()
        members = []
        for index in np.argsort(-gains, kind="stable"):
            seats[self.attempts[index].family] += 1
            if seats[self.attempts[index].family] <= _SEATS_A_FAMILY:
                members.append(index)
        return np.array(members)


def _traits(attempt: Attempt, hops: float, tries: int, unit: Matrix, labels: Labels) -> list[float]:
    """What can be said of an expert without scoring it."""
    choices = np.bincount(unit.argmax(axis=1), minlength=unit.shape[1]) / len(unit)
    return [
        *(attempt.candidate.reads == source for source in get_args(Source)),
        np.log1p(hops),
        np.log(tries) / 2,  # The best of many tries is flattered most.
        np.sqrt(np.square(unit).mean(axis=1)).mean(),  # Low if it speaks up for a few nodes only.
        np.minimum(choices, np.exp(labels.log_prior)).sum(),
    ]


def _ratio(part: Indices, whole: Indices) -> float:
    return len(part) / max(len(whole), 1)
