"""A step along one relation. A path is a sequence of them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphgoblin.graph import Database, Sparse
from graphgoblin.runtime.stored import stored
from graphgoblin.views.workspace import Workspace


@stored("hop/1")
@dataclass(frozen=True)
class Hop:
    """One relation, followed forwards, in reverse or, if it has no direction, both ways."""

    relation: str
    reverse: bool
    weighting: str | None = None

    def ends(self, database: Database) -> tuple[str, str]:
        relation = database.relation(self.relation)
        ends = relation.source, relation.target
        return ends[::-1] if self.reverse else ends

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
        if not weights.all():  # Such as the flag of one category. To sort the rest is less work.
            kept = np.flatnonzero(weights)
            weights, starts, columns = weights[kept], starts[kept], columns[kept]
        matrix = sparse.csr_array((weights, (starts, columns)), tuple(shape))
        matrix.eliminate_zeros()
        return matrix


Path = tuple[Hop, ...]
