import networkx as nx
import numpy as np
import pytest
from edge_support import directions_only, weights_only
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import connected_components, shortest_path

from graphgoblin import synthetic
from graphgoblin.graph import dense
from graphgoblin.synthetic import graphs
from graphgoblin.synthetic.communities import communities
from graphgoblin.synthetic.karate import karate_club


def degrees(graph):
    return np.diff(graph.links().indptr)


def homophily(example):
    sources, targets = example.graph.links().nonzero()
    return np.mean(example.classes[sources] == example.classes[targets])


def as_networkx(graph):
    return nx.from_scipy_sparse_array(graph.links())


def vote_accuracy(links, classes, shift=0):
    """How often a node's class is that of most of its neighbours, plus `shift`."""
    return np.mean(((links @ np.eye(3)[classes]).argmax(axis=1) + shift) % 3 == classes)


def test_a_task_shows_only_the_labels_asked_for():
    example = synthetic.Example(graphs.grid(2, 3), None, np.array([0, 1, 2, 0, 1, 3]))
    for labelled in ([4, 0, 2], np.arange(6) % 2 == 0):
        task = example.task(labelled)
        assert (task.labelled.tolist(), task.target.values.tolist()) == ([0, 2, 4], [0, 2, 1])
        assert task.target.width == 4


def test_the_karate_club_matches_networkx():
    (links, sides), theirs = karate_club(), nx.karate_club_graph()
    assert (links.toarray() == nx.to_numpy_array(theirs, weight=None)).all()
    assert sides == [club for _, club in theirs.nodes(data="club")]


def test_lattices_match_networkx():
    assert nx.is_isomorphic(as_networkx(graphs.grid(3, 5)), nx.grid_2d_graph(3, 5))
    assert as_networkx(graphs.small_world(20, 4, 0)).edges == nx.circulant_graph(20, [1, 2]).edges


def test_rewiring_makes_the_world_small():
    ring, rewired = (shortest_path(graphs.small_world(400, 6, p).links()) for p in (0, 0.1))
    assert rewired.max() < ring.max() / 4


def test_degrees_are_even_in_a_regular_graph_and_heavy_tailed_under_a_power_law():
    even, heavy = degrees(graphs.regular(2000, 4)), degrees(graphs.power_law(50_000, 250_000))
    assert even.max() == 4
    assert np.mean(even == 4) > 0.99
    assert 1 + 1 / np.log(heavy[heavy >= 30] / 30).mean() == pytest.approx(2.5, abs=0.15)


def test_roads_are_connected_planar_sparse_and_long():
    graph, coordinates = graphs.roads(2000)
    sources, targets = graph.links().nonzero()
    assert connected_components(graph.links())[0] == 1
    assert nx.is_planar(as_networkx(graph))
    assert degrees(graph).mean() == pytest.approx(2.6, abs=0.1)
    assert shortest_path(graph.links(), indices=0).max() > 80
    assert np.linalg.norm(coordinates[sources] - coordinates[targets], axis=1).max() < 2


def test_a_block_model_draws_edges_with_the_stated_odds():
    nodes = np.arange(6000)
    blocks, activity = nodes % 2, 1.0 + 2 * (nodes % 4 == 0)
    compatibility = np.array([[1, 3], [0, 2]])
    graph = graphs.block_model(blocks, compatibility, 60_000, activity=activity, directed=True)
    kinds = np.eye(4)[nodes % 4]
    odds = np.outer(activity[:4], activity[:4]) * np.tile(compatibility, (2, 2))
    assert_allclose(kinds.T @ graph.adjacency @ kinds, 60_000 * odds / odds.sum(), rtol=0.1)


@pytest.mark.parametrize("k", [1, 4])
def test_hop_sign_follows_its_formula(k):
    example = synthetic.hop_sign(k, size=400)
    weights = np.exp(-2 * (shortest_path(example.graph.links()) - k) ** 2)
    assert_array_equal(example.classes, (weights * (weights > 0.01)) @ example.features[:, 0] > 0)
    assert 25 < degrees(example.graph).mean() < 32


def test_exact_hop_depends_on_one_shell_of_the_first_column():
    graph, _ = graphs.roads(600)
    example = synthetic.exact_hop(graph, 16, noise_columns=3)
    shell = shortest_path(graph.links()) == 16
    assert example.features.shape == (600, 4)
    assert_array_equal(example.classes, shell @ example.features[:, 0] > 0)


def test_only_weights_solve_the_weighted_task():
    example = weights_only()
    assert vote_accuracy(example.graph.links(weighted=True), example.classes) > 0.97
    assert homophily(example) == pytest.approx(1 / 3, abs=0.02)


def test_only_directions_solve_the_directed_task():
    example = directions_only()
    one_hot = np.eye(3)[example.classes]
    shares = example.graph.links() @ one_hot / degrees(example.graph)[:, None]
    assert vote_accuracy(example.graph.links("in"), example.classes, shift=1) > 0.75
    for label in range(3):
        assert_allclose(shares[example.classes == label].mean(axis=0), 1 / 3, atol=0.04)


@pytest.mark.parametrize("hub", [0, 2000])
def test_the_scale_task_has_its_stated_statistics(hub):
    example = synthetic.planted(20_000, columns=32, class_count=5, hub=hub)
    means = np.array([example.features[example.classes == label].mean(0) for label in range(5)])
    assert example.features.dtype == np.float32
    assert example.graph.edge_count == pytest.approx(200_000, rel=0.03)
    assert homophily(example) == pytest.approx(0.6 + 0.4 / 5, abs=0.02)
    assert means.std() == pytest.approx(0.1, abs=0.02)
    assert (example.features - means[example.classes]).std() == pytest.approx(1, abs=0.01)
    assert degrees(example.graph)[0] >= hub
    assert (np.sum(degrees(example.graph) > 100) > 50) == bool(hub)


@pytest.fixture(scope="module")
def drawn():
    return [synthetic.varied(seed) for seed in range(120)]


def test_every_varied_task_is_within_bounds_and_has_each_class_on_both_sides(drawn):
    for example, labelled in drawn:
        task = example.task(labelled)
        assert_array_equal(task.labelled, labelled)
        assert 200 <= task.graph.size <= 2500
        assert task.graph.edge_count < 40_000
        assert task.features is None or task.features.shape[1] <= 1000
        assert task.target.sizes.all()
        assert (task.target.sizes < np.bincount(example.classes)).all()


def test_varied_tasks_vary(drawn):
    examples = [example for example, _ in drawn]
    few = [len(labelled) <= 20 * (example.classes.max() + 1) for example, labelled in drawn]
    assert 0.55 < np.mean(few) < 0.8
    assert 0.05 < np.mean([example.features is None for example in examples]) < 0.3
    assert 0.05 < np.mean([example.graph.directed for example in examples]) < 0.4
    assert 0.05 < np.mean([example.graph.weighted for example in examples]) < 0.3
    low, high = np.percentile([homophily(example) for example in examples], [10, 90])
    assert low < 0.3 < 0.8 < high


def test_a_seed_fixes_a_varied_task(drawn):
    for seed, (example, labelled) in enumerate(drawn[:20]):
        again, labelled_again = synthetic.varied(seed)
        assert_array_equal(labelled, labelled_again)
        assert_array_equal(example.classes, again.classes)
        assert (example.graph.adjacency != again.graph.adjacency).nnz == 0
        if example.features is not None:
            assert_array_equal(dense(example.features), dense(again.features))


def test_communities_have_homophily_triangles_and_hubs():
    examples = [communities(500, np.random.default_rng(seed)) for seed in range(15)]
    networks = [example.graph for example in examples]
    assert 0.65 < np.median([homophily(example) for example in examples]) < 0.9
    assert np.median([nx.average_clustering(as_networkx(graph)) for graph in networks]) > 0.12
    assert np.median([degrees(graph).max() / degrees(graph).mean() for graph in networks]) > 4
