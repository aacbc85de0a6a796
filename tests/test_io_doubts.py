"""What reads two ways is settled by the evidence, or refused."""

import json

import numpy as np
import polars as pl
import pytest
from io_support import edges_of, features_of, load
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
    with pytest.raises(InputError, match=rf"'column' .* '{texts[0]}' that read two ways.*--ignore"):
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
