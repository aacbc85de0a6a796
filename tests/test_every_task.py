"""Numbers, tags and rankings, from the call to the files."""

import json
import re
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from shop_support import asking, shop
from sklearn import metrics

import graphgoblin as gg

EDGES, CUSTOMERS = shop()


def predict(answer, function=gg.predict, **options):
    return function(EDGES, nodes=asking(CUSTOMERS, answer), effort="fast", **options)


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


@pytest.fixture(scope="module")
def numbers():
    return predict("spend", coverage=0.9)


@pytest.fixture(scope="module")
def tags():
    return predict("likes", coverage=0.9)


@pytest.fixture(scope="module")
def ranking():
    nodes = asking(CUSTOMERS, "fraud").with_columns(CUSTOMERS["person"])
    return gg.predict(EDGES, nodes=nodes, positive="yes", names="person", recall=0.8, top=15)


@pytest.fixture(scope="module")
def positives():
    known = CUSTOMERS.head(200).filter(fraud="yes").select("id", "fraud")
    with pytest.warns(UserWarning, match="a ranking and not probabilities"):
        return gg.predict(EDGES, known, nodes=asking(CUSTOMERS), positive="yes", effort="fast")


@pytest.mark.parametrize("kind", ["numbers", "tags", "ranking", "positives", "classes"])
def test_a_result_without_an_estimate_says_why_and_shows_no_figure(kind, request):
    usual = predict("fraud") if kind == "classes" else request.getfixturevalue(kind)
    assessment = usual._findings.assessment.withholding("Label more.")
    result = gg.Result(replace(usual._findings, assessment=assessment), [], None)
    summary = json.loads(json.dumps(result.summary(), allow_nan=False))
    assert summary.keys() == usual.summary().keys()
    assert result.metrics == summary["metrics"] == summary["blind_guess"] == {}
    assert_array_equal(result.labels, usual.labels)
    for text in (repr(result), result._repr_html_()):
        assert "Label more." in text
        assert not re.search(
            "95% interval|for a blind guess|guess gets|should be (right|true)", text
        )


def test_numbers_come_back_in_the_users_units_with_intervals(numbers):
    truth = CUSTOMERS["spend"].to_numpy()
    assert (numbers.task, list(numbers.metrics)) == ("regression", ["r2", "mae", "rmse"])
    assert_array_equal(numbers.labels[:200], truth[:200])
    assert metrics.r2_score(truth[200:], numbers.labels[200:]) > 0.8
    assert holds(numbers.metrics["mae"], np.abs(truth - numbers.labels)[200:].mean())
    assert metrics.r2_score(truth[:200], numbers.held_out) == pytest.approx(
        numbers.metrics["r2"].value, abs=0.03
    )
    low, high = numbers.intervals.T
    assert np.mean(((low <= truth) & (truth <= high))[200:]) == pytest.approx(0.9, abs=0.07)
    assert_array_equal(low[:200], high[:200])
    assert numbers.to_frame().columns.tolist() == [
        "node",
        "label",
        "known",
        "uninformed",
        "low",
        "high",
    ]


def test_tags_come_back_as_lists(tags):
    truth = CUSTOMERS["likes"].to_list()
    assert (tags.task, tags.classes.tolist()) == ("multilabel", ["folk", "jazz", "rock"])
    assert tags.labels[:200].tolist() == truth[:200]
    assert [] in tags.labels[200:].tolist()
    assert (
        np.mean([ours == true for ours, true in zip(tags.labels, truth, strict=True)][200:]) > 0.8
    )
    matrix = np.array([[tag in each for tag in tags.classes] for each in truth])[200:]
    precision = metrics.average_precision_score(matrix, tags.probabilities[200:])
    assert holds(tags.metrics["macro_average_precision"], precision)
    assert tags.to_frame(library="polars")["label"].to_list() == tags.to_frame()["label"].tolist()


def test_a_ranking_is_sorted_named_and_cut_where_asked(ranking):
    truth, scores = (CUSTOMERS["fraud"] == "yes").to_numpy(), ranking.scores
    assert holds(
        ranking.metrics["average_precision"],
        metrics.average_precision_score(truth[200:], scores[200:]),
    )
    assert metrics.roc_auc_score(truth[200:], scores[200:]) > 0.95
    assert {"precision_at_15", "recall_at_15"} < ranking.metrics.keys()
    for table in (ranking.to_frame(library="polars"), ranking.to_frame()):
        nodes = np.array(table["node"])
        assert_array_equal(table["score"], np.sort(scores)[::-1])
        assert_array_equal(table["score"], scores[nodes])
        assert_array_equal(table["label"], ranking.labels[nodes])
        assert list(table["name"]) == [f"Person {node}" for node in nodes]
    cut = ranking.cut()
    assert_array_equal(ranking.labels == "yes", scores >= cut.threshold)
    flagged = ranking.held_out[:, 1] >= cut.threshold
    assert cut.recall == pytest.approx(metrics.recall_score(truth[:200], flagged))
    assert 0.8 <= cut.recall < 0.95
    assert ranking.cut(recall=0.3).threshold > cut.threshold
    assert f"Person {200 + scores[200:].argmax()}" in str(ranking)


def test_positives_alone_give_a_ranking(positives):
    truth = (CUSTOMERS["fraud"] == "yes").to_numpy()
    assert_array_equal(positives.known, truth & (np.arange(400) < 200))
    others = ~positives.known
    assert metrics.roc_auc_score(truth[others], positives.scores[others]) > 0.9
    assert 0 < positives.scores[others].min() <= positives.scores[others].max() < 1
    assert len(positives.held_out) == positives.known.sum() == positives.summary()["labelled"]
    assert all(each.label == "yes" for each in positives.suspects)
    assert set(positives.label_next(1000)) == set(np.flatnonzero(others))


@pytest.mark.parametrize(
    ("name", "leading"),
    [
        ("numbers", "R²"),
        ("tags", "macro average precision"),
        ("ranking", "average precision"),
        ("positives", "AUC"),
    ],
)
def test_every_task_has_every_output(name, leading, request, tmp_path):
    result = request.getfixturevalue(name)
    summary = result.summary()
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary
    assert summary["task"] == result.task
    assert re.match(f"Predicted .*\n.*\nEstimated {leading}", str(result))
    assert not result.known[result.label_next(5)].any()
    for ending in ("csv", "xlsx", "parquet", "jsonl"):
        paths = [tmp_path / f"{name}.{ending}" for name in ("all", "check", "next")]
        result.save(paths[0], suspects=paths[1], next=paths[2], batch=3)
    lengths = [len(pl.read_csv(tmp_path / f"{name}.csv")) for name in ("all", "check", "next")]
    assert lengths == [400, len(result.suspects), 3]
    assert leading.lower() in result._repr_html_().lower()


@pytest.mark.parametrize(
    ("name", "part", "remedy"),
    [
        ("numbers", "probabilities", "`intervals`"),
        ("numbers", "classes", "task='classification'"),
        ("numbers", "estimated_accuracy", "`metrics`"),
        ("tags", "confidence", "`probabilities`"),
        ("tags", "intervals", "`label_sets`"),
        ("ranking", "intervals", "`scores`"),
        ("positives", "probabilities", "`scores` are a ranking"),
    ],
)
def test_what_a_task_lacks_says_what_to_use(name, part, remedy, request):
    result = request.getfixturevalue(name)
    with pytest.raises(gg.InputError, match=remedy):
        getattr(result, part)
    assert not hasattr(result, part)


@pytest.mark.parametrize(
    ("answer", "options", "message"),
    [
        ("spend", {"method": "goblin"}, "use 'auto'"),
        ("likes", {"method": "graphany"}, "use 'auto'"),
        ("spend", {"balanced": True}, "is for classes"),
        ("fraud", {"recall": 0.9}, "positive="),
        ("fraud", {"positive": "yes", "recall": 90}, "0.9 for 90%"),
        ("fraud", {"positive": "yes", "recall": 0.9, "precision": 0.9}, "Ask for one"),
        ("fraud", {"positive": "yes", "top": 0}, "1 or more"),
        ("fraud", {"positive": "yes", "unlabelled": "no", "precision": 0.5}, "only positives"),
    ],
)
def test_a_request_that_does_not_fit_the_task_is_refused(answer, options, message):
    with pytest.raises(gg.InputError, match=message):
        gg.predict(EDGES, nodes=asking(CUSTOMERS, answer), **options)


@pytest.mark.parametrize(
    ("answer", "options", "blind"),
    [
        ("spend", {}, "mean"),
        ("likes", {}, "base_rate"),
        ("fraud", {"positive": "yes"}, "base_rate"),
    ],
)
def test_evaluate_compares_every_task_with_fitting_baselines(answer, options, blind):
    found = predict(answer, gg.evaluate, folds=2, coverage=0.8, **options)
    assert list(found.baselines) == [blind, "features_alone", "label_propagation", "boosted_trees"]
    ours, worst = next(iter(found.metrics.values())).value, found.baselines.pop(blind)
    assert worst + 0.1 < min(found.baselines.values()) < ours
    assert found.coverage == pytest.approx(0.8, abs=0.1)
    assert json.loads(json.dumps(found.summary(), allow_nan=False))["covered"] == found.coverage
    assert "boosted trees" in str(found)


@pytest.mark.filterwarnings("ignore:.*gives the label away")
def test_a_split_by_group_or_time_shows_what_a_random_one_hides():
    # Each town has one class and keeps to itself, so its labels say nothing of another town.
    towns = np.arange(120) // 10
    nodes = pl.DataFrame({"id": range(120), "town": towns, "label": towns % 2})
    edges = pl.DataFrame({"source": range(120), "target": 10 * towns + np.arange(1, 121) % 10})
    run = partial(gg.evaluate, edges, nodes=nodes, folds=2, method="graphany")
    assert run(ignore=["town"]).baselines["label_propagation"] > 0.95
    for split, tested in (("group", 120), ("time", 80)):
        found = run(**{split: "town"})
        assert found.baselines["label_propagation"] <= 0.5
        assert (found.confusion.sum(), found.summary()["split"]) == (tested, split)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_ranking_from_one_label_of_each_class_has_finite_metrics():
    labels = {CUSTOMERS["id"][0]: "yes", CUSTOMERS["id"][1]: "no"}
    result = gg.predict(EDGES, labels, nodes=asking(CUSTOMERS), positive="yes", effort="fast")
    assert all(0 <= low <= value <= high <= 1 for value, low, high in result.metrics.values())


def test_label_propagation_is_blank_where_all_edges_lead_to_another_type():
    visits = pl.DataFrame({"user_id": range(12), "shop_id": ["a", "b"] * 6})
    labels = {user: "xy"[user % 2] for user in range(12)}
    found = gg.evaluate(visits, labels, bipartite=True, folds=2, effort="fast")
    assert found.baselines["label_propagation"] is None
