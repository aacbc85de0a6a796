"""Links: the kernels, what is hidden, the lists and their estimate, and bad input."""

import json
from datetime import date

import networkx as nx
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from typer.testing import CliRunner

import graphgoblin as gg
from graphgoblin.benchmarks.jobs.links import recall
from graphgoblin.cli import app
from graphgoblin.graph import Database, Relation, Table
from graphgoblin.learners.logistic import logistic_ridge
from graphgoblin.links.question import LinkQuestion
from graphgoblin.operators import pruned
from graphgoblin.synthetic.shop import shop
from graphgoblin.synthetic.tastes import tastes

ENDS = ["source", "target"]
ORDERS = {"source": "orders.customer_id", "target": "orders.product_id"}


def frame(links):
    return links.to_frame(library="polars")


def random_matrix(rows, columns, seed):
    return sparse.random_array((rows, columns), density=0.3, rng=seed, dtype=np.float32).tocsr()


@pytest.fixture(scope="module")
def purchases():
    """Nine tenths of some distinct links, and the others."""
    edges = tastes(500, 200, 8000, size=25).unique(maintain_order=True)
    edges = edges.select(source=pl.format("u{}", "user"), target=pl.format("<i{}>", "item"))
    hidden = np.random.default_rng(0).random(len(edges)) < 0.1
    return edges.filter(~hidden), edges.filter(hidden)


@pytest.fixture(scope="module")
def links(purchases):
    return gg.predict_links(purchases[0], bipartite=True, top=10)


def test_a_pruned_product_has_the_largest_entries_of_the_exact_one():
    left, right, skip = random_matrix(20, 30, 0), random_matrix(30, 50, 1), random_matrix(20, 50, 2)
    exact = (left @ right).toarray() * (skip.toarray() == 0)
    assert_allclose(pruned.pruned_product(left, right, 50, skip).toarray(), exact, rtol=1e-5)
    kept = pruned.pruned_product(left, right, 5, skip).toarray() > 0
    assert (kept.sum(axis=1) == 5).all()
    assert (np.where(kept, exact, 99).min(axis=1) > (exact * ~kept).max(axis=1) / 1.07).all()


def test_products_at_pairs_are_those_of_the_whole_product():
    left, right, pairs = random_matrix(9, 30, 0), random_matrix(12, 30, 1), random_matrix(9, 12, 2)
    exact = (left @ right.T).toarray()[pairs.nonzero()]
    assert_allclose(pruned.product_at(left, right, pairs)[:, 0], exact, rtol=1e-5)
    assert_allclose(pruned.dots_at(left.toarray(), right.toarray(), pairs)[:, 0], exact, rtol=1e-5)
    assert_allclose(pruned.values_at(left @ right.T, pairs)[:, 0], exact, rtol=1e-5)


def test_the_logistic_ridge_is_scikit_learns():
    random = np.random.default_rng(0)
    rows = random.standard_normal((500, 4), np.float32) * np.float32([1, 5, 0.1, 1]) + 2
    truth = random.random(500) < expit(rows[:, 0] - 3)
    standard = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    exact = LogisticRegression(C=1 / 5, tol=1e-8).fit(standard, truth).decision_function(standard)
    assert_allclose(logistic_ridge(rows, truth, 5)(rows)[:, 0], exact, atol=0.01)


def test_a_hidden_link_leaves_no_repeat_reverse_or_echo():
    starts, ends = np.random.default_rng(0).integers(40, size=(2, 600))
    relations = (
        Relation("pays", "person", "person", starts, ends),
        Relation("thanks", "person", "person", starts[:200], ends[:200]),
    )
    for each in LinkQuestion(Database((Table("person", 40),), relations), "pays").rehearsals({}, 0):
        hidden = (each.hidden + each.hidden.T).toarray()
        assert hidden.any()
        assert not any(hidden[one.starts, one.ends].any() for one in each.space.database.relations)


def test_lists_hold_new_links_and_the_estimate_is_near_the_truth(links, purchases):
    lists, (shown, hidden) = frame(links), purchases
    assert lists.columns == [*ENDS, "rank", "score"]
    assert lists["rank"].to_list() == [*range(1, 11)] * shown["source"].n_unique()
    assert lists.select((pl.col("score").diff().over("source") <= 0).all()).item()
    assert lists.join(shown, ENDS).is_empty()
    assert recall(lists, hidden) > 2 * links.baseline["recall_at_10"]
    assert links.metrics["recall_at_10"].value == pytest.approx(recall(lists, hidden), rel=0.1)


def test_on_a_random_graph_the_estimate_is_at_chance():
    edges = list(nx.gnm_random_graph(300, 1500, seed=0).edges)
    metrics = gg.predict_links(edges + [edge[::-1] for edge in edges], directed=True).metrics
    assert metrics["auc"].low < 0.5 < metrics["auc"].high  # So small a graph flatters the value.
    assert metrics["recall_at_20"].low < 20 / 290 < metrics["recall_at_20"].high


@pytest.mark.xfail(reason="The folds of a small graph share its chance patterns.")
def test_on_a_small_random_graph_the_value_itself_is_at_chance():
    metrics = gg.predict_links(
        tastes(1000, 200, 8000, loyalty=0).with_columns(
            item=np.random.default_rng(0).integers(200, size=8000)
        ),
        bipartite=True,
    ).metrics
    assert metrics["recall_at_20"].value == pytest.approx(20 / 192, rel=0.1)


def test_pairs_keep_their_order_and_do_not_inform_the_fit(links, purchases):
    listed = frame(links).sample(30, seed=0, shuffle=True)
    pairs = [*listed.select(ENDS).rows(), ("nobody", "<i1>"), purchases[0].row(0)]
    with pytest.warns(UserWarning, match="1 unknown source in the pairs: 'nobody'"):
        scored = gg.predict_links(purchases[0], bipartite=True, top=10, pairs=pairs, threads=1)
    assert frame(scored).select(ENDS).rows() == pairs
    assert_allclose(scored.scores, [*listed["score"], np.nan, 1], rtol=1e-4)


def test_reasons_add_up_and_name_the_sources_own_links(links, purchases):
    source, target, _, score = frame(links).row(0)
    found = links.explain(source, target)
    assert expit(found.baseline + sum(each.size for each in found.reasons)) == pytest.approx(
        score, 1e-4
    )
    own = set(purchases[0].filter(source=source)["target"])
    named = [one.node for each in found.reasons for one in each.sources if one.type == "target"]
    assert named
    assert set(named) <= own


def test_a_saved_model_gives_the_same_lists_and_the_report_keeps_text_text(
    links, purchases, tmp_path
):
    links.model.save(tmp_path / "links.goblin")
    again = gg.load(tmp_path / "links.goblin").predict(purchases[0], sources=["u7", "u3"])
    assert frame(again)["source"].unique(maintain_order=True).to_list() == ["u7", "u3"]
    assert frame(again)[:10, :3].equals(frame(links).filter(source="u7")[:, :3])
    links.save(tmp_path / "links.csv", report=tmp_path / "links.html")
    page = (tmp_path / "links.html").read_text("utf-8")
    assert "&lt;i" in page
    assert "<i1" not in page


def test_a_new_item_is_proposed_by_its_text_and_a_new_user_gets_a_list():
    edges = tastes(400, 200, 5000, size=25, loyalty=0.9).filter(pl.col("item") % 25 != 12)
    genres = ["jazz", "rock", "folk", "opera", "blues", "metal", "disco", "soul"]
    items = pl.DataFrame({"item": range(200), "genre": np.repeat(genres, 25)})
    users = pl.DataFrame({"user": range(401), "age": np.arange(401) % 50 + 0.5})
    lists = frame(gg.predict_links(edges, nodes=users, features=items, bipartite=True))
    liked = dict(edges.group_by("user").agg((pl.col("item") // 25).mode().first()).rows())
    new = lists.filter(pl.col("target") % 25 == 12, pl.col("source") < 400)
    assert len(new) > 100
    assert np.mean([liked.get(user) == item // 25 for user, item in new[ENDS].rows()]) > 0.8
    counts = np.bincount(edges["item"], minlength=200)
    assert counts[lists.filter(source=400)["target"]].mean() > 1.5 * counts.mean()


def test_a_node_without_links_is_of_the_side_that_its_table_lists(purchases):
    shown = purchases[0].head(200)
    items = pl.DataFrame({"id": [*shown["target"].unique(), "new"]})
    items = items.with_columns(price=pl.int_range(pl.len()) + 0.5)
    lists = frame(
        gg.predict_links(shown, nodes=items, bipartite=True, top=1000, sources=shown[0, 0])
    )
    assert "new" in lists["target"]
    assert set(lists["target"]) <= set(items["id"])


def test_a_path_through_another_table_is_found():
    random = np.random.default_rng(0)
    home, buyers = random.integers(40, size=600), random.integers(600, size=700)
    tables = {
        "towns": pl.DataFrame({"id": range(40)}),
        "customers": pl.DataFrame({"id": range(600), "town_id": home}),
        "products": pl.DataFrame({"id": range(400), "town_id": np.arange(400) // 10}),
        "orders": pl.DataFrame(
            {"customer_id": buyers, "product_id": 10 * home[buyers] + random.integers(10, size=700)}
        ),
    }
    found = gg.predict_links(gg.Tables(tables), **ORDERS, top=10)
    assert found.metrics["recall_at_10"].value > 0.9
    assert "towns" in found.explain(*frame(found).row(0)[:2]).reasons[0].path


def test_the_next_links_include_repeats_and_ignore_the_future():
    tables, as_of = shop(300, taste=0.7).tables, date(2024, 11, 1)
    past = tables["orders"].filter(pl.col("date") < as_of)
    call = ORDERS | {"horizon": "30d", "as_of": as_of, "top": 5}
    whole = gg.predict_links(gg.Tables(tables), **call)
    assert frame(whole).equals(
        frame(gg.predict_links(gg.Tables(tables | {"orders": past}), **call))
    )
    bought = past.select(source="customer_id", target="product_id").unique()
    assert len(frame(whole).join(bought, ENDS)) > len(frame(whole)) / 5
    edges = past.select("customer_id", "product_id", "date")
    new = gg.predict_links(edges, bipartite=True, horizon="30d", new=True, top=5)
    assert frame(new).join(bought, ENDS).is_empty()


def test_a_source_with_every_link_gets_a_short_list_from_the_command(tmp_path):
    graph = nx.gnm_random_graph(30, 120, seed=0)
    graph.add_edges_from((0, other) for other in range(1, 30))
    edges = pl.DataFrame(list(graph.edges), ENDS, orient="row")
    edges.with_columns(weight=pl.col("target") % 3 + 1).write_csv(path := tmp_path / "edges.csv")
    output, model = tmp_path / "out.csv", tmp_path / "model.goblin"
    words = ["links", path, "-o", output, "--json", "--save-model", model, "--explain", "1,2"]
    run = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert json.loads(run.stdout)["explanations"][0]["answer"] == "2"
    counts = np.bincount(pl.read_csv(output)["source"], minlength=30)
    assert counts.tolist() == [min(29 - graph.degree[node], 20) for node in range(30)]
    assert gg.load(model).task == "links"


def test_evaluate_agrees_with_the_estimate(links, purchases):
    found = gg.evaluate(purchases[0], task="links", bipartite=True, top=10, folds=1)
    assert found.metrics["recall_at_10"].value == pytest.approx(
        links.metrics["recall_at_10"].value, rel=0.15
    )
    assert "1 fold" in repr(found)


def test_evaluate_takes_the_relation_to_predict():
    ring = [(node, (node + step) % 200, "near") for node in range(200) for step in range(1, 6)]
    pairs = np.random.default_rng(0).integers(200, size=(1000, 2)).tolist()
    rows = ring + [(*pair, "any") for pair in pairs]
    edges = pl.DataFrame(rows, [*ENDS, "kind"], orient="row")
    near, any_ = (
        gg.evaluate(edges, task="links", edge_type="kind", relation=name, top=5, folds=1)
        for name in ("near", "any")
    )
    assert near.metrics["recall_at_5"].value > 0.5 > 0.1 > any_.metrics["recall_at_5"].value
    with pytest.raises(gg.InputError, match="is for links"):
        gg.evaluate(edges, {0: "a", 1: "b"}, relation="near")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "too few links"),
        ({"top": 1001}, "from 1 to 1,000"),
        ({"sources": ["x", "y"]}, "2 unknown sources in the sources: 'x', 'y'"),
        ({"pairs": [(1, 2, 3)]}, "list of .source, target"),
        ({"horizon": "30d"}, "no dates"),
    ],
)
def test_bad_input_is_one_clear_error(keywords, message):
    with pytest.raises(gg.InputError, match=message):
        gg.predict_links([(1, 2), (2, 3), (3, 4)], **keywords)


def test_a_rating_is_predicted_in_the_order_of_the_rows_and_by_a_saved_model(tmp_path):
    random = np.random.default_rng(0)
    users, items = random.integers(80, size=(2, 3000))
    mood, worth, left, right = random.standard_normal((4, 80))
    truth = mood[users] + worth[items] + 2 * left[users] * right[items]
    known = random.random(3000) < 0.8
    edges = pl.DataFrame({"user": users, "item": items, "rating": np.where(known, truth, np.nan)})
    options = {"label": "rating", "on": "edges", "bipartite": True, "effort": "fast"}
    gg.fit(edges, **options).save(tmp_path / "rating.goblin")
    for result in gg.predict(edges, **options), gg.load(tmp_path / "rating.goblin").predict(edges):
        assert np.mean((result.labels - truth)[~known] ** 2) < 0.25 * truth.var()


def test_a_payment_is_ranked_by_its_own_columns_and_its_ends():
    random = np.random.default_rng(0)
    starts, ends = random.integers(60, size=(2, 900))
    amounts = random.lognormal(size=900)
    fraud, known = (ends < 4) | (amounts > 6), random.random(900) < 0.6
    columns = {
        "from": starts,
        "to": ends,
        "weight": amounts,
        "fraud": np.where(known, fraud, np.nan),
    }
    result = gg.predict(pl.DataFrame(columns), "fraud", on="edges", positive=1, effort="fast")
    assert fraud[~known][np.argsort(-result.scores[~known])[:20]].mean() >= 0.9
    assert result.explain(int(np.flatnonzero(~known)[0])).reasons
