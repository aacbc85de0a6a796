from pathlib import Path

import numpy as np
import pytest

from graphgoblin.graph import Graph

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture
def shared():
    """The folder of real graphs beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs the real graphs in ../shared")
    return SHARED


def _random_edges(size, count, seed):
    return np.random.default_rng(seed).integers(size, size=(count, 2))


# name: (nodes, edges, directed). Dense references are built from these lists, not from `Graph`.
TOY_GRAPHS = {
    "path": (9, [(node, node + 1) for node in range(8)], False),
    "directed": (30, _random_edges(30, 55, 1), True),
    "disconnected": (8, [(0, 1), (1, 2), (2, 0), (4, 5), (5, 6), (6, 7)], False),
    "loops and repeats": (5, [(0, 0), (0, 1), (1, 0), (0, 1), (1, 2), (2, 3), (4, 4)], False),
    "directed loops": (5, [(0, 0), (0, 1), (0, 1), (1, 2), (2, 1), (3, 2)], True),
    "no edges": (4, np.zeros((0, 2), int), False),
    "several words wide": (150, _random_edges(150, 260, 2), False),
}


@pytest.fixture(params=TOY_GRAPHS)
def toy(request):
    """A small graph, and its 0/1 adjacency as a dense array."""
    size, edges, directed = TOY_GRAPHS[request.param]
    sources, targets = np.array(edges).T
    dense = np.zeros((size, size))
    dense[sources, targets] = 1
    if not directed:
        dense[targets, sources] = 1
    return Graph.from_edges(sources, targets, size, directed=directed), dense
