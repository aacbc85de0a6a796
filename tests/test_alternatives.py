"""Tasks on which an obvious alternative is strong, and the search must find it by itself."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse import csgraph
from sklearn.datasets import make_moons
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from graphgoblin import methods, synthetic
from graphgoblin.graph import Graph, Task
from graphgoblin.inference import Settings
from graphgoblin.learners.links import Warp, log_softmax
from graphgoblin.learners.scoring import Labels
from graphgoblin.learners.trees import boosted_trees
from graphgoblin.operators.neighbours import extremes, hops_to_nearest
from graphgoblin.synthetic import Example, graphs
from graphgoblin.targets import Classes, Numbers


def run(task, **settings):
    return methods.run("auto", task, Settings(**settings))


def no_edges(size):
    return Graph.from_adjacency(sparse.csr_array((size, size)))


def test_extremes_match_a_loop(toy):
    links = toy[0].links()
    signal = np.random.default_rng(0).standard_normal((links.shape[0], 3), np.float32)
    for row, found in zip(links.toarray(), extremes(links, signal), strict=True):
        near = signal[row > 0] if row.any() else np.zeros((1, 3))
        assert_array_equal(found, np.concatenate([near.min(axis=0), near.max(axis=0)]))


def test_the_nearest_sources_match_shortest_paths(toy):
    links = toy[0].links()
    sources = np.arange(0, links.shape[0], 2)
    exact = csgraph.shortest_path(links, unweighted=True)[:, sources]
    hops, positions = hops_to_nearest(links, sources, 2, 100)
    assert_array_equal(np.where(hops < 0, np.inf, hops), np.sort(exact, axis=1)[:, :2])
    assert_array_equal(np.take_along_axis(exact, positions, 1)[hops >= 0], hops[hops >= 0])


def test_the_first_split_of_a_tree_is_the_best_one():
    random = np.random.default_rng(0)
    rows = random.integers(5, size=(900, 4)).astype(np.float32)
    labels = Labels.of(Numbers(3.0 * (rows[:, 2] > 1) + rows[:, 0] / 4))
    forest, _ = boosted_trees(rows, labels, np.arange(900) < 800, 0, 3)
    assert forest.columns[0, 0] == 2
    assert 1 <= forest.thresholds[0, 0] < 2


def test_trees_do_not_depend_on_the_classes_of_the_rows_set_aside():
    rows = np.random.default_rng(0).standard_normal((500, 4), np.float32)
    classes, fitted = (rows[:, 0] > 0).astype(int), np.arange(500) < 400
    one, other = (
        boosted_trees(rows, Labels.of(Classes(each, 2)), fitted, 0, 10)[0]
        for each in (classes, np.where(fitted, classes, 0))
    )
    assert_array_equal(one(rows), other(rows))


def test_trees_that_split_in_random_planes_tell_many_classes_apart():
    rows = np.random.default_rng(0).standard_normal((2000, 8), np.float32)
    classes = (rows[:, :4] > 0) @ 2 ** np.arange(4)
    labels, fitted = Labels.of(Classes(classes, 16)), np.arange(2000) < 1500
    forest, losses = boosted_trees(rows, labels, fitted, 0, 100)
    logits = forest.first(len(losses) - 1)(rows[1500:]) + labels.sample(fitted).log_prior
    logs = log_softmax(logits)[np.arange(500), classes[1500:]]
    assert_allclose(-logs.sum(), losses[-1], rtol=1e-3)
    assert (logits.argmax(axis=1) == classes[1500:]).mean() > 0.9


def test_trees_are_as_good_as_those_of_scikit_learn():
    random = np.random.default_rng(0)
    rows = random.standard_normal((4000, 10), np.float32)
    values = np.sign(rows[:, 0]) * rows[:, 1] + np.abs(rows[:, 2]) + random.normal(0, 0.3, 4000)
    labels, fitted = Labels.of(Numbers(values)), np.arange(4000) < 3000
    forest, losses = boosted_trees(rows, labels, fitted, 0, 300)
    truth = labels.contrast[3000:, 0]
    ours = np.square(forest.first(len(losses) - 1)(rows[3000:])[:, 0] - truth)
    assert_allclose(ours.sum(), losses[-1], rtol=1e-2)
    with threadpool_limits(1):
        peer = HistGradientBoostingRegressor(random_state=0)
        theirs = peer.fit(rows[:3000], labels.contrast[:3000, 0]).predict(rows[3000:])
    assert ours.mean() < 1.25 * np.square(theirs - truth).mean()


def test_thresholds_in_a_table_are_found_by_trees_at_any_thread_count():
    rows = np.random.default_rng(0).random((2500, 12), np.float32)
    classes = ((rows[:, 0] > 0.3) & (rows[:, 1] < 0.6) | (rows[:, 2] > 0.85)).astype(int)
    task = Example(no_edges(2500), rows, classes).task(np.arange(1500))
    inference = run(task, threads=1)
    assert inference.experts[0].name == "Trees"
    assert (inference.predictions.argmax(axis=1) == classes)[1500:].mean() > 0.97
    assert_array_equal(run(task, threads=3).predictions, inference.predictions)


def test_few_labels_pay_nothing_for_trees(monkeypatch):
    monkeypatch.setattr("graphgoblin.auto.boosting.boosted_trees", None)
    example = synthetic.planted(600, class_count=3)
    assert (run(example.task(np.arange(90))).predictions.argmax(1) == example.classes).mean() > 0.9


def test_further_rounds_solve_what_one_cannot():
    """Half the cells of a grid show how many of their eight neighbours hold a mine."""
    random, side = np.random.default_rng(0), 60
    band = sparse.diags_array([1.0, 1.0, 1.0], offsets=[-1, 0, 1], shape=(side, side))
    graph = Graph.from_adjacency(sparse.kron(band, band))
    mines = (random.random(side**2) < 0.2).astype(int)
    counts = np.where(random.random(side**2) < 0.5, np.minimum(graph.links() @ mines, 5), 6)
    known = random.random(side**2) < 0.5
    inference = run(Example(graph, np.eye(7)[counts.astype(int)], mines).task(known))
    scores = {trial.name: trial.score for trial in inference.trials}
    assert "round" in inference.experts[0].name
    assert (inference.predictions.argmax(axis=1) == mines)[~known].mean() > scores["Trees"] + 0.015


@pytest.mark.parametrize("shape", ["ring", "grid"])
def test_regions_are_labelled_as_well_as_by_the_nearest_label(shape):
    nodes = np.arange(900)
    graph, classes = Graph.from_edges(nodes, (nodes + 1) % 900, 900), nodes // 225
    if shape == "grid":
        graph, classes = graphs.grid(30, 30), nodes // 450 * 2 + nodes % 30 // 15
    margins = []
    for seed in range(3):
        known = np.sort(np.random.default_rng(seed).choice(900, 40, replace=False))
        nearest = csgraph.dijkstra(graph.links(), indices=known, unweighted=True).argmin(axis=0)
        ours = run(Example(graph, None, classes).task(known)).predictions.argmax(axis=1)
        margins.append((ours == classes).mean() - (classes[known][nearest] == classes).mean())
    assert np.mean(margins) > -0.02


def test_a_border_is_not_moved_into_the_region_with_fewer_labels():
    nodes = np.arange(4000)
    graph, classes = Graph.from_edges(nodes, (nodes + 1) % 4000, 4000), nodes // 1000
    known = np.sort(np.random.default_rng(1).choice(4000, 40, replace=False))
    nearest = csgraph.dijkstra(graph.links(), indices=known, unweighted=True).argmin(axis=0)
    ours = run(Example(graph, None, classes).task(known)).predictions.argmax(axis=1)
    assert (ours == classes).mean() > (classes[known][nearest] == classes).mean() - 0.01


def test_links_between_similar_rows_are_kept_where_they_help():
    rows, classes = make_moons(800, noise=0.05, random_state=0)
    inference = run(Example(no_edges(800), rows, classes).task(np.arange(20)))
    assert any("similar rows" in expert.name for expert in inference.experts)
    assert (inference.predictions.argmax(axis=1) == classes).mean() > 0.95


def test_nodes_out_of_every_label_s_reach_are_answered_from_their_features():
    example = synthetic.planted(600, columns=8, class_count=3)
    features = np.eye(3)[example.classes] + np.random.default_rng(0).normal(0, 0.7, (600, 3))
    cliques = Graph.from_adjacency(example.classes[:, None] == example.classes).adjacency
    graph = Graph.from_adjacency(sparse.block_diag([cliques, sparse.csr_array((600, 600))]))
    both = Example(graph, np.vstack([features] * 2), np.tile(example.classes, 2))
    guesses = run(both.task(np.arange(450))).predictions.argmax(axis=1)
    assert (guesses == both.classes)[600:].mean() > 0.65  # Its own columns allow about 0.74.


def test_the_graph_fits_what_the_features_leave_over():
    random, graph = np.random.default_rng(0), graphs.grid(30, 30)
    rows, columns = np.divmod(np.arange(900), 30)
    features = random.standard_normal((900, 3))
    values = features @ [2, -1, 0] + np.sin(rows / 3) + np.cos(columns / 4)
    known = np.sort(random.choice(900, 250, replace=False))
    noisy = Numbers(values[known] + random.normal(0, 0.1, 250))
    inference = run(Task.on_graph(graph, features, known, noisy))
    assert "residuals" in inference.experts[0].name
    assert np.square(inference.predictions[:, 0] - values).mean() < 0.1


def test_skewed_numbers_are_warped_and_come_back_in_their_units():
    random = np.random.default_rng(0)
    features = random.standard_normal((1500, 2))
    means = 1e6 * np.exp(1.2 * features[:, 0])
    target = Numbers((means * random.lognormal(-0.125, 0.5, 1500))[:350])
    assert Warp.fit(target).width is not None
    assert Warp.fit(Numbers(features[:, 1])).width is None
    task = Task.on_graph(no_edges(1500), features, np.arange(350), target)
    predictions = run(task).predictions[:, 0]
    assert np.median(predictions / means) == pytest.approx(1, abs=0.1)
    assert np.median(np.abs(np.log(predictions / means))) < 0.15
    rescaled = run(replace(task, target=Numbers(target.values / 1e6 - 5))).predictions[:, 0]
    assert_allclose(rescaled + 5, predictions / 1e6, rtol=0.02)


def test_numbers_that_crowd_near_zero_without_a_long_tail_keep_their_scale():
    assert Warp.fit(Numbers(np.random.default_rng(0).random(500) ** 4)).width is None


def test_a_few_odd_nodes_do_not_lower_an_experts_held_out_score():
    random = np.random.default_rng(0)
    features = random.standard_normal((600, 2))
    target = Numbers(features[:200].sum(axis=1) + random.normal(0, 0.5, 200))
    odd = np.where(np.arange(600)[:, None] < 500, features, 8)

    def score(features):
        trials = run(Task.on_graph(no_edges(600), features, np.arange(200), target)).trials
        return next(each.score for each in trials if each.family == "own columns")

    assert score(odd) > score(features) - 0.03 > 0.8


def test_nodes_without_links_are_still_answered_by_trees():
    rows = np.random.default_rng(0).random((3000, 12), np.float32)
    classes = ((rows[:, 0] > 0.3) & (rows[:, 1] < 0.6) | (rows[:, 2] > 0.85)).astype(int)
    linked = np.arange(0, 3000, 2)
    graph = Graph.from_edges(linked, np.roll(linked, 1), 3000)
    inference = run(Example(graph, rows, classes).task(np.arange(1500)))
    assert (inference.predictions.argmax(axis=1) == classes)[1501::2].mean() > 0.96
