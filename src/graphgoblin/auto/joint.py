"""The second search: experts on several views at once, which the first search has chosen."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from itertools import chain, combinations

import numpy as np
from scipy import sparse

from graphgoblin.auto import boosting
from graphgoblin.auto.attempts import Attempt, Family, Split, attempt, cross_fitted
from graphgoblin.auto.budget import FEW_LABELS
from graphgoblin.auto.families import LOCAL_WIDTH, bands, has_many_words, neighbours, sole
from graphgoblin.auto.kriging import kriging
from graphgoblin.auto.search import PROMISING_GAIN, is_solved
from graphgoblin.learners import designs
from graphgoblin.learners.iterative import ridges
from graphgoblin.learners.ridge import Linear
from graphgoblin.operators import walk
from graphgoblin.runtime.threads import computed_once, parallel_map
from graphgoblin.views.beliefs import ROUNDS, Beliefs
from graphgoblin.views.features import Extremes, FullRank, Own
from graphgoblin.views.labels import LabelBands, Propagated
from graphgoblin.views.structure import Degrees, Position, Role
from graphgoblin.views.view import Expert, Joined, View
from graphgoblin.views.workspace import Workspace

_BELIEF_DEGREE, _NODES_A_LABEL = 6, 10
_MOST_PATHS = 8
_MOST_TREE_OUTPUTS = 24
_POSITION_WIDTH = 32
_WORDS_PENALTY = 1.0


def joint_attempts(ranking: Sequence[Attempt], split: Split, degrees: Degrees) -> Iterator[Attempt]:
    """`ranking` is the first search's attempts, the best first."""
    space, best = split.space, ranking[0]
    own = [
        Own(name, max(2 * LOCAL_WIDTH, space.sketches[name].narrow))
        for name in ("X", "embedding")
        if name in space.sketches
    ]
    paths = [replace(view, width=LOCAL_WIDTH) for view in _best(ranking, "paths", _MOST_PATHS)]
    steps = [_side_by_side(Joined((*paths, *own)), split)] if paths else []
    if split.labels.log_prior is None and own and best.score.gain >= PROMISING_GAIN:
        steps.append(kriging(split, own[0]))
    steps += [_beliefs(ranking, split), _trees([*paths, *own], ranking, split, degrees)]
    # Each has stretches on one thread, which the others fill.
    return chain.from_iterable(parallel_map(list, steps, bulky=space.backend.large))


def _side_by_side(view: View, split: Split) -> Iterator[Attempt]:
    family = sole("joint kernel", view, designs.laplacian_kernel, "Kernel({})")
    yield attempt(family, None, split.frugal, tune=True)


def _trees(
    views: Sequence[View], ranking: Sequence[Attempt], split: Split, degrees: Degrees
) -> Iterator[Attempt]:
    space, best = split.space, ranking[0]
    first = None
    if has_many_words(space, split.budget):
        tried, first = _all_words(split)
        yield tried
    parts = tuple(dict.fromkeys([*views, *_surroundings(space, ranking, degrees)]))
    if (
        parts
        and split.budget.trees
        and len(space.shown.nodes) > FEW_LABELS
        and split.labels.contrast.shape[1] <= _MOST_TREE_OUTPUTS
        and not is_solved(best, split)
        and boosting.shows_promise(Joined(parts), split, best)
    ):
        if space.backend.graph and space.backend.entries and not space.backend.large:
            random = np.random.default_rng(split.seed)
            parts += (Position.of(space.graph, _POSITION_WIDTH, random),)
        yield from boosting.rounds(Joined(parts), split, best.score.gain, first)


def portable_trees(attempts: Sequence[Attempt], split: Split) -> list[Attempt]:
    """Where trees were grown on a table's columns, they are grown again on what needs no label."""
    view = next((each.view for each in attempts if each.family.name == "trees 1"), None)
    has_columns = any(sketch.narrow for sketch in split.space.sketches.values())
    if not (view and view.needs != "features" and has_columns):
        return []
    parts = tuple(part for part in view.leaves if part.needs == "features")
    return list(boosting.rounds(Joined(parts), split, np.inf))


def _has_faint_edges(ranking: Sequence[Attempt], split: Split) -> bool:
    """Whether beliefs may tell classes that the labels alone, spread along the edges, do not.

    Their Gaussian form needs several neighbours a node, and they learn from unlabelled nodes.
    """
    backend, best = split.space.backend, ranking[0]
    spread = max((each.score.gain for each in ranking if each.view.reads == "labels"), default=0)
    return (
        split.labels.log_prior is not None
        and backend.entries >= _BELIEF_DEGREE * backend.size
        and backend.size >= _NODES_A_LABEL * len(split.space.shown.nodes)
        and spread < max(best.score.gain / 2, len(split.rows) / 5)
        and not is_solved(best, split)
    )


def _beliefs(ranking: Sequence[Attempt], split: Split) -> Iterator[Attempt]:
    """More rounds, for as long as they raise the gain by a fifth."""
    if not _has_faint_edges(ranking, split):
        return
    family, tried = Family("beliefs", Beliefs, None), []
    for rounds in ROUNDS:
        tried.append(attempt(family, rounds, split, tune=False))
        if len(tried) > 1 and tried[-1].score.gain <= 1.2 * tried[-2].score.gain:
            break
    yield max(tried, key=lambda each: each.score.gain)


def _all_words(split: Split) -> tuple[Attempt, boosting.Experts]:
    """Ridge on every word, and the same without any folds, as experts with calibrated scores."""
    view, once = FullRank(), computed_once()
    rows = sparse.csr_array(view.rows(split.space))

    def fits(count: int) -> dict[boosting.Hidden, Linear]:
        """Without each choice of that many folds."""
        choices, labelled = (
            list(combinations(split.folds, count)),
            rows[split.space.sampled + split.rows],
        )
        masks = [split.folds.shown(*each) for each in choices]
        found = ridges(labelled, split.labels.contrast, masks, _WORDS_PENALTY)
        return dict(zip(choices, found, strict=True))

    folds = fits(1)
    mean = Linear(*(np.mean(each, 0) for each in zip(*map(astuple, folds.values()), strict=True)))
    tried = cross_fitted(sole("all words", view, None), [mean, *folds.values()], rows, split)
    factor = np.float32(tried.scale * tried.score.factor)

    def expert(hidden: boosting.Hidden) -> Expert:
        head = (once(2, lambda: fits(2)) if len(hidden) == 2 else folds).get(hidden, mean)
        return Expert(view, Linear(factor * head.weights, factor * head.offset), tried.name)

    return tried, expert


def _surroundings(space: Workspace, ranking: Sequence[Attempt], degrees: Degrees) -> Iterator[View]:
    """A node's neighbours' columns, its role, and the labels around it."""
    backend, sketch = space.backend, space.sketches.get("X")
    yield from _best(ranking, "labels along paths", _MOST_PATHS // 2)
    yield from (part for view in _best(ranking, "both ends", 1) for part in view.leaves)
    yield from _best(ranking, "merged propagation", 1)
    yield from _best(ranking, "merged position", 1)
    if not backend.entries:
        return
    if sketch:
        yield neighbours(space)
    if sketch and sketch.narrow:
        yield Extremes(min(sketch.narrow, LOCAL_WIDTH))
    yield Role(degrees)
    yield from _best(ranking[:3], "surroundings", 1)
    yield from _best(ranking, "propagation", 1)
    # On a dense graph, two hops are most of it.
    is_sparse = backend.graph and backend.entries < 10 * backend.size
    yield from [LabelBands(bands(2))] if is_sparse else [Propagated(walk(1)), Propagated(walk(2))]


def _best(ranking: Sequence[Attempt], family: str, count: int) -> list:
    return [each.view for each in ranking if each.family.name == family][:count]
