"""A model that is asked about some rows gives them the answers of a whole run, with less work."""

import json
import runpy
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from shop_support import asking, shop
from stored_support import CASES, MODELS, arguments

import graphgoblin as gg
from graphgoblin import tasks
from graphgoblin.learners.designs import Lifted
from graphgoblin.learners.trees import Forest

command = runpy.run_path(Path(__file__).parents[1] / "docs" / "refresh.py")["command"]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

EDGES, CUSTOMERS = shop(400)
SHOP = tasks.shop(300, known=0.6, taste=0.5).tables
SHOP["customers"] = SHOP["customers"].drop("name", "fraud")
FAST = {"effort": "fast"}


def assert_as_in_a_whole_run(model, *data, **options):
    whole = model.predict(*data, **options)
    columns = {"library": "polars", "probabilities": hasattr(whole, "probabilities")}
    expected = whole.to_frame(**columns)
    for rows in (np.flatnonzero(~whole.known)[-1:], [42, 17, -1, 3, -20]):
        if not (ids := whole.nodes[rows].tolist()):
            continue
        some = model.predict(*data, **options, only=ids)
        assert some.nodes.tolist() == ids
        found = some.to_frame(**columns).sort("node")
        wanted = expected.filter(pl.col("node").is_in(ids)).sort("node")
        assert_frame_equal(found, wanted, abs_tol=1e-5)
        assert some.summary()["nodes"] == len(ids)
    return whole, some


@pytest.mark.parametrize("name", [name for name in CASES if name != "embedding"])
def test_every_kind_of_expert_on_a_grown_graph_and_on_another(name):
    folder = MODELS / name
    calls, model = json.loads((folder / "calls.json").read_text()), gg.load(folder / "model.goblin")
    for occasion in ("grown", "other"):
        graph, files = arguments(folder, calls[occasion])
        assert_as_in_a_whole_run(model, graph, **files)


@pytest.mark.parametrize(
    ("answer", "options"),
    [
        ("segment", {"balanced": True}),
        ("segment", {"coverage": 0.9}),
        ("spend", {}),
        ("spend", {"coverage": 0.9}),
        ("likes", {}),
        ("fraud", {"positive": "yes"}),
    ],
)
def test_every_task_with_more_labels_and_with_none(answer, options, tmp_path):
    model = gg.fit(EDGES, nodes=asking(CUSTOMERS, answer), **options, **FAST)
    assert_as_in_a_whole_run(model, EDGES[100:], nodes=asking(CUSTOMERS))
    whole, some = assert_as_in_a_whole_run(model, EDGES[100:], nodes=asking(CUSTOMERS, answer, 260))
    assert some.metrics
    assert some.explain(399).prediction == pytest.approx(whole.explain(399).prediction, rel=1e-4)
    assert some.joined()["id"].to_list() == [3, 17, 42, 380, 399]
    some.report(tmp_path / "some.html")


def test_a_ranking_whose_labels_are_out_of_proportion():
    is_shown = (pl.col("id") < 100) | (pl.col("fraud") == "yes") & (pl.col("id") < 330)
    edges, customers = shop(700)
    nodes = asking(customers.with_columns(pl.when(is_shown).then("fraud")), "fraud", 700)
    model = gg.fit(edges, nodes=nodes, positive="yes", **FAST)
    whole, some = assert_as_in_a_whole_run(model, edges, nodes=nodes)
    assert "not in proportion" in str(whole.summary()["notes"])
    assert some.cut() == whole.cut()


def test_forecasts_dated_examples_and_edges():
    tables = gg.Tables(SHOP)
    question = {"each": "customers", "outcome": "SUM(orders.quantity)", "horizon": "30d"}
    model = gg.forecast(tables, **question, as_of="2024-11-01", coverage=0.8, **FAST).model
    whole, some = assert_as_in_a_whole_run(model, tables, as_of="2024-12-01")
    assert some.metrics == whole.metrics

    early = pl.when(pl.col("date").dt.month() < 10).then("quantity")
    tables = gg.Tables(SHOP | {"orders": SHOP["orders"].with_columns(early)})
    model = gg.fit(tables, "orders.quantity", time="date", task="regression", **FAST)
    assert_as_in_a_whole_run(model, tables)

    stars = pl.when(pl.int_range(pl.len()) % 3 > 0).then(
        pl.col("source") % 5 + pl.col("target") / 99
    )
    edges = EDGES.with_columns(stars=stars)
    assert_as_in_a_whole_run(gg.fit(edges, label="stars", on="edges", **FAST), edges)


def test_links():
    ends = {"source": "orders.customer_id", "target": "orders.product_id"}
    links = gg.predict_links(gg.Tables(SHOP), **ends, top=4)
    some = links.model.predict(gg.Tables(SHOP), only=[17, 42]).to_frame(library="polars")
    whole = links.to_frame(library="polars")
    assert_frame_equal(some, whole.filter(pl.col("source").is_in([17, 42])))


def test_heads_score_those_rows_and_next_to_no_others(monkeypatch):
    edges, customers = shop(1500)
    nodes = asking(customers, "spend", 500)
    model, scored = gg.fit(edges, nodes=nodes, **FAST), []
    for head in (Lifted, Forest):
        call = head.__call__
        monkeypatch.setattr(
            head, "__call__", lambda own, rows, f=call: scored.append(rows.shape[0]) or f(own, rows)
        )
    model.predict(edges, nodes=nodes)
    whole, scored[:] = sum(scored), []
    model.predict(edges, nodes=nodes, only=[17, 900])
    # One of them is the spread of the errors, which is a short sum for every node.
    assert sum(scored) - 1500 < (whole - 1500) / 50


def test_ids_from_the_command_a_file_or_several_columns(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    customers = SHOP["customers"].with_columns(shop=pl.col("id") % 3)
    orders = SHOP["orders"].with_columns(shop=pl.col("customer_id") % 3)
    keys = {"orders.shop+customer_id": "customers.shop+id"}
    tables = gg.Tables(SHOP | {"customers": customers, "orders": orders}, keys)
    model = gg.fit(tables, "customers.value", id="shop+id", **FAST)
    for only in ([(2, 17), (0, 42)], ["2+17", "0+42"], customers[[16, 41]]):
        assert model.predict(tables, only=only).nodes.tolist() == ["2+17", "0+42"]
    with pytest.warns(UserWarning, match="no answer for 1 id"):
        assert len(model.predict(tables, only=["2+17", "9+9"]).nodes) == 1
    for only, message in (([], "empty"), (["9+9"], "no answer")):
        with pytest.raises(gg.InputError, match=message):
            model.predict(tables, only=only)

    EDGES.write_csv("edges.csv")
    asking(CUSTOMERS, "spend").write_csv("nodes.csv")
    Path("ids.csv").write_text("id\n300\n17\n")
    line = "graphgoblin {} edges.csv --nodes nodes.csv {}".format
    assert not command(line("fit", "--effort fast -o model.goblin").split())
    whole = gg.load("model.goblin").predict("edges.csv", nodes="nodes.csv")
    for only in ("300,17", "300 --only 17", "ids.csv"):
        assert not command(line("predict", f"--model model.goblin -o a.csv --only {only}").split())
        assert_allclose(pl.read_csv("a.csv")["label"], whole.labels[[300, 17]], rtol=1e-5)
    assert command(line("predict", "--only 17").split()) == 2
    assert "--only is for a saved model" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("forecast --model m --save-model n", "nothing to save"),
        ("links --model m --save-model n", "nothing to save"),
        ("forecast --model m --horizon 9d", "A model settles --horizon"),
        ("links --model m --horizon 9d", "A model settles --horizon"),
        ("predict --model m --horizon 9d", "A model settles --horizon"),
        ("predict --as-of 2024-01-01", "--as-of is for a saved model"),
        ("links --labels a.csv", "--labels has no use here"),
    ],
)
def test_every_command_refuses_the_same_flags_alike(line, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert command(["graphgoblin", *line.split(), "data.db"]) == 2
    assert message in capsys.readouterr().err
