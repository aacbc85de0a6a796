"""Whether a graph is one seen before, perhaps grown. Ids cannot tell: many are just 0 to N − 1."""

from dataclasses import dataclass

import numpy as np

from graphgoblin.advice.reach import degrees
from graphgoblin.graph import Features, Indices, Matrix, Task, dense
from graphgoblin.io import Dataset
from graphgoblin.io.values import as_text, objects, places_in
from graphgoblin.runtime.forks import uses_polars
from graphgoblin.runtime.stored import stored

_EDGES, _ROWS = 1000, 100
_RECURRING = 0.6
"""The share of the evidence that must recur, of that which does not by chance."""


@stored("fingerprint/1")
@dataclass(frozen=True, eq=False)
class Fingerprint:
    """A graph's ids, and a sample of its edges and of its features."""

    ids: Indices | tuple[str, ...]
    edges: Matrix
    """Shape (2, edges)."""
    nodes: Indices
    rows: Features | None
    """One for each of `nodes`."""

    @classmethod
    def of(cls, dataset: Dataset, seed: int) -> "Fingerprint":
        task, ids, random = dataset.task, dataset.nodes, np.random.default_rng(seed)
        links = task.graph.adjacency
        chosen = random.choice(links.nnz, min(links.nnz, _EDGES), replace=False)
        edges = np.stack(
            [np.searchsorted(links.indptr, chosen, "right") - 1, links.indices[chosen]]
        )
        nodes = random.choice(len(ids), min(len(ids), _ROWS), replace=False)
        rows = None if task.features is None and links.nnz else _rows(task, nodes)
        return cls(tuple(map(as_text, ids)) if ids.dtype == object else ids, edges, nodes, rows)

    def origin(self, dataset: Dataset) -> Indices | None:
        """Each node's number in the graph seen before, or −1; None if it is another graph."""
        task = dataset.task
        origin = places(
            objects(self.ids) if isinstance(self.ids, tuple) else self.ids, dataset.nodes
        )
        now = inverse(origin, len(self.ids))
        if np.mean(now >= 0) < 0.5:
            return None
        if self.edges.size:
            starts, ends = now[self.edges[:, (now[self.edges] >= 0).all(axis=0)]]
            found, by_chance = (
                task.graph.adjacency[starts, each] > 0 for each in (ends, np.roll(ends, 1))
            )
            if not len(starts) or not _recurs(found.mean(), by_chance.mean()):
                return None
        if self.rows is not None:
            present = now[self.nodes] >= 0
            before, after = dense(self.rows[present]), dense(_rows(task, now[self.nodes[present]]))
            if not _recurs(
                _agreement(before, after), _agreement(before, np.roll(after, 1, axis=0))
            ):
                return None
        return origin


def inverse(origin: Indices, size: int) -> Indices:
    """For each of `size` nodes seen before, its number now or −1."""
    now = np.full(size, -1)
    now[origin[origin >= 0]] = np.flatnonzero(origin >= 0)
    return now


@uses_polars
def places(ids: Indices, wanted: Indices) -> Indices:
    return places_in(ids, wanted)


def _rows(task: Task, nodes: Indices) -> Features:
    """Their features or, for want of any, their numbers of links."""
    return degrees(task)[nodes, None] if task.features is None else task.features[nodes]


def _agreement(before: Matrix, after: Matrix) -> float:
    """The share of equal cells, among those that are not 0 in both."""
    filled = (before != 0) | (after != 0)
    return float(np.isclose(before, after, 1e-3, 1e-5)[filled].mean()) if filled.any() else 1.0


def _recurs(share: float, by_chance: float) -> bool:
    return share - by_chance >= _RECURRING * (1 - by_chance)
