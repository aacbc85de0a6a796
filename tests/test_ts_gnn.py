"""TS-GNN: its tiled network against the formula as written, and its three symmetries."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import Ridge

from graphgoblin import synthetic
from graphgoblin.graph import Graph, Task
from graphgoblin.inference import Settings
from graphgoblin.methods import run
from graphgoblin.published.conversions import Conversions
from graphgoblin.published.ts_gnn import NETWORKS
from graphgoblin.targets import Classes

torch = pytest.importorskip("torch")
hop = pytest.importorskip("graphgoblin.published.networks.hop")
triple_symmetry = pytest.importorskip("graphgoblin.published.networks.triple_symmetry")

CLASSES = np.arange(60) % 3
GRAPH = synthetic.graphs.block_model(CLASSES, 1 + 9 * np.eye(3), 150, directed=True)
FEATURES = np.eye(7)[CLASSES] + np.random.default_rng(0).standard_normal((60, 7))
TASK = Task.on_graph(GRAPH, FEATURES, np.arange(30), Classes(CLASSES[:30], 3))


def plain_layer(convolutions, links, stream, other, maps):
    """One stream's next values, from dense tensors of shape (nodes, columns, channels)."""
    converted = [torch.einsum("udk,dc->uck", other, w[:-1]) + w[-1, :, None] for w in maps]
    total = 0
    for term, inputs in enumerate([stream, stream.mean(dim=1, keepdim=True), *converted]):
        own, sent = inputs @ convolutions.weights[:, term].view(2, 1, stream.shape[2], -1)
        scores = torch.zeros(links.shape)
        if convolutions.attention is not None:
            receivers, senders = convolutions.attention[:, term] @ sent.mean(dim=1).T
            scores = torch.nn.functional.leaky_relu(receivers[:, None] + senders, 0.2)
        weights = scores.masked_fill(~links, -1e9).softmax(dim=1) * links
        total = total + own + torch.einsum("uv,vck->uck", weights, sent)
    return total


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("attentive", [False, True])
def test_tiles_give_the_values_and_gradients_of_the_formula(toy, attentive, storage, monkeypatch):
    monkeypatch.setattr(triple_symmetry, "_TILE_COLUMNS", 3)
    monkeypatch.setattr(triple_symmetry, "_TILE_VALUES", 6)
    graph, adjacency = toy
    links = torch.tensor((adjacency + adjacency.T > 0) & ~np.eye(graph.size, dtype=bool))
    torch.manual_seed(0)
    x, y = torch.randn(graph.size, 5, 1), torch.randn(graph.size, 3, 1)
    to_labels, to_features = torch.randn(4, 6, 3) / 3, torch.randn(4, 4, 5) / 3
    network, nodes = triple_symmetry.TripleSymmetry(attentive), np.array([3, 0])

    hidden_x = torch.nn.functional.gelu(plain_layer(network.features, links, x, y, to_features))
    hidden_y = torch.nn.functional.gelu(plain_layer(network.labels, links, y, x, to_labels))
    expected = plain_layer(network.output, links, hidden_y, hidden_x, to_labels)[nodes, :, 0]
    maps = Conversions(to_labels.numpy(), to_features.numpy())
    hops = hop.two_hops(graph.links(), nodes)
    actual = network(hops, storage(x[..., 0].numpy()), y[..., 0].numpy(), maps)
    assert_allclose(actual.detach(), expected.detach(), atol=1e-4)
    for parameter in network.parameters():
        ours, theirs = (
            torch.autograd.grad(output.sin().sum(), parameter, retain_graph=True)[0]
            for output in (actual, expected)
        )
        assert_allclose(ours, theirs, atol=5e-4)


@pytest.mark.parametrize("labels", [5, 30], ids=["dual", "primal"])
def test_conversions_are_ridge_fits_with_a_bias(labels):
    x, y = FEATURES[:labels], TASK.target.matrix[:labels].astype(float)
    maps = Conversions.fit([x], y)

    def padded(rows):
        return np.column_stack([rows, np.ones(labels)])

    for inputs, outputs, fitted in [(x, y, maps.to_labels), (y, x, maps.to_features)]:
        for read, weights in zip([inputs.mean(axis=1), inputs], fitted, strict=True):
            exact = Ridge(1e-4, fit_intercept=False, solver="svd").fit(padded(read), outputs)
            assert_allclose(padded(inputs) @ weights, exact.predict(padded(read)), atol=1e-5)


@pytest.mark.parametrize("method", NETWORKS)
class TestSymmetries:
    @pytest.fixture(autouse=True)
    def _expected(self, method, monkeypatch):
        # The folds, and so the temperature, are drawn by position.
        monkeypatch.setattr("graphgoblin.published.conclusion._sharpness", lambda *_: 3.0)
        self.expected = run(method, TASK, Settings()).predictions
        assert self.expected.std() > 0.1

    def test_it_follows_the_order_of_nodes(self, method):
        order = np.random.default_rng(1).permutation(60)
        graph = Graph.from_adjacency(GRAPH.adjacency[order][:, order])
        labelled = np.flatnonzero(order < 30)
        task = Task.on_graph(graph, FEATURES[order], labelled, Classes(CLASSES[order][labelled], 3))
        assert_allclose(run(method, task, Settings()).predictions, self.expected[order], atol=1e-3)

    def test_it_follows_the_order_of_classes(self, method):
        renamed = np.array([2, 0, 1])
        inference = run(
            method,
            replace(TASK, target=Classes(renamed[TASK.target.values], TASK.target.width)),
            Settings(),
        )
        assert_allclose(inference.predictions[:, renamed], self.expected, atol=1e-3)

    def test_it_ignores_the_order_of_features(self, method):
        features = np.random.default_rng(1).permutation(FEATURES, axis=1)
        task = Task.on_graph(GRAPH, features, TASK.labelled, TASK.target)
        assert_allclose(run(method, task, Settings()).predictions, self.expected, atol=1e-3)
