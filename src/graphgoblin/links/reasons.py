"""Why a pair got its score: the Shapley value of each run of columns, from pairs without a link."""

from collections.abc import Iterator

import numpy as np

from graphgoblin.graph import Folds, Indices, Matrix, Vector
from graphgoblin.learners import importance
from graphgoblin.learners.designs import Scaler
from graphgoblin.learners.importance import held_out_parts
from graphgoblin.learners.ridge import ridge
from graphgoblin.learners.scoring import Labels
from graphgoblin.links.model import LinkPredictor, relative_columns
from graphgoblin.links.space import Batch, PairSpace, entries
from graphgoblin.links.views import Paired
from graphgoblin.targets import Classes
from graphgoblin.views.topics import Gain

_NAMED = 3
_ALONE, _LEAST_GAIN = 0.2, 10.0
"""A view helps by itself if it gains this share of what the best one does, and so many nats."""


def pair_gains(runs: list[Paired], rows: Matrix, linked: Vector, folds: Folds) -> tuple[Gain, ...]:
    """What helps on those pairs, when they are held out. The greatest first.

    Views of the links say much the same, so one that helps by itself may have a share of 0.
    """
    (runs, owners), labels = _grouped(runs), Labels.of(Classes(linked.astype(int), 2))
    if labels.target.sizes.min() < 2 or not folds.tested.any():
        return ()
    rows, none = Scaler.fit(rows)(rows), np.zeros(len(runs), bool)
    parts = held_out_parts(rows, owners, labels, folds, curved=True)
    found, _ = importance.shares(parts[:, folds.tested], labels[folds.tested], none, none)
    fits = (ridge(rows[:, owners == each], labels, tune=False) for each in range(len(runs)))
    alone = np.array([labels.score(fit.held_out).gain for fit in fits])
    gains = [
        Gain(run.topic, share, run.text, run.place.route)
        for run, share, gain in zip(runs, found.tolist(), alone, strict=True)
        if share or gain > max(_ALONE * alone.max(), _LEAST_GAIN)
    ]
    return tuple(sorted(gains, key=lambda gain: -gain.share))


def _grouped(runs: list[Paired]) -> tuple[list[Paired], Indices]:
    """One run for each topic, as a view's weightings share one, and each column's among those."""
    topics = list(dict.fromkeys(each.topic for each in runs))
    owners = np.repeat([topics.index(each.topic) for each in runs], [each.width for each in runs])
    firsts = [next(each for each in runs if each.topic == topic) for topic in topics]
    return firsts, np.append(owners, owners[relative_columns(runs)])


def shares(
    predictor: LinkPredictor, space: PairSpace, source: int, target: int, top: int
) -> tuple[float, Iterator[tuple[Paired, float, Indices, Vector]]]:
    """The baseline and, for each run: what it adds, the nodes behind most of that, and their parts.

    Each typical row becomes this pair's, one run at a time, in a random order of its own.
    """
    asked = entries(np.zeros(1, int), np.array([target]), (1, space.shape[1]))
    (row,), (is_near,) = predictor.asked(Batch(space, np.array([source])), asked, top)
    head, runs = predictor.near if is_near else predictor.far, predictor.reader.runs(space)
    runs, owners = _grouped(runs)
    typical = np.tile(head.typical if len(head.typical) else row, (4, 1))
    turns = np.random.default_rng(0).random((len(typical), len(runs))).argsort(axis=1)
    scores = [
        head(np.where(turns[:, owners] < done, row, typical)) for done in range(len(runs) + 1)
    ]
    sizes = np.take_along_axis(np.diff(np.array(scores, float), axis=0).T, turns, 1).mean(axis=0)

    def traced(run: Paired, size: float) -> tuple[Paired, float, Indices, Vector]:
        weights = np.maximum(run.between(source, target), 0) if run.between else np.zeros(0)
        nodes = np.argsort(-weights, kind="stable")[: min(_NAMED, np.count_nonzero(weights))]
        return run, size, nodes, size * weights[nodes] / (weights.sum() or 1)

    return float(scores[0].mean(dtype=float)), map(traced, runs, sizes.tolist())
