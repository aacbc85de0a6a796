"""A model of links. It is plain data, and is applied to a space.

    candidates(u) = what each view proposes, and some popular targets
    log odds(u, v) = head(views(u, v)), with one head for the candidates and one for other pairs

So the work for a source does not grow with the number of targets.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphgoblin.encoders.sketch import Sketch
from graphgoblin.graph import Indices, Matrix, Sparse, Vector
from graphgoblin.graph.graph import pattern
from graphgoblin.learners.ridge import Linear
from graphgoblin.learners.trees import Forest
from graphgoblin.links.space import Batch, PairSpace, entries, rows_of
from graphgoblin.links.views import Paired, PairView
from graphgoblin.operators.pruned import first_outside
from graphgoblin.runtime.compiler import kernel
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.stored import stored
from graphgoblin.runtime.threads import blocks, parallel_map
from graphgoblin.views.topics import Gain

MOST_TOP = 1000
CANDIDATE, ASKED = 1, 2
"""Bits in the values of a matrix of pairs."""
_CANDIDATES, _POPULAR, _PAIRS_AT_ONCE = 100, 5, 60_000


@stored("links.head/1")
@dataclass(frozen=True, eq=False)
class PairHead:
    """A pair's log odds: a linear score, a correction by trees, and a term for its source."""

    linear: Linear
    forest: Forest
    level: Linear
    typical: Matrix
    """Some rows of pairs that are not linked, for reasons to be measured from."""

    def __call__(self, rows: Matrix) -> Vector:
        odds = self.linear(rows)
        return (odds + self.forest(np.hstack([rows, odds])) + self.level(rows))[:, 0]


@stored("links.reader/1")
@dataclass(frozen=True, eq=False)
class PairReader:
    """Views side by side: they find each source's candidates, and give each pair a row."""

    views: tuple[PairView, ...]
    sketches: dict[str, Sketch]

    def runs(self, space: PairSpace) -> list[Paired]:
        return [each for view in self.views for each in view.columns(space)]

    def candidates(self, batch: Batch, top: int) -> Sparse:
        """At least `top` candidates for each source, if that many targets are free."""
        space, count = batch.space, max(_CANDIDATES, 2 * top)
        found = sparse.csr_array(batch.taken.shape, dtype=np.float32)
        for view in self.views:
            if (proposed := view.propose(batch, count)) is not None:
                found += proposed.sorted_indices()
        if space.present is not None:
            found.data *= space.present[found.indices]
            found.eliminate_zeros()
        popular = _POPULAR if space.ages is None else count // 3
        wanted = np.maximum(top - np.diff(found.indptr), popular)
        return pattern(
            found + first_outside(space.popular, batch.taken + found, wanted).sorted_indices()
        )

    def rows(self, batch: Batch, pairs: Sparse) -> Matrix:
        """The views' columns, and then those that are relative to the source's candidates."""
        space = batch.space
        values = np.hstack(
            [part for view in self.views for part in view.rows(batch, pairs)], dtype=np.float32
        )
        relative = space.cached(self, lambda: np.flatnonzero(relative_columns(self.runs(space))))
        return _with_relative(
            values, relative, pairs.indptr.astype(np.int32), has(pairs, CANDIDATE)
        )


@stored("links.predictor/1")
@dataclass(frozen=True, eq=False)
class LinkPredictor:
    reader: PairReader
    near: PairHead
    far: PairHead
    gains: tuple[Gain, ...]
    """What helps to tell hidden links from the other candidates."""

    def best(
        self, space: PairSpace, sources: Indices, top: int
    ) -> tuple[Indices, Indices, Indices, Vector]:
        """Sources, targets, ranks and log odds: each source's `top`, in order."""

        def listed(part: slice) -> tuple[Indices, Indices, Indices, Vector]:
            report(f"ranking targets: source {part.start + 1:,} of {len(sources):,}")
            batch = Batch(space, sources[part])
            pairs = self.reader.candidates(batch, top)
            scores, rows = self.near(self.reader.rows(batch, pairs)), rows_of(pairs)
            order, ranks = ranked(rows, scores)
            kept = order[ranks <= top]
            return batch.sources[rows[kept]], pairs.indices[kept], ranks[ranks <= top], scores[kept]

        found = parallel_map(listed, batches(len(sources), top) or [slice(0, 0)])
        return tuple(map(np.concatenate, zip(*found, strict=True)))  # type: ignore[return-value]

    def scores(self, space: PairSpace, starts: Indices, ends: Indices, top: int) -> Vector:
        """The log odds of those pairs. Without a direction, the mean of both ways."""
        ways = [(starts, ends)] if space.relation.directed else [(starts, ends), (ends, starts)]
        starts, ends = map(np.concatenate, zip(*ways, strict=True))
        sources, places = np.unique(starts, return_inverse=True)
        asked = entries(places, ends, (len(sources), space.shape[1])).sign()

        def scored(part: slice) -> Vector:
            rows, is_near = self.asked(Batch(space, sources[part]), asked[part], top)
            return np.where(is_near, self.near(rows), self.far(rows))

        asked.data = np.concatenate(parallel_map(scored, batches(len(sources), top)))
        return asked[places, ends].reshape(len(ways), -1).mean(axis=0)

    def asked(self, batch: Batch, asked: Sparse, top: int) -> tuple[Matrix, Vector]:
        """The rows of those pairs, and whether each is a candidate."""
        pairs = self.reader.candidates(batch, top) + ASKED * asked
        wanted = has(pairs, ASKED)
        return self.reader.rows(batch, pairs)[wanted], has(pairs, CANDIDATE)[wanted]


def has(pairs: Sparse, bit: int) -> Vector:
    return pairs.data.astype(np.int8) & bit > 0


def batches(sources: int, top: int) -> list[slice]:
    return blocks(sources, _PAIRS_AT_ONCE // max(_CANDIDATES, 2 * top))


def ranked(groups: Indices, scores: Vector) -> tuple[Indices, Indices]:
    """For ascending `groups`: the order with each group's best first, and the ranks in it."""
    order = np.argsort(groups - (scores.astype(float) + 500) / 1000, kind="stable")
    return order, (np.arange(1, len(groups) + 1) - np.searchsorted(groups, groups)).astype(np.int32)


def relative_columns(runs: list[Paired]) -> Vector:
    return np.repeat([each.relative for each in runs], [each.width for each in runs])


@kernel
def _with_relative(values: Matrix, columns: Indices, starts: Indices, compared: Vector) -> Matrix:
    """`values` with those `columns` as fourth roots, and then again as standard scores.

    Roots, because walks span many powers of ten. The standard scores are taken among each source's
    `compared` rows, so that they carry over to a denser graph.
    """
    width, count = values.shape[1], len(columns)
    out = np.empty((len(values), width + count), np.float32)
    means, scales = np.empty(width, np.float32), np.empty(width, np.float32)
    for source in range(len(starts) - 1):
        rows, size = range(starts[source], starts[source + 1]), np.float32(1e-9)
        means.fill(0)
        scales.fill(0)
        for row in rows:
            weight = np.float32(compared[row])
            size += weight
            for column in range(width):
                means[column] += weight * values[row, column]
                scales[column] += weight * values[row, column] ** 2
        for column in range(width):
            means[column] /= size
            variance = max(scales[column] / size - means[column] ** 2, 1e-4 * means[column] ** 2)
            scales[column] = 1 / (np.sqrt(variance) + 1e-12)
        for row in rows:
            for column in range(width):
                out[row, column] = values[row, column]
            for place in range(count):
                column = columns[place]
                value = values[row, column]
                out[row, column] = np.copysign(np.sqrt(np.sqrt(abs(value))), value)
                out[row, width + place] = min(
                    max((value - means[column]) * scales[column], -12), 12
                )
    return out
