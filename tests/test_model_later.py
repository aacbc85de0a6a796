"""A saved model answers afresh, claims only what it knows, and names no one."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import graphgoblin as gg
from graphgoblin import io
from graphgoblin.api import drift

pytestmark = pytest.mark.filterwarnings("ignore:This graph has too few")
FAST = {"effort": "fast"}


def r2(found, truth):
    return 1 - np.mean((found - truth) ** 2) / truth.var()


def grouped(seed, size=400, links=4):
    """Edges within groups, and nodes with a column of each kind."""
    random = np.random.default_rng(seed)
    group = random.integers(4, size=size)
    ends = [random.choice(np.flatnonzero(group == each), links) for each in group]
    edges = pl.DataFrame({"source": np.repeat(np.arange(size), links), "target": np.ravel(ends)})
    columns = {
        "id": np.arange(size),
        "x": random.normal(size=size),
        "km": random.lognormal(3, 1, size),
        "rare": random.exponential(9, size) * (random.random(size) < 0.05),
        "town": random.choice(["Ash", "Elm", "Oak"], size),
    }
    return edges, pl.DataFrame(columns), group


def drifted(edges, nodes):
    first_edges, first_nodes, _ = grouped(0)
    first = io.load(first_edges, {0: "a", 1: "b"}, options=io.ReadOptions(nodes=first_nodes))
    later = io.load(edges, options=io.ReadOptions(nodes=nodes), encoding=first.encoding)
    profiles = drift.profiles(first.task.database, first.encoding)
    return [each["name"] for each in drift.drift(profiles, later.task.database, first.encoding)]


@pytest.mark.parametrize("size", [60, 400, 3000])
def test_another_sample_has_not_drifted(size):
    for seed in range(1, 11):
        assert drifted(*grouped(seed, size)[:2]) == []


def test_what_has_drifted_is_named():
    edges, nodes, _ = grouped(1)
    assert drifted(grouped(1, links=2)[0], nodes) == ["edges"]
    assert drifted(edges, nodes.with_columns(pl.col("x") + 1)) == ["x"]
    assert drifted(edges, nodes.with_columns(town=pl.lit("Ash"))) == ["town"]
    assert drifted(edges, nodes.with_columns(pl.col("x", "km").round(1))) == []


@pytest.mark.parametrize("change", [pl.col("km") / 1.609, pl.col("x") * 1.8 + 32])
def test_the_same_rows_in_a_near_unit_are_refused(change):
    edges, nodes, _ = grouped(0)
    with pytest.raises(gg.InputError, match="another unit"):
        drifted(edges, nodes.with_columns(change))


@pytest.fixture(scope="module")
def shop():
    shop = gg.tasks.shop(600, known=0.5)
    tables = shop.tables | {"customers": shop.tables["customers"].drop("fraud")}
    model = gg.fit(gg.Tables(tables), "customers.value", coverage=0.9, **FAST)
    return model, tables, shop.answers["value"].to_numpy()


def test_with_half_the_orders_the_estimate_is_measured_again_or_left_out(shop):
    model, tables, truth = shop
    tables = tables | {"orders": tables["orders"].sample(fraction=0.5, seed=0)}
    result = model.predict(gg.Tables(tables))
    found, estimate = r2(result.labels[~result.known], truth[~result.known]), result.metrics["r2"]
    assert estimate.low < found < estimate.high < model.metrics["r2"].low
    assert ("links", "customers") in [(e["kind"], e["table"]) for e in result.summary()["drift"]]

    blind = model.predict(gg.Tables(tables | {"customers": tables["customers"].drop("value")}))
    assert (blind.metrics, blind.summary()["intervals"]) == ({}, None)
    assert "the links of each 'customers' row" in str(blind)


def test_a_longer_history_is_no_drift_and_a_thinner_one_is():
    random = np.random.default_rng(0)
    buyers = np.repeat(np.arange(150), random.poisson(random.exponential(12, 150)) + 1)
    days = random.integers(540, size=len(buyers))
    dates = np.datetime64("2020-01-01") + days
    orders = pl.DataFrame({"id": range(len(days)), "customer_id": buyers, "placed_at": dates})
    customers = pl.DataFrame({"id": range(150), "age": random.integers(18, 80, 150)})

    def tables(orders):
        return gg.Tables({"customers": customers, "orders": orders})

    question = {"each": "customers", "outcome": "COUNT(orders.*) = 0", "horizon": "30d"}
    model = gg.forecast(tables(orders.filter(days < 300)), **question, **FAST).model
    assert model.predict(tables(orders)).metrics == model.metrics != {}
    thinner = model.predict(tables(orders.sample(fraction=0.5, seed=0)))
    assert (thinner.metrics, thinner.summary()["drift"][0]["kind"]) == ({}, "links")


def test_a_model_of_links_shows_no_estimate_on_a_thinner_graph():
    edges = grouped(0, 150, links=8)[0]
    model = gg.predict_links(edges).model
    assert model.predict(edges).metrics == model.metrics != {}
    thinner = model.predict(edges.sample(fraction=0.4, seed=0))
    assert thinner.metrics == {}
    assert "the links of each" in str(thinner)
    assert "the links of each" in thinner._repr_html_()


def test_a_unit_is_checked_in_every_table(shop):
    model, tables, _ = shop
    cents = tables["products"].with_columns(pl.col("price") * 100)
    with pytest.raises(gg.InputError, match=r"'price' of .* about 100 times"):
        model.predict(gg.Tables(tables | {"products": cents}))


def test_a_fitted_node_follows_its_new_data_and_not_its_old_label():
    edges, nodes, group = grouped(0)
    random = np.random.default_rng(1)
    noise = random.normal(size=400)
    model = gg.fit(edges, dict(enumerate(3 * nodes["x"] + group + noise)), nodes=nodes, **FAST)
    before = model.predict(edges, nodes=nodes).labels
    step = random.normal(0, 0.3, 400)
    after = model.predict(edges, nodes=nodes.with_columns(pl.col("x") + step))
    assert not after.known.any()
    assert np.corrcoef(after.labels - before, step)[0, 1] > 0.9
    # The experts alone hand back about half of the noise in a node's own label.
    assert abs(np.polyfit(noise, after.labels - before, 1)[0]) < 0.1


def test_shuffled_links_leave_no_estimate():
    """No column and no number of links shows it."""
    shop = gg.tasks.shop(400, known=0.9).tables
    shop |= {"customers": shop["customers"].drop("fraud")}
    model = gg.fit(gg.Tables(shop), "customers.value", **FAST)
    orders = shop["orders"].with_columns(pl.col("customer_id").shuffle(seed=0))
    result = model.predict(
        gg.Tables(shop | {"orders": orders, "customers": shop["customers"].drop("value")})
    )
    assert result.metrics == {}
    assert "answers" in [each["kind"] for each in result.summary()["drift"]]


def test_a_model_of_a_table_keeps_its_estimate_for_more_such_rows():
    def rows(seed):
        nodes = grouped(seed)[1].select("id", "x")
        return nodes, dict(enumerate(2 * nodes["x"] + grouped(seed + 9)[1]["x"]))

    (nodes, labels), (others, truth) = rows(0), rows(1)
    result = gg.fit(None, labels, nodes=nodes, **FAST).predict(None, nodes=others)
    estimate = result.metrics["r2"]
    assert estimate.low < r2(result.labels, np.array([*truth.values()])) < estimate.high


def test_labels_that_mislead_on_another_graph_are_not_read():
    """In the fit a node is like its neighbours, and later it is not."""
    edges, nodes, group = grouped(0)
    nodes = nodes.select("id", "x")
    model = gg.fit(edges, dict(enumerate((group + nodes["x"])[:300])), nodes=nodes, **FAST)
    edges, nodes, _ = grouped(1)
    nodes = nodes.select("id", "x")
    truth = (nodes["x"] + np.random.default_rng(5).integers(4, size=400)).to_numpy()
    given, none = (
        model.predict(edges, labels, nodes=nodes) for labels in (dict(enumerate(truth[:200])), None)
    )
    assert r2(given.labels[200:], truth[200:]) >= r2(none.labels[200:], truth[200:])
    assert given.explain(300).prediction == pytest.approx(given.labels[300], abs=1e-3)


@pytest.mark.filterwarnings("ignore")
def test_the_file_names_no_one_and_answers_as_the_model_did(tmp_path):
    random = np.random.default_rng(0)
    club, surname = random.integers(8, size=300), random.integers(60, size=300)
    people = pl.DataFrame(
        {
            "id": [f"secret{each}@example.org" for each in range(300)],
            "club_id": [f"secretclub{each}" for each in club],
            "surname": [f"Secretson{each}" for each in surname],
            "about": [
                f"lives with secretname{each} at {each % 7} {at}" for at, each in enumerate(surname)
            ],
            "zip": [f"00{each % 5}71" for each in surname],
            "salary": (salaries := random.normal(5e4, 9e3, 300).round(2)),
            "ill": [
                str(each % 2) if at < 200 else None for at, each in enumerate(club + (surname < 9))
            ],
        }
    )
    clubs = pl.DataFrame({"id": [f"secretclub{each}" for each in range(8)]})
    people[7, "club_id"] = "secretclub99"
    tables = gg.Tables({"people": people, "clubs": clubs}, keys={"people.club_id": "clubs.id"})
    model = gg.fit(tables, "people.ill", **FAST)
    assert "secretclub99" in str(model)
    model.save(tmp_path / "model")
    content = (tmp_path / "model").read_bytes()
    assert b"secret" not in content.lower()
    assert sum(each.tobytes() in content for each in salaries) < 50  # Quantiles may be cells.
    assert not any(each.tobytes() in content for each in salaries.astype(np.float32))
    loaded, kept = (each.predict(tables) for each in (gg.load(tmp_path / "model"), model))
    assert_allclose(loaded.probabilities, kept.probabilities, atol=1e-6)
    assert str(loaded.explain(people["id"][250])) == str(kept.explain(people["id"][250]))


def test_the_reports_picture_names_no_one():
    edges, _, group = grouped(0, 100)
    labels = {f"person{node}.": str(group[node]) for node in range(50)}
    edges = edges.select(pl.format("person{}.", end).alias(end) for end in edges.columns)
    page = gg.predict(edges, labels, **FAST)._repr_html_()
    picture = page[page.index('<svg class="graph"') :].split("</svg>")[0]
    assert picture.count("<circle") == 100
    assert "person" not in picture
