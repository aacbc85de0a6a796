"""What the edges alone say of a node: its role, whom it links to, and where it lies."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from graphgoblin.experts.candidate import Candidate, Family
from graphgoblin.experts.components import leading_directions, unit_rows
from graphgoblin.experts.linear import Table, View, linear
from graphgoblin.experts.nonlinear import Inputs, kernel_expert, overlap, radial
from graphgoblin.experts.sketch import rarity, row_squares, scaled_rows, with_values
from graphgoblin.experts.workspace import Workspace
from graphgoblin.graph import Columns, Direction, Graph, Indices, Matrix, Sparse
from graphgoblin.operators import Operator, Powers, Step, heat, walk

_OPPOSITE: dict[Direction, Direction] = {"both": "both", "out": "in", "in": "out"}
_POSITION_WIDTH = 64


def families(workspace: Workspace) -> Iterator[Family]:
    directions = _directions(workspace.graph)
    yield Family("role", partial(_role, workspace), [None, *directions])
    yield Family("links", partial(_links, workspace), directions)
    if workspace.sketch is None:
        yield Family("position", partial(_position, workspace))


def log_degrees(graph: Graph) -> Matrix:
    """One column for each direction, and one for the weighted degree if there are weights."""
    degrees = [np.diff(graph.links(direction).indptr) for direction in _directions(graph)]
    if graph.weighted:
        strengths = graph.links(weighted=True).sum(axis=1)
        degrees.append(strengths / max(strengths.mean(), 1e-30) * degrees[0].mean())
    return np.log1p(np.column_stack(degrees), dtype=np.float32)


def profile(workspace: Workspace, direction: Direction) -> Matrix:
    """Log degrees, their mean and spread over the neighbours, and their mean two steps away."""
    graph = workspace.graph
    logs, step = log_degrees(graph), walk(1, Step(direction))
    near, squares = np.hsplit(step.apply(graph, np.hstack([logs, logs**2])), 2)
    spread = np.sqrt(np.maximum(squares - near**2, 1e-4))
    own = logs if direction == "both" else logs[:, [_directions(graph).index(direction)]]
    return np.hstack([own, near, spread, step.apply(graph, near)])


def _directions(graph: Graph) -> list[Direction]:
    return ["both", "out", "in"] if graph.directed else ["both"]


def _named(noun: str, direction: Direction) -> str:
    return noun if direction == "both" else f"{direction}-{noun}"


def _role(workspace: Workspace, direction: Direction | None, count: int) -> Candidate:
    """A smooth function of the node's own degrees or, given a direction, of its whole profile."""
    if direction is None:
        columns, name, reach = log_degrees(workspace.graph), "degree", walk(1)
    else:
        columns = workspace.shared(profile, direction)
        name, reach = _named("degree profile", direction), walk(2)
    inputs = Inputs(name, "structure", (reach,), columns[workspace.probe], columns.__getitem__)
    return kernel_expert(workspace, count, inputs, partial(radial, cusp=direction is not None))


def _links(workspace: Workspace, direction: Direction, count: int) -> Candidate:
    """Adjacency rows, read as documents whose words are the neighbours."""
    graph = workspace.graph
    links = graph.links(direction, weighted=True)
    rarities = rarity(np.diff(graph.links(_OPPOSITE[direction]).indptr), graph.size)

    def at(nodes: Indices) -> Sparse:
        rows = links[nodes]
        rows = with_values(rows, rows.data * rarities[rows.indices])
        return scaled_rows(rows, row_squares(rows))

    inputs = Inputs(_named("links", direction), "structure", (walk(2),), at(workspace.probe), at)
    return kernel_expert(workspace, count, inputs, overlap)


def _position(workspace: Workspace, _: None, count: int) -> Candidate:
    """The graph's smoothest eigenvectors, each weighted by how slowly heat leaves it."""
    diffusion = heat(4, Step(symmetric=True, weighted=workspace.graph.weighted), tolerance=1e-2)
    view = View(walk(0), workspace.shared(_eigenvectors, diffusion))
    expert = linear(workspace, count, "Spectral position", [view], "structure")
    return replace(expert, operators=(diffusion,))


def _eigenvectors(workspace: Workspace, operator: Operator) -> Table:
    graph = workspace.graph
    start = workspace.random("position").standard_normal((graph.size, _POSITION_WIDTH), np.float32)
    columns = leading_directions(partial(operator.apply, graph), start, _POSITION_WIDTH)
    return Table.of(graph, Columns.of(unit_rows(columns)), Powers(Step()), workspace.probe, 1)
