"""Fit once, use later."""

import json
import pickle
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import safetensors.numpy
from numpy.testing import assert_array_equal
from scipy import sparse
from shop_support import asking, shop
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

import graphgoblin as gg
from graphgoblin import io
from graphgoblin.api import model_file
from graphgoblin.api.fingerprint import Fingerprint
from graphgoblin.graph import Block
from graphgoblin.sklearn import NodeClassifier, NodeRegressor

EDGES, CUSTOMERS = shop()
EARLY_EDGES, EARLY = EDGES.filter(pl.max_horizontal(pl.all()) < 330), CUSTOMERS.head(330)
OTHER_EDGES, OTHERS = shop(330, seed=1)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "shop.goblin"
    gg.fit(EARLY_EDGES, nodes=asking(EARLY, "segment")).save(path)
    return path


def accuracy(result, customers):
    return np.mean((result.labels == customers["segment"].to_numpy())[~result.known])


@pytest.mark.filterwarnings("ignore:Only positives")
@pytest.mark.parametrize(
    ("answer", "options"),
    [
        ("segment", {"coverage": 0.9, "balanced": True, "seed": 3}),
        ("spend", {"coverage": 0.8}),
        ("likes", {}),
        ("fraud", {"positive": "yes", "precision": 0.8}),
        ("fraud", {"positive": "yes", "unlabelled": "no"}),
    ],
)
def test_on_the_same_graph_a_loaded_model_gives_what_predict_does(answer, options, tmp_path):
    arguments = {"nodes": asking(CUSTOMERS, answer), "effort": "fast", **options}
    gg.fit(EDGES, **arguments).save(tmp_path / "model")
    model, expected = gg.load(tmp_path / "model"), gg.predict(EDGES, **arguments)
    assert model.metrics == expected.metrics
    result = model.predict(EDGES, nodes=arguments["nodes"])
    assert result.to_frame(library="polars").equals(expected.to_frame(library="polars"))
    assert_array_equal(result.held_out, expected.held_out)
    assert (result.metrics, result.suspects) == (expected.metrics, expected.suspects)

    # Without the labels, the nodes that had one get their held-out answers.
    afresh, part = model.predict(EDGES, nodes=asking(CUSTOMERS)), "probabilities"
    assert not afresh.known.any()
    assert (afresh.metrics, afresh.summary()["drift"]) == (expected.metrics, [])
    if hasattr(afresh, part) or answer == "spend":
        part = part if hasattr(afresh, part) else "labels"
        found, known = getattr(afresh, part), expected.known
        assert_array_equal(found[~known], getattr(expected, part)[~known])
        assert_array_equal(found[known], expected.held_out)


def test_the_command_gives_the_same_probabilities_in_another_process(path, tmp_path):
    EARLY_EDGES.write_parquet(tmp_path / "edges.parquet")
    asking(EARLY, "segment").reverse()[:, ::-1].write_parquet(tmp_path / "nodes.parquet")
    line = (
        "-m graphgoblin predict edges.parquet --nodes nodes.parquet --probabilities -o out.parquet"
    )
    subprocess.run([sys.executable, *line.split(), "--model", path], cwd=tmp_path, check=True)
    expected = gg.predict(EARLY_EDGES, nodes=asking(EARLY, "segment"))
    table = expected.to_frame(probabilities=True, library="polars")
    assert pl.read_parquet(tmp_path / "out.parquet").equals(table)


def test_a_grown_graph_has_only_the_labels_given_as_known(path):
    nodes = asking(CUSTOMERS).with_columns(
        town=pl.when(pl.col("id") < 390).then("town").otherwise(pl.lit("Yew"))
    )
    result = gg.load(path).predict(EDGES, {0: "toys", 399: "books"}, nodes=nodes)
    assert np.flatnonzero(result.known).tolist() == [0, 399]
    assert result.labels[[0, 399]].tolist() == ["toys", "books"]
    assert accuracy(result, CUSTOMERS) > 0.93
    assert result.summary()["drift"] == []
    assert "When the model was fitted, accuracy" in str(result)
    assert "when the model was made" in result._repr_html_()
    assert any("with 70 new nodes" in note for note in result.summary()["notes"])


def test_another_graph_with_the_same_ids_gets_none_of_the_labels(path):
    model = gg.load(path)
    with pytest.warns(UserWarning, match="too few labels"):
        result = model.predict(OTHER_EDGES, nodes=asking(OTHERS), coverage=0.9)
    assert (result.known.sum(), result.suspects, result.metrics) == (0, [], {})
    assert result.label_sets is None
    assert "no estimate" in str(result)
    assert accuracy(result, OTHERS) > 0.85
    assert len(result.label_next(3)) == 3
    assert "by a saved model" in str(result)
    assert "0 known labels" in result._repr_html_()
    labelled = model.predict(OTHER_EDGES, nodes=asking(OTHERS, "segment", 100))
    assert labelled.known.sum() == 100
    assert labelled.metrics["accuracy"].low > 0.8
    assert accuracy(labelled, OTHERS) > 0.9


@pytest.mark.parametrize(
    ("edges", "customers", "same"),
    [
        (EDGES, CUSTOMERS, True),
        (EARLY_EDGES.cast(pl.String), EARLY.cast({"id": pl.String}), True),
        (EARLY_EDGES.sample(fraction=0.8, seed=0), EARLY, True),
        (EARLY_EDGES, EARLY.with_columns(pl.col(pl.Float64).round()), True),
        (EARLY_EDGES, OTHERS, False),
        (OTHER_EDGES, EARLY, False),
        (EARLY_EDGES + 1000, EARLY.with_columns(pl.col("id") + 1000), False),
    ],
    ids=[
        "grown",
        "ids as text",
        "edges lost",
        "rounded",
        "other features",
        "other edges",
        "other ids",
    ],
)
def test_a_graph_is_the_same_only_if_ids_edges_and_features_agree(edges, customers, same):
    first = io.load(EARLY_EDGES, options=io.ReadOptions(nodes=asking(EARLY, "segment")))
    later = io.load(edges, options=io.ReadOptions(nodes=asking(customers)), encoding=first.encoding)
    origin = Fingerprint.of(first, seed=0).origin(later)
    assert (origin is not None) == same
    if same:
        assert origin.tolist() == [node if node < 330 else -1 for node in map(int, later.nodes)]


def test_a_missing_column_is_named(path):
    with pytest.raises(gg.InputError, match="visits"):
        gg.load(path).predict(EDGES, nodes=asking(CUSTOMERS).drop("visits"))


def test_a_damaged_newer_or_foreign_file_is_refused(path, tmp_path, monkeypatch):
    content, bad = path.read_bytes(), tmp_path / "bad.goblin"
    places = np.linspace(0, len(content) - 1, 40).astype(int)
    flipped = [content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :] for at in places]
    foreign = safetensors.numpy.save({"x": np.ones(2)})
    for each in (b"", content[:-1], content[:100], pickle.dumps([1]), foreign, *flipped):
        bad.write_bytes(each)
        with pytest.raises(gg.InputError, match="damaged"):
            gg.load(bad)
    with pytest.raises(gg.InputError, match="no model file"):
        gg.load(tmp_path)
    model = gg.load(path)
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "VERSION", model_file.VERSION + 1)
        model.save(bad)
    with pytest.raises(gg.InputError, match="newer"):
        gg.load(bad)


def edited(path, edit):
    """With a checksum that fits."""
    tensors = safetensors.numpy.load_file(path)
    text = edit(tensors["objects"].tobytes().decode())
    tensors["objects"] = np.frombuffer(text.encode(), np.uint8)
    header = json.dumps({"version": model_file.VERSION, "sha256": model_file._digest(tensors)})
    return safetensors.numpy.save(tensors, {"graphgoblin model": header})


def test_a_deeply_nested_file_is_refused(path, tmp_path):
    deep = "[" * 100_000 + "]" * 100_000
    chain = json.dumps([["tuple", []], *(["tuple", [[at], [at]]] for at in range(50_000))])
    header = safetensors.numpy.save({"x": np.ones(2)}, {"graphgoblin model": deep})
    for content in (header, edited(path, lambda _: deep), edited(path, lambda _: chain)):
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(gg.InputError, match="damaged"):
            gg.load(tmp_path / "bad")


@pytest.mark.parametrize("field", ["method", "encoding", "options", "summary", "labelled", "name"])
def test_a_file_with_an_edited_field_gets_an_input_error(path, tmp_path, field):
    def edit(text):
        return re.sub(rf'"{field}": (\[\d+\]|".*?[^\\]")', f'"{field}": 7', text)

    (tmp_path / "bad").write_bytes(edited(path, edit))
    with pytest.raises(gg.InputError, match=r"damaged|do not fit together"):
        gg.load(tmp_path / "bad").predict(EARLY_EDGES, nodes=asking(EARLY))


def test_saving_again_gives_the_same_bytes(path, tmp_path):
    gg.load(path).save(tmp_path / "again.goblin")
    assert (tmp_path / "again.goblin").read_bytes() == path.read_bytes()


def test_the_file_keeps_types_layout_and_shared_parts(tmp_path):
    matrix, block = (
        np.asfortranarray(np.arange(6, dtype=np.float32).reshape(2, 3)),
        Block("é", "flag", 1),
    )
    value = (
        matrix,
        matrix[:, ::2],
        np.float32(0.1),
        {"a": (None, np.inf, block)},
        block,
        sparse.csr_array(matrix),
        np.zeros((0, 2), bool),
    )
    model_file.write(value, tmp_path / "file")
    read = model_file.read(tmp_path / "file", tuple)
    assert repr(read) == repr(value)
    assert read[0].flags.f_contiguous
    assert read[3]["a"][2] is read[4]
    assert_array_equal(read[5].toarray(), matrix)


def test_code_is_never_saved(tmp_path):
    family = gg.OperatorFamily("mine", lambda adjacency, signal, _: adjacency @ signal, [1.0])
    with pytest.raises(gg.InputError, match="holds no code"):
        model_file.write((family,), tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_only_auto_makes_a_model():
    with pytest.raises(gg.InputError, match="Only the method 'auto'"):
        gg.fit(EDGES, nodes=asking(CUSTOMERS, "segment"), method="goblin")


def test_the_classifier_works_with_scikit_learns_tools():
    estimator = NodeClassifier(EDGES, nodes=asking(CUSTOMERS), effort="fast")
    ids, segments = np.arange(399, 279, -1)[:, None], CUSTOMERS["segment"].to_numpy()
    assert is_classifier(estimator)
    search = GridSearchCV(estimator, {"balanced": [False, True]}, cv=2, error_score="raise")
    fitted = search.fit(ids, segments[ids[:, 0]]).best_estimator_
    assert search.best_score_ > 0.9
    assert fitted.score(list(range(280)), segments[:280]) > 0.9
    assert_array_equal(
        fitted.classes_[fitted.predict_proba([5, 3]).argmax(axis=1)], fitted.predict([5, 3])
    )
    with pytest.raises(gg.InputError, match="no node 400"):
        fitted.predict([400])
    with pytest.raises(NotFittedError):
        clone(fitted).predict([5])


def test_the_regressor_is_scored_on_labels_that_it_never_saw():
    estimator = NodeRegressor(EDGES, nodes=asking(CUSTOMERS), effort="fast")
    ids, spend = CUSTOMERS["id"].head(200), CUSTOMERS["spend"].head(200)
    assert cross_val_score(estimator, ids, spend, cv=2).min() > 0.7
    assert cross_val_score(estimator, ids, spend.shuffle(seed=0), cv=2).max() < 0.1


@pytest.mark.filterwarnings("ignore:This graph has too few", "ignore:Only pos", "ignore:No label")
@pytest.mark.parametrize(
    ("answer", "options"),
    [
        ("spend", {"coverage": 0.9}),
        ("likes", {"coverage": 0.9}),
        ("fraud", {"positive": "yes", "unlabelled": "no"}),
    ],
)
def test_every_task_answers_for_another_graph_with_few_labels_or_none(answer, options, tmp_path):
    model = gg.fit(EARLY_EDGES, nodes=asking(EARLY, answer), effort="fast", **options)
    for known in (0, 3):
        result = model.predict(OTHER_EDGES, nodes=asking(OTHERS, answer, known))
        assert result.metrics == {}
        assert len(result.held_out) == result.known.sum() <= known
        result.save(
            tmp_path / "all.csv", suspects=tmp_path / "check.csv", next=tmp_path / "next.csv"
        )
        assert json.loads(json.dumps(result.summary(), allow_nan=False))["nodes"] == 330


def test_a_model_of_related_tables_is_saved_and_used(tmp_path):
    tables = gg.Tables(gg.tasks.shop(300).tables)
    gg.fit(tables, "customers.value", effort="fast").save(tmp_path / "model")
    expected = gg.predict(tables, "customers.value", effort="fast")
    assert_array_equal(gg.load(tmp_path / "model").predict(tables).labels, expected.labels)


@pytest.mark.filterwarnings("ignore:Only positives")
def test_later_negatives_give_a_model_of_positives_no_coverage():
    nodes = asking(CUSTOMERS, "fraud")
    model = gg.fit(EDGES, nodes=nodes, positive="yes", unlabelled="no", effort="fast")
    with pytest.raises(gg.InputError, match="no precision or coverage"):
        model.predict(EDGES, nodes=nodes, unlabelled="maybe", coverage=0.9)
