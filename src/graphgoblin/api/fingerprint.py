"""Whether a graph is one seen before, perhaps grown. Ids cannot tell: many are just 0 to N − 1."""

from dataclasses import dataclass

import numpy as np

from graphgoblin.advice.reach import degrees
from graphgoblin.graph import Features, Indices, Matrix, Task, Vector
from graphgoblin.io import Dataset
from graphgoblin.io.values import as_text, places_in
from graphgoblin.runtime.digests import digests, sides
from graphgoblin.runtime.forks import uses_polars
from graphgoblin.runtime.stored import stored

_SAMPLE = 1000
_RECURRING = 0.6
"""The share of the evidence that must recur, of that which does not by chance."""


@stored("fingerprint/2")
@dataclass(frozen=True, eq=False)
class Fingerprint:
    """Digests of a graph's ids, a sample of its edges, and one bit of some of its rows."""

    digests: Indices
    edges: Matrix
    """Shape (2, edges), as places among the digests."""
    nodes: Indices
    sides: Vector | None
    """One for each of `nodes`. None for a graph that has edges and no features."""

    @classmethod
    def of(cls, dataset: Dataset, seed: int) -> "Fingerprint":
        task, random = dataset.task, np.random.default_rng(seed)
        links, size = task.graph.adjacency, len(dataset.nodes)
        chosen = random.choice(links.nnz, min(links.nnz, _SAMPLE), replace=False)
        edges = np.stack(
            [np.searchsorted(links.indptr, chosen, "right") - 1, links.indices[chosen]]
        )
        nodes = random.choice(size, min(size, _SAMPLE), replace=False)
        bits = None if task.features is None and links.nnz else sides(_rows(task, nodes), nodes)
        return cls(_digests(dataset), edges, nodes, bits)

    def origin(self, dataset: Dataset) -> Indices | None:
        """Each node's number in the graph seen before, or −1; None if it is another graph."""
        task, origin = dataset.task, places(self.digests, _digests(dataset))
        now = inverse(origin, len(self.digests))
        if np.mean(now >= 0) < 0.5:
            return None
        if self.edges.size:
            starts, ends = now[self.edges[:, (now[self.edges] >= 0).all(axis=0)]]
            found, by_chance = (
                task.graph.adjacency[starts, each] > 0 for each in (ends, np.roll(ends, 1))
            )
            if not len(starts) or not _recurs(found.mean(), by_chance.mean()):
                return None
        if self.sides is not None:
            present = now[self.nodes] >= 0
            nodes, before = self.nodes[present], self.sides[present]
            after = sides(_rows(task, now[nodes]), nodes)
            by_chance = before.mean() * after.mean() + (~before).mean() * (~after).mean()
            if not _recurs(np.mean(before == after), by_chance):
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


def _digests(dataset: Dataset) -> Indices:
    return digests(map(as_text, dataset.nodes.tolist()))


def _rows(task: Task, nodes: Indices) -> Features:
    """Their features or, for want of any, their numbers of links."""
    return degrees(task)[nodes, None] if task.features is None else task.features[nodes]


def _recurs(share: float, by_chance: float) -> bool:
    return share - by_chance >= _RECURRING * (1 - by_chance)
