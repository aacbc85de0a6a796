"""What the edges alone say of a node: its role, whom it links to, and where it lies."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from graphgoblin.encoders.components import smoothest_eigenvectors, unit_rows
from graphgoblin.encoders.sketch import inverse_frequency, unit_sparse_rows
from graphgoblin.graph import Direction, Graph, Indices, Matrix, Sparse, Vector
from graphgoblin.operators import Operator, Step, heat, walk
from graphgoblin.runtime.stored import stored
from graphgoblin.views.backend import Backend, Signal
from graphgoblin.views.description import Counted, Named, Place, Run
from graphgoblin.views.view import Source, View, side_by_side
from graphgoblin.views.workspace import Workspace

_OPPOSITE: dict[Direction, Direction] = {"both": "both", "out": "in", "in": "out"}


@stored("view.degrees/1")
@dataclass(frozen=True)
class Degrees(View):
    """Log degrees in each of `directions`, and the log of the edges' weight, if it has a unit."""

    directions: tuple[Direction, ...]
    weight_unit: float | None
    name = "degree"
    reads = "structure"
    operators = (walk(1),)

    @classmethod
    def of(cls, backend: Backend, sample: Indices) -> Degrees:
        unit = None
        if backend.weighted:
            weights, counts = (
                backend.rows(backend.degrees(weighted=each), sample).sum() for each in (True, False)
            )
            unit = float(weights / counts) if counts else 1.0
        return cls(("both", "out", "in") if backend.directed else ("both",), unit)

    def columns(self, space: Workspace) -> Iterator[Run]:
        yield Counted(len(self.directions) + bool(self.weight_unit), Place(), "its number of links")

    def signal(self, space: Workspace) -> Signal:
        backend = space.backend
        signals = [backend.degrees(direction) for direction in self.directions]
        units = np.ones(len(signals), np.float32)
        if self.weight_unit:
            signals.append(backend.degrees(weighted=True))
            units = np.append(units, np.float32(self.weight_unit))
        return backend.map(lambda *rows: np.log1p(side_by_side(*rows) / units), *signals)


@stored("view.role/1")
@dataclass(frozen=True)
class Role(View):
    """Log degrees, their mean and spread over the neighbours, and their mean two steps away."""

    degrees: Degrees
    direction: Direction = "both"
    reads = "structure"
    operators = (walk(2),)

    @property
    def name(self) -> str:
        return _named("degree profile", self.direction)

    def columns(self, space: Workspace) -> Iterator[Run]:
        (own,) = self.degrees.columns(space)
        yield own if self.direction == "both" else replace(own, width=1)
        yield Counted(
            3 * own.width, Place(), "its neighbours' numbers of links", of_neighbours=True
        )

    def signal(self, space: Workspace) -> Signal:
        backend, step = space.backend, walk(1, Step(self.direction))
        (logs,) = self.degrees.source(space)[1]
        near = backend.apply(step, backend.map(lambda rows: np.hstack([rows, rows**2]), logs))
        place = self.degrees.directions.index(self.direction)
        own = slice(place, place + 1) if place else slice(None)

        def describe(logs: Matrix, near: Matrix, far: Matrix) -> Matrix:
            mean, squares = np.hsplit(near, 2)
            spread = np.sqrt(np.maximum(squares - mean**2, 1e-4))
            return np.hstack([logs[:, own], mean, spread, np.hsplit(far, 2)[0]])

        return backend.map(describe, logs, near, backend.apply(step, near))


@stored("view.adjacency_rows/1")
@dataclass(frozen=True)
class AdjacencyRows(View):
    """Adjacency rows, read as documents whose words are the `size` nodes that were fitted."""

    direction: Direction
    size: int
    needs = "nodes"
    reads = "structure"
    needs_whole_graph = True
    reach = 2
    operators = (walk(2),)

    @property
    def name(self) -> str:
        return _named("links", self.direction)

    def columns(self, space: Workspace) -> Iterator[Run]:
        nodes = renumbered(space, self.size)
        yield Named(self.size, Place(), "what it is linked with", nodes=nodes)

    def source(self, space: Workspace) -> Source:
        graph, origin = space.graph, space.origin
        links = graph.links(self.direction, weighted=True)
        holders = np.diff(graph.links(_OPPOSITE[self.direction]).indptr)
        idf: Vector = space.cached(self, lambda: inverse_frequency(holders, graph.size))
        renumbering = None if origin is None else _renumbering(origin, self.size)

        def describe(nodes: Indices) -> Sparse:
            rows = unit_sparse_rows(links[nodes], idf)
            return rows if renumbering is None else (rows @ renumbering).sorted_indices()

        return describe, [space.numbers()]


@stored("view.position/1")
@dataclass(frozen=True, eq=False)
class Position(View):
    """The graph's smoothest eigenvectors, each weighted by how slowly heat leaves it."""

    operators: tuple[Operator, ...]
    coordinates: Matrix
    name = "spectral position"
    meaning = "its place in the network"
    needs = "nodes"
    reads = "structure"
    needs_whole_graph = True
    reach = 12

    @classmethod
    def of(cls, graph: Graph, width: int, random: np.random.Generator) -> Position:
        step = Step(symmetric=True, weighted=graph.weighted)
        start = random.standard_normal((graph.size, min(width, graph.size)), np.float32)
        values, vectors = smoothest_eigenvectors(graph, step, start)
        return cls((heat(2, step, tolerance=1e-2),), unit_rows(vectors * np.exp(values - 1)))

    def signal(self, space: Workspace) -> Matrix:
        """A new node lies among its neighbours."""
        if space.origin is None:
            return self.coordinates
        new = space.origin < 0
        places = np.where(new[:, None], 0, self.coordinates[space.origin])
        for _ in range(3):
            places[new] = unit_rows(walk(1).apply(space.graph, places)[new])
        return places


def renumbered(space: Workspace, size: int) -> Indices:
    """The number that each of the `size` fitted nodes has in this graph, or −1."""
    if space.origin is None:
        return np.arange(size)
    places, kept = np.full(size, -1), np.flatnonzero(space.origin >= 0)
    places[space.origin[kept]] = kept
    return places


def _renumbering(origin: Indices, size: int) -> Sparse:
    """1 at [u, origin[u]], for the nodes that were fitted."""
    kept = np.flatnonzero(origin >= 0)
    ones = np.ones(len(kept), np.float32)
    return sparse.csr_array((ones, (kept, origin[kept])), (len(origin), size))


def _named(noun: str, direction: Direction) -> str:
    return noun if direction == "both" else f"{direction}-{noun}"
