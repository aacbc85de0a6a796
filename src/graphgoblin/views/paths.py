"""Views along paths of relations, such as author → paper → conference.

A path is followed from its far end, one sparse product a hop. No product of two relations is
formed, so a hub costs only its own edges.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from graphgoblin.graph import Database, Indices, Matrix, Relation, Sparse, Table, Vector
from graphgoblin.operators import Operator, multiply, walk
from graphgoblin.operators.neighbours import extremes
from graphgoblin.runtime.digests import digests
from graphgoblin.runtime.stored import stored
from graphgoblin.runtime.threads import blocks
from graphgoblin.views.backend import Signal
from graphgoblin.views.description import Counted, Focus, Named, Place, Run, Sketched
from graphgoblin.views.features import Own
from graphgoblin.views.hop import Hop, Path
from graphgoblin.views.labels import LabelMeans, shown_labels
from graphgoblin.views.view import View
from graphgoblin.views.workspace import Workspace

_SUMMARISED = 16
"""Of a type's own columns, this many get sums and extremes beside their means."""
_SHIFT = 10  # Above any sketched value, so that the 0 of "no neighbour" is below them all.


@dataclass(frozen=True)
class PathView(View):
    name: str
    path: Path

    @property
    def hops(self) -> Path:
        return self.path

    @property
    def operators(self) -> tuple[Operator, ...]:
        return (walk(len(self.path)),)


@stored("view.path/2")
@dataclass(frozen=True)
class PathFeatures(PathView):
    """What lies at the end of a path: the mean of its columns, and the log count of the ways there.

    The user's own columns also give sums and extremes.
    """

    block: str | None
    """The sketch of the last type's columns, or of the last relation's."""
    identities: tuple[int, ...] = ()
    """In its place, where the last type has few nodes: a flag for each of these digests of ids."""
    width: int | None = None
    relative: bool = False
    """Whether sums and counts are in tenths of the mean count, which may grow with the graph."""

    @property
    def needs(self) -> str:
        return "nodes" if self.identities else "features"

    @property
    def reads(self) -> str:
        return "features" if self.block or self.identities else "structure"

    @property
    def grounds(self) -> tuple[View, ...]:
        """A path that returns to the examples' table may return to the node itself."""
        return (Own("X", self.width), self) if self.block == "X" else (self,)

    def columns(self, space: Workspace) -> Iterator[Run]:
        place = place_along(space, self.path, route(space, self.path), self._on_edges(space))
        read, narrow = self._read(space)[:, : self.width], self._narrow(space)
        if self.identities:
            end = self.path[-1].ends(space.database)[1]
            rows, flags = np.nonzero(read)
            nodes = np.full(read.shape[1], -1)
            nodes[flags] = rows + space.database.offsets(space.table)[end]
            yield Named(len(nodes), place, "which nodes lie", nodes=nodes, table=end, phrase="{}")
        if self.block:
            yield Sketched(read.shape[1], place, self.block)
            yield Sketched(narrow, place, self.block, "greatest")
            yield Sketched(narrow, place, self.block, "least", sign=-1)
            yield Sketched(narrow, place, self.block, "compressed sum")
        yield Counted(1, place, "the number of ways", phrase="the number of {}")

    def signal(self, space: Workspace) -> Signal:
        return space.backend.map(self._finish(space), *self._gathered(space))

    def rows(self, space: Workspace) -> Matrix:
        def summary() -> Matrix:
            return self._finish(space)(*self._gathered(space, space.probe))

        return space.cached((self, "probe"), summary)[: space.stop]

    def _finish(self, space: Workspace) -> Callable[[Matrix, Matrix], Matrix]:
        """From some rows of what was gathered to the view's."""
        narrow = self._narrow(space)
        unit = 10 / max(_mean_ways(space, self.path), 1e-30) if self.relative else 1

        def finish(linear: Matrix, greatest: Matrix) -> Matrix:
            means, sums = linear[:, : -1 - narrow], unit * linear[:, -1 - narrow :]
            parts = [means[:, :-1] / np.maximum(means[:, -1:], 1e-6)]
            parts += [(greatest - _SHIFT) * (greatest > 0), np.arcsinh(sums[:, :-1]) / 4]
            return np.hstack([*parts, np.log1p(sums[:, -1:]) / 8], dtype=np.float32)

        return finish

    def _gathered(self, space: Workspace, nodes: Indices | None = None) -> tuple[Matrix, Matrix]:
        """[means | 1 | sums | ways] and _SHIFT + [greatest | −least], or 0 where no way leads."""
        first, narrow = self.path[0], self._narrow(space)
        matrix = first.matrix(space, to_edges=len(self.path) == 1 and self._on_edges(space))
        matrix = matrix if nodes is None else matrix[nodes]
        ways = _totals(space, first)[slice(None) if nodes is None else nodes]
        if len(self.path) > 1:
            linear, greatest = self._beyond_first_hop(space)
            linear = multiply(matrix, linear)
            linear[:, : -1 - narrow] /= np.maximum(ways, 1e-30)
            return linear, extremes(matrix, greatest, signs=(1,))
        columns = self._read(space)  # They may have millions of rows, which are read in place.
        sums = np.hstack([multiply(matrix, columns)[:, : self.width], ways], dtype=np.float32)
        linear = np.hstack([sums / np.maximum(ways, 1e-30), sums[:, :narrow], ways])
        if not narrow:
            return linear, linear[:, :0]
        greatest = extremes(matrix, columns, narrow, signs=(1, -1))
        greatest *= np.repeat(np.array([1, -1], np.float32), narrow)
        return linear, np.add(greatest, _SHIFT * (ways > 0), out=greatest)

    def _beyond_first_hop(self, space: Workspace) -> tuple[Matrix, Matrix]:
        """Paths that end alike share this, if it takes less memory than the edges behind it."""
        width = self._read(space)[:, : self.width].shape[1]
        rest = PathFeatures("", self.path[1:], self.block, self.identities, width)
        matrix, narrow = rest.path[0].matrix(space), self._narrow(space)
        if matrix.shape[0] * (width + 3 * narrow + 2) > 2 * matrix.nnz:
            return rest._gathered(space)
        return space.cached((rest, "gathered"), lambda: rest._gathered(space))

    def _read(self, space: Workspace) -> Matrix:
        """The columns at the path's end. New nodes may stand among those that have flags."""
        if self.block:
            return typed_block(space, self.block)
        table = space.database.table(self.path[-1].ends(space.database)[1])
        if not self.identities:
            return np.zeros((table.size, 0), np.float32)
        return (np.array(identities(table), np.int64)[:, None] == self.identities).astype(
            np.float32
        )

    def _narrow(self, space: Workspace) -> int:
        narrow = space.sketches[self.block].narrow if self.block else 0
        return min(narrow, _SUMMARISED, self.width or narrow)

    def _on_edges(self, space: Workspace) -> bool:
        return self.block == sketch_name(space.database.relation(self.path[-1].relation))


@stored("view.path_labels/1")
@dataclass(frozen=True)
class PathLabels(PathView, LabelMeans):
    """The labels at the end of a path that returns to the target's type."""

    doubt = 0.3
    reach = 1 << 30

    def columns(self, space: Workspace) -> Iterator[Run]:
        """The same labels under several weightings of the edges go by one name."""
        bare = tuple(replace(hop, weighting=None) for hop in self.path)
        yield shown_labels(space, place_along(space, self.path, route(space, bare), False))

    def spread(self, space: Workspace, signal: Signal) -> Signal:
        for hop in reversed(self.path):
            signal = multiply(hop.matrix(space), signal)
            signal /= np.maximum(_totals(space, hop), 1e-30)
        return signal


def identities(table: Table) -> tuple[int, ...]:
    return tuple(digests(str(table.id(node)) for node in range(table.size)).tolist())


def route(space: Workspace, path: Path) -> str:
    """The path in words. A relation is named only where the tables leave it in doubt."""
    database, words = space.database, [space.table]
    rivals = space.cached(
        "rivals", lambda: Counter(hop.ends(database) for hop in every_hop(database))
    )
    for hop in path:
        ends, notes = hop.ends(database), []
        if rivals[ends] > 1:
            notes.append(f"reversed {hop.relation}" if hop.reverse else hop.relation)
        if hop.weighting:
            notes.append(f"by {hop.weighting}")
        words.append(f"{ends[1]} ({', '.join(notes)})" if notes else ends[1])
    return " → ".join(words)


def every_hop(database: Database) -> list[Hop]:
    return [
        Hop(relation.name, reverse)
        for relation in database.relations
        for reverse in (False, True)
        if len(relation.starts) and (relation.directed or not reverse)
    ]


def sketch_name(holder: Table | Relation) -> str:
    """For the columns of a relation, or of a table other than the examples'."""
    return f"{'type' if isinstance(holder, Table) else 'relation'}:{holder.name}"


def holders(database: Database, own: str) -> dict[str, Table | Relation]:
    """What may have columns beside the table `own`, by the name of their sketch."""
    others: list[Table | Relation] = [each for each in database.tables if each.name != own]
    return {sketch_name(each): each for each in (*others, *database.relations)}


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


def place_along(space: Workspace, path: Path, words: str, on_edges: bool) -> Place:
    def chances(focus: Focus) -> Vector:
        """That a random walk which gets to the path's end does so at each node, or edge."""
        rows, weights = np.array([focus.node]), np.ones(1)
        for matrix in _matrices(space, path, on_edges):
            links = matrix[rows]
            ends = (weights / np.maximum(links.sum(axis=1), 1e-30)) @ links
            rows = np.flatnonzero(ends)
            weights = ends[rows]
        return ends / (ends.sum() or 1)

    return Place(f"along {words}", lambda focus: focus.once((path, on_edges), chances), path, words)


def _matrices(space: Workspace, path: Path, on_edges: bool) -> list[Sparse]:
    return [*(hop.matrix(space) for hop in path[:-1]), path[-1].matrix(space, to_edges=on_edges)]


def _totals(space: Workspace, hop: Hop) -> Matrix:
    """One column: the weight of each row's edges."""
    matrix = hop.matrix(space)
    ones = np.broadcast_to(np.float32(1), (matrix.shape[1], 1))
    return space.cached((hop, "totals"), lambda: multiply(matrix, ones))


def _mean_ways(space: Workspace, path: Path) -> float:
    def mean() -> float:
        ways = _totals(space, path[-1])
        for hop in reversed(path[:-1]):
            ways = multiply(hop.matrix(space), ways)
        return float(ways.mean())

    return space.cached((path, "mean ways"), mean)
