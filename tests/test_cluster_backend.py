"""Each operation on real workers, against the same in one process."""

import os

import numpy as np
import pytest
from cluster_support import started
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from graphgoblin.cluster import backend, folders, layout
from graphgoblin.cluster.partitions import PartitionedGraph
from graphgoblin.cluster.workers import Workers
from graphgoblin.errors import InputError
from graphgoblin.graph import Graph
from graphgoblin.operators import Chebyshev, Powers, Step, heat, high_pass, page_rank, walk
from graphgoblin.views.backend import Backend

SIZE = 61
RANDOM = np.random.default_rng(0)
ENDS, WEIGHTS = RANDOM.integers(SIZE - 3, size=(2, 150)), RANDOM.random(150)
ENDS[1, :5] = ENDS[0, :5]
X = RANDOM.normal(size=(SIZE, 11)).astype(np.float32)
NODES = np.array([60, 3, 31, 3, 0, 30])
ALL = slice(None)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with started(tmp_path_factory.mktemp("workers")) as client:
        yield client


@pytest.fixture(params=["plain", "directed and weighted"])
def both(request, client, monkeypatch):
    """The two backends. A partition has three chunks, and an exchange takes two turns."""
    monkeypatch.setattr(layout, "CHUNK_BYTES", 500)
    monkeypatch.setattr(backend, "_EXCHANGED_VALUES", 1)
    plain = request.param == "plain"
    graph = Graph.from_edges(*ENDS, SIZE, weights=None if plain else WEIGHTS, directed=not plain)
    cut = layout.Layout(Workers(client), SIZE, X[0].nbytes)
    assert (len(cut.partitions), len(cut.chunks)) == (2, 6)
    partitioned = PartitionedGraph.send(cut, graph)
    assert partitioned.edge_count == graph.edge_count
    return Backend(graph, X), backend.PartitionedBackend(partitioned, cut.send(X))


def assert_same(both, compute):
    local, spread = both
    expected, actual = compute(local), spread.rows(compute(spread), ALL)
    assert actual.dtype == expected.dtype
    assert_allclose(actual, expected, atol=3e-6)


def test_rows_and_facts_agree(both):
    for name in ("size", "width", "directed", "weighted", "entries"):
        assert getattr(both[0], name) == getattr(both[1], name)
    assert_array_equal(both[1].rows(both[1].features, NODES), X[NODES])
    words = sparse.csr_array(X * (X > 1))
    assert_array_equal(
        both[1].rows(both[1].features.layout.send(words), NODES).toarray(), words[NODES].toarray()
    )
    assert_same(both, lambda on: on.map(np.multiply, on.features, on.degrees("in", weighted=True)))
    assert_same(both, lambda on: on.degrees())
    assert_same(both, lambda on: on.scatter(NODES[2:], X[:4]))


def test_extremes_and_reach_agree(both):
    assert_same(both, lambda on: on.extremes(on.features))
    assert_same(both, lambda on: on.connected(np.array([3, 60])))
    for hops in (0, 2, 1000):
        assert_same(both, lambda on, hops=hops: on.reached(np.array([3, 60]), hops))


def test_operators_agree(both):
    for operator in (
        walk(0),
        walk(2, Step("in", weighted=True)),
        high_pass(2, Step("out", loops="added", weighted=True)),
        walk(1, Step(loops="stored", weighted=True)),
        heat(1.5),
        page_rank(0.3, Step(loops="added", symmetric=True, weighted=True)),
    ):
        assert_same(both, lambda on, operator=operator: on.apply(operator, on.features))
    assert_same(both, lambda on: on.apply(page_rank(0.97), on.degrees()))  # In float64.


def test_tables_agree(both):
    for basis in (Powers(Step("in", weighted=True)), Chebyshev(Step(symmetric=True))):
        local, spread = (on.table(basis, on.features, NODES, 4) for on in both)
        assert_allclose(spread, local, atol=3e-6)


def test_a_tasks_own_failure_is_not_blamed_on_the_scheduler(client, tmp_path):
    workers = Workers(client)
    with pytest.raises(InputError, match=r"failed on a worker: .*No such file.*absent"):
        workers.fetch([workers.submit(0, os.stat, tmp_path / "absent")])


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes.")
def test_other_accounts_can_write_in_the_draft_but_not_in_the_output(tmp_path):
    with folders.drafting(tmp_path / "out", 1) as (file,):
        assert file.parent.stat().st_mode & 0o777 == 0o777
        assert file.parent.parent.stat().st_mode & 0o777 == 0o711
    (tmp_path / "usual").mkdir()
    assert (tmp_path / "out").stat().st_mode == (tmp_path / "usual").stat().st_mode
