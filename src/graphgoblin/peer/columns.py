"""A graph or related tables, flattened to one row of numbers for each node. NaN is a gap."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from graphgoblin.arrays import Features, Indices, Matrix, Sparse, dense
from graphgoblin.graph import Block, Database, Task

_COMPONENTS = 64
_WIDEST = 128
_POWER_ITERATIONS = 10
_CELLS_AT_ONCE = 1 << 24


@dataclass(frozen=True)
class Reduction:
    """Keeps narrow blocks of columns as they are, and takes the SVD components of the rest."""

    kept: Indices
    loadings: Matrix

    @classmethod
    def fit(cls, features: Features | None, blocks: tuple[Block, ...], seed: int) -> "Reduction":
        width = 0 if features is None else features.shape[1]
        widths = np.array([block.width for block in blocks] or [width])
        wide = np.repeat(widths > _WIDEST, widths)
        if np.count_nonzero(~wide) > _WIDEST:  # Such as words, each in a column of its own.
            wide[:] = True
        loadings = np.zeros((width, 0), np.float32)
        if features is not None and wide.any():
            axes = randomized_svd(features[:, wide], _COMPONENTS, random_state=seed)[2]
            loadings = np.zeros((width, len(axes)), np.float32)
            loadings[wide] = axes.T
        return cls(np.flatnonzero(~wide), loadings)

    def __call__(self, features: Features | None, size: int) -> Matrix:
        if features is None:
            return np.zeros((size, 0), np.float32)
        return np.hstack([dense(features[:, self.kept]), features @ self.loadings])


def aggregates(task: Task, own: Matrix, seed: int) -> Iterator[Matrix]:
    """Degrees, and summaries of the neighbours' columns, the edges' and the linked tables'."""
    links = task.graph.links()
    yield from _summaries(links, own)
    yield _mean(links, _mean(links, own))
    yield _mean(links, _count(links))
    if task.graph.directed:
        yield from (_count(task.graph.links(direction)) for direction in ("in", "out"))
    if task.graph.weighted:
        yield task.graph.links(weighted=True).sum(axis=1)[:, None]
    if not task.database.is_plain:
        yield from _linked(task.database, task.table.name, own, seed)


def merged_links(task: Task) -> list[Sparse]:
    """Graphs on the nodes of all types, the target's first: of all edges, and of each key's."""
    database, own = task.database, task.table.name
    if database.is_plain:
        return [task.graph.links()]
    keys = [each for each in database.relations if own in (each.source, each.target)]
    alone = [replace(database, relations=(each,)) for each in keys if database.relations[1:]]
    return [each.merged(own).links() for each in (database, *alone)]


def spectral_embedding(links: Sparse, seed: int) -> Matrix:
    """The leading eigenvectors of (I + D^-½ A D^-½) / 2, with each row at unit length."""
    if not links.nnz:
        return np.zeros((links.shape[0], 0), np.float32)
    scale = sparse.diags_array(np.maximum(_count(links)[:, 0], 1) ** -0.5)
    lazy = scale @ links @ scale + sparse.eye_array(links.shape[0], dtype=np.float32)
    vectors = randomized_svd(lazy, _COMPONENTS, n_iter=_POWER_ITERATIONS, random_state=seed)[0]
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def target_means(links: Sparse, shown: Indices, targets: Matrix) -> Matrix:
    """The mean of the `shown` nodes' targets, over the walks of one step and of two."""
    signal = np.zeros((links.shape[0], targets.shape[1] + 1), np.float32)
    signal[shown] = np.column_stack([targets, np.ones(len(shown))])
    near = links @ signal
    with np.errstate(invalid="ignore"):
        return np.hstack([sums[:, :-1] / sums[:, -1:] for sums in (near, links @ near)])


def _linked(database: Database, start: str, own: Matrix, seed: int) -> Iterator[Matrix]:
    """Group the linked rows by each key, and by a second key beyond it."""
    tables = {start: own} | {
        each.name: Reduction.fit(each.features, each.blocks, seed)(each.features, each.size)
        for each in database.tables
        if each.name != start
    }

    def joins(name: str) -> Iterator[tuple[Sparse, Matrix, Sparse, str]]:
        """For each relation at the type: its edges, their columns, its far ends and their type."""
        for each in database.relations:
            count = len(each.starts)
            ways = [(each.source, each.starts, each.target, each.ends)]
            ways.append((each.target, each.ends, each.source, each.starts))
            found = [
                (_incidence(nears, len(tables[near])), _incidence(fars, len(tables[far])).T, far)
                for near, nears, far, fars in ways
                if near == name
            ]
            if found:
                columns = Reduction.fit(each.features, each.blocks, seed)(each.features, count)
                sides = [(edges, (edges @ ends).tocsr(), far) for edges, ends, far in found]
                if not each.directed:
                    sides = [(sides[0][0] + sides[1][0], sides[0][1] + sides[1][1], name)]
                yield from ((edges, columns, links, far) for edges, links, far in sides)

    beyond: dict[str, Matrix] = {}
    for edges, columns, links, far in joins(start):
        yield from _summaries(edges, columns)
        if far == start:  # The task's own graph has these neighbours.
            continue
        if far not in beyond:
            beyond[far] = np.hstack(
                [
                    part
                    for rows, values, further, name in joins(far)
                    for part in (_count(rows), _mean(rows, values), _mean(further, tables[name]))
                ]
            )
        yield from _summaries(links, tables[far])
        yield _mean(links, beyond[far])


def _incidence(nodes: Indices, size: int) -> Sparse:
    """Shape (nodes, edges)."""
    edges = np.arange(len(nodes))
    return sparse.csr_array((np.ones(len(nodes), np.float32), (nodes, edges)), (size, len(nodes)))


def _summaries(groups: Sparse, values: Matrix) -> Iterator[Matrix]:
    """The count, mean, least and most of the rows of `values` that each row of `groups` names."""
    yield _count(groups)
    yield _mean(groups, values)
    filled = np.diff(groups.indptr) > 0
    least, most = np.full((2, len(filled), values.shape[1]), np.nan, np.float32)
    step = max(_CELLS_AT_ONCE // max(groups.nnz, 1), 1)
    for start in range(0, values.shape[1] if groups.nnz else 0, step):
        members = np.ascontiguousarray(values.T[start : start + step]).take(groups.indices, axis=1)
        for extreme, reduce in ((least, np.minimum.reduceat), (most, np.maximum.reduceat)):
            extreme[filled, start : start + step] = reduce(members, groups.indptr[:-1][filled], 1).T
    yield from (least, most)


def _count(groups: Sparse) -> Matrix:
    return groups.sum(axis=1)[:, None]


def _mean(groups: Sparse, values: Matrix) -> Matrix:
    """Gaps do not count."""
    gaps = np.isnan(values)
    with np.errstate(invalid="ignore"):
        if not gaps.any():
            return groups @ values / _count(groups)
        return groups @ np.where(gaps, 0, values) / (groups @ ~gaps)
