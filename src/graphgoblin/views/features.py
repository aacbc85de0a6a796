"""Views of the features: as they are, and as operators spread them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from graphgoblin.graph import Matrix, Vector
from graphgoblin.learners.designs import Head
from graphgoblin.learners.ridge import Linear
from graphgoblin.operators import Chebyshev, Operator, Powers, Shells, walk
from graphgoblin.runtime.stored import stored
from graphgoblin.views.backend import Backend, Signal
from graphgoblin.views.description import NEARBY, Focus, Named, Place, Run, Sketched, Unsketched
from graphgoblin.views.similar import similar_rows
from graphgoblin.views.view import Source, View, side_by_side
from graphgoblin.views.workspace import Workspace


@stored("view.filtered/1")
@dataclass(frozen=True)
class Filtered(View):
    """S X or, if `averaged`, S X / S 1, side by side for each operator S."""

    name: str
    operators: tuple[Operator, ...]
    terms: int
    """The length of the table from which its whole family takes its rows."""
    block: str = "X"
    width: int | None = None
    """Only so many of the block's leading columns."""
    averaged: bool = True
    similar: bool = False
    """Along links between similar rows, in place of the graph's."""
    shares_table: bool = False
    """With views of the whole block, so that cutting it to `width` would save nothing."""

    @property
    def needs_whole_graph(self) -> bool:
        return self.similar or super().needs_whole_graph

    @property
    def grounds(self) -> tuple[View, ...]:
        """An operator may give a node's own row some weight."""
        return Own(self.block, self.width), self

    def columns(self, space: Workspace) -> Iterator[Run]:
        width = _leading(space, self.block, self.width)
        for operator in self.operators:
            place = Place("among similar rows", near="like it") if self.similar else _at(operator)
            place = replace(place, weights=partial(self._weights, space, operator))
            if not isinstance(operator.basis, Powers | Chebyshev | Shells):
                # Even one row of the user's own operator takes a product for every node.
                place = Place(f"under {operator.name}")
            yield Sketched(width, place, self.block, "mean" if self.averaged else "sum")

    def rows(self, space: Workspace) -> Matrix:
        sums = (each.from_table(self._table(space, each)) for each in self.operators)
        return side_by_side(*(self._finish(each)[:, : self.width] for each in sums))

    def source(self, space: Workspace) -> Source:
        def spread(operator: Operator) -> Signal:
            signal = _with_ones(space, self.block, self.width)
            return self._backend(space).apply(operator, signal)

        key = self.block, self.width, self.similar
        signals = [
            space.cached((each, key), lambda each=each: spread(each)) for each in self.operators
        ]
        return lambda *sums: side_by_side(*map(self._finish, sums)), signals

    def apply(self, space: Workspace, head: Head) -> Signal:
        if not isinstance(head, Linear):
            return super().apply(space, head)
        backend, sums = self._backend(space), []
        # S (X W) has a column for each output, where S X has one for each feature.
        shares = np.split(head.weights, len(self.operators))
        for operator, weights in zip(self.operators, shares, strict=True):
            projected = backend.map(
                lambda rows, weights=weights: _append_ones(rows[:, : len(weights)] @ weights),
                space.block(self.block),
            )
            sums.append(backend.apply(operator, projected))
        return backend.map(lambda *rows: sum(map(self._finish, rows)) - head.offset, *sums)

    def _table(self, space: Workspace, operator: Operator) -> Matrix:
        # A search from a node costs as much for each node; a product serves all nodes at once.
        nodes = space.nodes if isinstance(operator.basis, Shells) else space.probe
        width = None if self.shares_table else self.width

        def tabulate() -> Matrix:
            if self.terms == 1 and isinstance(operator.basis, Powers):  # No step is taken.
                rows = space.backend.rows(space.block(self.block), nodes)
                return _append_ones(rows[:, :width])[None]
            signal = _with_ones(space, self.block, width)
            return self._backend(space).table(operator.basis, signal, nodes, self.terms)

        key = operator.basis, self.terms, self.block, width, self.similar, len(nodes)
        return space.cached(key, tabulate)[:, : space.stop]

    def _weights(self, space: Workspace, operator: Operator, focus: Focus) -> Vector:
        weights = focus.row(operator, self._backend(space).graph or space.graph)
        return weights / max(weights.sum(), 1e-3) if self.averaged else weights

    def _backend(self, space: Workspace) -> Backend:
        if not self.similar:
            return space.backend
        return space.cached(
            ("similar", self.block),
            lambda: Backend(
                similar_rows(space.backend.rows(space.block(self.block), space.numbers())), None
            ),
        )

    def _finish(self, sums: Matrix) -> Matrix:
        return means(sums) if self.averaged else sums[:, :-1]


@stored("view.own/1")
@dataclass(frozen=True)
class Own(View):
    """A node's own leading columns."""

    block: str = "X"
    width: int | None = None
    operators = (walk(0),)

    @property
    def name(self) -> str:
        return "I" if self.block == "X" else self.block

    def columns(self, space: Workspace) -> Iterator[Run]:
        place = Place("", lambda focus: np.eye(1, space.backend.size, focus.node)[0])
        yield Sketched(_leading(space, self.block, self.width), place, self.block)

    def source(self, space: Workspace) -> Source:
        return lambda rows: rows[:, : self.width], [space.block(self.block)]


@stored("view.full_rank/1")
@dataclass(frozen=True)
class FullRank(View):
    """Every word or column of a node, where the sketch kept only their components."""

    name = "I at full rank"
    operators = (walk(0),)

    def columns(self, space: Workspace) -> Iterator[Run]:
        yield Unsketched(len(space.sketches["X"].components[-1].axes), Place())

    def source(self, space: Workspace) -> Source:
        return space.sketches["X"].components[-1].weighting, [space.backend.features]


@stored("view.extremes/1")
@dataclass(frozen=True)
class Extremes(View):
    """The least and the greatest of each leading column among a node's neighbours."""

    width: int
    name = "least, most"
    operators = (walk(1),)

    def columns(self, space: Workspace) -> Iterator[Run]:
        place = Place(NEARBY, lambda focus: space.graph.links()[[focus.node]].toarray()[0])
        yield Sketched(self.width, place, "X", "least")
        yield Sketched(self.width, place, "X", "greatest")

    def signal(self, space: Workspace) -> Signal:
        leading = space.backend.map(lambda rows: rows[:, : self.width], space.block("X"))
        return space.backend.extremes(leading)


@stored("view.far_bands/1")
@dataclass(frozen=True)
class FarBands(View):
    """Where distances are long, as on roads, the outer bands' means and sizes place a node."""

    operators: tuple[Operator, ...]
    width: int
    name = "far bands"
    needs = "nodes"  # They tell a place so well that a fit to them says little of another graph.
    reach = 21

    @property
    def reads(self) -> str:
        return "features" if self.width else "structure"

    def columns(self, space: Workspace) -> Iterator[Run]:
        def weights(band: Operator, focus: Focus) -> Vector:
            members = focus.row(band, space.graph)
            return members / max(members.sum(), 1)

        for band in self.operators:
            if self.width:
                place = Place("among distant nodes", partial(weights, band), near="far from it")
                yield Sketched(self.width, place, "X")
            yield Named(1, Place(), "the number of distant nodes")

    def source(self, space: Workspace) -> Source:
        graph, signal = space.graph, _with_ones(space, "X" if self.width else None, self.width)
        signal = np.ascontiguousarray(space.backend.rows(signal, slice(None)))

        def describe(nodes: Matrix) -> Matrix:
            shells = Shells().table(graph, signal, nodes, self.operators[-1].terms)
            sums = [band.from_table(shells) for band in self.operators]
            return np.hstack(
                [part for each in sums for part in (means(each), np.log1p(each[:, -1:]))]
            )

        return describe, [space.numbers()]

    def rows(self, space: Workspace) -> Matrix:
        return space.cached((self, space.stop), lambda: self.at(space, space.nodes))


def means(sums: Matrix) -> Matrix:
    """Weighted sums whose last column sums ones, as weighted means; 0 where nothing was summed."""
    return sums[..., :-1] / np.maximum(sums[..., -1:], 1e-3)


def _leading(space: Workspace, block: str, width: int | None) -> int:
    return len(range(space.sketches[block].width)[:width])


def _at(operator: Operator) -> Place:
    hops = np.flatnonzero(operator.coefficients)
    if isinstance(operator.basis, Powers | Shells) and not hops.any():
        return Place()
    if not isinstance(operator.basis, Shells) or not len(hops) or hops[0] < 2:
        return Place(NEARBY)
    span = f"{hops[0]} to {hops[-1]}" if len(hops) > 1 else hops[0]
    return Place(f"among nodes {span} hops away", near=f"{span} links away", is_definite=True)


def _with_ones(space: Workspace, block: str | None, width: int | None) -> Signal:
    """A block's leading columns, and a column of ones that sums the operator's weights."""
    signal = space.block(block) if block else space.backend.degrees()
    return space.backend.map(lambda rows: _append_ones(rows[:, :width]), signal)


def _append_ones(rows: Matrix) -> Matrix:
    return np.hstack([rows, np.ones((len(rows), 1), np.float32)])
