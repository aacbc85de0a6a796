"""Boosted trees as experts: a pilot, a first round, and rounds that read the one before."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from graphgoblin.auto.attempts import Attempt, Family, Split, cross_fitted
from graphgoblin.auto.families import sole
from graphgoblin.graph import Matrix, Vector
from graphgoblin.learners.trees import Forest, boosted_trees, stopped_together
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.threads import computed_once, parallel_map
from graphgoblin.views.predictions import EarlierRound
from graphgoblin.views.view import Expert, Joined, View

Hidden = tuple[int, ...]
"""None, one or two folds, in ascending order."""
Experts = Callable[[Hidden], Expert]
"""One expert, as it is fitted without some folds."""

_PILOT_LABELS = 1600
_PILOT_TREES, _ROOM_TREES = 60, 30
"""A tree sees a third of the columns, so it takes many to find two that matter only together."""
_PILOT_SHARE = 0.8
"""Trees go on if their pilot has this share of the best expert's gain on the same labels."""
_BAGGED_LABELS = 40_000
_LEAST_GAIN = 2.0
_ROUND_GAIN, _LEAST_ROOM = 1.03, 0.015
"""A further round needs the last to have multiplied the best gain by this, and this much room."""
_HASTE = 2
"""The pace of trees that only serve a choice or another forest, and answer for no node."""


def shows_promise(view: View, split: Split, best: Attempt) -> bool:
    report("trying boosted trees")
    fold = next(iter(split.folds))
    hidden = ~split.folds.shown(fold)
    pilot = np.flatnonzero(~hidden)[:_PILOT_LABELS]
    pilot = np.concatenate([pilot, np.flatnonzero(hidden)[: len(pilot) // 4]])
    rows = view.rows(split.space.hiding(fold))[split.space.sampled + split.rows]
    forest, losses = boosted_trees(
        rows[pilot],
        split.labels.sample(pilot),
        ~hidden[pilot],
        split.seed,
        _PILOT_TREES,
        pace=_HASTE,
    )
    scores = forest.first(int(losses.argmin()) + 1)(rows[hidden])
    gain = split.labels[hidden].score(scores - scores.mean(axis=0)).gain
    return bool(gain >= max(_PILOT_SHARE * best.score.gains[hidden].sum(), _LEAST_GAIN))


def rounds(
    base: Joined, split: Split, to_beat: float, first: Experts | None = None
) -> Iterator[Attempt]:
    """Each fold has a forest that was not fitted on it. An attempt is their mean.

    The first round may read the predictions of the experts `first`.
    """
    backend, folds = split.space.backend, list(split.folds)
    is_deep = backend.entries > 0 and not backend.large
    further = split.budget.depth if is_deep and len(split.rows) >= split.budget.depth_labels else 0
    paths = [part.name for part in base.parts if part.hops and part.reads != "labels"][:2]
    name = f"Trees({' | '.join([*paths, '…'])})" if paths else "Trees"
    inputs = _Inputs(base, split, first if is_deep else None)
    for number in range(1, 2 + further):
        report(f"growing boosted trees: round {number}")
        forests = stopped_together(parallel_map(inputs.grown, [(fold,) for fold in folds]))
        heads = [Forest.mean(forests), *forests]
        title = f"{name}, round {number}" if number > 1 else name
        family = sole(f"trees {number}", inputs.view(()), None, title)
        tried = cross_fitted(family, heads, inputs.rows(()), split)
        yield tried
        if number > further or tried.score.gain < _ROUND_GAIN * to_beat:
            return
        to_beat = tried.score.gain
        # The labels and the position are in the predictions by now, and only add noise again.
        base = Joined(tuple(part for part in base.parts if part.needs == "features"))
        inputs = _Inputs(base, split, partial(inputs.expert, heads, title))
        if _room(inputs, tried) < _LEAST_ROOM:
            return


def _room(inputs: "_Inputs", last: Attempt) -> float:
    """The share of the last round's held-out loss that a few trees on the new inputs take away.

    It only decides whether to go on, so it can do without a forest for each pair of folds.
    """
    split, labels = inputs.split, inputs.split.labels
    rows = inputs.rows(())[split.space.sampled + split.rows]
    start = last.scores[split.compared + split.rows] / (last.scale or 1)
    start += 0 if labels.log_prior is None else labels.log_prior

    def first_and_least(fold: int) -> tuple[float, float]:
        fitted, trees = split.folds.shown(fold), _ROOM_TREES
        losses = boosted_trees(rows, labels, fitted, split.seed, trees, start=start, pace=_HASTE)[1]
        return losses[0], losses.min()

    before, after = np.sum(parallel_map(first_and_least, list(split.folds)[:2]), axis=0)
    return float(1 - after / max(before, 1e-9))


def refitted(family: Family, split: Split) -> Attempt:
    """For a view that reads no hidden label: forests on all labels, as long as suits the folds.

    The mean of the folds' forests would not do forward in time, as none has seen the latest labels.
    """
    report("growing boosted trees")
    view, folds, labels = family.view(None), split.folds, split.labels
    rows = view.rows(split.space)[split.space.sampled + split.rows]

    def grown(fold: int) -> tuple[Forest, Vector]:
        used = np.flatnonzero((shown := folds.shown(fold)) | (folds.numbers == fold))
        seed = split.seed + fold
        return boosted_trees(rows[used], labels[used], shown[used], seed, split.budget.trees)

    forests = stopped_together(parallel_map(grown, list(folds)))
    # Gentle trees are a little better, and where the folds' were deeper it takes twice as many.
    count = max(*(len(one.leaves) * one.leaves.shape[1] // 32 for one in forests), 1)
    grow = partial(boosted_trees, rows, labels, folds.shown(), most=count, gentle=True)
    # On few labels a forest owes much to its seed, and several cost little.
    seeds = range(split.seed, split.seed + int(np.clip(_BAGGED_LABELS // len(rows), 1, 4)))
    head = Forest.mean([forest for forest, _ in parallel_map(grow, seeds)])
    scores = np.zeros((split.compared + len(rows), labels.contrast.shape[1]), np.float32)
    for fold, forest in zip(folds, forests, strict=True):
        scores[split.compared + split.rows[folds.hidden(fold)]] = forest(rows[folds.hidden(fold)])
    return Attempt.of(family, None, view, lambda: head, scores, split)


@dataclass(frozen=True, eq=False)
class _Inputs:
    """What one round's forests read: the base and, if there is one, an earlier round.

    A forest that hides the fold f learns from fold g's earlier predictions. Had those seen f's
    labels, the forest could read the labels back out of them. So they come from an expert that
    hid both f and g.
    """

    base: Joined
    split: Split
    earlier: Experts | None
    _once: Callable[..., Any] = field(default_factory=computed_once)

    def view(self, hidden: Hidden) -> Joined:
        return Joined((*self.base.parts, self._reader(hidden))) if self.earlier else self.base

    def rows(self, hidden: Hidden) -> Matrix:
        """At the probe. No row depends on the labels of its own fold, or of those `hidden`."""
        space = self.split.space
        rows = self.base.rows(space.hiding(*hidden))
        if not self.earlier:
            return rows

        def read(fold: int) -> Matrix:
            """Of a pair, one stays in view: to hide three would take forests for every three."""
            blind = {hidden[fold % len(hidden)]} if hidden else set()
            return self._read(hidden if fold in hidden else tuple(sorted({*blind, fold})))

        earlier = self._read(hidden).copy()
        folds = list(self.split.folds)
        for fold, each in zip(folds, parallel_map(read, folds), strict=True):
            earlier[space.folds == fold] = each[space.folds == fold]
        return np.hstack([rows, earlier])

    def grown(
        self, hidden: Hidden, most: int | None = None, pace: int = 1
    ) -> tuple[Forest, Vector]:
        split, rows = self.split, self.rows(hidden)[self.split.space.sampled + self.split.rows]
        fitted, seed = split.folds.shown(*hidden), split.seed + hidden[0]
        return boosted_trees(
            rows, split.labels, fitted, seed, most or split.budget.trees, pace=pace
        )

    def expert(self, heads: Sequence[Forest], name: str, hidden: Hidden) -> Expert:
        """`heads` are the mean and each fold's. A pair's is grown when it is asked for."""
        if len(hidden) < 2:
            place = 1 + list(self.split.folds).index(hidden[0]) if hidden else 0
            return Expert(self.view(hidden), heads[place], name)
        forest, _ = self.grown(hidden, len(heads[1].leaves) // _HASTE + 1, _HASTE)
        return Expert(self.view(hidden), forest, name)

    def _reader(self, hidden: Hidden) -> EarlierRound:
        earlier, sketch = self.earlier, self.split.space.sketches.get("X")
        assert earlier is not None
        narrow = sketch.narrow if sketch else 0
        return self._once(hidden, lambda: EarlierRound(earlier(hidden), narrow))

    def _read(self, hidden: Hidden) -> Matrix:
        return self._reader(hidden).rows(self.split.space.hiding(*hidden))
