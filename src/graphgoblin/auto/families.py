"""The families of closed-form experts, and where each applies. No label's value decides that."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np

from graphgoblin.auto.attempts import Family, Learner
from graphgoblin.auto.budget import FEW_LABELS, Budget
from graphgoblin.auto.geometry import Geometry
from graphgoblin.errors import InputError
from graphgoblin.learners import designs
from graphgoblin.operators import Chebyshev, Operator, Shells, Step, gauss, heat, page_rank, walk
from graphgoblin.operators.custom import OperatorFamily, member
from graphgoblin.views.features import FarBands, Filtered, FullRank, Own
from graphgoblin.views.labels import LabelBands, Nearest, Propagated
from graphgoblin.views.structure import AdjacencyRows, Degrees, Position, Role
from graphgoblin.views.view import Joined, View
from graphgoblin.views.workspace import Workspace

TERMS = 12
_SHORTEST, _LONGEST = 0.3, 14  # The mean lengths of walk that those terms can follow.
LOCAL_WIDTH = 16
POSITION_WIDTH = 64
_BAND_EDGES = (1, 2, 3, 5, 8, 12, 16, 21)
_LONG_HORIZON = 8
_LABEL_COLUMNS = 256
_PROPAGATION_WORK = 3e10
"""Multiplications, for one operator on one set of labels."""


def sole(name: str, view: View, learner: Learner | None, title: str = "{}") -> Family:
    return Family(name, lambda _: view, learner, title=title)


def among(name: str, views: Sequence[View], learner: Learner | None, title: str = "{}") -> Family:
    return Family(name, views.__getitem__, learner, range(len(views)), title=title)


def diffusion(space: Workspace) -> Iterator[Family]:
    """Features averaged over walks: a fixed number of steps, or a distribution of lengths."""
    backend = space.backend
    for block in (name for name in ("X", "embedding") if name in space.sketches):
        prefix = "" if block == "X" else f"{block}: "
        own = Filtered(prefix + "I", (walk(0),), 1, block)
        yield sole(prefix + "own columns", own, designs.covariance_ridge)
        if backend.entries:
            yield from _walks(space, block, prefix, weighted=False)
        if backend.entries and backend.weighted:
            yield from _walks(space, block, f"{prefix}weighted ", weighted=True)
        if backend.directed:
            out, back = (Step(way, weighted=backend.weighted) for way in ("out", "in"))
            steps = [replace(walk(1, each), name=f"P_{each.direction}") for each in (out, back)]
            choices = [steps[:1], steps[1:], [walk(0, out), *steps]]
            views = [_side_by_side(space, block, prefix, each, 2) for each in choices]
            yield among(prefix + "directed", views, designs.covariance_ridge)
        if backend.graph and backend.entries < 2 * backend.size and not backend.large:
            smoothing = heat(2, tolerance=1e-2)
            view = Filtered(
                prefix + "similar rows", (smoothing,), smoothing.terms, block, similar=True
            )
            yield sole(prefix + "similar rows", view, designs.covariance_ridge)


def _walks(space: Workspace, block: str, prefix: str, weighted: bool) -> Iterator[Family]:
    # The symmetric step lets a hub's features count for less than those of a close friend.
    step = Step(symmetric=True, weighted=weighted)
    # In the Chebyshev basis, to share its table: P² = (T_0 + T_2) / 2.
    terms = {"I": (1.0,), "P": (0.0, 1.0), "P^2": (0.5, 0.0, 0.5)}
    powers = [Operator(name, Chebyshev(step), each) for name, each in terms.items()]
    # Side by side, they span I − P and its kin.
    choices = [powers[1:2], powers[2:], powers]
    views = [_side_by_side(space, block, prefix, each, TERMS) for each in choices]
    yield among(prefix + "walk", views, designs.covariance_ridge)
    yield _curve("heat", lambda tau: heat(tau, step, tolerance=1e-3), block, prefix, [2, 8])


def page_ranks(block: str, prefix: str) -> Family:
    """For the merged graph, where a row's own columns lie two or more steps from their like."""

    def operator(length: float) -> Operator:
        return page_rank(length / (1 + length), tolerance=1e-3)

    return _curve("PageRank", operator, block, prefix, [8])


def _curve(
    name: str, kind: Callable[[float], Operator], block: str, prefix: str, starts: list[float]
) -> Family:
    """Its one parameter, the mean length of a walk, is searched on a log scale."""

    @cache
    def view(length: float) -> View:
        operator = replace(full := kind(length), coefficients=full.coefficients[:TERMS])
        return Filtered(prefix + operator.name, (operator,), TERMS, block)

    def around(length: float) -> list[float]:
        return [near for near in (length / 2, length * 2) if _SHORTEST <= near <= _LONGEST]

    return Family(prefix + name, view, designs.covariance_ridge, starts, around)


def _side_by_side(
    space: Workspace, block: str, prefix: str, operators: Sequence[Operator], terms: int
) -> View:
    width = max(64, len(space.shown.nodes) // 48) if len(operators) > 1 else None
    name = prefix + " | ".join(operator.name for operator in operators)
    return Filtered(name, tuple(operators), terms, block, width, shares_table=True)


def hops(space: Workspace, geometry: Geometry) -> Iterator[Family]:
    """Features summed or averaged over hop shells: the families that reach far."""
    width, horizon = _far_width(space), geometry.horizon

    @cache
    def view(point: tuple[float, float, bool]) -> View:
        operator, averaged = gauss(*point[:2], horizon=horizon), point[2]
        name = f"mean {operator.name}" if averaged else operator.name
        return Filtered(name, (operator,), horizon + 1, "X", width, averaged)

    def around(point: tuple[float, float, bool]) -> list[tuple[float, float, bool]]:
        mu, sigma, averaged = point
        sigmas = [0.5] if sigma == 0 else [round(sigma * ratio, 2) for ratio in (1.5, 1 / 1.5)]
        centres = [round(mu + shift * sigma, 2) for shift in (-0.5, 0.5) if sigma]
        return [
            (mu, sigma, not averaged),
            *((mu, each, averaged) for each in sigmas if each > 0.3),
            *((centre, sigma, averaged) for centre in centres if 0 <= centre <= horizon),
        ]

    if width and geometry.diameter:
        # Neighbouring shells share no node, so a score says nothing of the next: try them all.
        starts = [(hop, 0, False) for hop in range(1, horizon + 1)]
        yield Family("hops", view, designs.covariance_ridge, starts, around)


def surroundings(space: Workspace, geometry: Geometry) -> Iterator[Family]:
    if geometry.near_horizon >= _LONG_HORIZON:
        outer = FarBands(bands(geometry.near_horizon)[3:], _far_width(space))
        yield sole("surroundings", outer, designs.laplacian_kernel, "Kernel({})")


def _far_width(space: Workspace) -> int:
    """A visited pair costs one addition a column, and words seldom matter from afar."""
    sketch = space.sketches.get("X")
    return 0 if sketch is None else min(sketch.narrow if sketch.has_counts else sketch.width, 64)


def bands(horizon: int) -> tuple[Operator, ...]:
    """Sums over ever wider bands of hops, from 1 to the horizon."""
    edges = sorted({min(edge, horizon + 1) for edge in _BAND_EDGES})
    return tuple(
        Operator(f"Hops({near}-{far - 1})", Shells(), (0.0,) * near + (1.0,) * (far - near))
        for near, far in pairwise(edges)
    )


def structure(space: Workspace, degrees: Degrees, random: np.random.Generator) -> Iterator[Family]:
    if space.backend.entries or not space.sketches:  # With nothing at all, it gives the prior.
        yield sole("degree", degrees, designs.gaussian_kernel, "Kernel({})")
    if not space.backend.entries:
        return
    roles = [Role(degrees, direction) for direction in degrees.directions]
    yield among("role", roles, designs.laplacian_kernel, "Kernel({})")
    if graph := space.backend.graph:
        links = [AdjacencyRows(direction, graph.size) for direction in degrees.directions]
        yield among("links", links, designs.cosine_kernel, "Kernel({})")
        if not space.sketches:
            yield sole(
                "position", Position.of(graph, POSITION_WIDTH, random), designs.covariance_ridge
            )


def interactions(space: Workspace, degrees: Degrees, budget: Budget) -> Iterator[Family]:
    """What a linear fit to the sketch misses: rare words, and columns that matter only together."""
    if (sketch := space.sketches.get("X")) is None:
        return
    if sketch.components and not has_many_words(space, budget):
        yield sole("full rank", FullRank(), designs.wide_ridge)
    own = Own(width=max(LOCAL_WIDTH, min(sketch.narrow, 64)))
    views: list[View] = [own] if sketch.narrow else []
    if space.backend.entries:
        # Measures say enough without degrees, which differ most from one graph to the next.
        nearby = [neighbours(space, 1)] if sketch.narrow else [neighbours(space), Role(degrees)]
        views.append(Joined((own, *nearby)))
    if views:
        yield among("interactions", views, designs.random_relu, "ReLU({})")
    # With more labels, trees do as well. The kernel reads no neighbours: their columns would let it
    # recognise places, which is of no use on another graph.
    if sketch.narrow and len(space.shown.nodes) <= FEW_LABELS:
        yield sole("kernel", own, designs.laplacian_kernel, "Kernel({})")


def has_many_words(space: Workspace, budget: Budget) -> bool:
    """Whether there are words, and more labels than their kernel could take."""
    sketch = space.sketches.get("X")
    return bool(sketch and sketch.has_counts and len(space.shown.nodes) > budget.kernel_labels)


def neighbours(space: Workspace, steps: int = 2) -> View:
    """The leading columns, averaged over one step and over two."""
    powers = tuple(walk(each + 1, Step(weighted=space.backend.weighted)) for each in range(steps))
    return Filtered(" | ".join(each.name for each in powers), powers, 3, "X", LOCAL_WIDTH)


def labels_from_afar(space: Workspace, geometry: Geometry) -> Iterator[Family]:
    backend, outputs = space.backend, space.shown.matrix.shape[1]
    if not backend.entries:
        return
    step = Step(symmetric=True, weighted=backend.weighted)
    # Walks that pass many labels move a border into the region with fewer. Few labels lie so near
    # a border that they could object, so the reach stays within a few times their spacing.
    longest = max(min(2 * geometry.diameter**2, 8 * max(geometry.hops_to_a_label, 16) ** 2), 9)

    @cache
    def view(length: float) -> Propagated:
        return Propagated(page_rank(length / (1 + length), step, tolerance=5e-3))

    def affordable(length: float) -> bool:
        work = view(length).reach * backend.entries * max(outputs, 8)
        return length <= longest and work <= _PROPAGATION_WORK

    def around(length: float) -> list[float]:
        shorter = [length / 4] if length > 2 else []
        return [*shorter, length * 4] if affordable(length * 4) else shorter

    # On a mesh, walks of mean length L reach about √(L / 2) hops.
    starts, far = [9.0], geometry.diameter > 2 * TERMS
    while far and starts[-1] < geometry.hops_to_a_label**2 and affordable(4 * starts[-1]):
        starts.append(4 * starts[-1])
    yield Family("propagation", view, None, sorted({starts[0], starts[-1]}), around)
    if far:
        yield sole("nearest labels", Nearest(geometry.hops_to_a_label), None)


def label_context(space: Workspace, geometry: Geometry) -> Iterator[Family]:
    backend, outputs = space.backend, space.shown.matrix.shape[1]
    labelled_neighbours = backend.entries * len(space.shown.nodes) / backend.size**2
    is_telling = labelled_neighbours > 0.5 or len(space.shown.nodes) > FEW_LABELS
    if backend.graph and backend.entries and is_telling:
        reach = bands(geometry.near_horizon)[: max(_LABEL_COLUMNS // outputs, 2)]
        yield sole("label context", LabelBands(reach), designs.standard_ridge)


def custom(space: Workspace, operators: OperatorFamily) -> Family:
    """Features under the operators that the user brought."""
    if "X" not in space.sketches:
        raise InputError(f"The family '{operators.name}' has no features to act on. Give some.")
    last = len(operators.parameters) - 1

    def view(index: int) -> View:
        operator = member(operators, index)
        return Filtered(operator.name, (operator,), 1, averaged=False)

    def around(index: int) -> list[int]:
        near = {index + sign * stride for stride in (max(last // 10, 1), 1) for sign in (-1, 1)}
        return sorted(each for each in near if 0 <= each <= last)

    starts = np.unique(np.linspace(0, last, 5).round().astype(int)).tolist()
    return Family(operators.name, view, designs.covariance_ridge, starts, around)
