"""Views along paths of relations, such as author → paper → conference.

A path is followed from its far end, one sparse product a hop. No product of two relations is
formed, so a hub costs only its own edges.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphgoblin.graph import Database, Indices, Matrix, Relation, Sparse, Table
from graphgoblin.operators import Operator, multiply, walk
from graphgoblin.operators.neighbours import extremes
from graphgoblin.runtime.stored import stored
from graphgoblin.runtime.threads import blocks
from graphgoblin.views.backend import Signal
from graphgoblin.views.labels import LabelMeans
from graphgoblin.views.view import Source, View, side_by_side
from graphgoblin.views.workspace import Workspace

SUMMARISED = 16
"""Of a type's own columns, this many get sums and extremes beside their means."""
_SHIFT = 10  # Above any sketched value, so that the 0 of "no neighbour" is below them all.


@stored("hop/1")
@dataclass(frozen=True)
class Hop:
    """One relation, followed forwards, in reverse or, if it has no direction, both ways."""

    relation: str
    reverse: bool
    weighting: str | None = None

    def ends(self, database: Database) -> tuple[str, str]:
        relation = database.relation(self.relation)
        return (
            (relation.target, relation.source)
            if self.reverse
            else (relation.source, relation.target)
        )

    def matrix(self, space: Workspace, *, to_edges: bool = False) -> Sparse:
        """From the nodes at its start to those at its end or, with `to_edges`, to the edges."""
        return space.cached((self, to_edges), lambda: self._matrix(space, to_edges))

    def _matrix(self, space: Workspace, to_edges: bool) -> Sparse:
        relation = space.database.relation(self.relation)
        starts, ends = (relation.starts, relation.ends)[:: -1 if self.reverse else 1]
        shape = [space.database.table(name).size for name in self.ends(space.database)]
        weights = np.ones(len(starts), np.float32)
        if self.weighting:
            weights = dict(relation.weightings)[self.weighting].astype(np.float32)
        columns = np.arange(len(starts), dtype=starts.dtype) if to_edges else ends
        shape[1] = len(starts) if to_edges else shape[1]
        if not relation.directed:
            columns = np.concatenate([columns, columns if to_edges else starts])
            starts, weights = np.concatenate([starts, ends]), np.tile(weights, 2)
        matrix = sparse.csr_array((weights, (starts, columns)), tuple(shape))
        matrix.eliminate_zeros()
        return matrix


Path = tuple[Hop, ...]


@stored("view.path/1")
@dataclass(frozen=True)
class PathFeatures(View):
    """What lies at the end of a path: the mean of its columns, and the log count of the ways there.

    The user's own columns also give sums and extremes.
    """

    name: str
    path: Path
    block: str | None
    """The sketch of the last type's columns, or of the last relation's."""
    identities: tuple[str, ...] = ()
    """In its place, where the last type has few nodes: a flag for each of these ids."""
    width: int | None = None
    relative: bool = False
    """Whether sums and counts are in tenths of the mean count, which may grow with the graph."""

    @property
    def needs(self) -> str:
        return "nodes" if self.identities else "features"

    def flags(self, database: Database) -> Matrix:
        """Shape (last type's nodes, identities). New nodes may stand among the fitted ones."""
        ids = text_ids(database.table(self.path[-1].ends(database)[1]))
        return (np.array(ids, str)[:, None] == np.array(self.identities)).astype(np.float32)

    @property
    def reads(self) -> str:
        return "features" if self.block or self.identities else "structure"

    @property
    def operators(self) -> tuple[Operator, ...]:
        return (walk(len(self.path)),)

    def source(self, space: Workspace) -> Source:
        return side_by_side, [space.cached(self, lambda: self._summary(space, None))]

    def rows(self, space: Workspace) -> Matrix:
        return space.cached((self, "probe"), lambda: self._summary(space, space.probe))[
            : space.stop
        ]

    def _summary(self, space: Workspace, nodes: Indices | None) -> Matrix:
        on_edges = (self.block or "").startswith("relation:")
        matrices = [hop.matrix(space) for hop in self.path[:-1]]
        matrices.append(self.path[-1].matrix(space, to_edges=on_edges))
        matrices[0] = matrices[0] if nodes is None else matrices[0][nodes]
        *nearer, last = matrices
        columns, narrow = np.zeros((last.shape[1], 0), np.float32), 0
        if self.identities:
            columns = self.flags(space.database)
        if self.block:
            columns = typed_block(space, self.block)
            narrow = min(space.sketches[self.block].narrow, SUMMARISED)
        # The last hop may end in millions of rows, which are read in place.
        ways = _totals(last)
        sums = np.hstack([multiply(last, columns)[:, : self.width], ways], dtype=np.float32)
        means = _follow(nearer, sums / np.maximum(sums[:, -1:], 1e-30), _mean)
        sums = _follow(nearer, np.hstack([sums[:, :narrow], sums[:, -1:]]), multiply)
        if self.relative:
            whole = [hop.matrix(space) for hop in self.path[:-1]]
            sums *= 10 / max(float(_follow(whole, ways, multiply).mean()), 1e-30)
        parts = [means[:, :-1] / np.maximum(means[:, -1:], 1e-6)]
        if narrow:
            least, most = np.hsplit(extremes(last, columns, narrow), 2)
            greatest = _follow(nearer, (_SHIFT + np.hstack([most, -least])) * (ways > 0), _greatest)
            parts += [np.where(greatest > 0, greatest - _SHIFT, 0), np.arcsinh(sums[:, :-1]) / 4]
        return np.hstack([*parts, np.log1p(sums[:, -1:]) / 8], dtype=np.float32)


@stored("view.path_labels/1")
@dataclass(frozen=True)
class PathLabels(LabelMeans):
    """The labels at the end of a path that returns to the target's type."""

    name: str
    path: Path
    doubt = 0.3
    reach = 1 << 30

    @property
    def operators(self) -> tuple[Operator, ...]:
        return (walk(len(self.path)),)

    def spread(self, space: Workspace, signal: Signal) -> Signal:
        return _follow([hop.matrix(space) for hop in self.path], signal, _mean)


def text_ids(table: Table) -> tuple[str, ...]:
    return tuple(str(table.id(node)) for node in range(table.size))


def holders(database: Database, own: str) -> dict[str, Table | Relation]:
    """What may have columns beside the table `own`, by the name of their sketch."""
    tables = {f"type:{each.name}": each for each in database.tables if each.name != own}
    return tables | {f"relation:{each.name}": each for each in database.relations}


def typed_block(space: Workspace, name: str) -> Matrix:
    if (holder := holders(space.database, space.table).get(name)) is None:
        return space.block(name)
    features = holder.features
    assert features is not None

    def sketched() -> Matrix:
        sketch = space.sketches[name]
        rows = np.empty((features.shape[0], sketch.width), np.float32)
        for part in blocks(len(rows), 1 << 16):
            rows[part] = sketch(features[part])
        return rows

    return space.cached(name, sketched)


def _follow(
    matrices: list[Sparse], signal: Matrix, step: Callable[[Sparse, Matrix], Matrix]
) -> Matrix:
    for matrix in reversed(matrices):
        signal = step(matrix, signal)
    return signal


def _mean(matrix: Sparse, signal: Matrix) -> Matrix:
    sums = multiply(matrix, signal)
    sums /= np.maximum(_totals(matrix), 1e-30)
    return sums


def _totals(matrix: Sparse) -> Matrix:
    return multiply(matrix, np.ones((matrix.shape[1], 1), np.float32))


def _greatest(matrix: Sparse, signal: Matrix) -> Matrix:
    return extremes(matrix, signal)[:, signal.shape[1] :]
