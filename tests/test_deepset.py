"""The paper's mixer, its stored weights and their training."""

import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_allclose

from graphgoblin import synthetic
from graphgoblin.cli.train import train
from graphgoblin.errors import InputError
from graphgoblin.inference import Settings
from graphgoblin.methods import run
from graphgoblin.published import deepset
from graphgoblin.weights import storage

LOGITS = np.random.default_rng(0).normal(size=(2100, 4, 3)).astype(np.float32)


@pytest.fixture
def tensors():
    return storage.tensors_for("goblin", None)


def test_disagreement_summarises_squared_distances_to_the_other_experts():
    logits = np.array([[[0, 0], [3, 4], [1, 0]]])
    assert deepset.disagreement(logits)[0, 0].tolist() == [13, 144, 1, 25]


def test_attention_follows_the_order_of_experts_and_ignores_that_of_classes(tensors):
    expected = deepset.attention(tensors, LOGITS)
    assert_allclose(deepset.attention(tensors, LOGITS[:, ::-1, ::-1]), expected[:, ::-1], atol=1e-6)


def test_numpy_attention_equals_the_torch_model(tensors):
    torch = pytest.importorskip("torch")
    from graphgoblin.training.deepset import DeepSet

    model = DeepSet().eval()
    model.load_state_dict({name: torch.tensor(array) for name, array in tensors.items()})
    expected = model(torch.from_numpy(deepset.disagreement(LOGITS))).detach().numpy()
    assert expected.std() > 0.01
    assert_allclose(deepset.attention(tensors, LOGITS), expected, atol=1e-4)


def test_training_on_cora_rebuilds_the_shipped_weights(shared, tensors, tmp_path):
    pytest.importorskip("torch")
    train(shared / "datasets/cora.npz", tmp_path / "new.safetensors")
    rebuilt = storage.load(tmp_path / "new.safetensors")
    assert rebuilt.recipe == {"source": "cora", "seed": 0, "steps": 500}
    # Not the tensors themselves: Adam turns rounding into steps where the true gradient is 0.
    difference = deepset.attention(rebuilt.tensors, LOGITS) - deepset.attention(tensors, LOGITS)
    assert abs(difference).mean() < 0.01


def test_training_is_seeded(monkeypatch):
    pytest.importorskip("torch")
    from graphgoblin.training import deepset as training

    monkeypatch.setattr(training, "_STEPS", 3)
    task = synthetic.hop_sign(1, size=200).task(np.arange(100))
    first, again, other = (training.train("goblin", task, "", seed).tensors for seed in (0, 0, 1))
    assert (first["head.weight"] == again["head.weight"]).all()
    assert (first["head.weight"] != other["head.weight"]).any()


def test_training_without_torch_says_how_to_install_it(monkeypatch, tmp_path):
    monkeypatch.setattr("graphgoblin.runtime.extra.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install ..\[torch\]"):
        train(tmp_path / "any.npz", tmp_path / "new.safetensors")


@pytest.mark.parametrize("method", ["goblin", "auto"])
def test_a_weights_file_is_used_whether_or_not_its_method_is_named(tensors, tmp_path, method):
    path = tmp_path / "even.safetensors"
    storage.save(storage.Weights("goblin", {k: 0 * v for k, v in tensors.items()}, {}), path)
    task = synthetic.hop_sign(1, size=200).task(np.arange(100))
    experts = run(method, task, Settings(weights=path)).experts
    assert [expert.weight for expert in experts] == [0.25] * 4
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: content[:-9], "is damaged"),
        (lambda content: content[:-1] + b"\x01", "is damaged"),
        (lambda content: b"node,label\n", "not a graphgoblin weights file"),
        (lambda content: safetensors.numpy.save({"a": np.ones(1)}), "not a graphgoblin weights"),
        (lambda content: content.replace(b'version\\": 1', b'version\\": 2'), "newer graphgoblin"),
        (lambda content: content.replace(b'"goblin', b'"kobold'), "for the method 'kobold'"),
    ],
)
def test_a_wrong_weights_file_is_refused(tensors, tmp_path, spoil, message):
    path = tmp_path / "mixer.safetensors"
    storage.save(storage.Weights("goblin", tensors, {}), path)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        storage.tensors_for("goblin", path)
