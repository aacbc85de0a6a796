"""Views of the labels that are shown. Their rows lead with the labels' contrast around a node.

A walk can return to its start, and would bring a node its own label. So during a fit each fold
of labels is spread on its own, and a labelled node reads the other folds only. Spreading is
linear, so one pass serves every fit that hides some folds.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphgoblin.graph import Indices, Matrix, Sparse, Vector
from graphgoblin.learners.links import Link
from graphgoblin.operators import Operator, Shells
from graphgoblin.operators.neighbours import hops_to_nearest
from graphgoblin.runtime.stored import stored
from graphgoblin.runtime.threads import blocks
from graphgoblin.views.backend import Signal
from graphgoblin.views.description import NEARBY, Focus, Place, Run, ShownLabels
from graphgoblin.views.view import Source, View
from graphgoblin.views.workspace import Shown, Workspace

_VALUES_AT_ONCE = 1 << 25
_NEAREST = 4


class LabelView(View):
    needs = "labels"
    reads = "labels"


class LabelMeans(LabelView):
    """The mean label under the weights of a linear map, and the log of those weights' sum."""

    doubt = 0.05
    """The mean is shrunk to 0 where the weights sum to less than this share of their average."""

    def spread(self, space: Workspace, signal: Signal) -> Signal:
        raise NotImplementedError

    def rows(self, space: Workspace) -> Matrix:
        table = space.cached((self, space.shown.key), lambda: self._table(space))
        readable = np.ascontiguousarray(space.readable.T, np.float32)
        sums = np.einsum("fu,fcu->cu", readable, table[:, :, : space.stop]).T
        return np.ascontiguousarray(_shares(sums, space.shown.link, self._floor(space)))

    def source(self, space: Workspace) -> Source:
        shown, floor, link = space.shown, self._floor(space), space.shown.link

        def sums() -> Signal:
            seeds = space.backend.scatter(shown.nodes[shown.mask], _counted(shown)[shown.mask])
            return self.spread(space, seeds)

        signal = space.cached((self, shown.key, shown.visible), sums)
        return lambda sums: _shares(sums, link, floor), [signal]

    def _floor(self, space: Workspace) -> float:
        return self.doubt * max(len(space.shown.nodes), 1) / space.database.table(space.table).size

    def _table(self, space: Workspace) -> Matrix:
        """Shape (folds, outputs + 1, probe), since NumPy is slow along a short last axis."""
        backend, shown = space.backend, space.shown
        seeds, width = _by_fold(shown), shown.matrix.shape[1] + 1
        parts = []
        for group in blocks(seeds.shape[1], columns_at_once(backend.size)):
            sums = self.spread(space, backend.scatter(shown.nodes, seeds[:, group].toarray()))
            parts.append(backend.rows(sums, space.probe))
        return np.ascontiguousarray(np.hstack(parts).T).reshape(-1, width, len(space.probe))


@stored("view.propagated/1")
@dataclass(frozen=True)
class Propagated(LabelMeans):
    """Label propagation."""

    operator: Operator

    @property
    def name(self) -> str:
        return f"labels by {self.operator.name}"

    @property
    def operators(self) -> tuple[Operator, ...]:
        return (self.operator,)

    @property
    def reach(self) -> int:
        return self.operator.terms - 1

    def columns(self, space: Workspace) -> Iterator[Run]:
        yield shown_labels(space, nearby(space, self.operator))

    def spread(self, space: Workspace, signal: Signal) -> Signal:
        return space.backend.apply(self.operator, signal)


@stored("view.label_bands/1")
@dataclass(frozen=True)
class LabelBands(LabelView):
    """The mean label in each band of hops, so that unlike neighbours are telling too.

    No band holds the node itself, so a labelled node may read its own fold, if that is random.
    """

    operators: tuple[Operator, ...]
    name = "labels by hop"

    @property
    def reach(self) -> int:
        return self.operators[-1].terms - 1

    def columns(self, space: Workspace) -> Iterator[Run]:
        for band in self.operators:
            yield shown_labels(space, nearby(space, band))

    def rows(self, space: Workspace) -> Matrix:
        shown = space.shown

        def tabulate() -> Matrix:
            sums = self._sums(space, _placed(space, shown.nodes, _by_fold(shown)), space.nodes)
            return sums.reshape(*sums.shape[:2], -1, shown.matrix.shape[1] + 1)

        table = space.cached((self, shown.key, space.stop), tabulate)
        read = shown.flags if shown.folds.allow_leave_one_out else space.readable
        return self._describe(
            (read[..., None, None, :].astype(np.float32) @ table)[:, :, 0], shown.link
        )

    def source(self, space: Workspace) -> Source:
        shown = space.shown
        seeds = _placed(
            space, shown.nodes[shown.mask], sparse.csr_array(_counted(shown)[shown.mask])
        )
        return lambda nodes: self._describe(self._sums(space, seeds, nodes), shown.link), [
            space.numbers()
        ]

    def _sums(self, space: Workspace, seeds: Sparse, nodes: Indices) -> Matrix:
        """Shape (nodes, bands, columns)."""
        shells = Shells().table(space.graph, seeds, nodes, self.reach + 1)
        return np.stack([band.from_table(shells) for band in self.operators], axis=1)

    def _describe(self, sums: Matrix, link: Link) -> Matrix:
        return _shares(sums.reshape(-1, sums.shape[2]), link, 1).reshape(len(sums), -1)


@stored("view.nearest/1")
@dataclass(frozen=True)
class Nearest(LabelView):
    """The mean of the few nearest labels, weighted by 1 / hops⁴, however far away they are."""

    typical: int
    """The median hops to a label."""
    name = "nearest labels"
    reach = 1 << 30

    @property
    def operators(self) -> tuple[Operator, ...]:
        return (Operator(self.name, Shells(), (0.0,) * self.typical + (1.0,)),)

    def columns(self, space: Workspace) -> Iterator[Run]:
        def weights(focus: Focus) -> Vector:
            order, hops, positions = self._search(space)
            nodes = space.shown.nodes[order[positions[focus.node]]]
            return np.bincount(nodes, _closeness(hops[[focus.node]])[0], space.backend.size)

        yield shown_labels(space, Place(NEARBY, weights))

    def rows(self, space: Workspace) -> Matrix:
        rows = self.at(space, space.nodes)
        for fold in () if space.shown.folds.allow_leave_one_out else space.shown.visible:
            own = space.folds == fold
            rows[own] = self.at(space.hiding(fold), space.nodes[own])
        return rows

    def source(self, space: Workspace) -> Source:
        order, hops, positions = self._search(space)
        labels, link = _counted(space.shown)[order], space.shown.link

        def describe(nodes: Indices) -> Matrix:
            sums = np.einsum("uk,ukc->uc", _closeness(hops[nodes]), labels[positions[nodes]])
            return _shares(sums, link, 1e-3)

        return describe, [space.numbers()]

    def _search(self, space: Workspace) -> tuple[Indices, Matrix, Indices]:
        """The visible labels and, for each node, the hops to the nearest and which those are."""
        shown = space.shown
        order = np.flatnonzero(shown.mask)[np.argsort(shown.nodes[shown.mask])]  # It breaks ties.
        hops, positions = space.cached(
            (self, shown.visible),
            lambda: hops_to_nearest(
                space.graph.links(), shown.nodes[order], _NEAREST + 1, self.reach
            ),
        )
        return order, hops, positions


def shown_labels(space: Workspace, place: Place) -> Run:
    return ShownLabels(space.shown.matrix.shape[1] + 1, place)


def nearby(space: Workspace, operator: Operator) -> Place:
    return Place(NEARBY, lambda focus: focus.row(operator, space.graph))


def columns_at_once(size: int) -> int:
    """How many columns of labels are spread together, on a graph of that size."""
    return max(_VALUES_AT_ONCE // size, 16)


def _closeness(hops: Matrix) -> Matrix:
    others = hops > 0  # A label is 0 hops from its own node.
    others[:, -1] &= ~others[:, 0]
    weights = others / np.maximum(hops, 1).astype(np.float32) ** 4
    return weights / (weights.max(axis=1, keepdims=True) + 1e-37)


def _counted(shown: Shown) -> Matrix:
    """The labels, and a 1 to count each by."""
    return np.hstack([shown.matrix, np.ones((len(shown.nodes), 1), np.float32)])


def _by_fold(shown: Shown) -> Sparse:
    """`_counted`, with a block of columns for each fold."""
    labels = sparse.coo_array(_counted(shown))
    columns = shown.folds.numbers[labels.row] * labels.shape[1] + labels.col
    shape = labels.shape[0], len(shown.flags) * labels.shape[1]
    return sparse.csr_array((labels.data, (labels.row, columns)), shape)


def _placed(space: Workspace, nodes: Indices, rows: Sparse) -> Sparse:
    entries = rows.tocoo()
    shape = space.backend.size, rows.shape[1]
    return sparse.csr_array((entries.data, (nodes[entries.row], entries.col)), shape)


def _shares(sums: Matrix, link: Link, floor: float) -> Matrix:
    mass = np.maximum(sums[:, -1:], 0)
    deviations = (sums[:, :-1] - sums[:, -1:] * link.mean) / (mass + np.float32(floor))
    return np.hstack([link.contrast(deviations), np.log1p(mass / floor)], dtype=np.float32)
