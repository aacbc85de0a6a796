"""The files that releases wrote open whole, and work."""

import json
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import stored_faint
import stored_shop
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from safetensors.numpy import load_file
from stored_support import CASES, MODELS, answers, arguments

import graphgoblin as gg
from graphgoblin.api import model_file, upgrades
from graphgoblin.benchmarks import runner
from graphgoblin.benchmarks.results import Results
from graphgoblin.cli.bench import bench
from graphgoblin.cli.reproduce import reproduce
from graphgoblin.runtime import stored
from graphgoblin.weights import storage

STORED = Path(__file__).with_name("stored")
INPUTS = STORED / "hopsign1.npz", STORED / "labels.csv"
GRAPHANY = STORED / "graphany.safetensors"


@pytest.mark.parametrize("method", ["auto", "graphany"])
def test_weights_open_whole(method):
    path = STORED / f"{method}.safetensors"
    weights = storage.load(path)
    assert (weights.kind, weights.recipe["source"]) == (method, "hopsign1")
    np.testing.assert_equal(dict(weights.tensors), load_file(path))


def test_weights_for_auto_predict():
    result = gg.predict(*INPUTS, weights=STORED / "auto.safetensors")
    truth = np.array(["a", "b"])[np.load(INPUTS[0])["y"]]
    assert np.mean((result.labels == truth)[~result.known]) > 0.9
    assert not np.array_equal(result.probabilities, gg.predict(*INPUTS).probabilities)


def test_weights_for_a_published_method_predict_as_they_did():
    result, then = gg.predict(*INPUTS, weights=GRAPHANY), pl.read_csv(STORED / "predictions.csv")
    assert result.labels.tolist() == then["label"].to_list()
    assert_allclose(result.probabilities, then["probability_a", "probability_b"], atol=1e-3)


def assert_extends(now, then, place):
    """Every key is still there, with a value of the same type."""
    assert type(now) is type(then), place
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{place}.{key}"
            assert_extends(now[key], value, f"{place}.{key}")
    elif isinstance(then, list) and then:
        assert_extends(now[0], then[0], f"{place}[0]")


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_a_reader_of_the_summary_finds_all_that_it_held(command):
    options = {"coverage": 0.9} if command == "predict" else {}
    outcome = getattr(gg, command)(*INPUTS, weights=GRAPHANY, **options)
    now = json.loads(json.dumps(outcome.summary()))
    then = json.loads((STORED / f"{command}.json").read_text("utf-8"))
    assert_extends(now, then, command)
    for key in ("version", "seed", "nodes", "edges", "directed", "weighted", "labelled"):
        assert now[key] == then[key]


def records(name):
    return list(map(json.loads, (STORED / name).read_text("utf-8").splitlines()[1:]))


@pytest.mark.parametrize("name", ["bench.jsonl", "reproduce.jsonl"])
def test_runs_open_whole(name, tmp_path):
    results = Results(Path(shutil.copy(STORED / name, tmp_path)))
    assert len(records(name)) > 1
    for record in records(name):
        assert asdict(results.get(record["run"])).items() >= record["result"].items()


def test_bench_reuses_its_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(
        runner, "code_fingerprint", lambda: records("bench.jsonl")[0]["run"]["code"]
    )
    monkeypatch.setattr(runner, "measure", None)
    output = Path(shutil.copy(STORED / "bench.jsonl", tmp_path))
    bench(STORED, method=["auto", "goblin"], seeds=1, output=output)
    lines = capsys.readouterr().out.splitlines()
    assert [line.split("|")[3].strip() for line in lines[2:4]] == ["96.92", "92.31"]


def test_reproduce_makes_its_tables_from_its_runs(tmp_path, monkeypatch):
    monkeypatch.setattr("graphgoblin.benchmarks.paper.pages.find_spec", lambda _: None)
    shutil.copy(STORED / "reproduce.jsonl", tmp_path / "runs.jsonl")
    reproduce(STORED, ["hopsign1"], quick=True, output=tmp_path)
    assert (tmp_path / "runs.jsonl").read_bytes() == (STORED / "reproduce.jsonl").read_bytes()
    page = (tmp_path / "results.md").read_text("utf-8")
    assert "| hopsign (1) | 92.31 | 92.31 | 98.46 |" in page
    assert "| hopsign1 | 1.20 | 1.24 | 1.20 | 1.13 |" in page


@pytest.mark.parametrize(("label", "other"), [("kind", "price"), ("price", "kind")])
def test_a_model_answers_as_it_did(label, other):
    model = gg.load(STORED / f"{label}.goblin")
    result = model.predict(STORED / "ties.csv", nodes=STORED / "people.csv", ignore=[other])
    found = result.probabilities[:, 0] if label == "kind" else result.labels
    assert_allclose(found, pl.read_csv(STORED / "answers.csv")[label], atol=1e-3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("occasion", ["fitted", "grown", "other", "unlabelled"])
@pytest.mark.parametrize("name", CASES)
def test_every_kind_of_model_answers_as_it_did(name, occasion):
    if text_model := CASES[name][-1].get("text_model"):
        pytest.importorskip("sentence_transformers")
        from huggingface_hub import try_to_load_from_cache

        if not isinstance(try_to_load_from_cache(text_model, "model.safetensors"), str):
            pytest.skip(f"{text_model} is not on this machine")
    folder = MODELS / name
    graph, files = arguments(folder, json.loads((folder / "calls.json").read_text())[occasion])
    result = gg.load(folder / "model.goblin").predict(graph, **files)
    then = np.load(folder / "answers.npz")
    expected = then[occasion]
    if (name, occasion) == ("bipartite", "other"):
        # Its labels show that the experts which read none do better there, so those answer.
        expected[~result.known] = then["unlabelled"][~result.known]
    assert_allclose(answers(result), expected, atol=1e-3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["churn", "demand"])
def test_a_forecasts_model_answers_as_it_did(name):
    then = pl.read_parquet(stored_shop.SHOP / f"{name}_answers.parquet")
    now = stored_shop.answers(name)[then.columns]
    assert_frame_equal(now.sort("node"), then.sort("node"), abs_tol=1e-3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["offers", "next"])
def test_a_model_of_links_answers_as_it_did(name):
    """Rounding may swap two targets whose scores all but tie."""
    then = pl.read_parquet(stored_shop.SHOP / f"{name}_answers.parquet")
    now = stored_shop.answers(name)
    columns = ["source", "rank", "score"]
    assert_frame_equal(now[columns], then[columns], abs_tol=1e-3)
    assert (now["target"] == then["target"]).mean() > 0.99


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["beliefs", "merged"])
def test_a_model_of_faint_edges_answers_as_it_did(name):
    objects = load_file(stored_faint.FAINT / f"{name}.goblin")["objects"].tobytes()
    assert f"view.{name}/1".encode() in objects
    then = np.load(stored_faint.FAINT / f"{name}.npy")
    assert_allclose(stored_faint.answers(name), then, atol=1e-3)


def test_the_models_hold_every_class_of_version_1():
    held = set()
    for path in MODELS.glob("*/model.goblin"):
        held |= {name for name, _ in json.loads(load_file(path)["objects"].tobytes())}
    assert held - {"array", "scalar", "transpose", "tuple", "dict", "csr", "csc"} == set(
        upgrades.VERSION_1_TAGS
    )


@pytest.mark.parametrize("name", CASES)
def test_an_old_model_can_be_saved_again(name, tmp_path):
    old = gg.load(MODELS / name / "model.goblin")
    old.save(tmp_path / "once.goblin")
    gg.load(tmp_path / "once.goblin").save(tmp_path / "twice.goblin")
    assert (tmp_path / "once.goblin").read_bytes() == (tmp_path / "twice.goblin").read_bytes()
    assert gg.load(tmp_path / "twice.goblin").summary() == old.summary()


def test_steps_run_in_turn_and_an_unknown_tag_is_from_a_newer_release(tmp_path, monkeypatch):
    @dataclass
    class Old:
        metres: float

    @dataclass
    class New:
        centimetres: float
        exact: bool

    monkeypatch.setitem(stored.TAGS, Old, "length/1")
    model_file.write((length := Old(1.5), length), path := tmp_path / "file")
    with pytest.raises(gg.InputError, match="newer"):
        model_file.read(path, tuple)

    steps = {
        "length/1": lambda old: upgrades.Record("length/2", {"centimetres": 100 * old["metres"]}),
        "length/2": lambda old: upgrades.Record("length/3", old | {"exact": False}),
    }
    monkeypatch.setattr(upgrades, "STEPS", steps)
    monkeypatch.setitem(stored.CLASSES, "length/3", New)
    first, second = model_file.read(path, tuple)
    assert first == New(150, exact=False)
    assert first is second
