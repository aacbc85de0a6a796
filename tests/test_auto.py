"""The default method, on generated tasks that each need one of its abilities."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
from edge_support import directions_only, weights_only
from numpy.testing import assert_allclose
from scipy import sparse

from graphgoblin import advice, auto, methods, synthetic
from graphgoblin.auto.attempts import attempt
from graphgoblin.benchmarks.runner import calibration_error
from graphgoblin.graph import Graph
from graphgoblin.inference import Settings
from graphgoblin.synthetic import Example, graphs


def run(example, known, **settings):
    """The inference, and whether each unlabelled node came out right."""
    if np.isscalar(known):
        known = np.flatnonzero(np.random.default_rng(1).random(example.graph.size) < known)
    inference = methods.run("auto", example.task(known), Settings(**settings))
    assert_allclose(inference.predictions.sum(axis=1), 1)
    return inference, np.delete(inference.predictions.argmax(axis=1) == example.classes, known)


def accuracy(example, known, inference):
    return advice.metrics(example.task(known), inference)["accuracy"]


def noisy(size=2000, classes=4, signal=0.25, seed=0):
    """A task that is about three quarters solvable."""
    random = np.random.default_rng(seed)
    truth = np.arange(size) % classes
    graph = graphs.block_model(truth, 1 + 3 * np.eye(classes), 3 * size, seed=random)
    features = random.normal(size=(size, 12)) + signal * random.normal(size=(classes, 12))[truth]
    return Example(graph, features.astype(np.float32), truth)


@pytest.mark.parametrize("hops", [1, 4, 8])
def test_the_range_of_a_hop_task_is_found(hops):
    inference, right = run(synthetic.hop_sign(hops), 0.5)
    assert right.mean() > 0.95
    assert max(inference.experts, key=lambda expert: expert.weight).range == pytest.approx(
        hops, abs=0.6
    )


@pytest.mark.parametrize(
    "graph", [graphs.grid(35, 35), graphs.small_world(1200, 4, 0.05), graphs.regular(1200, 3)]
)
def test_an_exact_hop_is_found_beside_noise(graph):
    assert run(synthetic.exact_hop(graph, 5, noise_columns=7), 0.5)[1].mean() > 0.92


def test_weights_solve_what_the_bare_edges_cannot():
    example = weights_only()
    bare = replace(example, graph=Graph.from_adjacency(example.graph.adjacency.astype(bool)))
    assert run(example, 0.2)[1].mean() > 0.95
    assert run(bare, 0.2)[1].mean() < 0.42


def test_directions_solve_what_the_bare_edges_cannot():
    example = directions_only()
    assert run(example, 0.3)[1].mean() > 0.9
    assert run(replace(example, graph=example.graph.undirected()), 0.3)[1].mean() < 0.42


def test_features_that_matter_only_together_are_found():
    features = np.random.default_rng(0).standard_normal((1500, 4), np.float32)
    classes = (features[:, 0] * features[:, 1] > 0).astype(int)
    assert run(Example(graphs.regular(1500, 4), features, classes), 0.5)[1].mean() > 0.85


def test_one_label_a_class_is_enough_and_is_noted():
    example = noisy(600, signal=1)
    inference, right = run(example, np.arange(4))
    estimate = accuracy(example, np.arange(4), inference)
    assert right.mean() > 0.7
    assert estimate.high - estimate.low > 0.3
    assert "one label a class" in inference.notes[0]


def test_nine_labels_in_ten():
    assert run(noisy(1000), 0.9)[1].mean() > 0.7


def test_two_hundred_classes():
    assert run(synthetic.planted(4000, class_count=200), 0.2)[1].mean() > 0.9


def test_balancing_recovers_a_class_that_is_400_times_rarer():
    random = np.random.default_rng(0)
    classes = (np.arange(12_030) < 30).astype(int)
    features = random.standard_normal((12_030, 4), np.float32) + 1.2 * classes[:, None]
    example, known = Example(graphs.regular(12_030, 4), features, classes), np.arange(0, 12_030, 2)
    natural, balanced = (run(example, known, balanced=each)[1] for each in (False, True))
    assert natural.mean() > 0.995
    assert balanced[:15].mean() > natural[:15].mean() + 0.3
    # Both classes count alike. The Bayes rule would get 0.885 of each.
    assert (balanced[:15].mean() + balanced[15:].mean()) / 2 > 0.82


def test_the_estimate_is_honest_and_the_probabilities_are_calibrated():
    errors = []
    for seed in range(4):
        example, known = noisy(3000, seed=seed), np.arange(400)
        inference, right = run(example, known)
        errors.append(accuracy(example, known, inference).value - right.mean())
        assert calibration_error(inference.predictions[400:].max(axis=1), right) < 0.08
    assert abs(np.mean(errors)) < 0.03


def test_shuffled_labels_are_estimated_near_chance():
    example = noisy()
    shuffled = replace(example, classes=np.random.default_rng(0).permutation(example.classes))
    known = np.arange(600)
    assert accuracy(shuffled, known, run(shuffled, known)[0]).value == pytest.approx(0.25, abs=0.05)


def test_each_expert_predicts_what_it_was_judged_on():
    random = np.random.default_rng(0)
    edges = random.integers(400, size=(2, 700))
    graph = Graph.from_edges(*edges, 400, weights=random.random(700), directed=True)
    words = sparse.random_array((400, 80), density=0.1, rng=random, format="csr")
    for example in (
        Example(graph, words, np.arange(400) % 3),
        Example(graphs.grid(20, 20), None, np.arange(400) % 3),
    ):
        task = example.task(np.arange(210))
        plan = auto.Plan(task, Settings())
        split = plan.split()
        nodes = split.space.probe[split.design_rows.scored][: split.compared]
        for family in plan.families:
            for point in family.starts:
                tried = attempt(family, point, split, tune=True)
                applied = tried.expert.apply(split.space)[nodes]
                judged = tried.scores[: split.compared] / tried.scale
                assert_allclose(applied, judged, atol=5e-3, err_msg=tried.name)


def test_renaming_classes_or_reordering_columns_changes_nothing():
    example, known = noisy(800), np.arange(120)
    expected = run(example, known)[0].predictions
    names = np.array([2, 0, 3, 1])
    renamed = run(replace(example, classes=names[example.classes]), known)[0]
    assert_allclose(renamed.predictions[:, names], expected, atol=0.02)
    reordered = run(replace(example, features=example.features[:, ::-1]), known)[0]
    assert (reordered.predictions.argmax(axis=1) == expected.argmax(axis=1)).mean() > 0.95


def test_reordering_nodes_changes_no_more_than_a_seed_does():
    example, order = noisy(800), np.random.default_rng(0).permutation(800)
    graph = Graph.from_adjacency(example.graph.adjacency[order][:, order])
    moved = Example(graph, example.features[order], example.classes[order])
    first, second = (
        run(example, np.arange(120), seed=seed)[0].predictions[order] for seed in (0, 1)
    )
    third = run(moved, np.flatnonzero(order < 120))[0].predictions
    assert np.abs(third - first).mean() < 2 * np.abs(second - first).mean()


def test_every_toy_graph_gets_finite_probabilities(toy):
    graph = toy[0]
    for features in (None, np.zeros((graph.size, 2)), np.eye(graph.size)):
        example = Example(graph, features, np.arange(graph.size) % 2)
        inference, _ = run(example, np.arange(3))
        assert sum(expert.weight for expert in inference.experts) == pytest.approx(1)
        estimate = accuracy(example, np.arange(3), inference)
        assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1


def test_the_path_for_large_graphs_agrees(monkeypatch):
    example = synthetic.planted(1500)
    small = run(example, 0.1)[0].predictions.argmax(axis=1)
    for module in ("graph.graph", "views.backend", "auto.budget"):
        monkeypatch.setattr(f"graphgoblin.{module}.LARGE_GRAPH", 1)
    monkeypatch.setattr("graphgoblin.views.labels._VALUES_AT_ONCE", 1)
    assert (run(example, 0.1)[0].predictions.argmax(axis=1) == small).mean() > 0.98


def test_a_budget_that_cuts_the_work_is_noted():
    inference, right = run(synthetic.planted(3000), 0.8, effort="fast")
    assert right.mean() > 0.97
    assert "hop shells were searched up to hop" in inference.notes[0]
    assert "fitted on 2,048 of the labels" in inference.notes[1]


def test_a_run_lets_go_of_its_graph_without_a_garbage_collection():
    run(noisy(400), 0.3)  # Compiling a kernel holds on to its callers' frames.
    example = noisy(400)
    graph = weakref.ref(example.graph)
    gc.disable()
    try:
        run(example, 0.3)
        del example
        assert graph() is None
    finally:
        gc.enable()
