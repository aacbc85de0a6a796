"""What mattered, no noise as a reason, and facts that an independent count bears out."""

import re
from datetime import date, timedelta
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from explain_support import random_edges
from planted_support import KINDS, idle, judged

import graphgoblin as gg
from graphgoblin.learners.importance import tree_parts
from graphgoblin.learners.trees import Forest
from graphgoblin.synthetic.shop import shop
from graphgoblin.wording import amount, rate

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@cache
def explained(result, node):
    return result.explain(node)


def facts(result, nodes, pattern):
    """Each node whose reasons have such a sentence, with its figures. There must be some."""
    found = [
        (node, *match.groups())
        for node in nodes
        for reason in explained(result, node).reasons
        if (match := re.match(pattern, reason.text))
    ]
    assert len(found) >= 3, [reason.text for reason in result.explain(nodes[0]).reasons]
    return found


def test_few_reasons_are_idle_and_the_planted_cause_leads():
    counts, noise, leads = zip(*(judged(make, 0, 360, 10) for make in KINDS), strict=True)
    assert sum(map(len, noise)) <= sum(counts) / 20
    assert min(map(np.mean, leads)) >= 0.9


def test_shares_are_those_of_the_variance_that_each_cause_explains():
    random = np.random.default_rng(0)
    table = idle(random, 900).drop("idle text")
    values = (3 * table["idle3"] + 2 * table["idle7"] + random.normal(size=900))[:600]
    result = gg.predict(random_edges(random, 900), dict(enumerate(values)), nodes=table)
    assert [each.text for each in result.importance] == ["its 'idle3'", "its 'idle7'"]
    assert [each.share for each in result.importance] == pytest.approx([9 / 13, 4 / 13], abs=0.05)
    assert result.summary()["importance"][0] == result.importance[0]._asdict()


def test_labels_that_are_noise_have_no_importance_and_no_reasons():
    random = np.random.default_rng(1)
    labels = dict(enumerate(random.integers(2, size=300).tolist()))
    result = gg.predict(random_edges(random, 400), labels, nodes=idle(random, 400))
    found = result.explain(350)
    assert result.importance == ()
    assert [each.kind for each in found.reasons] == ["other"]
    assert found.baseline + found.reasons[0].size == pytest.approx(found.score)


def test_frauds_are_told_by_their_rings_and_not_by_the_ages_in_those():
    store = shop(2000, known=0.5)
    result = gg.predict(gg.Tables(store.tables), "customers.fraud", positive=1, ignore="value")
    assert result.importance[0].kind == "labels"
    assert {each.column for each in result.importance} <= {None, "payment"}
    for node in result.nodes[np.argsort(-result.scores * ~result.known)[:3]].tolist():
        reasons = result.explain(node).reasons
        assert {each.column for each in reasons} <= {None, "payment"}
        assert re.match(
            r"\d+ of the .* customers .* are marked 'fraud', against 5%", reasons[0].text
        )


@cache
def music():
    """An artist's tracks mostly share a genre. Jazz is long, and is by someone called Miles."""
    random = np.random.default_rng(0)
    artists, albums = random.integers(60, size=150), random.integers(150, size=900)
    genres = np.where(random.random(900) < 0.85, artists[albums] % 3, random.integers(3, size=900))
    first = np.where((genres == 1) & (random.random(900) < 0.7), "the miles", "someone")
    others = random.choice([f"person{index}" for index in range(90)], 900)
    tracks = {
        "TrackId": range(900),
        "Name": [f"Song {index}" for index in range(900)],
        "AlbumId": albums,
        "Composer": np.char.add(np.char.add(first, " "), others),
        "Seconds": np.round(random.normal(200, 40, 900) + 60 * (genres == 2)),
        "GenreId": pl.Series(genres + 1).scatter(np.arange(600, 900), None),
    }
    titles = [f"Record {index}" for index in range(150)]
    tables = {
        "Track": pl.DataFrame(tracks),
        "Album": pl.DataFrame({"AlbumId": range(150), "Title": titles, "ArtistId": artists}),
        "Artist": pl.DataFrame({"ArtistId": range(60), "Name": [f"Band {at}" for at in range(60)]}),
        "Genre": pl.DataFrame({"GenreId": [1, 2, 3], "Name": ["Rock", "Jazz", "Opera"]}),
    }
    joined = tables["Track"].join(tables["Album"], on="AlbumId").sort("TrackId")
    genre = pl.col("GenreId").replace_strict({1: "Rock", 2: "Jazz", 3: "Opera"})
    return tables, joined.with_columns(genre=genre), gg.predict(gg.Tables(tables), "Track.GenreId")


def test_labels_along_a_path_are_counted_truly_and_without_the_rows_own():
    _, tracks, result = music()
    pattern = r"(\d+) of the (\d+) other labelled tracks with the same artist "
    pattern += r"\('Band (\d+)'\) \w+ '(\w+)', against (\d+)%"
    for node, count, total, artist, genre, overall in facts(result, range(590, 615), pattern):
        others = tracks.filter(pl.col("TrackId") != node).drop_nulls("genre")
        same = others.filter(ArtistId=tracks["ArtistId"][node])
        assert int(artist) == tracks["ArtistId"][node]
        assert (int(count), int(total)) == ((same["genre"] == genre).sum(), len(same))
        assert int(overall) == round(100 * (others["genre"] == genre).mean())
    found = result.explain(600)
    assert str(found).startswith(f"Track 600 ('Song 600'): '{result.labels[600]}'")
    assert all(each.name == f"Song {each.node}" for each in found.neighbours if not each.type)


def test_a_number_is_worded_as_a_number_and_a_stop_word_is_no_reason():
    _, tracks, result = music()
    nodes = range(600, 625)
    for node, value, usual in facts(result, nodes, r"its 'Seconds' is (\d+), where (\d+) is usual"):
        assert (int(value), int(usual)) == (tracks["Seconds"][node], tracks["Seconds"].median())
    pattern = (
        r"its 'Composer' has 'miles': (\d+) of the (\d+) labelled tracks like that \w+ '(\w+)'"
    )
    same = tracks.drop_nulls("genre").filter(pl.col("Composer").str.contains("miles"))
    for _, count, total, genre in facts(result, nodes, pattern):
        assert (int(count), int(total)) == ((same["genre"] == genre).sum(), len(same))
    assert not any("'the'" in str(explained(result, node)) for node in nodes)


def test_the_columns_of_other_rows_are_averaged_truly(tmp_path):
    store = shop(500, known=0.6)
    tables, options = gg.Tables(store.tables), {"ignore": "fraud"}
    gg.fit(tables, "customers.value", **options).save(tmp_path / "value.goblin")
    model = gg.load(tmp_path / "value.goblin")
    result, prices = model.predict(tables), store.tables["products"]["price"]
    assert result.importance == gg.predict(tables, "customers.value", **options).importance
    assert result.importance[0][::2] == (
        "the 'price' of its products",
        "neighbours",
        "customers → products",
    )
    assert model.importance == result.importance
    pattern = r"its (\d+) products have a mean 'price' of ([\d.]+), against ([\d.]+) overall"
    for node, count, mean, overall in facts(result, range(1, 20), pattern):
        own = store.tables["orders"].filter(customer_id=node)["product_id"].unique()
        assert int(count) == len(own)
        assert float(mean) == pytest.approx(prices.gather(own - 1).mean(), rel=5e-3)
        assert float(overall) == pytest.approx(prices.mean(), rel=5e-3)


def test_a_model_of_the_first_release_explains_without_importance():
    folder = Path(__file__).parent / "stored"
    result = gg.load(folder / "kind.goblin").predict(
        folder / "ties.csv", nodes=folder / "people.csv"
    )
    found = result.explain(result.nodes[-1])
    assert result.importance == ()
    assert found.reasons[0].kind != "other"
    assert found.baseline + sum(each.size for each in found.reasons) == pytest.approx(found.score)


def test_a_dated_row_has_only_facts_from_before_its_date():
    random, start = np.random.default_rng(0), date(2022, 1, 1)
    habits, faults = random.normal(size=(2, 150))

    def rows(count):
        days = [
            start + timedelta(each) for each in np.sort(random.integers(700, size=count)).tolist()
        ]
        return pl.DataFrame(
            {"id": range(count), "customer_id": random.integers(150, size=count), "date": days}
        )

    payments, loans = rows(4000), rows(1500)
    payments = payments.with_columns(
        late=habits[payments["customer_id"]] + random.normal(size=4000)
    )
    bad = pl.Series((habits + faults)[loans["customer_id"]] > random.normal(0.5, 0.5, 1500))
    loans = loans.with_columns(bad=bad.scatter(np.arange(1300, 1500), None))
    tables = {"customers": pl.DataFrame({"id": range(150)}), "payments": payments, "loans": loans}
    result = gg.predict(gg.Tables(tables), "loans.bad", time="date", horizon="30d", positive=True)
    nodes, span = range(700, 1500, 40), r"(?: in the last ([\d,]+) days)?"

    def before(table, node, days, wait=1):
        _, owner, now, _ = loans.row(node)
        earlier = table.filter(pl.col("date") <= now - timedelta(wait))
        first = now - timedelta(int((days or "9999").replace(",", "")) + wait - (wait == 1))
        return earlier, earlier.filter(pl.col("date") >= first, customer_id=owner)

    pattern = rf"its customer's (\d+) payments{span} have a mean 'late' of (\S+), against (\S+) "
    for node, count, days, mean, overall in facts(result, nodes, pattern):
        earlier, own = before(payments, node, days)
        assert int(count) == len(own)
        assert float(mean) == pytest.approx(own["late"].mean(), rel=5e-3)
        assert float(overall) == pytest.approx(earlier["late"].mean(), rel=5e-3)
    pattern = rf"(\d+) of the (\d+) other labelled loans with the same customer{span} "
    pattern += r"\w+ marked 'bad', against (\d+)%"
    for node, count, total, days, overall in facts(result, nodes, pattern):
        earlier, own = before(loans.drop_nulls(), node, days, 30)
        assert (int(count), int(total)) == (own["bad"].sum(), len(own))
        assert int(overall) == round(100 * earlier["bad"].mean())


def test_the_facts_of_a_link_are_counted_truly():
    store = shop(600, taste=0.6)
    ends = {"source": "orders.customer_id", "target": "orders.product_id"}
    links = gg.predict_links(gg.Tables(store.tables), **ends, top=5)
    assert sum(each.share for each in links.importance) == pytest.approx(1)
    assert links.summary()["importance"][0]["text"] == links.importance[0].text
    buyers = dict(store.tables["orders"].group_by("product_id").agg("customer_id").rows())
    pattern, seen = (
        r"linked to product (\d+); (\d+) of the (\d+) other customers .* against (\S+)",
        0,
    )
    for source, target, *_ in links.to_frame(library="polars").rows()[:60:5]:
        for match in filter(
            None, (re.search(pattern, one.text) for one in links.explain(source, target).reasons)
        ):
            theirs, seen = set(buyers[int(match[1])]), seen + 1
            assert source in theirs
            assert (int(match[2]), int(match[3])) == (
                len(theirs & set(buyers[target])),
                len(theirs) - 1,
            )
            assert match[4] == rate(len(set(buyers[target])) / 600)
    assert seen >= 5


def test_the_parts_of_trees_add_up_and_leave_an_untested_group_out():
    random = np.random.default_rng(0)
    tests, bounds = random.integers(3, size=(5, 7), dtype=np.int32), random.normal(size=(5, 7))
    forest = Forest(tests, np.float32(bounds), np.float32(random.normal(size=(5, 8, 2))))
    rows, usual = np.float32(random.normal(size=(2, 400, 4)))
    parts = tree_parts(forest, rows, np.array([0, 1, 0, 2]), usual)
    assert parts.sum(axis=0) == pytest.approx(forest(rows) - forest(usual).mean(axis=0), abs=1e-3)
    assert not parts[2].any()


def test_figures_are_short_and_a_rate_is_never_rounded_to_all_or_nothing():
    values = [0.0, -0.0, 0.12345, 43.0, 2019.0, 123456.0, 1234567.0]
    spelt = ["0", "0", "0.1235", "43", "2019", "123,456", "1.235 million"]
    assert list(map(amount, values)) == spelt
    assert list(map(rate, [0, 0.0004, 0.04, 0.998, 1])) == ["0%", "0.04%", "4%", "99.8%", "100%"]
