"""What reads two ways is settled by the evidence, or refused."""

import json
from itertools import combinations, product

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
from io_support import edges_of, features_of, labels_of, load, uses_of
from numpy.testing import assert_allclose

from graphgoblin import InputError, io


def nodes(**columns):
    columns = {name: (values * 24)[:24] for name, values in columns.items()}
    return pl.DataFrame({"id": range(24), "label": ["a", "b"] * 12, **columns})


@pytest.mark.parametrize(
    ("unclear", "clear"),
    [
        (["1.943", "345", "12", "7"], ["1943", "345", "12", "7"]),
        (["500", "1,000", "2,500"], ["500", "1000", "2500"]),
        (["1,234", "0", "5,678"], ["1234", "0", "5678"]),
        (["01.02.2024", "02.01.2024", "03.03.2024"], ["2024-02-01", "2024-01-02", "2024-03-03"]),
        (["2/1/2023", "9/1/2023", "3/1/2024"], ["2023-02-01", "2023-09-01", "2024-03-01"]),
        (["8:07", "1:02:03", "3:00"], ["0:08:07", "1:02:03", "0:03:00"]),
    ],
)
def test_a_column_shows_how_it_is_written(unclear, clear):
    found, expected = (load(None, nodes=nodes(column=each)) for each in (unclear, clear))
    assert_allclose(features_of(found)[:, -1], features_of(expected)[:, -1], atol=1e-5)
    assert found.warnings == expected.warnings


@pytest.mark.parametrize(
    "texts", [["1,234", "5"], ["1.234", "567"], ["01/02/2024", "03/04/2024"], ["8:07", "14:30:00"]]
)
def test_a_column_that_does_not_is_refused(texts):
    with pytest.raises(
        InputError, match=rf"'column' .* '{texts[0]}' that cannot be read.*--ignore"
    ):
        load(None, nodes=nodes(column=texts))


def test_dates_follow_the_table_and_then_the_fit():
    joined = ["01/02/2024", "02/01/2024", "03/03/2024"]
    fitted = load(None, nodes=nodes(joined=joined, left=["01/31/2025"]))
    expected = features_of(
        load(None, nodes=nodes(joined=["2024-01-02", "2024-02-01", "2024-03-03"]))
    )
    assert_allclose(features_of(fitted), expected)
    later = io.load(
        None, options=io.ReadOptions(nodes=nodes(joined=joined)), encoding=fitted.encoding
    )
    assert_allclose(features_of(later), expected)


def test_scattered_numbers_are_amounts_unless_they_recur_as_codes_do():
    random = np.random.default_rng(0)
    prices = random.lognormal(9, 1, 800).round()
    prices[::3], prices[::4] = prices[::3].round(-3), 0
    schools = random.choice(random.integers(60_000, size=1500), 800)
    assert (
        load(None, nodes=pl.DataFrame({"x": 1.5, "label": prices})).task.target.task == "regression"
    )
    with pytest.raises(InputError, match=r"amounts or codes.*--task"):
        load(None, nodes=pl.DataFrame({"x": 1.5, "label": schools}))


@pytest.mark.parametrize("checkpoint", [False, True])
def test_a_delta_table_is_its_live_files(tmp_path, checkpoint):
    (log := tmp_path / "_delta_log").mkdir()
    for name, target in {"old": 1, "kept one": 2, "new": 3, "uncommitted": 4}.items():
        pl.DataFrame({"source": [0], "target": [target]}).write_parquet(
            tmp_path / f"{name}.parquet"
        )
    first = [{"add": {"path": "old.parquet"}}, {"add": {"path": "kept%20one.parquet"}}]
    second = [{"remove": {"path": "old.parquet"}}, {"add": {"path": "new.parquet"}}]
    if checkpoint:
        pl.DataFrame(first).write_parquet(log / f"{0:020}.checkpoint.parquet")
    else:
        (log / f"{0:020}.json").write_text("\n".join(map(json.dumps, first)))
    (log / f"{1:020}.json").write_text("\n".join(map(json.dumps, second)))
    assert edges_of(load(tmp_path, {2: "x", 3: "y"})) == {(0, 2): 1, (0, 3): 1}
    marked = {"add": {"path": "new.parquet", "deletionVector": {"cardinality": 1}}}
    (log / f"{2:020}.json").write_text(json.dumps(marked))
    with pytest.raises(InputError, match="deletion vectors"):
        load(tmp_path, {2: "x", 3: "y"})


@pytest.mark.filterwarnings("error")
def test_a_value_beyond_float32_is_refused_without_a_warning():
    with pytest.raises(InputError, match="infinite"):
        load([(0, 1), (1, 2), (2, 3), (3, 4)], {0: "x", 4: "y"}, 1e300 * np.eye(5))


def labelled(cells):
    table = pl.DataFrame({"id": range(len(cells)), "x": 1.5, "answer": cells})
    return load(None, nodes=table, label="answer")


@pytest.mark.parametrize("mark", [".", "(null)", "(blank)", "#NV", "NaT", "undefined", "missing"])
def test_other_programs_marks_are_no_class(mark):
    assert labels_of(labelled(["red", mark, "green", "blue"])) == {0: "red", 2: "green", 3: "blue"}


def test_spellings_of_a_flag_are_one_class():
    found = labels_of(labelled(["yes", "yes", "Y", "true", "no", "no", "0"]))
    assert list(found.values()) == ["yes"] * 4 + ["no"] * 3


def test_lakhs_are_numbers():
    values = labelled([f"{lakhs},34,567" for lakhs in range(1, 30)]).task.target.values
    assert values.tolist() == list(range(134_567, 3_000_000, 100_000))


@pytest.mark.parametrize("mark", ["/", " + ", " ", "::"])
def test_other_marks_join_tags_but_not_names_or_paths(mark):
    tags = ["folk", "jazz", "pop", "rock", "soul"]
    cells = [mark.join(some) for size in (1, 2, 3) for some in combinations(tags, size)]
    assert labelled(cells * 3).classes.tolist() == tags
    names = [*tags, *map(mark.join, product(["new", "old", "free", "hard"], tags))]
    assert labelled(names * 3).classes.tolist() == sorted(names)


@pytest.mark.parametrize("placeholder", ["-999", "0.00", "1900-01-01", "open"])
def test_a_placeholder_in_every_row_to_predict_is_no_value(placeholder):
    after = {"1900-01-01": "2020-01-{:02}", "open": "closed by {}"}.get(placeholder, "{}")
    cells = [after.format(1 + row % 9) for row in range(60)] + [placeholder] * 40
    table = pl.DataFrame({"id": range(100), "after": cells, "label": ["a", "b"] * 30 + [None] * 40})
    assert uses_of(load(None, nodes=table))["after"] == "left out: the rows to predict lack it"


def test_students_and_courses_are_two_kinds():
    pairs = pl.DataFrame({"student_no": [1, 2, 3, 3], "course_no": [1, 1, 2, 1]})
    dataset = load(pairs, {1: "x", 3: "y"}, id="student_no")
    assert [table.size for table in dataset.task.database.tables] == [3, 2]


@pytest.mark.parametrize("form", ["thousands", "(null)", ".", "index", "empty file"])
def test_a_key_as_exports_have_it(tmp_path, form):
    customers = pd.DataFrame({"customer_id": range(990, 1010), "churn": ["a", "b"] * 10})
    buyers = [f"{each:,}" if form == "thousands" else each for each in range(990, 1010)]
    buyers += [form if form in ("(null)", ".") else None] * 30
    orders = pd.DataFrame({"order_id": range(50), "customer_id": buyers, "paid": 1.5})
    source = {"customers": customers, "orders": orders.set_index(["order_id", "customer_id"])}
    if form != "index":
        customers.to_csv((source := tmp_path) / "customers.csv", index=False)
        orders.to_csv(tmp_path / "orders.csv", index=False)
        (tmp_path / "returns.csv").write_text("\n" * (form == "empty file"))
    (relation,) = load(source, label="customers.churn").task.database.relations
    assert sorted(relation.ends) == list(range(20))


def test_times_that_read_two_ways_are_refused():
    with pytest.raises(InputError, match="day first or month first"):
        load(None, nodes=nodes(when=["01/02/2024", "03/04/2024"]), time="when")


def test_later_numbers_have_fractions_if_the_fit_had():
    fitted = load(None, nodes=nodes(weight=[70.125, 68.0]))
    options = io.ReadOptions(nodes=nodes(weight=["70.125", "68"]))
    later = io.load(None, options=options, encoding=fitted.encoding)
    assert_allclose(features_of(later), features_of(fitted))


def test_a_later_matrix_is_numbered_as_in_the_fit(tmp_path):
    scipy.io.savemat(path := tmp_path / "graph.mat", {"A": np.eye(4, k=1)})
    for labels, ids in ({1: "x", 4: "y"}, [1, 2, 3, 4]), ({0: "x", 2: "y"}, [0, 1, 2, 3]):
        encoding = load(path, labels).encoding
        assert io.load(path, {2: "x"}, encoding=encoding).nodes.tolist() == ids
