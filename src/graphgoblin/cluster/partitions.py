"""The adjacency, of which each worker holds the rows of its own nodes."""

from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
from distributed import Future
from scipy import sparse

from graphgoblin.cluster.layout import Layout
from graphgoblin.graph import Direction, Graph, Sparse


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
        """These rows of `Graph.links`, with the self-loops if `loops`."""
        links = self.outgoing
        if self.incoming is not None and direction != "out":
            links = self.incoming if direction == "in" else links + self.incoming
        if not loops and (diagonal := links.diagonal(self.start)).any():
            shape = links.shape
            links = links - sparse.diags_array(diagonal, offsets=self.start, shape=shape).tocsr()
        if weighted or (links.data == 1).all():
            return links
        return sparse.csr_array(
            (np.ones_like(links.data), links.indices, links.indptr), links.shape
        )


class PartitionedGraph:
    """It has the facts of a `Graph`, whose edges are elsewhere."""

    def __init__(self, layout: Layout, partitions: list[Future]) -> None:
        self.layout, self.size, self._partitions = layout, layout.size, partitions
        facts = layout.workers.fetch(layout.each_partition(_facts, partitions))
        directed, weighted, stored, loops, self.entries = np.sum(facts, axis=0).tolist()
        self.directed, self.weighted = bool(directed), bool(weighted)
        self.edge_count = stored if directed else (stored + loops) // 2
        self._links: dict[tuple[Direction, bool, bool], list[Future]] = {}

    @classmethod
    def send(cls, layout: Layout, graph: Graph) -> "PartitionedGraph":
        transpose = graph.adjacency.T.tocsr() if graph.directed else None
        partitions = (
            Partition(
                rows.start, graph.adjacency[rows], None if transpose is None else transpose[rows]
            )
            for rows in layout.partitions
        )
        return cls(layout, [layout.workers.put(*each) for each in enumerate(partitions)])

    def links(
        self, direction: Direction = "both", *, weighted: bool = False, loops: bool = False
    ) -> list[Future]:
        """Each partition's `Partition.links`."""
        key = (direction if self.directed else "out", weighted and self.weighted, loops)
        if key not in self._links:
            arguments = (repeat(each, len(self._partitions)) for each in key)
            self._links[key] = self.layout.each_partition(
                Partition.links, self._partitions, *arguments
            )
        return self._links[key]


def _facts(partition: Partition) -> tuple[Any, ...]:
    matrix = partition.outgoing
    return (
        partition.incoming is not None,
        matrix.data.min(initial=1) < 1,
        matrix.nnz,
        np.count_nonzero(matrix.diagonal(partition.start)),
        partition.links("both", weighted=True, loops=False).nnz,
    )
