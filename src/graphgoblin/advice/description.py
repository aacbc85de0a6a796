"""Some nodes, described in the ways that experts see them, at a cost that ignores graph size."""

from functools import partial

import numpy as np

from graphgoblin.encoders.components import leading_directions, unit_rows
from graphgoblin.encoders.sketch import sketches
from graphgoblin.graph import Graph, Indices, Matrix, Sparse, Task
from graphgoblin.operators import Step, heat, page_rank, walk

_NEIGHBOURS = 12
_WIDTH = 32
_ROLE_WAVES = 8


def descriptions(task: Task, nodes: Indices, random: np.random.Generator) -> list[Matrix]:
    """Arrays with a centred unit row for each node: its role, links, position and features."""
    links, step = task.graph.links(), Step(symmetric=True)
    region = _with_neighbours(links, nodes, random)
    graph, rows = Graph(links[region][:, region], directed=False), np.searchsorted(region, nodes)

    degrees = np.log1p(links.indptr[region + 1] - links.indptr[region], dtype=np.float32)[:, None]
    parts = [_waves(np.hstack([degrees, walk(1).apply(graph, degrees)])[rows], random)]
    for operator in (walk(2, step), heat(4, step, tolerance=1e-2)):
        start = random.standard_normal((graph.size, _WIDTH + 8), np.float32)
        directions = leading_directions(partial(operator.apply, graph), start, _WIDTH)
        parts.append(unit_rows(directions[rows]))

    features = None if task.features is None else task.features[region]
    for sketch in (
        () if features is None else sketches(features, task.table.blocks, _WIDTH, random).values()
    ):
        signal = sketch(features)
        for operator in (walk(0), walk(1, step), page_rank(0.8, step, tolerance=1e-2)):
            sums = operator.apply(graph, np.hstack([signal, np.ones_like(degrees)]))[rows]
            parts.append(sums[:, :-1] / np.maximum(sums[:, -1:], 1e-3))
    return [unit_rows(part - part.mean(axis=0)) for part in parts]


def _with_neighbours(links: Sparse, nodes: Indices, random: np.random.Generator) -> Indices:
    """The nodes and a few neighbours of each, in ascending order."""
    starts, degrees = links.indptr[nodes], links.indptr[nodes + 1] - links.indptr[nodes]
    offsets = (np.arange(_NEIGHBOURS) + random.random((len(nodes), 1))) / _NEIGHBOURS
    places = starts[:, None] + (offsets * degrees[:, None]).astype(int)
    return np.union1d(nodes, links.indices[places[degrees > 0].ravel()])


def _waves(columns: Matrix, random: np.random.Generator) -> Matrix:
    """Random Fourier features: rows that are close get a large inner product."""
    frequencies = 0.6 * random.standard_normal((columns.shape[1], _ROLE_WAVES), np.float32)
    angles = columns / np.maximum(columns.std(axis=0), 1e-3) @ frequencies
    return np.hstack([np.cos(angles), np.sin(angles)])
