"""Fit a model of links on rehearsals, and score each hidden link by heads that never saw it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import partial
from itertools import product

import numpy as np

from graphgoblin.encoders.sketch import Sketch, sketches
from graphgoblin.graph import Folds, Indices, Matrix, Vector
from graphgoblin.graph.folds import NEVER
from graphgoblin.learners.ridge import Linear, ridge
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
from graphgoblin.links.space import Batch, PairSpace, Weighting, entries, rows_of
from graphgoblin.links.views import (
    Alike,
    Directions,
    EndDegrees,
    History,
    LowRank,
    PairView,
    Related,
    Walks,
)
from graphgoblin.operators.pruned import first_outside
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.threads import parallel_map
from graphgoblin.targets import Classes
from graphgoblin.views.paths import every_hop

_RANDOM = 4
"""One more bit of a matrix of pairs, in which the hidden links are those that are `ASKED`."""
_PARTS, _TREES, _SPLIT_ROWS = 3, 300, 40_000
_KEPT_SHARE, _NEGATIVES_A_POSITIVE, _MOST_ROWS = 0.25, 8, 200_000
_SKETCH_WIDTH, _SKETCHED_ROWS, _MOST_PATHS, _TYPICAL = 128, 50_000, 8, 32
_RARELY_RETURNED = 0.05


@dataclass(frozen=True, eq=False)
class HeldPairs:
    """Pairs of the rehearsals: hidden links, candidates and random pairs."""

    rows: Matrix
    rehearsals: Indices
    sources: Indices
    linked: Vector
    candidate: Vector
    random: Vector
    draws: Vector
    """Uniform, to thin the candidates by. Infinite for a pair that must not be learnt from."""
    counted: Vector
    """Whether it counts in the estimate."""
    popular_ranks: Vector
    """Its place in a list of the most popular targets, or 0."""


def fit(question: LinkQuestion, top: int, seed: int) -> tuple[LinkPredictor, LinkAssessment]:
    report("sketching the columns")
    found = _sketches(question, np.random.default_rng(seed))
    rehearsals = question.rehearsals(found, seed)
    space = question.space(found, seed)
    reader, pieces, population = PairReader(tuple(_views(space)), found), [], 0
    one_way = space.one_table and space.ages is None and _returned(space) > _RARELY_RETURNED
    for number, each in enumerate(rehearsals):
        report(f"looking for hidden links: round {number + 1}")
        held = partial(_held, reader, each, number, top, one_way)
        pieces += parallel_map(held, batches(len(each.sources), top))
        population += (
            len(each.sources) * len(each.space.popular) - each.space.taken[each.sources].nnz
        )
    held = HeldPairs(
        *(np.concatenate([getattr(one, part.name) for one in pieces]) for part in fields(HeldPairs))
    )
    del pieces

    report("growing boosted trees")
    folds, usable = _parts(held, forward=question.horizon is not None), np.isfinite(held.draws)
    hits, misses = (held.candidate & usable & each for each in (held.linked, ~held.linked))
    everyone = np.count_nonzero(misses & (held.draws < _KEPT_SHARE)) / _KEPT_SHARE
    share = min(_KEPT_SHARE, max(_NEGATIVES_A_POSITIVE * hits.sum(), 5000) / max(everyone, 1))
    near, near_scores = _fitted(held, hits | (misses & (held.draws < share)), share, folds, seed)
    share = max(np.count_nonzero(held.random & usable), 1) / max(population, 1)
    far, far_scores = _fitted(
        held, (held.linked | held.random) & usable, share, folds, seed, far=True
    )
    scores = np.where(held.candidate, near_scores, far_scores)
    tested = held.counted & (folds.numbers != NEVER)
    groups = held.rehearsals.astype(np.int64) * question.shape[0] + held.sources
    parts = groups, scores, held.linked, held.candidate, held.random, held.popular_ranks
    return LinkPredictor(reader, near, far), assess(*(each[tested] for each in parts), top)


def _sketches(question: LinkQuestion, random: np.random.Generator) -> dict[str, Sketch]:
    found = {}
    for name in dict.fromkeys([question.relation.source, question.relation.target]):
        table, rows = question.database.table(name), np.flatnonzero(question.present(name))
        if table.features is not None and len(rows) > 1:
            sample = table.features[np.sort(random.permutation(rows)[:_SKETCHED_ROWS])]
            if sketch := sketches(sample, table.blocks, _SKETCH_WIDTH, random, apart=False).get(
                "X"
            ):
                found[name] = sketch
    return found


def _views(space: PairSpace) -> Iterator[PairView]:
    links, relation = space.links(), space.relation
    weightings: list[Weighting] = [None] if space.ages is None else [4.0]
    if space.ages is None and np.ptp(space.links("weight").data) > 0:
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
        yield History()
    if space.sketches:
        yield EndColumns()
    yield from _paths(space)[:_MOST_PATHS]


def _paths(space: PairSpace) -> list[PairPath]:
    """Of up to three hops, the shortest first, which take some other relation."""
    database, relation = space.database, space.relation
    ends = {hop: hop.ends(database) for hop in every_hop(database)}
    found, level = [], [((), relation.source)]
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
    """A link is hidden with its reverse. So where links are returned (`one_way`), the pairs whose
    reverse is shown are never hidden links, and must not teach that."""
    space = rehearsal.space
    batch, random = (
        Batch(space, rehearsal.sources[part]),
        np.random.default_rng([space.seed, number, part.start]),
    )
    hidden, size = rehearsal.hidden[batch.sources], len(batch.sources)
    count = max(3 * hidden.nnz, size) if space.ages is None else 3 * size
    chance = entries(
        random.integers(size, size=count), random.choice(space.popular, count), hidden.shape
    ).sign()
    chance -= chance.multiply(hidden + batch.taken)
    pairs = reader.candidates(batch, top) + ASKED * hidden + _RANDOM * chance
    places, targets = rows_of(pairs), pairs.indices
    sources, draws = batch.sources[places], random.random(pairs.nnz, np.float32)
    linked, candidate, drawn = (has(pairs, bit) for bit in (ASKED, CANDIDATE, _RANDOM))

    draws[rehearsal.new[0][sources] | rehearsal.new[1][targets]] = np.inf
    if one_way:
        draws[space.links()[targets, sources] > 0] = np.inf
    stripped = rehearsal.stripped[0][sources] | rehearsal.stripped[1][targets]
    kept = (np.diff(hidden.indptr) > 0)[places] | drawn | (draws < _KEPT_SHARE)
    popular = first_outside(space.popular, batch.taken, np.full(size, max(top, 100)))
    ranks = np.zeros(pairs.nnz, np.float32)
    if linked.any():
        ranks[linked] = popular[places[linked], targets[linked]]
    columns = (
        np.full(pairs.nnz, number, np.int8),
        sources,
        linked,
        candidate,
        drawn,
        draws,
        ~(stripped & linked),
        ranks,
    )
    return HeldPairs(*(each[kept] for each in (reader.rows(batch, pairs), *columns)))


def _parts(held: HeldPairs, *, forward: bool) -> Folds:
    """Whole rehearsals, so that a link and its reverse stay together, or else whole sources."""
    if not (last := int(held.rehearsals.max())):
        return Folds(np.unique(held.sources, return_inverse=True)[1] % _PARTS, "group")
    if forward:
        return Folds(np.maximum(min(last, 2) - 1 - held.rehearsals, NEVER), "time")
    return Folds(held.rehearsals % _PARTS, "group")


def _fitted(
    held: HeldPairs, chosen: Vector, share: float, folds: Folds, seed: int, *, far: bool = False
) -> tuple[PairHead, Vector]:
    """A head on the `chosen` pairs, which have that `share` of the pairs that are not linked.

    Also the held-out scores of the pairs that it is for.
    """
    chosen = np.random.default_rng(seed).permutation(np.flatnonzero(chosen))[
        : _MOST_ROWS // (1 + 2 * far)
    ]
    rows, linked, own = held.rows[chosen], held.linked[chosen], folds[chosen]
    labels, typical = Labels.of(Classes(linked.astype(int), 2)), rows[~linked][:_TYPICAL]
    spreads = (
        np.maximum(rows.std(axis=0), 1e-6) if len(rows) else np.ones(rows.shape[1], np.float32)
    )

    def grown(shown: Vector, most: int) -> tuple[Linear, Forest, Vector]:
        head = ridge(rows[shown] / spreads, labels.sample(shown), 0.5, tune=False).head
        linear = Linear(head.weights[:, 1:] / spreads[:, None], head.offset[1:])
        return linear, *boosted_trees(
            np.hstack([rows, linear(rows)]), labels, shown, seed, most, _SPLIT_ROWS
        )

    def head(linear: Linear, forest: Forest, shown: Vector) -> PairHead:
        odds = (linked[shown].sum() + 0.5) / ((~linked[shown]).sum() + 0.5)
        margins = np.ascontiguousarray(np.diff(forest.leaves))
        return PairHead(
            linear,
            Forest(forest.columns, forest.thresholds, margins),
            float(np.log(odds * share)),
            typical,
        )

    masks = [own.shown(fold) for fold in folds]
    found = parallel_map(partial(grown, most=_TREES), masks)
    forests = stopped_together([each[1:] for each in found])
    scores = np.zeros(len(held.rows), np.float32)
    for fold, shown, (linear, *_), forest in zip(folds, masks, found, forests, strict=True):
        asked = np.flatnonzero((folds.numbers == fold) & (held.candidate != far))
        scores[asked] = head(linear, forest, shown)(held.rows[asked])
    everything = own.shown()
    linear, forest, _ = grown(everything, max(len(each.leaves) for each in forests) + 1)
    return head(linear, forest, everything), scores
