"""What becomes of each kind of column of a node table."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from io_support import features_of, load, uses_of
from numpy.testing import assert_allclose
from scipy import sparse

from graphgoblin.encoders.parsing import parse_dates

SIZE = 60
CHAIN = pl.DataFrame({"source": range(SIZE - 1), "target": range(1, SIZE)})
CLASSES = np.random.default_rng(0).integers(3, size=SIZE)


def with_columns(**columns):
    return load(CHAIN, nodes=pd.DataFrame({"id": range(SIZE), "label": CLASSES, **columns}))


def cycled(values):
    return (list(values) * SIZE)[:SIZE]


@pytest.mark.parametrize(
    ("values", "use"),
    [
        ([1.5, 2.5, 4], "number"),
        ([1.5, None, 4], "number, 20 gaps filled and flagged"),
        (["1.5", "#N/A", "4"], "number, 20 gaps filled and flagged"),
        ([3, 9, 4], "number, and category (3 values)"),
        (["Yes", "no"], "flag"),
        (["01234", "99999"], "category (2 values)"),
        (["Oslo", "oslo ", "New York", None], "category (2 values)"),
        (["18-24", "25-34", "35-44"], "category (3 values)"),
        (["10.0.0.1", "10.0.0.2"], "category (2 values)"),
        ([date(2020, 1, 1), date(2021, 1, 1)], "date"),
        ([timedelta(1), timedelta(5)], "time"),
        ([f"order {number} came late" for number in range(SIZE)], "text (3 words)"),
        ([["a", "b"], [], None, ["a"]], "tokens (2 kinds)"),
        (["0,1,0", "1,1,0"], "3 numbers"),
        (["[0.5 1e-3]", "[-2. 4.]"], "2 numbers"),
        (["57 kg", "61.5kg"], "number (in kg)"),
        (["1 star", "4 Stars", "0"], "number (in star), and category (3 values)"),
        (["1.2k", "950", "3M"], "category (3 values)"),
        (["3G", "4G", "4G", "5G", "5G", "Wi-Fi"], "category (4 values)"),
        (["12A", "12B", "13C"], "category (3 values)"),
        (["8:07", "14:30"], "time"),
        (["2020-01", "2021-12"], "date"),
        (["['a', 'b']", "['a']", "[]"], "tokens (2 kinds)"),
        ([7], "left out: constant"),
        ([None], "left out: empty"),
        (range(100, 100 + SIZE), "left out: another id"),
        ([f"x{number}" for number in range(SIZE)], "left out: no two nodes share a value"),
        ([{"a": 1}], "left out: not numbers, text or lists"),
    ],
)
def test_the_summary_says_how_a_column_was_used(values, use):
    dataset = with_columns(column=cycled(values))
    assert uses_of(dataset)["column"] == use
    assert (dataset.task.features is None) == use.startswith("left out")


AMOUNTS = [1234.5, -20, 0.25, 3000]
TIMES = [datetime(2024, 1, 31), datetime(2023, 12, 2, 13, 30), datetime(2024, 3, 4)]
MONTHS = [datetime(2020, 1, 1), datetime(2020, 10, 1), datetime(2023, 4, 1)]
SECONDS = [487, 52200, 30]


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        (AMOUNTS, ["1,234.50", "-20", ".25", "3,000"]),
        (AMOUNTS, ["1.234,5", "−20", "0,25", "3.000"]),
        (AMOUNTS, ["1\xa0234,50 €", "-20 €", "0,25 €", "3\xa0000 €"]),
        (AMOUNTS, ["$1,234.50", "($20.00)", "$0.25", "3E+03"]),
        (AMOUNTS, ["1,234.5 kg", "-20kg", "0.25 KG", "3000 kg."]),
        (AMOUNTS, ["1234,5 m²", "-20 m²", "0,25 m²", "3000 m²"]),
        (AMOUNTS, ["1234.5°C", "-20 °C", "0.25°C", "3000°C"]),
        (AMOUNTS, ["1234.5 km/h", "-20 km/h", "0.25 km/h", "3000 km/h"]),
        (AMOUNTS, ["USD 1,234.50", "USD -20", "USD 0.25", "USD 3,000"]),
        (SECONDS, ["8:07", "870:00", "0:00:30"]),
        (SECONDS, ["12:08:07 AM", "2:30 pm", "00:00:30"]),
        (SECONDS, ["0 days 00:08:07", "0 days 14:30:00", "0 days 00:00:30"]),
        (MONTHS, ["2020-01", "2020/10", "2023-4"]),
        (MONTHS, ["01/2020", "10/2020", "4-2023"]),
        (MONTHS, ["Jan 2020", "October 2020", "Apr-2023"]),
        (MONTHS, ["2020-Q1", "2020Q4", "Q2 2023"]),
        (TIMES, ["2024-01-31", "2023-12-02T14:30:00+01:00", "2024-03-04 00:00Z"]),
        (TIMES, ["31.01.2024", "02.12.2023 13:30", "04.03.2024"]),
        (TIMES, ["1/31/24", "12/2/23 1:30 PM", "3/4/24 12:00 AM"]),
        (TIMES, ["31 Jan 2024", "2 December 2023 13:30", "March 4, 2024"]),
    ],
)
def test_numbers_and_dates_as_people_write_them(values, texts):
    kind = "datetime64[s]" if isinstance(values[0], datetime) else float
    exact = np.array(cycled(values), kind).astype(float)
    dataset = with_columns(column=cycled(texts))
    assert_allclose(features_of(dataset).ravel(), (exact - exact.mean()) / exact.std(), atol=1e-5)
    assert not dataset.warnings


@pytest.mark.parametrize(
    ("texts", "warning"),
    [
        (["about 5", *"123456789"], "has 6 values that cannot be read as a number, such as 'about"),
        (["9 lb", *(f"{n} kg" for n in range(29))], "cannot be read as a number, such as '9 lb'"),
        ([f"{n} {'kg' if n % 2 else 'lb'}" for n in range(30)], "numbers in several units"),
    ],
)
def test_a_doubtful_reading_is_warned_of(texts, warning):
    assert warning in with_columns(column=cycled(texts)).warnings[0]


@pytest.mark.parametrize("name", ["AlbumId", "album_id", "userid", "store code"])
@pytest.mark.parametrize("kind", [int, float, str])
def test_a_key_is_a_category_and_no_quantity(name, kind):
    dataset = with_columns(**{name: cycled(map(kind, range(100, 120)))})
    assert [(block.kind, block.width) for block in dataset.task.table.blocks] == [("category", 20)]
    assert "100" in dataset.task.table.blocks[0].parts


@pytest.mark.parametrize("name", ["unpaid", "invalid", "humid", "price_mid", "lines of code"])
def test_a_name_that_only_ends_as_a_key_does_is_a_quantity(name):
    assert uses_of(with_columns(**{name: cycled(range(100, 120))}))[name] == "number"


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("05MAR2016:09:15:00", "2016-03-05T09:15"),
        ("martes, 15 de marzo de 2016", "2016-03-15"),
        ("1er août 2016", "2016-08-01"),
        ("5 января 2016 г.", "2016-01-05"),
        ("Tuesday, January 5th, 2016", "2016-01-05"),
        ("2016年1月5日", "2016-01-05"),
        ("Tue Jan 05 09:15:00 CET 2016", "2016-01-05T08:15"),
        ("2016-07-05 09:15:00 America/New_York", "2016-07-05T13:15"),
        ("2016-07-05T09:15:00+02:00[Europe/Oslo]", "2016-07-05T07:15"),
    ],
)
def test_dates_with_the_names_of_months_and_zones(text, moment):
    seconds = np.datetime64(moment, "s").astype(int)
    assert parse_dates(pl.Series([text, None, "infinity"])).values.to_list() == [
        seconds,
        None,
        None,
    ]


def test_a_declared_category_is_believed():
    grades = pl.Series(cycled(map(str, range(20))), dtype=pl.Categorical)
    dataset = load(CHAIN, CLASSES, nodes=pl.DataFrame({"id": range(SIZE), "grade": grades}))
    assert uses_of(dataset)["grade"] == "category (20 values)"


def test_an_outlier_does_not_flatten_the_other_values():
    values = features_of(with_columns(column=[1e12, *np.linspace(0, 1, SIZE - 1)]))
    assert np.ptp(values[1:]) > 0.5


def wide(width=40):
    counts = np.random.default_rng(1).poisson(0.1, (width, SIZE)) / 2
    return {f"word {place}": column for place, column in enumerate(counts)}


def test_many_columns_of_numbers_are_one_sparse_block_as_given():
    dataset = with_columns(**wide())
    assert uses_of(dataset)["word 0 to word 39"] == "40 numbers"
    assert sparse.issparse(dataset.task.features)
    assert sorted(features_of(dataset).T.tolist()) == sorted(map(list, wide().values()))


def test_a_block_takes_decimal_commas_and_gaps():
    columns = {name: [np.nan, *values[1:]] for name, values in wide().items()}
    texts = {
        name: [str(value).replace(".", ",").replace("nan", "NA") for value in values]
        for name, values in columns.items()
    }
    features = features_of(with_columns(**texts))
    assert np.array_equal(features, features_of(with_columns(**columns)))
    assert sorted(features[0]) == [0] * 40 + [1]


@pytest.mark.parametrize("others", [{}, wide()], ids=["alone", "in a block"])
@pytest.mark.parametrize(
    "leak",
    [np.array(["p", "q", "r"])[CLASSES], CLASSES + np.linspace(0, 0.5, SIZE), CLASSES == 1],
    ids=["renamed", "blurred", "one class"],
)
def test_a_column_that_gives_the_label_away_is_warned_of(leak, others):
    (warning,) = with_columns(**others, leak=leak).warnings
    assert warning.startswith("The column 'leak' of the node table gives the label away")


def test_a_column_that_merely_helps_is_not_warned_of():
    noise = np.random.default_rng(1).normal(size=SIZE)
    assert not with_columns(useful=CLASSES + noise, **wide()).warnings


@pytest.mark.parametrize("others", [{}, wide()], ids=["alone", "in a block"])
def test_labels_given_apart_are_not_features_too(others):
    table = pd.DataFrame({"id": range(SIZE), "truth": CLASSES, "label": CLASSES[::-1], **others})
    dataset = load(CHAIN, dict(enumerate(CLASSES[:30])), nodes=table)
    assert uses_of(dataset)["truth"] == "left out: the labels again"
    assert uses_of(dataset)["label"] == "left out: named like the labels"
    assert (features_of(dataset).shape[1] if dataset.task.features is not None else 0) == len(
        others
    )
