"""Features summed or averaged over hop shells: the families that reach far."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from graphgoblin.experts.candidate import Candidate, Family, Source
from graphgoblin.experts.linear import Table, View, linear, means
from graphgoblin.experts.nonlinear import Inputs, kernel_expert, radial
from graphgoblin.experts.workspace import Workspace
from graphgoblin.graph import Columns, Indices, Matrix
from graphgoblin.operators import Operator, Shells, gauss

_Point = tuple[float, float, bool]  # μ, σ, and whether the shell is averaged.
_BAND_EDGES = (1, 2, 3, 5, 8, 12, 16, 21)
_LONG_HORIZON = 8


def families(workspace: Workspace) -> Iterator[Family]:
    signal = Columns([], [])
    if workspace.sketch is not None:
        # A visited pair costs one addition a column, and words seldom matter from afar.
        signal = workspace.sketch.columns.leading(16 if workspace.sketch.has_counts else 64)
    table = Table.of(workspace.graph, signal, Shells(), workspace.probe, workspace.horizon + 1)
    if signal.width:
        yield _shells(workspace, table)
    if workspace.near_horizon >= _LONG_HORIZON:
        yield _surroundings(workspace, table)


def bands(horizon: int) -> list[Operator]:
    """Sums over ever wider bands of hops, from 1 to the horizon."""
    edges = sorted({min(edge, horizon + 1) for edge in _BAND_EDGES})
    return [
        Operator(f"Hops({near}-{far - 1})", Shells(), (0.0,) * near + (1.0,) * (far - near))
        for near, far in pairwise(edges)
    ]


def _shells(workspace: Workspace, table: Table) -> Family:
    def fit(point: _Point, count: int) -> Candidate:
        mu, sigma, averaged = point
        operator = gauss(mu, sigma, horizon=workspace.horizon)
        name = ("mean " if averaged else "") + operator.name
        return linear(workspace, count, name, [View(operator, table, averaged)])

    def around(point: _Point) -> list[_Point]:
        mu, sigma, averaged = point
        widths = [0.5] if sigma == 0 else [round(sigma * ratio, 2) for ratio in (1.5, 1 / 1.5)]
        centres = [round(mu + shift * sigma, 2) for shift in (-0.5, 0.5) if sigma]
        return [
            (mu, sigma, not averaged),
            *((mu, width, averaged) for width in widths if width > 0.3),
            *((centre, sigma, averaged) for centre in centres if 0 <= centre <= workspace.horizon),
        ]

    # Neighbouring shells share no node, so a score says nothing of the next: try them all.
    return Family("hops", fit, [(hop, 0, False) for hop in range(1, workspace.horizon + 1)], around)


def _surroundings(workspace: Workspace, table: Table) -> Family:
    """Where distances are long, as on roads, the outer bands say where a node lies."""
    outer = tuple(bands(workspace.near_horizon)[3:])

    def describe(shells: Matrix) -> Matrix:
        sums = [band.from_table(shells) for band in outer]
        return np.hstack([part for each in sums for part in (means(each), np.log1p(each[:, -1:]))])

    def at(nodes: Indices) -> Matrix:
        return describe(
            Table.of(workspace.graph, table.signal, Shells(), nodes, outer[-1].terms).values
        )

    reads: Source = "features" if table.signal.width else "structure"
    inputs = Inputs("far bands", reads, outer, describe(table.values), at)
    return Family("surroundings", lambda _, count: kernel_expert(workspace, count, inputs, radial))
