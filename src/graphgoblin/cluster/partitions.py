"""The adjacency, of which each worker holds the rows of its own nodes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from distributed import Future
from scipy import sparse

from graphgoblin.cluster.layout import Layout, Rows, ranges
from graphgoblin.graph import Direction, Graph, Indices, Sparse
from graphgoblin.graph.graph import pattern


@dataclass(frozen=True, eq=False)
class Partition:
    """Consecutive rows of `Graph.adjacency`, and of its transpose if it is directed."""

    start: int
    outgoing: Sparse
    incoming: Sparse | None

    def __sizeof__(self) -> int:
        """Dask weighs this when it spills, or thinks of moving work to another worker."""
        matrices = [each for each in (self.outgoing, self.incoming) if each is not None]
        return sum(each.data.nbytes + each.indices.nbytes + each.indptr.nbytes for each in matrices)

    def links(self, direction: Direction, weighted: bool, loops: bool) -> Sparse:
        links = self.outgoing
        if self.incoming is not None and direction != "out":
            links = self.incoming if direction == "in" else links + self.incoming
        if not loops and (diagonal := links.diagonal(self.start)).any():
            shape = links.shape
            links = links - sparse.diags_array(diagonal, offsets=self.start, shape=shape).tocsr()
        return links if weighted else pattern(links)


class SparseRows(Rows):
    """A CSR matrix on the workers, with what it takes to draw a sample of its entries."""

    @cached_property
    def indptr(self) -> Indices:
        return np.cumsum(np.concatenate([[0], *self.layout.fetch_each(_counts, self.futures)]))

    @property
    def nnz(self) -> int:
        return int(self.indptr[-1])

    @property
    def indices(self) -> Rows:
        bounds = self.indptr[[0, *(rows.stop for rows in self.ranges)]]
        return Rows(self.layout, ranges(bounds), self.layout.each(getattr, self.futures, "indices"))


class PartitionedGraph:
    """It has the size and other facts of a `Graph`, and fetches rows on request."""

    def __init__(self, layout: Layout, partitions: list[Future]) -> None:
        self.layout, self.size, self._partitions = layout, layout.size, partitions
        facts = layout.fetch_each(_facts, partitions)
        directed, weighted, stored, loops, self.entries = np.sum(facts, axis=0).tolist()
        self.directed, self.weighted = bool(directed), bool(weighted)
        self.edge_count = stored if directed else (stored + loops) // 2
        self._links: dict[tuple[Direction, bool, bool], SparseRows] = {}

    @classmethod
    def send(cls, layout: Layout, graph: Graph) -> "PartitionedGraph":
        transpose = graph.adjacency.T.tocsr() if graph.directed else None

        def sent(worker: int, rows: slice) -> Future:
            incoming = None if transpose is None else transpose[rows]
            return layout.workers.put(
                worker, Partition(rows.start, graph.adjacency[rows], incoming)
            )

        return cls(layout, [sent(*each) for each in enumerate(layout.partitions)])

    @property
    def adjacency(self) -> SparseRows:
        return self.links("out", weighted=True, loops=True)

    def links(
        self, direction: Direction = "both", *, weighted: bool = False, loops: bool = False
    ) -> SparseRows:
        """As `Graph.links`, with the self-loops if `loops`."""
        key = (direction if self.directed else "out", weighted and self.weighted, loops)
        if key not in self._links:
            futures = self.layout.each(Partition.links, self._partitions, *key)
            self._links[key] = SparseRows(self.layout, self.layout.partitions, futures)
        return self._links[key]


def _counts(links: Sparse) -> Indices:
    return np.diff(links.indptr)


def _facts(partition: Partition) -> tuple[Any, ...]:
    matrix = partition.outgoing
    return (
        partition.incoming is not None,
        matrix.data.min(initial=1) < 1,
        matrix.nnz,
        np.count_nonzero(matrix.diagonal(partition.start)),
        partition.links("both", weighted=True, loops=False).nnz,
    )
