"""Boosted trees as experts: a pilot, a first round, and rounds that read the last one's predictions."""

from collections.abc import Iterator, Sequence

import numpy as np

from graphgoblin.auto.attempts import Attempt, Split
from graphgoblin.auto.budget import LARGE_GRAPH
from graphgoblin.auto.families import sole
from graphgoblin.graph import Matrix, Vector
from graphgoblin.learners.trees import Forest, boosted_trees, stopped_together
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.threads import parallel_map
from graphgoblin.views.predictions import EarlierRound
from graphgoblin.views.view import Expert, Joined, View

_PILOT_LABELS = 1600
_PILOT_TREES = 50
_PILOT_SHARE = 0.8
"""Trees go on if their pilot has this share of the best expert's gain on the same labels."""
_ROUND_GAIN = 1.03
"""A further round is tried if the last one multiplied the best gain by this much."""


def shows_promise(view: View, split: Split, best: Attempt) -> bool:
    report("trying boosted trees")
    hidden = split.folds == 0
    pilot = np.flatnonzero(~hidden)[:_PILOT_LABELS]
    pilot = np.concatenate([pilot, np.flatnonzero(hidden)[: len(pilot) // 4]])
    rows = view.rows(split.space.hiding(0))[split.space.sampled :]
    forest, losses = boosted_trees(
        rows[pilot], split.labels.sample(pilot), ~hidden[pilot], split.seed, _PILOT_TREES
    )
    scores = forest.first(int(losses.argmin()) + 1)(rows[hidden])
    gain = split.labels[hidden].score(scores - scores.mean(axis=0)).gain
    return bool(gain >= _PILOT_SHARE * best.score.gains[hidden].sum())


def rounds(base: Joined, split: Split, to_beat: float) -> Iterator[Attempt]:
    """Each fold has a chain of forests that were not fitted on it. An expert is their mean."""
    space, folds = split.space, np.unique(split.folds).tolist()
    narrow = space.sketches["X"].narrow if "X" in space.sketches else 0
    is_deep = space.backend.entries > 0 and space.backend.size < LARGE_GRAPH
    view, chains = base, [base] * len(folds)
    last, earlier = None, np.zeros((len(space.nodes), 0), np.float32)
    for number in range(1, 2 + split.budget.depth * is_deep):
        report(f"growing boosted trees: round {number}")
        if number > 1:
            earlier = _out_of_fold(view.parts[-1], [each.parts[-1] for each in chains], split)

        def grow(fold: int, earlier: Matrix = earlier) -> tuple[Forest, Vector]:
            rows = np.hstack([base.rows(space.hiding(fold)), earlier])[space.sampled :]
            fitted = split.folds != fold
            return boosted_trees(rows, split.labels, fitted, split.seed + fold, split.budget.trees)

        grown = parallel_map(grow, folds[:2])
        if last and sum(losses.min() for _, losses in grown) > 0.99 * last:
            return  # Two folds are enough to tell that this round adds nothing.
        last = sum(losses.min() for _, losses in grown)
        forests = stopped_together(grown + parallel_map(grow, folds[2:]))
        tried = _attempt(view, forests, np.hstack([base.rows(space), earlier]), number, split)
        yield tried
        if tried.score.gain < _ROUND_GAIN * to_beat:
            return
        to_beat = tried.score.gain
        view, *chains = (
            Joined((*base.parts, EarlierRound(Expert(each, head, tried.name), narrow)))
            for each, head in zip([view, *chains], [tried.head(), *forests], strict=True)
        )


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


def _attempt(view: View, forests: list[Forest], rows: Matrix, number: int, split: Split) -> Attempt:
    scored, mean = split.layout.scored, Forest.mean(forests)
    rows, folds = rows[scored], split.space.folds[scored]
    scores = np.empty((len(rows), mean.leaves.shape[2]), np.float32)
    for fold, forest in enumerate([mean, *forests], -1):
        scores[folds == fold] = forest(rows[folds == fold])
    paths = [part.name for part in view.parts if hasattr(part, "path")][:2]  # type: ignore[attr-defined]
    title = f"Trees({' | '.join([*paths, '…'])})" if paths else "Trees"
    title = title.replace("{", "{{").replace("}", "}}") + f", round {number}" * (number > 1)
    return Attempt.of(
        sole(f"trees {number}", view, None, title), None, view, lambda: mean, scores, split
    )
