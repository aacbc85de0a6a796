"""The pretrained mixer of `auto`."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax

from graphgoblin import methods, synthetic
from graphgoblin.benchmarks.ablation import UNSEEN, mixings
from graphgoblin.combiners.mixer import mixture
from graphgoblin.inference import Settings
from graphgoblin.training.episodes import generated
from graphgoblin.weights import storage


@pytest.fixture(scope="module")
def episode():
    return generated(UNSEEN)


def logits(episode):
    mixed = mixture(storage.tensors_for("auto", None), episode.records)
    return mixed.scores(episode.scores.astype(np.float32), episode.degrees)


def test_the_order_of_the_experts_means_nothing(episode):
    records, order = episode.records, np.random.default_rng(0).permutation(len(episode.scores))
    shuffled = replace(
        records,
        inputs=records.inputs[order],
        agreement=records.agreement[np.ix_(order, order)],
        stack=replace(records.stack, weights=records.stack.weights[order]),
    )
    moved = replace(episode, records=shuffled, scores=episode.scores[order])
    assert_allclose(logits(moved), logits(episode), atol=1e-4)


def test_weights_differ_from_node_to_node(episode):
    mixed = mixture(storage.tensors_for("auto", None), episode.records)
    attention = mixed.attention(episode.scores.astype(np.float32), episode.degrees)
    assert (attention / attention.sum(axis=0)).std(axis=1).max() > 0.005


def test_training_and_prediction_run_the_same_network(episode):
    torch = pytest.importorskip("torch")
    tensors = {name: torch.tensor(each) for name, each in storage.tensors_for("auto", None).items()}
    scores, degrees = torch.tensor(episode.scores).float(), torch.tensor(episode.degrees)
    trained = mixture(tensors, episode.records, torch).scores(scores, degrees, torch)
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
