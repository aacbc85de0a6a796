"""GraphAny: its operators, its mixer and the mixer's training."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.manifold._utils import _binary_search_perplexity

from graphgoblin import synthetic
from graphgoblin.cli.train import train
from graphgoblin.graph import Graph
from graphgoblin.inference import Settings
from graphgoblin.methods import run
from graphgoblin.operators import DistanceSample, apply_together
from graphgoblin.operators.bands import Bands
from graphgoblin.published import graphany_mixer as graphany
from graphgoblin.published.graphany import VARIANTS
from graphgoblin.published.search import gauss_heat
from graphgoblin.weights import storage

LOGITS = np.random.default_rng(0).normal(0, 0.4, (40, 5, 3)).astype(np.float32)


@pytest.mark.parametrize("limits", [(1, 2, 4), (0, 1, 1)])
def test_bands_average_over_their_distances(toy, limits):
    graph, adjacency = toy
    distances = sparse.csgraph.shortest_path(adjacency, directed=False)
    signal = np.random.default_rng(0).normal(size=(graph.size, 3)).astype(np.float32)
    operators, nodes = Bands(limits).operators(), np.array([3, 0])
    outputs = apply_together(graph, operators, [signal] * 3)
    for low, high, operator, output in zip(
        limits, (*limits[1:], graph.size), operators, outputs, strict=True
    ):
        inside = (low < distances) & (distances <= high)
        exact = inside / np.maximum(inside.sum(axis=1, keepdims=True), 1)
        assert_allclose(operator.rows(graph, nodes), exact[nodes], atol=1e-6)
        assert_allclose(output, exact @ signal, atol=1e-5)
        for features in (signal, sparse.csr_array(signal)):
            assert_allclose(operator.at(graph, features, nodes), exact[nodes] @ signal, atol=1e-5)


def test_the_bases_on_a_ring():
    nodes = np.arange(21)  # Distances run from 1 to 10: their mean is 5.5, and their median 5.
    sample = DistanceSample(Graph.from_edges(nodes, np.roll(nodes, 1), 21), nodes)
    names = [
        " ".join(operator.name for operator in variant.operators(sample, None))
        for variant in VARIANTS.values()
    ]
    assert names == [
        "I P P^2 I-P (I-P)^2",
        "I P P^2 P^3 P^4 I-P (I-P)^2",
        "I P Mean(2) Mean(3) Mean(4)",
        "I P Mean(2) Mean(3..5) Mean(6..)",
        "I P Heat(tau=1) Heat(tau=30.2) Heat(tau=100)",
    ]


@pytest.mark.parametrize("bits", [1, 2])
def test_similarities_are_those_of_t_sne(bits):
    for logits, actual in zip(LOGITS, graphany.similarities(LOGITS, bits), strict=True):
        squared = ((logits[:, None] - logits) ** 2).sum(axis=2)
        expected = _binary_search_perplexity(squared, 2.0**bits, 0)
        assert_allclose(actual, expected[~np.eye(5, dtype=bool)], atol=1e-4)


def test_folded_layers_equal_the_torch_model():
    torch = pytest.importorskip("torch")
    from graphgoblin.training.graphany import Perceptron

    torch.manual_seed(0)
    model, inputs = Perceptron((20, 8, 8, 3)), torch.tensor(graphany.similarities(LOGITS, 1))
    for _ in range(50):  # Let batch norm learn the inputs' scale.
        model(inputs)
    tensors = {name: tensor.detach().numpy() for name, tensor in model.folded().items()}
    expected = model.eval()(inputs).detach().numpy()
    assert expected.std(axis=0).min() > 0.005
    assert_allclose(graphany.attention(tensors, LOGITS, 1), expected, atol=1e-5)


def test_training_on_cora_rebuilds_the_shipped_weights(shared, tmp_path):
    pytest.importorskip("torch")
    train(shared / "datasets/cora.npz", tmp_path / "new.safetensors", "graphany")
    for name, tensor in storage.tensors_for("graphany", tmp_path / "new.safetensors").items():
        assert_allclose(tensor, storage.tensors_for("graphany", None)[name], atol=1e-3)


def test_only_a_basis_that_the_work_budget_cuts_says_so(monkeypatch):
    monkeypatch.setattr(gauss_heat, "_WORK_BUDGET", 1.5e6)
    task = synthetic.hop_sign(1).task(np.arange(500))
    assert "no further than hop 3" in run("graphany-hops", task, Settings()).notes[0]
    assert not run("graphany", task, Settings()).notes


def test_it_predicts_without_torch():
    script = (
        "import sys, graphgoblin, scipy.sparse as s; "
        "graphgoblin.predict(s.eye_array(5, k=1), {0: 'a', 4: 'b'}, method='graphany-powers'); "
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
