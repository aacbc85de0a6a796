"""Experts on several views at once, which the first search has chosen: a ridge, trees, and depth."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from graphgoblin.auto.attempts import Attempt, Split, attempt
from graphgoblin.auto.budget import FEW_LABELS, LARGE_GRAPH
from graphgoblin.auto.families import LOCAL_WIDTH, bands, neighbours, sole
from graphgoblin.auto.search import ranked
from graphgoblin.graph import Indices, Matrix
from graphgoblin.learners import designs
from graphgoblin.learners.trees import Forest, boosted_trees
from graphgoblin.operators import Step, walk
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.threads import parallel_map
from graphgoblin.views.features import Extremes, FarBands, Own
from graphgoblin.views.labels import LabelBands, Propagated
from graphgoblin.views.paths import PathFeatures, PathLabels
from graphgoblin.views.predictions import EarlierRound
from graphgoblin.views.structure import Degrees, Position, Role
from graphgoblin.views.view import Expert, Joined, View

_MOST_PATHS = 8
_MOST_TREE_OUTPUTS = 24
_PILOT_LABELS = 1500
_PILOT_TREES = 60
_PILOT_SHARE = 0.8
"""Trees go on if their pilot has this share of the best expert's gain on the same labels."""
_DEPTH_GAIN = 1.02
"""A further round must multiply the gain by this much."""


def joint_attempts(
    attempts: Sequence[Attempt], tried: Sequence[Attempt], split: Split, degrees: Degrees
) -> Iterator[Attempt]:
    space, outputs = split.space, split.labels.contrast.shape[1]
    order = [each for _, each in ranked(attempts) + ranked(tried)]
    best = order[0]
    if outputs > _MOST_TREE_OUTPUTS:
        return
    own = [
        Own(name, max(2 * LOCAL_WIDTH, space.sketches[name].narrow))
        for name in ("X", "embedding")
        if name in space.sketches
    ]
    paths = [replace(view, width=LOCAL_WIDTH) for view in _best(order, PathFeatures, _MOST_PATHS)]
    labels = [*_best(order, Propagated, 1), *_best(order, PathLabels, _MOST_PATHS // 2)]
    near: list[View] = []
    if space.backend.entries:
        near = [neighbours(space)] * ("X" in space.sketches) + [Role(degrees)]
    if paths:
        view = Joined((*own, *paths))
        yield attempt(sole("joint paths", view, designs.standard_ridge), None, split, tune=True)
        yield attempt(
            sole("joint kernel", view, designs.laplacian_kernel, "Kernel({})"),
            None,
            split,
            tune=True,
        )
    if labels and own and split.labels.log_prior is None:
        view = Joined((*own, *near, *labels, Propagated(walk(1, Step(weighted=True)))))
        yield attempt(sole("joint", view, designs.standard_ridge), None, split, tune=True)
    if (
        len(space.shown.nodes) <= FEW_LABELS
        or not split.budget.trees
        or best.score.gain < 8
        or best.score.merits.mean() > 0.985
    ):
        return
    if space.backend.entries:
        if "X" in space.sketches and space.sketches["X"].narrow:
            near.append(Extremes(min(space.sketches["X"].narrow, LOCAL_WIDTH)))
        near += _best(order[:3], FarBands, 1)
        labels.append(
            LabelBands(bands(2))
            if space.backend.graph and space.backend.entries < 50 * space.backend.size
            else Propagated(walk(1))
        )
    if not (parts := (*paths, *own, *near, *labels)):
        return
    view = Joined(parts)
    if _pilot_gain(view, split) < _PILOT_SHARE * best.score.gains[_pilot_rows(split)[1]].sum():
        return
    if space.backend.graph and space.backend.entries and space.backend.size < LARGE_GRAPH:
        view = Joined((*parts, Position.of(space.graph, 16, np.random.default_rng(split.seed))))
    yield from _rounds(view, split, best.score.gain)


def _best(order: Sequence[Attempt], kind: type, count: int) -> list[View]:
    return [each.view for each in order if isinstance(each.view, kind)][:count]


def _pilot_rows(split: Split) -> tuple[Indices, Indices]:
    """The labels to fit on, and those to score."""
    hidden = split.folds == 0
    return np.flatnonzero(~hidden)[:_PILOT_LABELS], np.flatnonzero(hidden)[:_PILOT_LABELS]


def _pilot_gain(view: View, split: Split) -> float:
    report("trying boosted trees")
    fitted, hidden = _pilot_rows(split)
    rows = view.rows(split.space.hiding(0))[split.space.sampled :]
    forest = boosted_trees(rows[fitted], split.labels[fitted], split.seed, _PILOT_TREES)
    return split.labels[hidden].score(forest(rows[hidden])).gain


def _rounds(base: Joined, split: Split, to_beat: float) -> Iterator[Attempt]:
    """Trees, and then trees that also read the last round's predictions, for as long as that helps.

    Each fold has a chain of experts that never saw its labels. The final expert is their mean.
    """
    space, folds = split.space, np.unique(split.folds).tolist()
    narrow = space.sketches["X"].narrow if "X" in space.sketches else 0
    deep = space.backend.entries and space.backend.size < LARGE_GRAPH
    view, chains, previous = base, [base] * len(folds), 0.0
    for depth in range(1 + split.budget.depth * bool(deep)):
        report(f"growing boosted trees: round {depth + 1}")
        extra = np.zeros((len(space.nodes), 0), np.float32)
        if depth:
            extra = view.parts[-1].rows(space)
            for fold, rows in zip(
                folds,
                parallel_map(lambda fold: chains[fold].parts[-1].rows(space.hiding(fold)), folds),
                strict=True,
            ):
                extra[space.folds == fold] = rows[space.folds == fold]
        whole = np.hstack([base.rows(space), extra])

        def grow(fold: int, extra: Matrix = extra) -> Forest:
            fitted = np.flatnonzero(split.folds != fold)
            rows = np.hstack([base.rows(space.hiding(fold)), extra])[space.sampled + fitted]
            return boosted_trees(rows, split.labels[fitted], split.seed + fold, split.budget.trees)

        forests = parallel_map(grow, folds)
        mean = Forest.mean(forests)
        scores = np.empty((len(whole), mean.leaves.shape[2]), np.float32)
        scores[: space.sampled] = mean(whole[: space.sampled])
        for fold, forest in zip(folds, forests, strict=True):
            scores[space.folds == fold] = forest(whole[space.folds == fold])
        title = "Trees({})" if depth == 0 else f"Trees({{}}), round {depth + 1}"
        family = sole(f"trees {depth + 1}", view, None, title)
        tried = Attempt.of(
            family, None, view, lambda mean=mean: mean, scores[split.layout.scored], split
        )
        if tried.score.gain <= previous:
            return
        yield tried
        if tried.score.gain < max(_DEPTH_GAIN * previous, 0.95 * to_beat):
            return
        previous = tried.score.gain
        view, *chains = (
            Joined((*base.parts, EarlierRound(Expert(each, head, ""), narrow)))
            for each, head in zip([view, *chains], [mean, *forests], strict=True)
        )
