"""The answers beside the user's own table."""

import runpy
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from shop_support import asking, shop

import graphgoblin as gg
from graphgoblin import tasks

command = runpy.run_path(Path(__file__).parents[1] / "docs" / "refresh.py")["command"]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

EDGES, CUSTOMERS = shop(120)
SHOP = tasks.shop(150, known=0.6, taste=0.5).tables
FAST = {"effort": "fast"}


def by_node(result, values):
    return dict(zip(result.nodes.tolist(), list(values), strict=True))


@pytest.mark.parametrize(
    ("answer", "options"),
    [
        ("segment", {"coverage": 0.8}),
        ("spend", {"coverage": 0.8}),
        ("likes", {}),
        ("fraud", {"positive": "yes"}),
    ],
)
def test_a_pandas_table_comes_back_as_it_was_with_each_rows_answer(answer, options):
    nodes = asking(CUSTOMERS, answer, 70).to_pandas().sample(frac=1, random_state=0)
    nodes = nodes.astype({"id": "int16", "town": "category"}).assign(Known="x", note="kept")
    nodes.index = [f"row {each}" for each in range(len(nodes))]
    before = nodes.copy()
    result = gg.predict(EDGES, nodes=nodes, id="id", ignore=["note"], **options, **FAST)
    nodes["age"] = 0

    joined, plain = result.joined(), result.to_frame().set_index("node").loc[before["id"]]
    assert_frame_equal(joined[before.columns], before)
    renamed = {"label": "predicted_label", "known": "predicted_known"}
    assert [*joined.columns] == [*before.columns, *plain.rename(columns=renamed).columns]
    assert joined["predicted_label"].tolist() == plain["label"].tolist()
    assert joined["predicted_known"].tolist() == (before["id"] < 70).tolist()
    assert result.joined(library="polars")["id"].to_list() == before["id"].tolist()


def test_a_csv_file_gets_numbers_where_nothing_is_lost(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nodes = asking(CUSTOMERS, "segment", 70).reverse()
    nodes = nodes.with_columns(
        pl.col("label").replace_strict({"books": 1, "garden": 2, "toys": 3}),
        zip=pl.col("id").cast(pl.String).str.zfill(5),
    ).rename({"label": "segment"})
    nodes.write_csv("nodes.csv")
    EDGES.write_csv("edges.csv")
    result = gg.predict("edges.csv", "segment", nodes="nodes.csv", id="id", ignore=["zip"], **FAST)
    joined, labels = result.joined(library="polars"), by_node(result, result.labels)
    assert joined[nodes.columns].equals(nodes)
    assert joined["label"].to_list() == [int(labels[str(each)]) for each in nodes["id"]]

    line = "graphgoblin predict edges.csv --nodes nodes.csv --id id --label segment --ignore zip"
    for _ in range(2):  # An earlier output is replaced.
        assert not command(f"{line} --effort fast --joined -o out.parquet".split())
    assert pl.read_parquet("out.parquet").equals(joined)


def test_a_key_of_several_columns_stays_several():
    split = {"shop": pl.col("id") % 3, "number": pl.format("n+{}", pl.col("id") // 3)}
    customers = SHOP["customers"].with_columns(**split).reverse()
    orders = SHOP["orders"].join(
        customers["id", "shop", "number"].rename({"id": "customer_id"}), "customer_id"
    )
    customers = customers.drop("id")
    customers = pl.concat([customers, customers[3:5]])  # Copies of rows.
    tables = SHOP | {"customers": customers, "orders": orders.drop("customer_id")}
    keys = {"orders.shop+number": "customers.shop+number"}
    result = gg.predict(gg.Tables(tables, keys), "customers.value", ignore=["name"], **FAST)
    joined, labels = result.joined(), by_node(result, result.labels)
    assert joined[customers.columns].equals(customers)
    ids = [f"{a}+{b.replace('+', chr(92) + '+')}" for a, b in customers["shop", "number"].rows()]
    assert joined["label"].to_list() == [labels[each] for each in ids]


def test_rows_that_share_an_id_keep_their_own_answers():
    customers = SHOP["customers"].with_columns(pl.col("id").replace(9, 8)).reverse()
    orders = SHOP["orders"].filter(pl.col("customer_id") != 9)
    tables = gg.Tables(SHOP | {"customers": customers, "orders": orders})
    result = gg.predict(tables, "customers.value", names="name", **FAST)
    joined, plain = result.joined(), result.to_frame(library="polars")
    assert joined[customers.columns].equals(customers)
    assert dict(joined["name", "label"].rows()) == dict(plain["name", "label"].rows())


def test_a_label_that_is_a_key_comes_with_its_id():
    regions = pl.DataFrame({"id": [4, 3, 2, 1], "name": SHOP["customers"]["region"].unique()})
    regions = regions.cast({"name": pl.String})
    ids = pl.col("region").cast(pl.String).replace_strict(regions["name"], regions["id"])
    customers = SHOP["customers"].select("id", region_id=pl.when(pl.col("id") < 99).then(ids))
    tables = gg.Tables(SHOP | {"customers": customers, "regions": regions})
    joined = gg.predict(tables, "customers.region_id", **FAST).joined()
    assert {*joined["label_id", "label"].rows()} <= {*regions.rows()}
    assert joined.filter("known")["label_id"].equals(customers["region_id"].drop_nulls())


def test_other_types_of_node_get_gaps():
    kinds = pl.when(pl.col("id") % 4 > 0).then(pl.lit("buyer")).otherwise(pl.lit("shop"))
    nodes = asking(CUSTOMERS, "segment", 70).with_columns(kind=kinds)
    nodes = nodes.with_columns(pl.when(pl.col("kind") == "buyer").then("label")).to_pandas()
    joined = gg.predict(EDGES, nodes=nodes, node_type="kind", **FAST).joined()
    assert_frame_equal(joined[nodes.columns], nodes)
    assert joined["predicted_label"].isna().tolist() == (nodes["kind"] == "shop").tolist()
    assert joined["known"].dtype == "boolean"


def test_without_a_table_of_nodes_the_ids_keep_their_name():
    labels = CUSTOMERS.select(customer="id", kind="segment").head(60).to_pandas()
    result = gg.predict(EDGES, labels, **FAST)
    assert result.joined()["customer"].tolist() == result.nodes.tolist()
    assert result.joined()["label"].tolist() == result.labels.tolist()


def test_the_edges_get_their_own_answers():
    random = np.random.default_rng(0)
    edges = EDGES.rename({"source": "buyer", "target": "seller"}).cast(pl.String)
    stars = pl.Series(random.random(len(edges))).set(
        pl.Series(random.random(len(edges)) < 0.3), None
    )
    edges = pl.concat([edges.with_columns(stars=stars)] * 2).to_pandas()
    edges.loc[5, "seller"] = "NA"
    result = gg.predict(edges, label="stars", on="edges", source="buyer", target="seller", **FAST)
    joined = result.joined()
    assert_frame_equal(joined[edges.columns], edges)
    assert joined["label"].isna().tolist() == (edges.index == 5).tolist()
    assert_allclose(joined["label"].dropna(), result.labels)


def test_a_forecast_keeps_the_rows_that_were_not_asked_about():
    question = {"outcome": "COUNT(orders.*) = 0", "horizon": "30d", "as_of": date(2024, 12, 1)}
    result = gg.forecast(gg.Tables(SHOP), each="customers", active="30d", **question, **FAST)
    for each in (result, result.model.predict(gg.Tables(SHOP), as_of=question["as_of"])):
        joined = each.joined()
        assert joined[SHOP["customers"].columns].equals(SHOP["customers"])
        assert dict(joined["id", "score"].drop_nulls().rows()) == by_node(each, each.scores)
        assert joined["score"].has_nulls()

    events = SHOP["orders"].to_pandas().astype({"customer_id": "int16"})
    result = gg.forecast(events, each="customer_id", **question, **FAST)
    joined = result.joined()
    assert joined["customer_id"].dtype == "int16"
    assert dict(joined[["customer_id", "score"]].values) == by_node(result, result.scores)


def test_links_go_by_the_users_own_columns():
    bought = SHOP["orders"].select(who="customer_id", what=pl.format("P{}", "product_id"))
    bought = bought.to_pandas().astype({"who": "int32", "what": "category"})
    links = gg.predict_links(bought, bipartite=True, top=3)
    joined = links.joined()
    assert joined.dtypes[:2].tolist() == bought.dtypes.tolist()
    assert joined.values[:, :4].tolist() == links.to_frame().astype({"source": int}).values.tolist()

    pairs = pd.DataFrame({"score": "mine", "what": ["P3", "nothing", bought["what"][0]]})
    pairs = pairs.assign(who=[7, 7, bought["who"][0]]).set_axis([9, 8, 7])
    scored = links.model.predict(bought, pairs=pairs)
    joined = scored.joined()
    assert_frame_equal(joined[pairs.columns], pairs)
    assert_allclose(joined["predicted_score"], scored.scores)
    assert joined["known"].tolist()[1:] == [False, True]


def test_a_file_that_changed_is_matched_by_its_key_or_refused(tmp_path):
    nodes, path = asking(CUSTOMERS, "spend", 70), tmp_path / "nodes.parquet"
    nodes.write_parquet(path)
    result = gg.predict(EDGES, nodes=path, **FAST)
    before = result.joined(library="polars")
    nodes.reverse().write_parquet(path)
    assert result.joined(library="polars").equals(before.reverse())

    nodes.drop("id").write_parquet(path)
    result = gg.predict(None, nodes=path, **FAST)
    assert_allclose(result.joined()["predicted_label"], result.labels)
    nodes.drop("id").head(100).write_parquet(path)
    with pytest.raises(gg.InputError, match="has changed"):
        result.joined()
