"""An output replaces an earlier output, and nothing else."""

import sqlite3
from contextlib import closing

import polars as pl
import pytest
from io_support import save, save_book

import graphgoblin as gg

EDGES, LABELS = [(0, 1), (1, 2), (2, 3), (3, 4)], {0: "x", 4: "y"}


@pytest.fixture(scope="module")
def result():
    return gg.predict(EDGES, LABELS)


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet", "jsonl"])
def test_a_table_replaces_its_like_but_not_a_users_own(result, tmp_path, ending):
    path, own = tmp_path / f"out.{ending}", pl.DataFrame({"item": ["rent"], "score": [900]})
    result.save(path)
    result.save(path)
    writers = {"csv": own.write_csv, "parquet": own.write_parquet, "jsonl": own.write_ndjson}
    writers.get(ending, lambda path: save_book(path, Budget=[own.columns, *own.rows()]))(path)
    before = path.read_bytes()
    with pytest.raises(gg.InputError, match=r"did not write.* another name"):
        result.save(path)
    assert path.read_bytes() == before


def test_a_model_replaces_only_a_model(tmp_path):
    model = gg.fit(EDGES, LABELS)
    model.save(save(tmp_path / "model", ""))
    model.save(tmp_path / "model")
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.execute("create table orders (id)")
    for path in (tmp_path / "shop.db", save(tmp_path / "notes.txt", "a year\nof work\n")):
        with pytest.raises(gg.InputError, match="did not write"):
            model.save(path)
