"""GAT and the mean GNN: their layers against PyG's, and how they use labels."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from graphgoblin import synthetic
from graphgoblin.benchmarks import runner
from graphgoblin.benchmarks.datasets import Benchmark
from graphgoblin.benchmarks.protocol import Protocol
from graphgoblin.graph import Task
from graphgoblin.published import trained
from graphgoblin.targets import Classes

torch = pytest.importorskip("torch")
stock = pytest.importorskip("torch_geometric.nn")
baselines = pytest.importorskip("graphgoblin.published.networks.baselines")

EXAMPLE = synthetic.hop_sign(1, size=200)


@pytest.fixture(autouse=True)
def _short_training(monkeypatch):
    monkeypatch.setattr(trained, "_EPOCHS", 20)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("method", trained.BASELINES)
def test_values_and_gradients_equal_those_of_stock_layers_on_the_whole_graph(toy, method, storage):
    graph, adjacency = toy
    features = np.random.default_rng(0).normal(0, 3, (graph.size, 5)).astype(np.float32)
    nodes = np.array([3, 0])
    task = Task.on_graph(graph, storage(features), np.arange(2), Classes(np.arange(2), 3))
    torch.manual_seed(0)
    network = baselines.Baseline(method, 5, 72, 3)
    edges = torch.tensor(np.argwhere(adjacency + adjacency.T + np.eye(graph.size)).T)
    layer = stock.GATConv if method == "gat" else stock.SAGEConv
    hidden = network.activation(layer.forward(network.first, torch.tensor(features), edges))
    expected = layer.forward(network.second, hidden, edges)[nodes]
    actual = network(baselines.Neighbourhood(task, nodes))
    assert_allclose(actual.detach(), expected.detach(), atol=1e-5)
    gradients = [
        torch.autograd.grad(output.sin().sum(), list(network.parameters()))
        for output in (actual, expected)
    ]
    for ours, theirs in zip(*gradients, strict=True):
        assert_allclose(ours, theirs, atol=5e-5)


@pytest.mark.parametrize("method", trained.BASELINES)
def test_validation_labels_choose_the_settings_but_do_not_train(method, monkeypatch):
    monkeypatch.setattr(trained, "_WIDTHS", (64,))
    task, nodes = EXAMPLE.task(np.arange(100)), np.arange(100, 200)
    true = trained.tune(method, task, nodes, EXAMPLE.classes[nodes], 0)
    false = trained.tune(method, task, nodes, 1 - EXAMPLE.classes[nodes], 0)
    assert (true.rate, true.epochs) != (false.rate, false.epochs)
    assert_array_equal(trained._retrain(method, task, false, 0), false.probabilities)


def test_bench_shows_validation_labels_unless_it_scores_them():
    benchmark = Benchmark(EXAMPLE.graph, EXAMPLE.features, EXAMPLE.classes, "hops", np.zeros(0))
    test, validation = (Protocol(validation=each).split(benchmark) for each in (False, True))
    assert_array_equal(test.validation, (validation.scored, validation.truth))
    assert validation.validation is None
    misled = replace(test, validation=(validation.scored, 1 - validation.truth))
    for method, heeds in [("mean-gnn", True), ("goblin", False)]:
        first, second = (runner.measure(method, split, 0) for split in (test, misled))
        assert (first.calibration_error != second.calibration_error) == heeds
        assert first.cpu_seconds > 0
