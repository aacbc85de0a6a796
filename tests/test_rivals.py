"""What every rival of the paper's method promises alike."""

from importlib import import_module

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from graphgoblin import synthetic
from graphgoblin.advice import metrics
from graphgoblin.cli.train import _TRAINERS
from graphgoblin.errors import InputError
from graphgoblin.graph import Graph, Task
from graphgoblin.inference import Settings
from graphgoblin.methods import run
from graphgoblin.published import trained
from graphgoblin.published.folds import deal_folds
from graphgoblin.published.graphany import VARIANTS
from graphgoblin.published.ts_gnn import NETWORKS
from graphgoblin.targets import Classes
from graphgoblin.weights import storage

CLASSES = np.arange(300) % 5 // 2
GRAPH = synthetic.graphs.block_model(CLASSES, 1 + 20 * np.eye(3), 1500, directed=True)
FEATURES = np.eye(6)[CLASSES] + np.random.default_rng(0).normal(0, 0.5, (300, 6))
TASK = synthetic.Example(GRAPH, FEATURES, CLASSES).task(np.arange(150))


@pytest.fixture(params=[*VARIANTS, *NETWORKS, *trained.BASELINES])
def method(request, monkeypatch):
    if request.param not in VARIANTS:
        pytest.importorskip("torch_geometric")
    for name, quick in [("_WIDTHS", (16,)), ("_RATES", (0.03,)), ("_EPOCHS", 20)]:
        monkeypatch.setattr(trained, name, quick)
    return request.param


def test_it_learns_on_a_directed_graph_and_knows_how_well(method):
    inference = run(method, TASK, Settings())
    accuracy = (inference.predictions.argmax(axis=1) == CLASSES)[150:].mean()
    assert accuracy > 0.8
    assert metrics(TASK, inference)["accuracy"].value == pytest.approx(accuracy, abs=0.08)
    assert sum(expert.weight for expert in inference.experts) == pytest.approx(1)
    assert all(expert._operators for expert in inference.experts)
    undirected = run(
        method,
        Task.on_graph(GRAPH.undirected(), TASK.features, TASK.labelled, TASK.target),
        Settings(),
    )
    assert_allclose(undirected.predictions, inference.predictions, atol=1e-5)

    odds = inference.predictions / TASK.target.sizes
    balanced = run(method, TASK, Settings(balanced=True)).predictions
    assert_allclose(balanced, odds / odds.sum(axis=1, keepdims=True), atol=1e-6)


def test_held_out_labels_are_hidden_even_where_they_could_be_memorised(method):
    noise = np.random.default_rng(1).integers(3, size=150)
    task = Task.on_graph(TASK.graph, None, TASK.labelled, Classes(noise, TASK.target.width))
    assert metrics(task, run(method, task, Settings()))["accuracy"].value < 0.45


@pytest.mark.parametrize("targets", [[0, 2], [2, 0, 2]])
@pytest.mark.parametrize(
    ("adjacency", "features"),
    [
        (np.eye(5, k=2), None),
        (np.zeros((4, 4)), np.zeros((4, 1))),
        (np.eye(3, k=1), np.eye(3) * 1e37),
    ],
    ids=["no features", "nothing at all", "huge features"],
)
def test_lone_labels_and_odd_graphs_give_probabilities(method, targets, adjacency, features):
    graph, labelled = Graph.from_adjacency(adjacency), np.arange(len(targets))
    inference = run(
        method, Task.on_graph(graph, features, labelled, Classes(np.array(targets), 3)), Settings()
    )
    assert inference.held_out.shape == (len(targets), 3)
    assert_allclose(np.vstack([inference.predictions, inference.held_out]).sum(axis=1), 1)
    assert not inference.predictions[:, 1].any()  # No label has that class.
    assert bool(inference.notes) == (len(targets) == 2)


def test_folds_hide_each_label_once_but_never_a_whole_class():
    task = TASK.with_labels(np.arange(13), Classes(np.array([0] * 10 + [1, 1, 2]), 3))
    folds = deal_folds(task, np.random.default_rng(0))
    assert np.sum(folds, axis=0).tolist() == [1] * 12 + [0]
    assert all(task.keeping(~hidden).target.sizes.all() for hidden in folds)


@pytest.mark.parametrize("name", ["graphany-hopbins", *NETWORKS])
def test_training_is_seeded_and_its_weights_are_used(name, monkeypatch, tmp_path):
    pytest.importorskip("torch_geometric")
    trainer = import_module(_TRAINERS[name])
    descend = trainer.descend
    monkeypatch.setattr(trainer, "descend", lambda *loop: descend(*loop[:2], 3))
    outcomes = []
    for seed in (0, 0, 1):
        storage.save(trainer.train(name, TASK, "", seed), path := tmp_path / "new.safetensors")
        outcomes.append(run("auto", TASK, Settings(weights=path)).predictions)
    assert_array_equal(outcomes[0], outcomes[1])
    assert not np.allclose(outcomes[0], outcomes[2])


@pytest.mark.parametrize("name", [*NETWORKS, *trained.BASELINES])
def test_a_missing_extra_says_how_to_install_it(name, monkeypatch):
    monkeypatch.setattr("graphgoblin.runtime.extra.find_spec", lambda name: None)
    with pytest.raises(InputError, match=rf"'{name}' needs PyTorch.*pip install"):
        run(name, TASK, Settings())


def test_a_trained_baseline_refuses_weights(tmp_path):
    with pytest.raises(InputError, match="Leave the weights out"):
        run("gat", TASK, Settings(weights=tmp_path / "any.safetensors"))
