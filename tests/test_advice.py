import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from graphgoblin import InputError, advice, methods
from graphgoblin.advice import batch, validation
from graphgoblin.graph import Folds, Graph, Task
from graphgoblin.inference import Inference, Settings
from graphgoblin.targets import Classes, Predictions


def task_of(size, labelled, targets, edges=(), features=None, class_count=3):
    sources, ends = np.array(edges, int).reshape(-1, 2).T
    graph = Graph.from_edges(sources, ends, size, directed=True)
    return Task.on_graph(
        graph, features, np.array(labelled), Classes(np.array(targets), class_count)
    )


def inference_of(probabilities, task):
    return Inference(probabilities, probabilities[task.labelled], (), ())


def with_stored_zeros(column):
    return sparse.csr_array((column[:, 0], [0] * len(column), range(len(column) + 1)))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, with_stored_zeros])
def test_a_node_is_uninformed_without_features_or_a_path_to_a_label(form):
    edges = [(2, 0), (1, 3), (4, 5)]
    features = form(np.array([[0.0], [0], [0], [0], [-1], [0], [0]]))
    bare, described = (task_of(7, [0, 1], [0, 1], edges, each) for each in (None, features))
    assert np.flatnonzero(advice.uninformed(bare)).tolist() == [4, 5, 6]
    assert np.flatnonzero(advice.uninformed(described)).tolist() == [5, 6]


@pytest.fixture
def cliques():
    """Six cliques of 20 nodes, two of which have labels."""
    edges = [(a, b) for a in range(120) for b in range(120) if a // 20 == b // 20]
    task = task_of(120, [0, 1, 2, 20, 21, 22], [0, 0, 0, 1, 1, 1], edges)
    return task, inference_of(np.full((120, 3), 1 / 3), task)


def test_the_next_batch_visits_each_unlabelled_community_first(cliques):
    assert sorted(advice.label_next(*cliques, 4) // 20) == [2, 3, 4, 5]


def test_a_longer_batch_starts_the_same_and_ends_with_the_unlabelled_nodes(cliques):
    everything = advice.label_next(*cliques, 500)
    assert np.array_equal(everything[:7], advice.label_next(*cliques, 7))
    assert np.array_equal(np.sort(everything), np.setdiff1d(range(120), cliques[0].labelled))


def test_a_few_lone_nodes_do_not_fill_the_batch():
    random = np.random.default_rng(0)
    features = random.normal(size=(1000, 20))
    edges = random.integers(960, size=(3000, 2))
    task = task_of(1000, range(30), np.arange(30) % 3, edges, features)
    probabilities = np.eye(3)[random.integers(3, size=1000)] * 0.4 + 0.2
    probabilities[960:] = 1 / 3
    assert np.sum(advice.label_next(task, inference_of(probabilities, task), 10) >= 960) <= 2


def test_each_choice_is_the_one_that_lowers_the_weighted_variance_most():
    random = np.random.default_rng(0)
    points, labelled, need = (
        random.normal(size=(30, 5)),
        random.normal(size=(3, 5)),
        random.random(30),
    )

    def variance(chosen):
        seen = np.vstack([labelled, points[chosen]])
        covariance = np.linalg.inv(np.eye(5) + seen.T @ seen / batch._NOISE)
        return need @ np.diag(points @ covariance @ points.T)

    chosen = []
    for _ in range(8):
        chosen.append(min(set(range(30)) - set(chosen), key=lambda node: variance([*chosen, node])))
    assert batch._most_telling(points, labelled, need, 8).tolist() == chosen


COMMUNITIES = list(nx.planted_partition_graph(3, 80, 0.2, 0.005, seed=0).edges)
TRUTH = np.arange(240) // 80


def test_the_suspects_are_the_labels_flipped_in_plain_communities():
    given, flipped = TRUTH[::2].copy(), np.arange(5, 120, 20)
    given[flipped] = (given[flipped] + 1) % 3
    task = task_of(240, range(0, 240, 2), given, COMMUNITIES)
    held = Predictions.of(methods.run("auto", task, Settings()).held_out)
    assert np.isin(flipped, task.target.suspects(held).rows[:6]).mean() > 0.8


def test_advised_labels_solve_plain_communities():
    labelled = np.arange(0, 240, 40)
    for _ in range(6):
        task = task_of(240, labelled, TRUTH[labelled], COMMUNITIES)
        inference = methods.run("auto", task, Settings())
        labelled = np.union1d(labelled, advice.label_next(task, inference, 10))
    assert np.delete(inference.predictions.argmax(axis=1) == TRUTH, task.labelled).mean() > 0.95


def test_folds_share_out_every_class_evenly():
    targets = np.random.default_rng(0).permutation([0] * 23 + [1] * 6 + [2])
    folds = validation.folds_for(task_of(30, range(30), targets), 5, seed=0)
    assert [len(folds.hidden(fold)) for fold in folds] == [6] * 5
    sizes = [np.bincount(targets[folds.hidden(fold)], minlength=3) for fold in folds]
    assert np.ptp(sizes, axis=0).tolist() == [1, 1, 1]


def test_no_group_is_split_and_the_folds_are_of_like_size():
    groups = np.random.default_rng(0).integers(20, size=200)
    folds = Folds.by_group(groups, 4, np.arange(200))
    assert sorted(np.concatenate([folds.hidden(fold) for fold in folds])) == list(range(200))
    assert all(
        not set(groups[folds.shown(fold)]) & set(groups[folds.hidden(fold)]) for fold in folds
    )
    assert np.ptp([len(folds.hidden(fold)) for fold in folds]) <= 8


@pytest.mark.parametrize(
    ("times", "sizes"),
    [(range(60), [15, 15, 15]), ([1] * 30 + [2] * 28 + [3] * 2, [28, 2]), ([1] + [2] * 59, [59])],
)
def test_the_past_predicts_the_future(times, sizes):
    times = np.random.default_rng(0).permutation(times)
    folds = Folds.forward(times, 3)
    assert [len(folds.hidden(fold)) for fold in folds] == sizes
    assert all(
        np.array_equal(folds.shown(fold), times < times[folds.hidden(fold)].min()) for fold in folds
    )


def test_cross_validation_needs_labels_to_spare():
    with pytest.raises(InputError, match="two classes with at least two labels"):
        validation.folds_for(task_of(4, range(4), [0, 0, 0, 1]), 2, seed=0)


def test_cross_validation_hides_each_label_from_its_own_prediction():
    task = task_of(20, range(8, 20), [1, 2] * 6)
    folds = validation.folds_for(task, 3, seed=0)
    for shown, hidden in validation.each_fold("both", task, folds, lambda *both: both):
        assert sorted([*shown.labelled, *hidden]) == list(range(8, 20))


def test_label_propagation_matches_its_closed_form(toy):
    graph, dense = toy
    links = np.maximum(dense, dense.T) if not graph.directed else (dense + dense.T) > 0
    links = links * (1 - np.eye(graph.size))
    scale = np.maximum(links.sum(axis=1), 1) ** -0.5
    task = Task.on_graph(graph, None, np.arange(3), Classes(np.array([0, 1, 1]), 2))
    exact = np.linalg.inv(np.eye(graph.size) - 0.9 * scale[:, None] * links * scale)
    exact = exact[:, :3] @ task.target.matrix
    reached = exact.max(axis=1) > 1e-12
    scores = validation.label_propagation(task)
    shares = exact[reached] / exact[reached].sum(axis=1, keepdims=True)
    np.testing.assert_allclose(scores[reached], shares, atol=0.02)
    assert (scores[~reached].argmax(axis=1) == 1).all()
