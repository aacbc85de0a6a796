"""Fit a model of links on rehearsals, and score each hidden link by heads that never saw it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from graphgoblin.encoders.sketch import Sketch, sketches
from graphgoblin.errors import InputError
from graphgoblin.graph import Folds, Indices, Matrix, Vector
from graphgoblin.learners.logistic import logistic_ridge
from graphgoblin.learners.ridge import Linear
from graphgoblin.learners.scoring import Labels
from graphgoblin.learners.trees import Forest, boosted_trees, stopped_together
from graphgoblin.links.context import EndColumns, PairPath
from graphgoblin.links.estimate import LinkAssessment, assess
from graphgoblin.links.model import (
    ASKED,
    CANDIDATE,
    LinkPredictor,
    PairHead,
    PairReader,
    batches,
    has,
)
from graphgoblin.links.question import LinkQuestion, Rehearsal
from graphgoblin.links.reasons import pair_gains
from graphgoblin.links.space import Batch, PairSpace, Weighting, entries, rows_of
from graphgoblin.links.views import (
    Alike,
    Directions,
    EndDegrees,
    LowRank,
    PairView,
    PastLinks,
    Related,
    Walks,
)
from graphgoblin.operators.pruned import first_outside
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.threads import parallel_map
from graphgoblin.targets import Classes
from graphgoblin.views.hop import Path
from graphgoblin.views.paths import every_hop

_RANDOM = 4
"""The bit that marks random pairs in a matrix of pairs. Hidden links are marked `ASKED`."""
_PARTS, _PENALTY, _TREES, _SPLIT_ROWS = 3, 30, 300, 40_000
_KEPT_SHARE, _MISSES_A_HIT, _RANDOM_A_SOURCE, _MOST_ROWS = 0.25, 6, 6, 200_000
_FAR_HITS, _WEIGHED_PAIRS = 20_000, 8000
_MOST_A_SOURCE = 12
"""At most this many of a source's hidden links are learnt from, since all lists count alike."""
_SKETCH_WIDTH, _SKETCHED_ROWS, _MOST_PATHS, _TYPICAL = 128, 50_000, 8, 32
_RARELY_RETURNED = 0.05
_REPEATS = 1.25
"""With more edges a link than this, their number is worth reading as a weight."""


class HeldPairs(NamedTuple):
    """Pairs of the rehearsals: hidden links, candidates and random pairs."""

    rows: Matrix
    rehearsals: Indices
    sources: Indices
    counts: Indices
    """How many hidden links the pair's source has."""
    fair: Vector
    """Whether its source was drawn at random, and not for having a hidden link."""
    linked: Vector
    candidate: Vector
    random: Vector
    draws: Vector
    """A uniform draw, by which pairs are subsampled. Infinite if it must not be learnt from."""
    counted: Vector
    """Whether it counts in the estimate."""
    popular_ranks: Vector
    """Its place in a list of the most popular targets, or 0."""

    def outcomes(self, scores: Vector, tested: Vector | bool = True) -> list[Vector]:
        """What `assess` reads, for the pairs that are `tested`."""
        lists = self.rehearsals.astype(np.int64) << 32 | self.sources
        parts = lists, scores, self.linked, self.candidate, self.random, self.popular_ranks
        return [each[self.counted & tested] for each in parts]


def fit(question: LinkQuestion, top: int, seed: int) -> tuple[LinkPredictor, LinkAssessment]:
    report("sketching the columns")
    found = _sketches(question, np.random.default_rng(seed))
    rehearsals = question.rehearsals(found, seed)
    space = question.space(found, seed)
    reader, pieces, free, hidden = PairReader(tuple(_views(space)), found), [], 0.0, 0
    one_way = space.one_table and space.ages is None and _returned(space) > _RARELY_RETURNED
    for number, each in enumerate(rehearsals):
        report(f"looking for hidden links: round {number + 1}")
        pieces += _pieces(reader, each, number, top, one_way)
        free, hidden = free + each.free_pairs, hidden + each.hidden.nnz
    held = _joined(pieces)
    del pieces
    folds = _parts(held, forward=question.horizon is not None)
    if not (held.linked & held.counted & folds.tested).any():
        raise InputError(
            "There are too few links to hide any and learn from them. Give more edges."
        )

    report("growing boosted trees")
    runs = reader.runs(space)
    of_source = np.repeat([each.of_source for each in runs], [each.width for each in runs])
    of_source = np.pad(of_source, (0, held.rows.shape[1] - len(of_source)))
    near, near_scores, chosen = _near(held, of_source, folds, seed)
    far, far_scores = _far(held, max(free / hidden, 1), folds, seed)
    scores = np.where(held.candidate, near_scores, far_scores)
    parts = held.outcomes(scores, folds.tested)
    some = np.random.default_rng(seed).permutation(np.flatnonzero(chosen))[:_WEIGHED_PAIRS]
    gains = pair_gains(runs, held.rows[some], held.linked[some], folds[some])
    predictor = LinkPredictor(reader, near, far, gains)
    return predictor, assess(*parts, top=top)


def tested(predictor: LinkPredictor, rehearsal: Rehearsal, number: int, top: int) -> list[Vector]:
    """The outcomes of a rehearsal that had no part in the fit."""
    held = _joined(_pieces(predictor.reader, rehearsal, number, top, one_way=False))
    return held.outcomes(
        np.where(held.candidate, predictor.near(held.rows), predictor.far(held.rows))
    )


def _pieces(
    reader: PairReader, each: Rehearsal, number: int, top: int, one_way: bool
) -> list[HeldPairs]:
    held = partial(_held, reader, each, number, top, one_way)
    return parallel_map(held, batches(len(each.sources), top))


def _joined(pieces: list[HeldPairs]) -> HeldPairs:
    return HeldPairs(*map(np.concatenate, zip(*pieces, strict=True)))


def _sketches(question: LinkQuestion, random: np.random.Generator) -> dict[str, Sketch]:
    found = {}
    for name in dict.fromkeys([question.relation.source, question.relation.target]):
        table, rows = question.database.table(name), np.flatnonzero(question.present(name))
        if table.features is not None and len(rows) > 1:
            sample = table.features[np.sort(random.permutation(rows)[:_SKETCHED_ROWS])]
            made = sketches(sample, table.blocks, _SKETCH_WIDTH, random, apart=False)
            if "X" in made:
                found[name] = made["X"]
    return found


def _views(space: PairSpace) -> Iterator[PairView]:
    links, relation = space.links(), space.relation
    weightings: list[Weighting] = [None] if space.ages is None else [4.0]
    repeated = len(relation.starts) * (1 if relation.directed else 2) > _REPEATS * links.nnz
    is_weighted = space.ages is None and (repeated or relation.weights is not None)
    if is_weighted and np.ptp(space.links("weight").data) > 0:
        weightings.append("weight")
    yield EndDegrees()
    yield LowRank(int(np.clip(links.nnz // 32_000 * 16, 64, 256)), weightings[0])
    for weighting in weightings:
        yield from (Alike(weighting), Related(weighting))
        if space.one_table:  # Where nodes have few links, walks must be long to get anywhere.
            yield Walks(12 if links.nnz < 6 * space.shape[0] else 5, weighting)
    if space.one_table and relation.directed:
        yield Directions()
    if space.ages is not None:
        yield PastLinks()
    if space.sketches:
        yield EndColumns()
    yield from _paths(space)[:_MOST_PATHS]


def _paths(space: PairSpace) -> list[PairPath]:
    """The paths of up to three hops that take some other relation, the shortest first."""
    database, relation = space.database, space.relation
    ends = {hop: hop.ends(database) for hop in every_hop(database)}
    found: list[Path] = []
    level: list[tuple[Path, str]] = [((), relation.source)]
    for _ in range(3):
        pairs = product(level[:200], ends.items())
        level = [((*path, hop), end) for (path, at), (hop, (start, end)) in pairs if start == at]
        found += [path for path, end in level if end == relation.target]
    return [PairPath(path) for path in found if any(hop.relation != relation.name for hop in path)]


def _returned(space: PairSpace) -> float:
    """The share of the directed links that have a reverse."""
    links = space.links()
    return space.relation.directed * links.multiply(links.T).nnz / links.nnz


def _held(
    reader: PairReader, rehearsal: Rehearsal, number: int, top: int, one_way: bool, part: slice
) -> HeldPairs:
    """The pairs of one batch of a rehearsal's sources.

    A link is hidden together with its reverse, so a pair whose reverse is shown is never a hidden
    link. With `one_way`, such pairs are not learnt from, as they would teach that links are never
    returned.
    """
    space = rehearsal.space
    random = np.random.default_rng([space.seed, number, part.start])
    batch, fair = Batch(space, rehearsal.sources[part]), rehearsal.fair[part]
    hidden = rehearsal.hidden[batch.sources]
    counts, starts = np.diff(hidden.indptr), np.flatnonzero(fair).repeat(_RANDOM_A_SOURCE)
    chance = entries(starts, random.choice(space.popular, len(starts)), hidden.shape).sign()
    chance -= chance.multiply((hidden + batch.taken).sign())
    pairs = reader.candidates(batch, top) + ASKED * hidden + _RANDOM * chance
    places, targets = rows_of(pairs), pairs.indices
    sources, draws = batch.sources[places], random.random(pairs.nnz, np.float32)
    linked, candidate, drawn = (has(pairs, bit) for bit in (ASKED, CANDIDATE, _RANDOM))

    draws[rehearsal.new[0][sources] | rehearsal.new[1][targets]] = np.inf
    if one_way and pairs.nnz:
        draws[space.links()[targets, sources] > 0] = np.inf
    stripped = rehearsal.stripped[0][sources] | rehearsal.stripped[1][targets]
    ranks = np.zeros(pairs.nnz, np.float32)
    if linked.any():
        popular = first_outside(space.popular, batch.taken, np.full(len(fair), max(top, 100)))
        ranks[linked] = popular[places[linked], targets[linked]]
    held = HeldPairs(
        rows=reader.rows(batch, pairs),
        rehearsals=np.full(pairs.nnz, number, np.int8),
        sources=sources,
        counts=counts[places],
        fair=fair[places],
        linked=linked,
        candidate=candidate,
        random=drawn,
        draws=draws,
        counted=~(stripped & linked),
        popular_ranks=ranks,
    )
    kept = (held.counts > 0) | drawn | (draws < _KEPT_SHARE)
    return HeldPairs(*(each[kept] for each in held))


def _parts(held: HeldPairs, *, forward: bool) -> Folds:
    """Folds of whole rehearsals, to keep a link with its reverse, or else of whole sources."""
    if not (last := int(held.rehearsals.max())):
        return Folds(np.unique(held.sources, return_inverse=True)[1] % _PARTS, "group")
    if forward:
        return Folds.forward(-held.rehearsals.astype(float), 4 * last).last(2)
    return Folds(held.rehearsals % _PARTS, "group")


def _near(
    held: HeldPairs, of_source: Vector, folds: Folds, seed: int
) -> tuple[PairHead, Vector, Vector]:
    """The head for candidates, its held-out scores, and a mask of the pairs that taught it.

    Each source gives it misses in proportion to its hidden links, so that it learns the order
    within a list. A `level` for the source then adds how many links it is likely to lack.
    """
    usable, counts = held.candidate & np.isfinite(held.draws), np.maximum(held.counts, 1)
    shares = np.minimum(held.counts, _MOST_A_SOURCE) * usable
    hits = held.linked & (held.draws < shares / counts)
    rate = max(_MISSES_A_HIT * hits.sum(), 5000) / max(shares.sum(), 1)
    chosen = hits | (~held.linked & (held.draws < shares * min(rate, 1 / _MOST_A_SOURCE)))
    head, scores = _fitted(held, chosen, held.candidate, folds, seed)

    fair = np.flatnonzero(usable & held.fair & (held.linked | (held.draws < _KEPT_SHARE)))
    fair = np.random.default_rng(seed).permutation(fair)[:_MOST_ROWS]
    rows, start = held.rows[fair], head(held.rows[fair]) - np.float32(np.log(_KEPT_SHARE))
    level = logistic_ridge(rows * of_source, held.linked[fair], 1, start)
    return replace(head, level=level), scores + level(held.rows)[:, 0], chosen


def _far(held: HeldPairs, pairs: float, folds: Folds, seed: int) -> tuple[PairHead, Vector]:
    """The head for other pairs, fitted on hidden links against random pairs.

    `pairs` is the number of free pairs for each hidden link, to which the odds are calibrated.
    """
    hits = held.linked & (held.draws < _FAR_HITS / held.linked.sum())
    chosen = hits | (held.random & np.isfinite(held.draws))
    head, scores = _fitted(held, chosen, ~held.candidate, folds, seed)
    shift = np.float32(np.log(pairs * (hits.sum() + 1) / (chosen.sum() - hits.sum() + 1)))
    level = replace(head.level, offset=head.level.offset + shift)
    return replace(head, level=level), scores - shift


def _fitted(
    held: HeldPairs, chosen: Vector, asked: Vector, folds: Folds, seed: int
) -> tuple[PairHead, Vector]:
    """A head on the `chosen` pairs, and held-out scores of those that are `asked`."""
    chosen = np.random.default_rng(seed).permutation(np.flatnonzero(chosen))[:_MOST_ROWS]
    rows, linked, own = held.rows[chosen], held.linked[chosen], folds[chosen]
    labels, typical = Labels.of(Classes(linked.astype(int), 2)), rows[~linked][:_TYPICAL]
    level = Linear(np.zeros((rows.shape[1], 1), np.float32), np.zeros(1, np.float32))

    def grown(shown: Vector, most: int) -> tuple[Linear, Forest, Vector]:
        linear = logistic_ridge(rows[shown], linked[shown], _PENALTY)
        both = np.hstack([rows, odds := linear(rows)])
        start = odds * np.array([-0.5, 0.5], np.float32)
        return linear, *boosted_trees(both, labels, shown, seed, most, _SPLIT_ROWS, start)

    def head(linear: Linear, forest: Forest) -> PairHead:
        margins = np.ascontiguousarray(np.diff(forest.leaves))
        return PairHead(linear, replace(forest, leaves=margins), level, typical)

    found = parallel_map(partial(grown, most=_TREES), [own.shown(fold) for fold in folds])
    forests = stopped_together([each[1:] for each in found])
    scores = np.zeros(len(held.rows), np.float32)
    for fold, (linear, *_), forest in zip(folds, found, forests, strict=True):
        part = np.flatnonzero((folds.numbers == fold) & asked)
        scores[part] = head(linear, forest)(held.rows[part])
    linear, forest, _ = grown(own.shown(), max(len(each.leaves) for each in forests) * 5 // 4 + 1)
    return head(linear, forest), scores
