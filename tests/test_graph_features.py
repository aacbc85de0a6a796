"""The scikit-learn transformer from ids to the columns that the search chose."""

import pickle
import re

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from shop_support import shop
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import graphgoblin as gg
from graphgoblin import tasks
from graphgoblin.sklearn import GraphFeatures

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

EDGES, CUSTOMERS = shop(600)
NODES = CUSTOMERS["id", "age", "town"]
SHOP = tasks.shop(300, known=1).tables
FAST = {"effort": "fast"}


def columns(transformer, ids, labels=None):
    return clone(transformer).set_output(transform="polars").fit_transform(ids, labels)


def assert_blind_to_its_own(transformer, ids, labels, other):
    """Other rows do see the label that is changed."""
    before = columns(transformer, ids, labels)
    after = columns(transformer, ids, [*labels[:7], other, *labels[8:]])
    shared = [name for name in before.columns if name in after.columns]
    assert len(shared) > 2
    assert_array_equal(before[shared][7], after[shared][7])
    assert not before[shared].equals(after[shared])
    return shared


@pytest.mark.parametrize(
    ("answer", "known", "other"),
    [
        ("segment", 60, "toys"),
        ("segment", 520, "toys"),
        ("spend", 60, 1e3),
        ("likes", 60, ["jazz"]),
    ],
)
def test_a_training_rows_columns_never_hold_its_own_label(answer, known, other):
    labels = CUSTOMERS[answer].to_list()[:known]
    assert labels[7] != other
    transformer = GraphFeatures(EDGES, nodes=NODES, **FAST)
    shared = assert_blind_to_its_own(transformer, list(range(known)), labels, other)
    assert any("known_label" in name for name in shared)


def test_nor_do_those_of_edges_or_dated_rows():
    stars = (EDGES["source"] % 5 + EDGES["target"] / 99).to_list()[:80]
    edges = GraphFeatures(EDGES[:200], on="edges", **FAST)
    assert_blind_to_its_own(edges, list(range(80)), stars, 9.5)

    orders = SHOP["orders"][:120]
    tables = gg.Tables(SHOP | {"orders": orders})
    dated = GraphFeatures(tables, label="orders.quantity", time="date", task="regression", **FAST)
    assert_blind_to_its_own(dated, orders["id"][:80], orders["quantity"].to_list()[:80], 30)


def test_cross_validation_finds_a_signal_and_none_in_noise_although_the_table_has_the_labels():
    noise = np.random.default_rng(0).integers(2, size=300)
    customers = SHOP["customers"].drop("fraud", "name")
    tables = gg.Tables(SHOP | {"customers": customers.with_columns(value=noise)})
    features = GraphFeatures(tables, label="customers.value", **FAST)
    model = make_pipeline(features, StandardScaler(), LogisticRegression())
    assert cross_val_score(model, customers["id"], noise, cv=2).mean() < 0.58

    features.set_params(graph=gg.Tables(SHOP | {"customers": customers}))
    beside = make_column_transformer((features, ["id"]), ("passthrough", ["age"]))
    model = make_pipeline(beside, StandardScaler(), RidgeCV(np.logspace(0, 3, 7)))
    assert cross_val_score(model, customers.to_pandas(), customers["value"], cv=2).min() > 0.7


def test_lightgbm_takes_the_columns_by_their_names():
    lightgbm = pytest.importorskip("lightgbm")
    customers = SHOP["customers"].drop("fraud", "name").to_pandas().set_index("id", drop=False)
    features = GraphFeatures(gg.Tables(SHOP | {"customers": customers}), label="customers.value")
    train, test = customers[:200], customers[200:]
    known = features.set_params(**FAST).set_output(transform="pandas").fit_transform(train[["id"]])
    assert known.index.equals(train.index)
    assert known.equals(pickle.loads(pickle.dumps(features)).transform(train[["id"]]))
    names = features.get_feature_names_out().tolist()
    assert "mean_price_along_customers_to_products" in names
    assert all(re.fullmatch(r"\w+", name) for name in names)
    model = lightgbm.LGBMRegressor(verbose=-1, n_jobs=1).fit(known, train["value"])
    assert model.feature_name_ == names
    assert model.score(features.transform(test[["id"]]), test["value"]) > 0.7
    with pytest.raises(gg.InputError, match="no node 999"):
        features.transform([999])


def test_a_forecasts_columns_read_nothing_from_its_date_on():
    question = {"each": "customers", "outcome": "COUNT(orders.*) = 0", "horizon": "30d"}
    tables = SHOP | {"customers": SHOP["customers"]["id", "age"]}
    early = tables | {"orders": SHOP["orders"].filter(pl.col("date").dt.month() < 11)}
    found = [
        columns(GraphFeatures(gg.Tables(each), **question, as_of="2024-11-01", **FAST), [5, 3, 90])
        for each in (tables, early)
    ]
    assert found[0].equals(found[1])
    result = gg.forecast(gg.Tables(early), **question, as_of="2024-11-01", **FAST)
    assert found[0]["chance_of_1"].to_list() == pytest.approx(result.scores[[4, 2, 89]], abs=1e-5)
