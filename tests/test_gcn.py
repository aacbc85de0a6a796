import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from graphgoblin import synthetic
from graphgoblin.benchmarks.gcn import gcn
from graphgoblin.errors import InputError
from graphgoblin.graph import Graph

CLASSES = np.arange(150) % 3
GRAPH = synthetic.graphs.block_model(CLASSES, 1 + 20 * np.eye(3), 700, directed=True)
NOISY = np.eye(3)[CLASSES] + np.random.default_rng(0).standard_normal((150, 3))


@pytest.mark.parametrize("features", [NOISY, None], ids=["noisy features", "no features"])
def test_it_learns_from_the_graph(features):
    pytest.importorskip("torch_geometric")
    probabilities = gcn(synthetic.Example(GRAPH, features, CLASSES).task(np.arange(30)), 0)
    assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    assert (probabilities.argmax(axis=1) == CLASSES)[30:].mean() > 0.85


def test_directions_weights_and_storage_do_not_matter_but_the_seed_does():
    pytest.importorskip("torch_geometric")
    weighted = Graph.from_adjacency(GRAPH.adjacency * np.arange(1, 151))
    plain = synthetic.Example(GRAPH.undirected(), NOISY, CLASSES).task(np.arange(30))
    other = synthetic.Example(weighted, sparse.csr_array(NOISY), CLASSES).task(np.arange(30))
    expected = gcn(plain, 0)
    assert_array_equal(gcn(other, 0), expected)
    assert not np.allclose(gcn(plain, 1), expected)


def test_it_is_the_network_that_pyg_trains(monkeypatch):
    torch, layers = pytest.importorskip("torch"), pytest.importorskip("torch_geometric.nn")
    words = sparse.random_array((150, 40), density=0.05, rng=0, dtype=np.float32)
    monkeypatch.setattr("graphgoblin.benchmarks.gcn._EPOCHS", 5)
    found = gcn(synthetic.Example(GRAPH, words, CLASSES).task(np.arange(30)), 0)

    model = layers.GCN(40, 64, 2, 3, dropout=0.5)
    torch.manual_seed(0)
    for layer in model.convs:
        layer.lin.weight.data = torch.nn.init.xavier_uniform_(
            torch.empty(layer.lin.weight.T.shape)
        ).T
    inputs = torch.tensor(words.toarray()), torch.tensor(np.array(GRAPH.links().nonzero())).long()
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    for _ in range(5):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(
            model(*inputs)[:30], torch.tensor(CLASSES[:30])
        ).backward()
        optimiser.step()
    assert_allclose(found, model.eval()(*inputs).softmax(dim=1).detach(), atol=1e-4)


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr("graphgoblin.runtime.extra.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install ..\[torch\]"):
        gcn(synthetic.Example(GRAPH, None, CLASSES).task(np.arange(30)), 0)
