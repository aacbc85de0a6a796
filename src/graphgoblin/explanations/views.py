"""A view's columns, traced to the user's columns, the nodes and the known labels that they read.

A kind of view that is not registered here is one term, which names it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import singledispatch

import numpy as np
from scipy import sparse

from graphgoblin.explanations.columns import Columns, Place, absent
from graphgoblin.explanations.heads import Attribution, split
from graphgoblin.explanations.terms import Term, WeightedSum
from graphgoblin.graph import Features, Graph, Indices, Matrix, Task, Vector
from graphgoblin.learners.links import Softmax
from graphgoblin.operators import Chebyshev, Operator, Powers, Shells
from graphgoblin.operators.neighbours import hops_to_nearest
from graphgoblin.views.features import Extremes, FarBands, Filtered, FullRank, Own
from graphgoblin.views.kriged import Kriged
from graphgoblin.views.labels import _NEAREST, LabelBands, Nearest, Propagated
from graphgoblin.views.paths import SUMMARISED, Path, PathFeatures, PathLabels, holders, typed_block
from graphgoblin.views.predictions import EarlierRound
from graphgoblin.views.structure import AdjacencyRows, Degrees, Position, Role
from graphgoblin.views.view import Expert, Joined, View
from graphgoblin.views.workspace import Workspace

_NEARBY = "among nearby nodes"
_STRUCTURE = {
    Degrees: "its number of links",
    Role: "its role in the graph: its own degree and those around it",
    Position: "its position in the graph",
    AdjacencyRows: "the nodes that it is linked with",
}


@dataclass(frozen=True, eq=False)
class Group:
    """Nodes that are explained together, since one pass over the edges serves them all."""

    nodes: Indices
    rows: dict[tuple[Operator, Graph], Matrix] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Subject:
    """The node that is explained."""

    node: int
    task: Task
    space: Workspace
    """In which its own label, if it has one, is hidden."""
    shared: Workspace
    """In which all labels are shown."""
    sample: Indices
    """The nodes that it is compared with."""
    group: Group

    def row(self, view: View) -> Features:
        return _rows(view, self.space, np.array([self.node]))

    def sampled(self, view: View) -> Features:
        return self.shared.cached(("sampled", view), lambda: _rows(view, self.shared, self.sample))

    def columns(self, name: str) -> Columns:
        """Those under the sketch of that name."""

        def columns() -> Columns:
            holder = holders(self.task.database, self.task.table.name).get(name, self.task.table)
            sketched = typed_block(self.shared, name)
            return Columns(holder.features, holder.blocks, self.shared.sketches[name], sketched)

        return self.shared.cached(("columns", name), columns)

    def weights(self, operator: Operator, graph: Graph | None = None) -> Vector:
        """The node's row of the operator."""
        nodes, found, key = self.group.nodes, self.group.rows, (operator, graph or self.task.graph)
        if key not in found:
            found[key] = operator.rows(key[1], nodes)
        return found[key][np.argmax(nodes == self.node)]


def expert_terms(expert: Expert, row: Features, direction: Vector, subject: Subject) -> list[Term]:
    """They add up to the row's score along `direction`, less the sample's mean score."""
    view, sample = expert.view, subject.sampled(expert.view)
    usual = subject.shared.cached(("usual", expert), lambda: expert.head(sample).mean(axis=0))
    terms = list(traced(view, split(expert.head, row, sample, direction), subject))
    rest = (expert.head(row)[0] - usual) @ direction - sum(term.size for term in terms)
    return [*terms, _named(view, rest)]


@singledispatch
def traced(view: View, split: Attribution, subject: Subject) -> Iterator[Term]:
    yield _named(view, split.total)


@traced.register
def _joined(view: Joined, split: Attribution, subject: Subject) -> Iterator[Term]:
    start = 0
    for part in view.parts:
        span = slice(start, start := start + subject.sampled(part).shape[1])
        yield from traced(part, split[span], subject)


@traced.register
def _own(view: Own, split: Attribution, subject: Subject) -> Iterator[Term]:
    weights = WeightedSum.of(np.ones(1), np.array([subject.node]))
    return subject.columns(view.block).averaged(split, weights, Place("", node=subject.node))


@traced.register
def _full_rank(view: FullRank, split: Attribution, subject: Subject) -> Iterator[Term]:
    return subject.columns("X").whole(split)


@traced.register
def _filtered(view: Filtered, split: Attribution, subject: Subject) -> Iterator[Term]:
    columns, graph = subject.columns(view.block), view._backend(subject.space).graph
    for operator, part in _sections(view, split):
        if not isinstance(operator.basis, Powers | Chebyshev | Shells):
            # Even one row of the user's own operator takes a product for every node.
            place = Place(f"under {operator.name}")
            yield from columns.unsplit(part.sizes, part.values - part.usual, place)
            continue
        weights = subject.weights(operator, graph)
        weights = weights / max(weights.sum(), 1e-3) if view.averaged else weights
        where = "among similar rows" if view.similar else _where(operator)
        yield from columns.averaged(part, WeightedSum.of(weights), Place(where, node=subject.node))


@traced.register
def _far_bands(view: FarBands, split: Attribution, subject: Subject) -> Iterator[Term]:
    for band, part in _sections(view, split):
        yield Term("structure", "the number of distant nodes", part.sizes[-1])
        if view.width:
            members = subject.weights(band)
            weights = WeightedSum.of(members / max(members.sum(), 1))
            place = Place("among distant nodes", node=subject.node)
            yield from subject.columns("X").averaged(part[:-1], weights, place)


@traced.register
def _extremes(view: Extremes, split: Attribution, subject: Subject) -> Iterator[Term]:
    columns, place = subject.columns("X"), Place(_NEARBY)
    neighbours = subject.task.graph.links()[[subject.node]].indices
    if not len(neighbours):
        yield absent(place, split.total)
        return
    rows, half = columns.sketched[neighbours, : view.width], len(split) // 2
    for part, bearers in ((split[:half], rows.argmin(axis=0)), (split[half:], rows.argmax(axis=0))):
        terms = columns.unsplit(part.sizes, part.values - part.usual, place)
        for term, holder in zip(terms, bearers, strict=False):
            yield replace(term, nodes=neighbours[[holder]], shares=np.array([term.size]))


@traced.register
def _links(view: AdjacencyRows, split: Attribution, subject: Subject) -> Iterator[Term]:
    nodes = subject.task.graph.links(view.direction)[[subject.node]].indices
    columns = nodes if subject.space.origin is None else subject.space.origin[nodes]
    shares = split.sizes[columns[columns >= 0]]
    yield replace(_named(view, split.total), nodes=nodes[columns >= 0], shares=shares)


@traced.register
def _propagated(view: Propagated, split: Attribution, subject: Subject) -> Iterator[Term]:
    return _labels(split, subject.weights(view.operator), Place(_NEARBY), subject)


@traced.register
def _label_bands(view: LabelBands, split: Attribution, subject: Subject) -> Iterator[Term]:
    for band, part in _sections(view, split):
        yield from _labels(
            part, subject.weights(band), Place(_NEARBY), subject, "at some distances"
        )


@traced.register
def _nearest(view: Nearest, split: Attribution, subject: Subject) -> Iterator[Term]:
    space, weights = subject.space, np.zeros(subject.task.graph.size)
    sources = space.shown.nodes[space.shown.mask]
    hops, positions = space.cached(
        ("nearest", space.shown.visible),
        lambda: hops_to_nearest(space.graph.links(), sources, _NEAREST + 1, view.reach),
    )
    found = np.flatnonzero(hops[subject.node, :_NEAREST] > 0)
    weights[sources[positions[subject.node, found]]] = hops[subject.node, found] ** -4.0
    return _labels(split, weights, Place(_NEARBY), subject)


@traced.register
def _kriged(view: Kriged, split: Attribution, subject: Subject) -> Iterator[Term]:
    """The fit's labels act through dual weights, which cannot be hidden afterwards."""
    width, origin = view.duals.shape[1], subject.space.origin
    yield from traced(view.features, split[:-width], subject)
    pulls = np.zeros(view.size + 1)  # The last is for new nodes.
    pulls[view.nodes] = view.duals @ split.slopes[-width:]
    shares = subject.weights(view.operator) * (pulls[:-1] if origin is None else pulls[origin])
    own, shares[subject.node] = shares[subject.node], 0
    yield Term("labels", "its own label, to which the model was fitted", own)
    nodes, size = np.flatnonzero(shares), split[-width:].total - own
    yield Term("labels", f"the known labels {_NEARBY}", size, nodes=nodes, shares=shares[nodes])


@traced.register
def _path_labels(view: PathLabels, split: Attribution, subject: Subject) -> Iterator[Term]:
    """The same labels under several weightings of the edges are one reason."""
    path = view.name.removeprefix("labels by ")
    for hop in view.path:
        path = path.replace(f" (by {hop.weighting})", "").replace(f", by {hop.weighting})", ")")
    return _labels(split, _walked(view.path, subject), Place(f"along {path}", path), subject)


@traced.register
def _path_features(view: PathFeatures, split: Attribution, subject: Subject) -> Iterator[Term]:
    on_edges = (view.block or "").startswith("relation:")
    path = view.name.removesuffix(f": columns of {view.path[-1].relation}")
    end = None if on_edges or view.block == "X" else view.path[-1].ends(subject.task.database)[1]
    own = subject.node if view.block == "X" else None
    place = Place(f"along {path}", path, own, end, view.block)
    if not split.values[-1]:
        yield absent(place, split.total)
        return
    yield Term("structure", f"the number of ways along {path}", split.sizes[-1], path)
    if view.identities:
        flags = split[:-1]
        term = Term("structure", f"which nodes lie along {path}", flags.total, path, type=end)
        met, places = np.nonzero(view.flags(subject.task.database) * flags.values)
        yield replace(term, topic=("nodes", end), nodes=met, shares=flags.sizes[places])
    if view.block:
        columns = subject.columns(view.block)
        narrow = min(columns.sketch.narrow, SUMMARISED)
        start, walked = len(split) - 1 - 3 * narrow, _walked(view.path, subject, on_edges)
        yield from columns.averaged(split[:start], WeightedSum.of(walked / walked.sum()), place)
        for sign in (1, -1, 1):  # The greatest values, those of the negated columns, and sums.
            part = split[start : (start := start + narrow)]
            yield from columns.unsplit(part.sizes, sign * (part.values - part.usual), place)


@traced.register
def _earlier_round(view: EarlierRound, split: Attribution, subject: Subject) -> Iterator[Term]:
    """The node's own earlier prediction is explained in turn."""
    link = subject.space.shown.link
    binary = isinstance(link, Softmax) and len(link.mean) == 2
    width = len(link.mean) - binary
    own, direction = split[:width], split.slopes[:width]
    if isinstance(link, Softmax):
        direction = np.append(np.zeros(int(binary)), direction)
        direction -= direction.mean()
    terms = expert_terms(view.expert, subject.row(view.expert.view), direction, subject)
    sizes = np.array([term.size for term in terms])
    # Where the terms all but cancel, scaling their sum to the size would magnify each.
    factor = max(own.total * sizes.sum(), 0) / max(sizes.sum() ** 2, sizes @ sizes, 1e-30)
    # What the link's curve leaves over is shared by magnitude.
    factors = factor + np.sign(sizes) * (own.total - factor * sizes.sum()) / (
        abs(sizes).sum() + 1e-30
    )
    yield from (term.scaled(each) for term, each in zip(terms, factors, strict=True))
    yield Term("predictions", "an earlier round's prediction", own.total - factors @ sizes)
    near, products = split[width : 3 * width], split[3 * width :]
    yield Term("predictions", f"the answers known or predicted {_NEARBY}", near.total)
    text = "how its neighbours' columns square with the answers around them"
    yield Term("predictions", text, products.total)


def _labels(
    split: Attribution, all_weights: Vector, place: Place, subject: Subject, gap: str = ""
) -> Iterator[Term]:
    """The columns are a mean label × mass / (mass + floor), and then log(1 + mass / floor)."""
    shown = subject.space.shown
    weights = WeightedSum.of(all_weights[shown.nodes] * shown.mask)
    if weights.mass <= 0:
        yield Term("labels", f"no known label {gap or place.where}", split.total, place.path)
        return
    mean, count = split[:-1], split.sizes[-1]
    contrasts = shown.link.contrast(shown.matrix[weights.rows] - shown.link.mean)
    shares = weights.values / weights.mass * -np.expm1(-split.values[-1])
    shares *= contrasts @ mean.slopes
    shares += weights.portions * (mean.total - mean.values @ mean.slopes)
    term = Term("labels", f"the known labels {place.where}", mean.total, place.path)
    yield replace(term, nodes=shown.nodes[weights.rows], shares=shares)
    yield Term("labels", f"how many labels are known {place.where}", count, place.path)


def _walked(path: Path, subject: Subject, on_edges: bool = False) -> Vector:
    """The chance that a random walk along the path ends at each node, or edge."""
    rows, chances = np.array([subject.node]), np.ones(1)
    for step, hop in enumerate(path, 1):
        links = hop.matrix(subject.shared, to_edges=on_edges and step == len(path))[rows]
        ends = (chances / np.maximum(links.sum(axis=1), 1e-30)) @ links
        rows = np.flatnonzero(ends)
        chances = ends[rows]
    return ends


def _sections(view: View, split: Attribution) -> Iterator[tuple[Operator, Attribution]]:
    """For a view that has as many columns for each of its operators."""
    width = len(split) // len(view.operators)
    for index, operator in enumerate(view.operators):
        yield operator, split[index * width : (index + 1) * width]


def _where(operator: Operator) -> str:
    hops = np.flatnonzero(operator.coefficients)
    if not isinstance(operator.basis, Shells) or not len(hops) or hops[0] < 2:
        return _NEARBY
    span = f"{hops[0]} to {hops[-1]}" if len(hops) > 1 else hops[0]
    return f"among nodes {span} hops away"


def _named(view: View, size: float) -> Term:
    if type(view) in _STRUCTURE:
        return Term("structure", _STRUCTURE[type(view)], size)
    return Term("other", f"what the view '{view.name}' reads", size)


def _rows(view: View, space: Workspace, nodes: Indices) -> Matrix | sparse.csr_array:
    describe, signals = view.source(space)
    return describe(*(signal[nodes] for signal in signals))
