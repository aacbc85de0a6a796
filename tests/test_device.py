from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import graphgoblin as gg
from graphgoblin import synthetic
from graphgoblin.operators import Step, heat, high_pass, walk
from graphgoblin.operators.device import Device, device
from graphgoblin.runtime.threads import thread_limit

torch = pytest.importorskip("torch")

from graphgoblin.operators.torch_device import TorchDevice  # noqa: E402

NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
KINDS = ["cpu", pytest.param("cuda", marks=NEEDS_GPU)]
pytestmark = pytest.mark.filterwarnings("ignore:Sparse CSR tensor support")
OPERATORS = [
    walk(3),
    walk(2, Step("in", loops="added")),
    high_pass(2, Step(loops="stored")),
    heat(3),
    heat(400),  # Long enough to be summed in float64.
]


@pytest.fixture(params=KINDS)
def tensors(request):
    return TorchDevice(request.param)


def on(chosen, work):
    token = device.set(chosen)
    try:
        return work()
    finally:
        device.reset(token)


def normal(*shape):
    array = np.random.default_rng(shape).standard_normal(shape, np.float32)
    array.flags.writeable = False
    return array


@pytest.mark.parametrize("operator", OPERATORS, ids=lambda operator: operator.name)
def test_operators_agree_with_numpy(toy, tensors, operator):
    graph, nodes = toy[0], np.array([3, 0, 1])
    for work in (
        partial(operator.apply, graph, normal(graph.size, 5)),
        partial(operator.rows, graph, nodes),
        partial(operator.at, graph, normal(graph.size, 2), nodes),
        partial(operator.at, graph, sparse.csr_array(normal(graph.size, 7).clip(0)), nodes),
    ):
        actual, expected = on(tensors, work), work()
        assert actual.dtype == expected.dtype
        assert_allclose(actual, expected, atol=2e-5)


def test_products_agree_with_float64(tensors):
    tall, other, weights = normal(20_000, 6), normal(20_000, 3)[::-1], normal(6, 3)
    exact = tall.astype(float)
    assert_allclose(tensors.gram(tall, tall), exact.T @ exact, rtol=1e-5, atol=5e-3)
    assert_allclose(tensors.gram(tall, other), exact.T @ other, rtol=1e-5, atol=5e-3)
    for matrix in (tall, sparse.csr_array(tall)):
        assert_allclose(tensors.multiply(matrix, weights), exact @ weights, atol=1e-5)


def test_the_inverse_root_is_that_of_lapack(tensors):
    gram = np.cov(normal(8, 30))
    assert_allclose(tensors.inverse_root(gram), Device().inverse_root(gram.copy()), atol=1e-10)
    assert tensors.inverse_root(gram - 5 * np.eye(8)) is None


def test_a_matrix_is_sent_once_and_never_mistaken_for_an_earlier_one(tensors):
    single = np.dtype(np.float32)
    for value in range(1, 20):  # Python gives most of these the same id.
        matrix = value * sparse.eye_array(2, format="csr")
        assert tensors.sparse(matrix, single) is tensors.sparse(matrix, single)
        assert tensors.sparse(matrix, single).values().tolist() == [value, value]
        del matrix


@pytest.mark.parametrize("kind", KINDS)
def test_a_prediction_agrees_with_numpy(kind, monkeypatch):
    example = synthetic.planted(1500, columns=150, class_count=4)
    arguments = example.graph.adjacency, dict(enumerate(example.classes[:150])), example.features
    expected = gg.predict(*arguments)
    if kind == "cpu":
        monkeypatch.setattr("graphgoblin.operators.torch_device.cuda", lambda _: TorchDevice("cpu"))
    for name in ("walker", "multiply", "gram", "inverse_root"):
        monkeypatch.setattr(Device, name, None)
    actual = gg.predict(*arguments, device="cuda")
    assert np.mean(actual.labels == expected.labels) > 0.99
    assert np.abs(actual.probabilities - expected.probabilities).mean() < 1e-3


@pytest.fixture
def small(monkeypatch):
    """A task, for a "GPU" that is torch on the CPU."""
    monkeypatch.setattr("graphgoblin.operators.torch_device.cuda", lambda _: TorchDevice("cpu"))
    example = synthetic.planted(100, columns=4, class_count=2)
    return example.graph.adjacency, dict(enumerate(example.classes[:30])), example.features


@pytest.mark.parametrize(
    "options", [{"device": "cuda"}, {"method": "ts-mean"}, {"method": "mean-gnn"}]
)
def test_the_caller_s_torch_modes_change_nothing(small, options, monkeypatch):
    monkeypatch.setattr("graphgoblin.published.trained._EPOCHS", 10)
    expected = gg.predict(*small, threads=1, **options)
    with torch.autocast("cpu"), torch.inference_mode():
        actual = gg.predict(*small, threads=1, **options)
        assert torch.is_autocast_enabled("cpu")
    np.testing.assert_array_equal(actual.probabilities, expected.probabilities)


def test_products_are_in_float32_whatever_the_caller_allows():
    torch.set_float32_matmul_precision("medium")
    try:
        with thread_limit(1):
            assert torch.get_float32_matmul_precision() == "highest"
            assert not torch.backends.cuda.matmul.allow_tf32
        assert torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_float32_matmul_precision("highest")


def test_an_old_torch_in_the_process_stops_nothing(monkeypatch):
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda: False)
    with torch.inference_mode(), thread_limit(1):
        assert not torch.is_inference_mode_enabled()


@pytest.mark.parametrize(
    ("place", "error"),
    [
        (
            "torch.tensor",
            torch.cuda.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB"),
        ),
        ("torch.eye", RuntimeError("CUDA error: out of memory")),
        ("torch.addmm", RuntimeError("CUDA error: CUSPARSE_STATUS_ALLOC_FAILED when calling")),
    ],
)
def test_a_full_gpu_is_one_clear_error(small, place, error, monkeypatch):
    monkeypatch.setattr(place, Mock(side_effect=error))
    with pytest.raises(gg.InputError, match=r"GPU ran out of memory.*device 'cpu'"):
        gg.predict(*small, device="cuda", threads=2)


def test_a_missing_device_is_refused_before_the_input_is_read(monkeypatch):
    with pytest.raises(gg.InputError, match=r"no device 'cuda:99'.*Use the device 'cpu'"):
        gg.predict("absent.csv", device=torch.device("cuda:99"))
    monkeypatch.setattr("graphgoblin.runtime.extra.find_spec", lambda name: None)
    with pytest.raises(gg.InputError, match=r"needs PyTorch\. .*\[torch\]"):
        gg.predict("absent.csv", device="cuda")


def test_pyg_is_not_needed(monkeypatch):
    monkeypatch.setattr("graphgoblin.runtime.extra.find_spec", lambda name: name == "torch")
    with pytest.raises(gg.InputError, match="no device"):
        gg.predict("absent.csv", device="cuda:99")
