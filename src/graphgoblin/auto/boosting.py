"""Boosted trees as experts: a pilot, a first round, and rounds that read the one before."""

from collections.abc import Iterator, Sequence

import numpy as np

from graphgoblin.auto.attempts import Attempt, Split, cross_fitted
from graphgoblin.auto.families import sole
from graphgoblin.graph import Matrix, Vector
from graphgoblin.learners.trees import Forest, boosted_trees, stopped_together
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.threads import parallel_map
from graphgoblin.views.predictions import EarlierRound
from graphgoblin.views.view import Expert, Joined, View

_PILOT_LABELS = 1600
_PILOT_TREES = 60
_PILOT_SHARE = 0.8
"""Trees go on if their pilot has this share of the best expert's gain on the same labels."""
_LEAST_GAIN = 2.0
_ROUND_GAIN = 1.03
"""A further round is tried if the last one multiplied the best gain by this much."""


def shows_promise(view: View, split: Split, best: Attempt) -> bool:
    report("trying boosted trees")
    hidden = ~split.folds.shown(0)
    pilot = np.flatnonzero(~hidden)[:_PILOT_LABELS]
    pilot = np.concatenate([pilot, np.flatnonzero(hidden)[: len(pilot) // 4]])
    rows = view.rows(split.space.hiding(0))[split.space.sampled :]
    forest, losses = boosted_trees(
        rows[pilot], split.labels.sample(pilot), ~hidden[pilot], split.seed, _PILOT_TREES
    )
    scores = forest.first(int(losses.argmin()) + 1)(rows[hidden])
    gain = split.labels[hidden].score(scores - scores.mean(axis=0)).gain
    return bool(gain >= max(_PILOT_SHARE * best.score.gains[hidden].sum(), _LEAST_GAIN))


def rounds(
    base: Joined, split: Split, to_beat: float, first: Sequence[Expert] = ()
) -> Iterator[Attempt]:
    """Each fold has a chain of experts that were not fitted on it. An attempt is their mean.

    The chains may start from some experts: that mean `first`, and then each fold's.
    """
    space, folds = split.space, list(split.folds)
    narrow = space.sketches["X"].narrow if "X" in space.sketches else 0
    is_deep = space.backend.entries > 0 and not space.backend.large
    experts, last_loss = first if is_deep else (), np.inf
    further = split.budget.depth if is_deep and len(split.rows) >= split.budget.depth_labels else 0
    for number in range(1, 2 + further):
        report(f"growing boosted trees: round {number}")
        readers = [EarlierRound(each, narrow) for each in experts]
        views = [Joined((*base.parts, each)) for each in readers] or [base] * (1 + len(folds))
        earlier = [_out_of_fold(readers[0], readers[1:], split)] if readers else []

        def grow(fold: int, earlier: list[Matrix] = earlier) -> tuple[Forest, Vector]:
            rows = np.hstack([base.rows(space.hiding(fold)), *earlier])[space.sampled :]
            fitted = split.folds.shown(fold)
            return boosted_trees(rows, split.labels, fitted, split.seed + fold, split.budget.trees)

        grown = parallel_map(grow, folds[:2])
        loss = sum(losses.min() for _, losses in grown)
        if loss > 0.99 * last_loss:  # Two folds are enough to tell that a round adds nothing.
            return
        forests = stopped_together(grown + parallel_map(grow, folds[2:]))
        heads = [Forest.mean(forests), *forests]
        paths = [part.name for part in base.parts if part.hops and part.reads != "labels"][:2]
        name = f"Trees({' | '.join([*paths, '…'])})" if paths else "Trees"
        title = f"{name}, round {number}" if number > 1 else name
        family = sole(f"trees {number}", views[0], None, title)
        tried = cross_fitted(family, heads, np.hstack([base.rows(space), *earlier]), split)
        yield tried
        if tried.score.gain < _ROUND_GAIN * to_beat:
            return
        to_beat, last_loss = tried.score.gain, loss
        experts = [Expert(*pair, tried.name) for pair in zip(views, heads, strict=True)]


def _out_of_fold(mean: View, chains: Sequence[View], split: Split) -> Matrix:
    """The probe's rows, where each labelled node's come from the chain that hid its fold."""
    space = split.space
    spaces = [space, *map(space.hiding, range(len(chains)))]
    rows, *hidden = parallel_map(
        lambda pair: pair[0].rows(pair[1]), zip([mean, *chains], spaces, strict=True)
    )
    for fold, each in enumerate(hidden):
        rows[space.folds == fold] = each[space.folds == fold]
    return rows
