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


@pytest.mark.parametrize(
    "header",
    [
        "id,known,owner",
        "source,target,score",
        "node,rank",
        "node,guess,confidence,label",
        "node,label,confidence,known,uninformed,checked by",
    ],
)
@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_a_table_that_only_shares_some_columns_with_an_output_is_kept(
    result, tmp_path, header, ending
):
    path, names = tmp_path / f"mine.{ending}", header.split(",")
    if ending == "csv":
        save(path, f"{header}\n{','.join('1' * len(names))}\n")
    else:
        save_book(path, Sheet=[names, [1] * len(names)])
    with pytest.raises(gg.InputError, match="did not write"):
        result.save(path)


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet", "jsonl"])
def test_each_kind_of_table_replaces_itself(tmp_path, ending):
    edges = [(node, (node + step) % 40) for node in range(40) for step in (1, 2)]
    labels = {node: "no way" if node < 20 else "yes" for node in range(0, 40, 2)} | {4: "yes"}
    people = pl.DataFrame({"id": range(40), "my name": [f"n{n}" for n in range(40)], "known": 1})
    common = {"nodes": people, "names": "my name", "coverage": 0.8}
    results = [
        gg.predict(edges, labels, **common),
        gg.predict(edges, labels, positive="yes", **common),
        gg.predict(edges, {node: node / 7 for node in labels}, **common),
    ]
    links = gg.predict_links(edges, nodes=people, names="my name")
    path, suspects, next_ = (tmp_path / f"{name}.{ending}" for name in "abc")
    for joined in (False, True, False):
        for each in results:
            chances = each.task == "classification"
            each.save(path, joined=joined, probabilities=chances, suspects=suspects, next=next_)
        links.save(path, joined=joined)
    assert path.stat().st_size


def test_a_model_replaces_only_a_model(tmp_path):
    model = gg.fit(EDGES, LABELS)
    model.save(save(tmp_path / "model", ""))
    model.save(tmp_path / "model")
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.execute("create table orders (id)")
    for path in (tmp_path / "shop.db", save(tmp_path / "notes.txt", "a year\nof work\n")):
        with pytest.raises(gg.InputError, match="did not write"):
            model.save(path)
