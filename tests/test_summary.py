"""The summary fits one screen, whatever the data, and the rest is a flag away."""

import json
import warnings

import numpy as np
import polars as pl
import pytest

import graphgoblin as gg
from graphgoblin.caveats import Concern
from graphgoblin.io.forecasts.outcome import Outcome
from graphgoblin.report.summary import warned
from graphgoblin.report.text import HEIGHT, WIDTH, summary_text
from graphgoblin.wording import plural, singular

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

GENRES = {1: "Rock", 3: "Metal", 7: "Latin"}
KEYS = 14


def height(text):
    return sum(max(-(-len(line) // WIDTH), 1) for line in text.split("\n"))


@pytest.fixture(scope="module")
def store():
    """Many keys that each miss a row, read before a column that gives the label away."""
    random = np.random.default_rng(0)
    genre = random.choice(list(GENRES), 240)
    keys = {f"Shelf{n}Id": np.append(99, random.integers(8, size=239)) for n in range(KEYS)}
    tracks = pl.DataFrame(
        {
            "TrackId": range(240),
            "GenreId": [*genre[:180].tolist(), *[None] * 60],
            "Bin": [f"bin {each}" for each in genre],
            **keys,
        }
    )
    tables = {
        "Track": tracks,
        "Genre": pl.DataFrame({"GenreId": list(GENRES), "Name": list(GENRES.values())}),
        "Shelf": pl.DataFrame({"ShelfId": range(8), "Height": random.normal(size=8)}),
    }
    links = {f"Track.{name}": "Shelf.ShelfId" for name in keys}
    tables = gg.Tables(tables, links | {"Track.GenreId": "Genre.GenreId"})
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = gg.predict(tables, "Track.GenreId", effort="fast")
    return result, [str(each.message) for each in caught]


def test_the_worst_warning_is_first_and_like_ones_are_one_line(store):
    result, issued = store
    summary = result.summary()
    worst, alike = (line for line in str(result).split("\n") if line.startswith("Warning:"))
    assert "'Bin' of Track gives the label away" in worst
    assert f"({KEYS - 1} more alike: Track.Shelf" in alike
    assert issued == summary["warnings"] == [each["text"] for each in summary["warning_details"]]
    kinds = [(each["kind"], each["severity"]) for each in summary["warning_details"]]
    assert kinds == [("leak", "serious"), *[("broken_key", "check")] * KEYS]
    assert json.loads(json.dumps(summary)) == summary


def test_the_summary_speaks_in_the_users_nouns_and_names(store):
    text = str(store[0])
    assert text.startswith("Predicted “Genre” for 60 tracks")
    assert all(name in text.split("\n")[1] for name in GENRES.values())
    assert "node" not in text


@pytest.mark.parametrize(
    ("file", "column", "noun"),
    [("products", "sku", "products"), ("nodes", "user_id", "users"), ("labels", "id", "nodes")],
)
def test_a_plain_graphs_noun_is_that_of_its_ids_or_its_file(file, column, noun, tmp_path):
    pl.DataFrame({column: range(4), "label": ["a", None, None, "b"]}).write_csv(
        path := tmp_path / f"{file}.csv"
    )
    edges = pl.DataFrame({"source": [0, 2], "target": [1, 3]})
    assert f"for 2 {noun}," in str(gg.predict(edges, nodes=path, id=column, effort="fast"))


def test_verbose_keeps_the_rest(store):
    summary = store[0].summary()
    whole = summary_text(summary, verbose=True)
    names = [each["name"] for each in summary["columns"]]
    assert all(text in whole for text in (*summary["warnings"], *summary["notes"], *names))
    assert "range in hops" in whole
    assert "range in hops" not in str(store[0])


@pytest.mark.parametrize("length", [1, 60, 5000])
@pytest.mark.parametrize("kinds", [0, 3, len(Concern)])
def test_any_summary_fits_one_screen(store, length, kinds):
    long = ("word\n" * length)[:length]
    top = [{"node": long, "name": long, "score": 0.5}] * 10
    interval = {"value": 0.1, "low": 0.0, "high": 0.2}
    summary = store[0].summary() | {
        "noun": "rows" * length,
        "positive": long,
        "forecast": {"outcome": "MAX(a.b) > 1", "horizon": "30 days", "as_of": "2024-01-01"},
        "metrics": {"average_precision": interval, "precision_at_9": interval},
        "blind_guess": {"average_precision": 0.2},
        "backtest": {
            "periods": [{"start": "2023-01-01"}],
            "same_as_last_period": {"average_precision": 0.1, "precision_at_9": 0.1},
        },
        "label_sets": {"coverage": 0.9, "mean_size": 1.0, "empty": 0},
        "drift": [{"text": long}] * 50,
        "ranking": {"threshold": 0.1, "flagged": 9, "top": top},
        "importance": [{"text": long, "share": 0.02}] * 50,
    }
    raised = [each(f"{each.name} {n} {long}", long) for each in Concern for n in range(3)]
    text = summary_text(warned(summary, raised[: 3 * kinds][::-1]))
    assert height(text) <= HEIGHT
    assert "What mattered" in text
    assert not kinds or text.split("Warning: ")[1].startswith("LEAK")


@pytest.mark.parametrize(
    ("table", "many", "one"),
    [
        ("customers", "customers", "customer"),
        ("InvoiceLine", "invoice lines", "invoice line"),
        ("dim_category", "categories", "category"),
        ("people", "people", "person"),
        ("Address", "addresses", "address"),
        ("顧客", "顧客 rows", "顧客 row"),
    ],
)
def test_a_tables_rows_have_its_noun(table, many, one):
    assert (plural(table), singular(many)) == (many, one)


@pytest.mark.parametrize(
    ("outcome", "words"),
    [
        ("COUNT(orders.*) = 0", "they have no orders"),
        ("SUM(orders.amount)", "the total amount of their orders"),
        ("min(results.place) <= 3", "the lowest place of their results is at most 3"),
        (
            "COUNT(orders.*) FILTER (WHERE orders.amount > 9.5) >= 2",
            "the number of their orders where amount > 9.5 is at least 2",
        ),
    ],
)
def test_an_outcome_is_told_in_words(outcome, words):
    assert Outcome.parse(outcome).in_words == words
