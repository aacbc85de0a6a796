"""The pretrained mixer of `auto`."""

from dataclasses import replace

import numpy as np
import pytest
from graphgoblin.mixers.network import mixture
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax

from graphgoblin import methods, synthetic
from graphgoblin.benchmarks.ablation import UNSEEN, mixings
from graphgoblin.inference import Settings
from graphgoblin.training.episodes import generated
from graphgoblin.weights import storage


@pytest.fixture(scope="module")
def episode():
    return generated(UNSEEN)


def logits(episode, tensors=None):
    mixed = mixture(tensors or storage.tensors_for("auto", None), episode.panel, episode.log_prior)
    return mixed.logits(episode.unit.astype(np.float32), episode.degrees)


def test_the_order_of_the_experts_means_nothing(episode):
    panel, order = episode.panel, np.random.default_rng(0).permutation(len(episode.unit))
    shuffled = replace(
        panel,
        records=panel.records[order],
        agreement=panel.agreement[np.ix_(order, order)],
        stack=replace(panel.stack, weights=panel.stack.weights[order]),
    )
    moved = replace(episode, panel=shuffled, unit=episode.unit[order])
    assert_allclose(logits(moved), logits(episode), atol=1e-4)


def test_weights_differ_from_node_to_node(episode):
    mixed = mixture(storage.tensors_for("auto", None), episode.panel, episode.log_prior)
    attention = mixed.attention(episode.unit.astype(np.float32), episode.degrees)
    assert (attention / attention.sum(axis=0)).std(axis=1).max() > 0.005


def test_training_and_prediction_run_the_same_network(episode):
    torch = pytest.importorskip("torch")
    tensors = {name: torch.tensor(each) for name, each in storage.tensors_for("auto", None).items()}
    mixed = mixture(tensors, episode.panel, episode.log_prior, torch)
    trained = mixed.logits(torch.tensor(episode.unit).float(), torch.tensor(episode.degrees), torch)
    assert_allclose(trained.numpy(), logits(episode), atol=1e-4)


def test_it_beats_plain_stacking_on_unseen_tasks():
    losses = []
    for episode in map(generated, range(UNSEEN, UNSEEN + 20)):
        truth = (np.arange(len(episode.answers)), episode.answers)
        losses.append([-log_softmax(z, axis=1)[truth].mean() for z in mixings(episode).values()])
    theirs, ours = np.mean(losses, axis=0)
    assert ours < theirs


def test_pretraining_is_seeded_and_its_file_predicts(tmp_path):
    pytest.importorskip("torch")
    from graphgoblin.training.network import train

    example = synthetic.planted(400, class_count=3)
    task = example.task(np.arange(60))
    first, second = (train("auto", task, "planted", 3, tasks=4) for _ in range(2))
    for name, tensor in first.tensors.items():
        assert_array_equal(tensor, second.tensors[name])
    storage.save(first, tmp_path / "own.safetensors")
    own, shipped = (
        methods.run("auto", task, Settings(weights=path)).predictions
        for path in (tmp_path / "own.safetensors", None)
    )
    assert (own.argmax(axis=1) == example.classes).mean() > 0.9
    assert not np.allclose(own, shipped)
