import inspect
import json
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import graphgoblin as gg
from graphgoblin.cli import evaluate, predict
from graphgoblin.inference import Settings
from graphgoblin.io import ReadOptions

GRAPH = nx.planted_partition_graph(3, 40, 0.3, 0.02, seed=0)
ADJACENCY = nx.to_scipy_sparse_array(GRAPH, nodelist=range(120))
TRUTH = np.repeat([-1, 0, 7], 40)
WRONG = 2
LABELS = {node: TRUTH[node] for node in range(0, 120, 2)} | {WRONG: 7}


@pytest.fixture(scope="module")
def result():
    return gg.predict(ADJACENCY, LABELS, coverage=0.9)


def test_the_result_has_the_promised_parts(result):
    assert result.nodes.tolist() == list(range(120))
    assert sorted(result.classes) == [-1, 0, 7]
    assert np.mean((result.labels == TRUTH)[~result.known]) > 0.95
    assert np.array_equal(result.classes[result.probabilities.argmax(axis=1)], result.labels)
    np.testing.assert_allclose(result.probabilities.sum(axis=1), 1, rtol=1e-5)
    assert type(result.estimated_accuracy) is float
    assert 0.8 < result.accuracy_interval[0] <= result.estimated_accuracy
    assert result.estimated_accuracy <= result.accuracy_interval[1] <= 1
    assert sum(expert.weight for expert in result.experts) == pytest.approx(1)
    assert all(expert.name and expert.range >= 0 for expert in result.experts)


def test_a_wrong_label_is_kept_and_is_the_first_suspect(result):
    assert (result.labels[WRONG], result.confidence[WRONG]) == (7, 1)
    assert result.label_sets[WRONG] == {7}
    suspect = result.suspects[0]
    assert (suspect.node, suspect.label, suspect.suggested) == (WRONG, 7, -1)


def test_the_summary_is_plain_json(result):
    summary = result.summary()
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary
    assert (summary["version"], summary["nodes"], summary["labelled"]) == (1, 120, 60)


def test_both_kinds_of_frame_hold_the_result(result):
    frame = result.to_frame(probabilities=True)
    other = result.to_frame(probabilities=True, library="polars")
    assert isinstance(frame, pd.DataFrame)
    assert frame.to_dict("list") == other.to_dict(as_series=False)
    assert other.columns[:4] == ["node", "label", "confidence", "known"]
    assert list(map(set, frame["label_set"])) == result.label_sets
    place = result.classes.tolist().index(7)
    np.testing.assert_allclose(frame["probability_7"], result.probabilities[:, place], atol=1e-6)


def test_each_node_gets_its_own_label_set_among_many_classes():
    labels = {node: node // 10 for node in range(0, 120, 2)}
    result = gg.predict(ADJACENCY, labels, coverage=0.7)
    masks = result._findings.regions
    assert result.label_sets == [set(result.classes[mask]) for mask in masks]
    assert result.label_sets == list(map(set, result.to_frame(library="polars")["label_set"]))
    assert len(set(result.label_sets)) > 13


def test_without_pandas_the_frame_is_polars(result, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    assert isinstance(result.to_frame(), pl.DataFrame)
    with pytest.raises(gg.InputError, match="Installed: polars"):
        result.to_frame(library="pandas")


@pytest.mark.filterwarnings("ignore:.*are two classes")
def test_any_hashable_ids_and_classes_come_back_as_given(tmp_path):
    graph = nx.grid_2d_graph(6, 6)
    labels = {(0, 0): 1, (0, 1): 1, (5, 5): "1", (5, 4): "1"}
    result = gg.predict(graph, labels)
    frame = result.to_frame(probabilities=True)
    assert frame["node"].tolist() == list(graph)
    assert dict(frame[frame["known"]][["node", "label"]].to_numpy()) == labels
    assert set(result.label_next(3)) < set(graph) - set(labels)
    result.save(tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet")["label"].n_unique() == 2


@pytest.mark.parametrize("method", ["auto", "goblin"])
def test_a_node_about_which_nothing_is_known_is_flagged(method):
    adjacency = sparse.block_diag([ADJACENCY, [[0, 1], [1, 0]], [[0]]], format="csr")
    with pytest.warns(UserWarning, match="Nothing is known about 3"):
        result = gg.predict(adjacency, LABELS, method=method)
    assert np.flatnonzero(result.uninformed).tolist() == [120, 121, 122]
    assert np.isfinite(result.probabilities).all()


def test_too_few_labels_for_the_coverage_is_said():
    with pytest.warns(UserWarning, match="takes 9 and there are 3"):
        result = gg.predict(ADJACENCY, {0: "a", 40: "b", 80: "c"}, coverage=0.9)
    assert result.label_sets[1] == {"a", "b", "c"}


def test_saving_warns_of_formulas_and_spares_the_input(tmp_path):
    edges, output = tmp_path / "edges.csv", tmp_path / "out.csv"
    edges.write_text("source,target\na,b\nb,c\nc,d\n")
    result = gg.predict(edges, {"a": "=x", "d": "y"})
    with pytest.warns(UserWarning, match="formula"):
        result.save(output)
    assert output.read_text().splitlines()[1].startswith("a,'=x,")
    result.save(output, neutralise=False)
    assert output.read_text().splitlines()[1].startswith("a,=x,")
    with pytest.raises(gg.InputError, match="also an input"):
        result.save(edges)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": -1}, "seed"),
        ({"coverage": 90}, "0.9 for 90%"),
        ({"method": "best"}, "auto"),
        ({"weights": [1, 2]}, "use `weight`"),
    ],
)
def test_a_bad_option_names_its_remedy(options, message):
    with pytest.raises(gg.InputError, match=message):
        gg.predict(ADJACENCY, LABELS, **options)


def test_every_option_is_a_named_keyword_a_flag_and_is_documented():
    def parameters(function):
        return inspect.signature(function).parameters

    options = {field.name for kind in (ReadOptions, Settings) for field in fields(kind)}
    options -= {"has_labels"}  # The kind of call settles that.
    of_forecasts = {"each", "outcome", "via", "as_of", "active"}
    assert of_forecasts <= parameters(gg.forecast).keys()
    assert options - of_forecasts <= parameters(gg.evaluate).keys()
    assert options - of_forecasts - parameters(gg.predict).keys() == {"group"}
    assert all(f"  {name}: " in gg.predict.__doc__ for name in parameters(gg.predict))
    for function, command in ((gg.predict, predict), (gg.evaluate, evaluate)):
        only_in_python = parameters(function).keys() - parameters(command).keys()
        assert only_in_python == {"client", "operators", "progress"}
        assert all(each.kind is not each.VAR_KEYWORD for each in parameters(function).values())


def test_weights_for_another_method_run_it_and_say_so():
    weights = Path(gg.__file__).parent / "weights/goblin.safetensors"
    assert gg.predict(ADJACENCY, LABELS, weights=weights).summary()["method"] == "goblin"


def test_evaluation_shows_what_the_graph_adds():
    noise = np.random.default_rng(0).standard_normal((120, 3))
    evaluation = gg.evaluate(ADJACENCY, LABELS, noise, folds=3)
    assert evaluation.accuracy > 0.9
    assert evaluation.baselines["label_propagation"] > 0.9
    assert evaluation.baselines["features_alone"] < 0.55
    assert evaluation.baselines["majority_class"] == pytest.approx(21 / 60, abs=0.02)
    counts = evaluation.confusion
    assert counts.sum(axis=1).tolist() == [19, 20, 21]
    assert evaluation.precision[0] == counts[0, 0] / counts[:, 0].sum()
    assert evaluation.recall[2] == counts[2, 2] / 21


def test_evaluation_survives_a_class_with_one_label_and_no_features():
    evaluation = gg.evaluate(ADJACENCY, LABELS | {1: 9}, folds=2)
    summary = json.loads(json.dumps(evaluation.summary(), allow_nan=False))
    assert summary["baselines"]["features_alone"] is None
    assert summary["classes"][-1]["recall"] == 0


def test_importing_the_package_and_its_command_loads_nothing_heavy():
    code = "import sys, graphgoblin.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "typer" in loaded.split()
    assert not {"numpy", "scipy", "numba", "polars"} & set(loaded.split())


def test_an_unknown_keyword_is_named_with_the_nearest_one():
    with pytest.raises(TypeError, match=r"predict\(\).*'lable'.*Did you mean 'label'"):
        gg.predict(ADJACENCY, lable="kind")


def test_a_warning_points_at_the_line_of_the_user():
    nodes = pl.DataFrame({"id": range(60), "copy": ["a", "b"] * 30, "label": ["a", "b"] * 30})
    with pytest.warns(UserWarning, match="gives the label away") as caught:
        gg.predict(None, nodes=nodes)
    assert {each.filename for each in caught} == {__file__}
