"""Explanations, as a user asks for them."""

import json
import pickle
from functools import cache

import numpy as np
import polars as pl
import pytest
from explain_support import PLANTED, neighbours_mean, people, random_edges, some
from scipy.special import logit
from typer.testing import CliRunner

import graphgoblin as gg
from graphgoblin.cli import app

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@cache
def planted(make):
    return make(np.random.default_rng(0))


def check(result, node, **keywords):
    """The explanation, once it is seen to add up to what the result says of the node."""
    found = result.explain(node, **keywords)
    place = result.nodes.tolist().index(node)
    if result.task == "regression":
        assert found.score == pytest.approx(result.labels[place], rel=1e-4)
    else:
        chance = result.probabilities[place, result.classes.tolist().index(found.answer)]
        assert found.prediction == pytest.approx(chance, abs=1e-4)
        assert found.score == pytest.approx(logit(found.prediction), abs=1e-3)
    total = found.baseline + sum(reason.size for reason in found.reasons)
    assert total == pytest.approx(found.score)
    return found


@pytest.mark.parametrize("make", PLANTED)
def test_the_planted_cause_is_among_the_top_three_for_nine_nodes_in_ten(make):
    result, nodes, is_cause = planted(make)
    found = [check(result, node) for node in nodes[:30]]
    assert np.mean([any(map(is_cause, each.reasons[:3])) for each in found]) >= 0.9


def test_the_baseline_is_the_usual_score_and_the_reasons_are_the_true_effects():
    random = np.random.default_rng(1)
    table, edges = people(random, 500), random_edges(random, 500)
    effects = 50 * table["age"].to_numpy(), 80 * neighbours_mean(edges, table["debt"].to_numpy())
    result = gg.predict(edges, some(1000 + sum(effects), 300), nodes=table)
    for node in range(300, 310):
        found = check(result, node)
        reasons = {(each.kind, each.column): each for each in found.reasons}
        assert found.baseline == pytest.approx(1000 + sum(effects)[300:].mean(), abs=3)
        for key, effect in zip((("own", "age"), ("neighbours", "debt")), effects, strict=True):
            size = reasons[key].size if key in reasons else 0
            assert size == pytest.approx(effect[node] - effect[300:].mean(), abs=8)


def test_known_labels_are_named_with_their_class_and_push_towards_it():
    result, nodes, is_cause = planted(PLANTED[4])
    labels = dict(zip(result.nodes[result.known], result.labels[result.known], strict=True))
    for node in nodes[:5]:
        found = result.explain(node)
        top = next(filter(is_cause, found.reasons)).sources[0]
        assert top.label == labels[top.node] == found.answer
        assert top.size > 0 > check(result, node, answer=(found.answer + 1) % 3).reasons[0].size


@pytest.mark.parametrize("as_tables", [True, False])
def test_nodes_of_another_type_are_named_by_their_ids(as_tables):
    random = np.random.default_rng(8)
    visits = random.integers(12, size=300)
    clubs = pl.DataFrame({"id": [f"club {index}" for index in random.permutation(12)]})
    ids = [f"person {index}" for index in range(300)]
    links = pl.DataFrame({"person_id": ids, "club_id": clubs["id"][visits]})
    if as_tables:
        kinds = pl.Series(visits % 2).scatter(np.arange(200, 300), None)
        persons = links.rename({"person_id": "id"}).with_columns(kind=kinds)
        result = gg.predict(gg.Tables({"person": persons, "club": clubs}), "person.kind")
    else:
        result = gg.predict(links, dict(zip(ids, visits[:200] % 2, strict=False)), bipartite=True)
    others = [each for each in check(result, ids[250]).neighbours if each.type]
    assert [each.node for each in others] == [links["club_id"][250]]
    assert others[0].size > 0


def test_a_lookup_table_of_twenty_ids_is_explained_and_reported(tmp_path):
    random = np.random.default_rng(0)
    stores = random.integers(20, size=300)
    ages = random.normal(size=300)
    spend = pl.Series(ages + 2 * (stores == 3)).scatter(np.arange(200, 300), None)
    customers = pl.DataFrame({"id": range(300), "age": ages, "store_id": stores, "spend": spend})
    tables = gg.Tables({"customers": customers, "stores": pl.DataFrame({"id": range(20)})})
    result = gg.predict(tables, "customers.spend")
    found = check(result, 200 + int(np.argmax(stores[200:] == 3)))
    reason = next(each for each in found.reasons if each.text == "its store is 3")
    assert [(each.type, each.node) for each in reason.sources] == [("stores", 3)]
    result.report(tmp_path / "report.html")
    assert "customers → stores" in (tmp_path / "report.html").read_text()


def test_a_wrong_known_label_is_explained_without_itself():
    groups, random = np.arange(300) % 10, np.random.default_rng(0)
    starts = random.integers(300, size=900)
    edges = pl.DataFrame({"a": starts, "b": (starts + 10 * random.integers(1, 30, 900)) % 300})
    found = gg.predict(edges, some(groups % 2, 200) | {4: 1}).explain(4)
    assert (found.answer, found.note[:19]) == (1, "Its label is known.")
    reason = next(each for each in found.reasons if each.kind == "labels" and each.sources)
    assert reason.size < 0
    assert 4 not in [source.node for source in reason.sources]


def test_the_order_of_questions_does_not_matter():
    first, second = (PLANTED[4](np.random.default_rng(0))[0] for _ in range(2))
    nodes = [3, 500, 48, 3, 700]
    assert list(map(first.explain, nodes)) == list(map(second.explain, nodes[::-1]))[::-1]
    assert first._findings.explain(np.array(nodes)) == list(map(first.explain, nodes))
    assert pickle.loads(pickle.dumps(first.explain(3))) == first.explain(3)


def test_each_tag_has_its_own_cause():
    random = np.random.default_rng(2)
    table = people(random, 400)
    tags = [
        ["old"] * (age > 0) + ["tall"] * (height > 0)
        for age, height in table["age", "height"].rows()
    ]
    result = gg.predict(random_edges(random, 400), dict(enumerate(tags[:250])), nodes=table)
    node = next(node for node in range(250, 400) if min(table["age", "height"].row(node)) > 0.7)
    assert check(result, node, answer="old").reasons[0].column == "age"
    assert check(result, node, answer="tall").reasons[0].column == "height"
    assert result.explain(node).answer == result.classes[result.probabilities[node].argmax()]


def test_a_skewed_number_is_explained_in_its_own_units():
    random = np.random.default_rng(3)
    table = people(random, 400)
    prices = 1e5 * np.exp(1.5 * table["income"].to_numpy())
    result = gg.predict(None, some(prices, 250), nodes=table)
    assert result._findings.inference.model.link.width is not None
    found = check(result, 250 + int(prices[250:].argmax()))
    assert found.reasons[0].column == "income"
    assert found.reasons[0].size > 5e5


@pytest.mark.parametrize("balanced", [False, True])
def test_many_ordered_classes_add_up_too(balanced):
    random = np.random.default_rng(4)
    table = people(random, 600)
    bands = some(np.digitize(table["age"] + random.normal(0, 0.5, 600), [-1, 1, 1.5]), 500)
    result = gg.predict(None, bands, nodes=table, balanced=balanced, effort="fast")
    for node in range(500, 504):
        assert check(result, node).answer == result.labels[node]


@cache
def two_islands():
    """Labels on one only, where they follow the groups. The words say a little."""
    random, groups = np.random.default_rng(5), np.arange(800) % 20
    starts = random.integers(800, size=2400)
    ends = starts // 400 * 400 + (starts + 20 * random.integers(1, 20, size=2400)) % 400
    words = (random.random((800, 80)) < 0.1).astype(float)
    words[:, 7] = random.random(800) < np.where(groups % 2, 0.7, 0.1)
    words[400:, 20:30] = 1
    edges = pl.DataFrame({"source": starts, "target": ends})
    return edges, some(groups % 2, 200), pl.DataFrame(words).with_row_index("id")


def test_a_node_far_from_all_labels_is_explained_by_the_experts_that_answered():
    edges, labels, words = two_islands()
    result = gg.predict(edges, labels, nodes=words)
    assert not check(result, 300).note
    found = check(result, 500)
    assert found.note.startswith("No label is within reach")
    assert "labels" not in [reason.kind for reason in found.reasons]
    assert "column_7" in [reason.part for reason in found.reasons[:3]]


def test_a_saved_model_explains_new_nodes_and_other_graphs(tmp_path):
    edges, labels, words = two_islands()
    gg.fit(edges, labels, nodes=words).save(tmp_path / "model.goblin")
    model = gg.load(tmp_path / "model.goblin")
    grown = pl.concat([edges, pl.DataFrame({"source": [-1, -1], "target": [21, 41]})])
    words = words.cast({"id": int})
    result = model.predict(
        grown, nodes=pl.concat([words, words[1].with_columns(id=pl.lit(-1, int))])
    )
    assert {source.node for source in check(result, -1).neighbours[:2]} == {21, 41}
    check(result, 300)
    renamed = edges + 1000, words.with_columns(pl.col("id") + 1000)
    for shown in (None, {node + 1000: label for node, label in labels.items()}):
        found = check(model.predict(renamed[0], shown, nodes=renamed[1]), 1300)
        assert ("labels" in [reason.kind for reason in found.reasons]) == bool(shown)


def test_a_sampled_negative_is_not_called_known():
    random = np.random.default_rng(6)
    table = people(random, 300)
    positives = dict.fromkeys(np.flatnonzero(table["debt"] > 1).tolist(), "fraud")
    result = gg.predict(random_edges(random, 300), positives, nodes=table, positive="fraud")
    found = [result.explain(node) for node in result.nodes[~result.known][:12]]
    assert {each.note[:26] for each in found} == {"", "It stood in for a negative"}
    assert {source.label for each in found for source in each.neighbours} <= {None, "fraud"}


def test_what_cannot_be_explained_is_refused_with_the_remedy():
    result = planted(PLANTED[0])[0]
    with pytest.raises(gg.InputError, match=r"no node 'x'\. Give one of: 0, 1"):
        result.explain("x")
    with pytest.raises(gg.InputError, match=r"no node \[1, 2\]"):
        result.explain([1, 2])
    with pytest.raises(gg.InputError, match=r"no class or tag 'x'\. Give one of: 'poor', 'rich'"):
        result.explain(1, answer="x")
    with pytest.raises(gg.InputError, match="no classes"):
        planted(PLANTED[2])[0].explain(1, answer=1)
    edges, labels, words = two_islands()
    with pytest.raises(gg.InputError, match="Only the method 'auto'"):
        gg.predict(edges, labels, nodes=words, method="goblin").explain(1)


def test_the_command_prints_lines_or_data(tmp_path):
    random = np.random.default_rng(7)
    table = people(random, 200).with_columns(who=pl.format("Ann\x1b {}", "id"))
    label = pl.when(pl.col("id") < 150).then(pl.col("age") > 0)
    table.with_columns(label=label).write_csv(tmp_path / "nodes.csv")
    random_edges(random, 200).write_csv(tmp_path / "edges.csv")
    command = ["predict", str(tmp_path / "edges.csv"), "--nodes", str(tmp_path / "nodes.csv")]
    command += ["--names", "who", "-o", str(tmp_path / "out.csv"), "--explain", "170"]
    wrong = CliRunner().invoke(app, [*command, "--explain", "200"])
    assert wrong.exit_code != 0
    assert not (tmp_path / "out.csv").exists()
    text = CliRunner().invoke(app, command).stderr
    assert "Node '170' ('Ann\\x1b 170'): " in text
    assert "its 'age' is" in text
    data = json.loads(CliRunner().invoke(app, [*command, "--explain", "3", "--json"]).stdout)
    assert [each["node"] for each in data["explanations"]] == ["170", "3"]
    assert data["explanations"][0]["reasons"][0]["column"] == "age"
