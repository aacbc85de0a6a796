"""`forecast`, whose examples are drawn from the history."""

import json
import re
import runpy
import sqlite3
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

import graphgoblin as gg
from graphgoblin import io
from graphgoblin.cli.bench import bench
from graphgoblin.synthetic.shop import shop

command = runpy.run_path(Path(__file__).parents[1] / "docs" / "refresh.py")["command"]

SHOP = shop(400).tables
SHOP["customers"] = SHOP["customers"].drop("fraud", "value", "name")
AS_OF = date(2024, 12, 1)
CHURN = {"each": "customers", "outcome": "COUNT(orders.*) = 0", "horizon": "30d", "as_of": AS_OF}
ORDERS = SHOP["orders"]


@pytest.fixture(scope="module")
def churn():
    return gg.forecast(gg.Tables(SHOP), **CHURN, coverage=0.9)


def drawn(tables=SHOP, **options):
    return io.load(gg.Tables(tables), options=io.ReadOptions(**CHURN | options))


def test_it_ranks_those_who_leave_and_knows_how_well(churn):
    stayed = ORDERS.filter(pl.col("date").is_between(AS_OF, AS_OF + timedelta(29)))["customer_id"]
    auc = roc_auc_score(~np.isin(churn.nodes, stayed), churn.scores)
    assert_array_equal(churn.nodes, SHOP["customers"]["id"])
    assert not churn.known.any()
    assert auc > 0.75
    assert churn.metrics["auc"].low < auc < churn.metrics["auc"].high
    record = churn.summary()["backtest"]
    assert len(record["periods"]) >= 3
    assert 0.5 < record["same_as_last_period"]["auc"] < churn.metrics["auc"].value
    naive = record["same_as_last_period"]
    assert naive["accuracy"] == pytest.approx(naive["auc"], abs=0.15)
    assert churn.cut(recall=0.9).recall >= 0.9
    assert len(churn.label_sets) == len(churn.to_frame()) == 400


def test_reasons_add_up_and_tell_the_rhythm(churn, tmp_path):
    top = np.argsort(-churn.scores)[:30]
    explanations = [churn.explain(node) for node in churn.nodes[top]]
    assert_allclose([each.prediction for each in explanations], churn.scores[top], atol=1e-4)
    pattern = r"no orders for (\d+) days; usually one every"
    texts = ((one.node, each.text) for one in explanations for each in one.reasons)
    node, match = next((node, found) for node, text in texts if (found := re.match(pattern, text)))
    last = ORDERS.filter(pl.col("date") < AS_OF, customer_id=node)["date"].max()
    assert int(match[1]) == (AS_OF - last).days
    churn.report(tmp_path / "page.html")
    assert "Period by period" in (tmp_path / "page.html").read_text("utf-8")


def test_a_saved_model_answers_at_any_date(churn, tmp_path):
    churn.model.save(tmp_path / "churn.goblin")
    model = gg.load(tmp_path / "churn.goblin")
    again = model.predict(gg.Tables(SHOP), as_of=AS_OF)
    assert_allclose(again.scores, churn.scores, atol=1e-5)
    assert again.metrics == churn.metrics
    later = model.predict(gg.Tables(SHOP))
    assert later.summary()["forecast"]["as_of"] == "2024-12-31"
    assert np.abs(later.scores - churn.scores).max() > 0.1
    assert later.explain(1).reasons
    assert (
        "after this date"
        in model.predict(gg.Tables(SHOP), as_of="2024-10-01").summary()["no_estimate"]
    )


@pytest.mark.parametrize(
    ("outcome", "exact"),
    [
        ("SUM(orders.quantity)", pl.col("quantity").sum()),
        ("avg(quantity * 2)", pl.col("quantity").mean() * 2),
        ("MAX(orders.quantity) >= 3", pl.col("quantity").max() >= 3),
        ("COUNT(DISTINCT orders.product_id)", pl.col("product_id").n_unique()),
        (
            "COUNT(orders.*) FILTER (WHERE orders.payment IN ('card', 'a.b') AND quantity > 1) > 0",
            ((pl.col("payment") == "card") & (pl.col("quantity") > 1)).any(),
        ),
    ],
)
def test_the_labels_are_the_outcome_at_past_dates(outcome, exact):
    dataset = drawn(outcome=outcome, active="60d")
    task = dataset.task
    for seconds in np.unique(task.examples.dates)[[0, -1]]:
        day = date(1970, 1, 1) + timedelta(seconds=seconds)
        within = ORDERS.filter(pl.col("date").is_between(day, day + timedelta(30), "left"))
        recent = ORDERS.filter(pl.col("date").is_between(day - timedelta(60), day, "left"))
        values = dict(within.group_by("customer_id").agg(exact.alias("outcome")).rows())
        empty = None if outcome[:3].upper() in ("AVG", "MAX") else 0
        values = {each: values.get(each, empty) for each in set(recent["customer_id"])}
        rows = task.examples.dates == seconds
        found = dict(zip(dataset.nodes[task.labelled[rows]], task.target.values[rows], strict=True))
        assert found == pytest.approx({k: float(v) for k, v in values.items() if v is not None})
    assert day + timedelta(30) == AS_OF


def generated(random):
    """A tree of tables under "top", some dated and some not, with keys to a table of kinds."""
    tables = {"kinds": pl.DataFrame({"id": range(6), "size": random.normal(size=6)})}
    keys, times = {}, {"kinds": None}
    for name in ("top", "a", "b", "c")[: random.integers(2, 5)]:
        size = 60 if name == "top" else random.integers(400, 900)
        columns = {"id": np.arange(size), "value": random.lognormal(size=size)}
        columns["colour"] = random.choice(["red", "green", "blue"], size)
        parents = ["kinds"] * random.integers(2)
        parents += [] if name == "top" else [random.choice(list(tables)[1:])]
        for parent in parents:
            columns[f"{parent}_id"] = random.integers(len(tables[parent]), size=size)
            keys[f"{name}.{parent}_id"] = f"{parent}.id"
        times[name] = "time" if name == "a" or random.random() < 0.6 else None
        if times[name]:
            first = -300 if name == "top" else 0
            columns["time"] = np.datetime64("2024-01-01") + random.integers(first, 365, size)
        tables[name] = pl.DataFrame(columns)
    return tables, keys, times


@pytest.mark.filterwarnings("ignore:No key links")
@pytest.mark.parametrize("seed", range(6))
def test_rows_from_the_date_on_change_no_forecast(seed):
    random, as_of = np.random.default_rng(seed), date(2024, 10, 1)
    tables, keys, times = generated(random)
    outcome = ("SUM(a.value)", "COUNT(a.*) = 0", "MAX(a.value) > 1")[seed % 3]
    options = {"each": "top", "outcome": outcome, "horizon": "4w", "as_of": as_of, "effort": "fast"}
    changed = dict(tables)
    for name in filter(times.get, tables):
        is_later = pl.col("time") >= as_of
        rows = tables[name].with_columns(
            value=pl.when(is_later).then(pl.col("value") * 100).otherwise("value"),
            colour=pl.when(is_later).then(pl.lit("pink")).otherwise("colour"),
        )
        added = rows.head(20).with_columns(pl.col("id") + 5000, time=as_of)
        if f"{name}.id" not in keys.values():
            rows = rows.filter(~is_later | (pl.col("id") % 2 == 0))
        changed[name] = pl.concat([added, rows])
    one, other = (
        gg.forecast(gg.Tables(each, keys, times), **options) for each in (tables, changed)
    )
    assert one.to_frame(library="polars").equals(other.to_frame(library="polars"))
    assert one.metrics == other.metrics


def test_files_and_a_database_give_what_frames_do(churn, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        for name, table in SHOP.items():
            table.cast({pl.Date: pl.String}).to_pandas().to_sql(name, database, index=False)
    (tmp_path / "shop").mkdir()
    for name, table in SHOP.items():
        table.write_csv(tmp_path / "shop" / f"{name}.csv")
    for source in ("shop.db", "shop"):
        assert_allclose(gg.forecast(tmp_path / source, **CHURN).scores, churn.scores, atol=1e-5)


def test_one_table_of_events_by_the_command(tmp_path, capsys):
    ORDERS.drop("id").write_csv(events := tmp_path / "orders.csv")
    asked = (
        "--each customer_id --outcome SUM(quantity) --horizon 30d --coverage 0.9 --as-of 2024-06-01"
    )
    files = ["-o", str(tmp_path / "next.csv"), "--save-model", str(tmp_path / "next.goblin")]
    assert not command(["graphgoblin", "forecast", str(events), *asked.split(), *files, "--json"])
    assert json.loads(capsys.readouterr().out)["forecast"]["horizon"] == "30 days"
    found = pl.read_csv(tmp_path / "next.csv")
    assert set(found["node"]) == set(
        ORDERS.filter(pl.col("date") < date(2024, 6, 1))["customer_id"]
    )
    assert (found["low"] <= found["high"]).all()
    assert found["label"].min() >= 0
    assert not command(["graphgoblin", "forecast", str(events), "--model", files[-1]])
    assert len(capsys.readouterr().out.splitlines()) == 1 + ORDERS["customer_id"].n_unique()


def test_an_unrecorded_last_period_is_not_learnt_from():
    dataset = drawn(as_of="2025-01-20")
    assert any("well before 2025-01-20" in warning for warning in dataset.warnings)
    last = date(1970, 1, 1) + timedelta(seconds=dataset.task.examples.dates.max())
    assert last + timedelta(30) <= ORDERS["date"].max() + timedelta(1)


def test_via_settles_which_key_is_taken():
    orders = ORDERS.rename({"customer_id": "buyer"}).with_columns(seller=pl.col("buyer") % 7 + 1)
    tables = gg.Tables(
        SHOP | {"orders": orders}, {f"orders.{k}": "customers.id" for k in ("buyer", "seller")}
    )
    with pytest.raises(gg.InputError, match=r"--via.*'orders.buyer', 'orders.seller'"):
        gg.forecast(tables, **CHURN)
    dataset = io.load(tables, options=io.ReadOptions(**CHURN, via="orders.seller"))
    assert set(dataset.nodes[dataset.task.labelled][dataset.task.target.values == 0]) == set(
        range(1, 8)
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcome": "churn"}, "Cannot read the outcome"),
        ({"outcome": "SUM(orders.quantity) / COUNT(orders.*)"}, "Cannot read the outcome"),
        ({"outcome": "SUM(orders.quantity +)"}, "Cannot read the outcome"),
        ({"outcome": "SUM(orders.weight)"}, "no column 'weight' in orders"),
        ({"outcome": "SUM(orders.payment)"}, "Cannot work out the outcome"),
        ({"outcome": "COUNT(sales.*)"}, "no table 'sales'"),
        ({"outcome": "COUNT(products.*)"}, "No keys lead from products to customers"),
        ({"outcome": "COUNT(orders.*) >= 0"}, "never varies"),
        ({"horizon": "300d"}, "too short"),
        ({"horizon": None}, "needs --horizon"),
        ({"as_of": "soon"}, "Cannot read 'soon' as a date"),
        ({"as_of": "2020-01-01"}, "too short"),
        ({"each": "clients"}, "no table or column 'clients'"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(gg.InputError, match=message):
        gg.forecast(gg.Tables(SHOP), **CHURN | options)


def test_bench_runs_a_forecast_beside_trees(tmp_path, capsys):
    (tables := tmp_path / "jobs" / "churn" / "tables").mkdir(parents=True)
    for name, table in SHOP.items():
        table.write_parquet(tables / f"{name}.parquet")
    answers = []
    for day in (date(2024, 11, 1), AS_OF):
        stayed = ORDERS.filter(pl.col("date").is_between(day, day + timedelta(29)))["customer_id"]
        left = (~pl.col("id").is_in(stayed.implode())).cast(int)
        answers.append(SHOP["customers"].select("id", target=left, as_of=day, split=pl.lit("test")))
    pl.concat(answers).write_parquet(tables.parent / "answers.parquet")
    options = {name: CHURN[name] for name in ("each", "outcome", "horizon")}
    job = {"group": "forecast", "metric": "auc", "options": options, "made_by": "generated"}
    job |= {"keys": {"orders.customer_id": "customers.id"}, "times": {"orders": "date"}}
    (tables.parent / "job.json").write_text(json.dumps(job))
    bench(tmp_path / "jobs", output=tmp_path / "runs.jsonl")
    cells = re.search(r"\| churn \| auc \|(.*)\| generated", capsys.readouterr().out)[1].split("|")
    assert min(float(cells[0]), float(cells[3])) > 70
