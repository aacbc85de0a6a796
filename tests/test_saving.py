"""Answers written to a table of SQLite or PostgreSQL."""

import runpy
import traceback
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import polars as pl
import pytest
import sqlalchemy as sql
from test_databases import PASSWORD, server  # noqa: F401

import graphgoblin as gg
from graphgoblin import tasks
from graphgoblin.io.related import saving

command = runpy.run_path(Path(__file__).parents[1] / "docs" / "refresh.py")["command"]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SHOP = tasks.shop(120, known=0.6, taste=0.5).tables
ODD = 'sco"res; drop table orders -- 100% (:x)'
ASKED = {"label": "Buyers.value", "ignore": ["Extra"], "effort": "fast"}


def uuid(number):
    return str(UUID(int=7919 * number))


class Shop:
    """Buyers have a key of two columns, and products a UUID."""

    def __init__(self, url):
        self.url, self.engine = url, sql.create_engine(url, poolclass=sql.NullPool)
        self.is_sqlite = url.startswith("sqlite")
        key, json = ("char(36)", "text") if self.is_sqlite else ("uuid", "jsonb")
        self.run(
            f"""create table "Buyers" ("Shop No" smallint, "select" varchar(9), value real,
            label numeric(6, 2), "Extra" {json}, primary key ("Shop No", "select"))""",
            f"create table products (code {key} primary key, price real)",
            f"""create table orders (a smallint, b varchar(9), item {key} references products,
            placed date, foreign key (a, b) references "Buyers" ("Shop No", "select"))""",
        )
        rows = {
            '"Buyers"': [
                (n % 3, f"{n // 3:03}", value, f"{n % 7}.50", '{"a": 1}')
                for n, value in SHOP["customers"]["id", "value"].rows()
            ],
            "products": [(uuid(n), price) for n, price in SHOP["products"]["id", "price"].rows()],
            "orders": [
                (n % 3, f"{n // 3:03}", uuid(item), str(day))
                for n, item, day in SHOP["orders"]["customer_id", "product_id", "date"].rows()
            ],
        }
        with self.engine.begin() as connection:
            for table, values in rows.items():
                marks = ", ".join(["?" if self.is_sqlite else "%s"] * len(values[0]))
                connection.exec_driver_sql(f"insert into {table} values ({marks})", values)

    def run(self, *statements):
        with self.engine.begin() as connection:
            for statement in statements:
                result = connection.exec_driver_sql(statement)
            return [tuple(row) for row in result] if result.returns_rows else None

    def types(self, table):
        return {
            one["name"]: str(one["type"]) for one in sql.inspect(self.engine).get_columns(table)
        }

    def tables(self):
        return set(sql.inspect(self.engine).get_table_names())


@pytest.fixture(params=["sqlite", "postgresql"])
def shop(request, tmp_path):
    if request.param == "sqlite":
        return Shop(f"sqlite:///{tmp_path}/shop.db")
    url = f"postgresql://ann:{PASSWORD}@{request.getfixturevalue('server')}"
    engine = sql.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sql.NullPool)
    with engine.connect() as connection:
        connection.exec_driver_sql("drop database if exists shop")
        connection.exec_driver_sql("create database shop")
    return Shop(url.rpartition("/")[0] + "/shop")


def test_the_answers_join_their_source_on_its_own_keys(shop):
    result = gg.predict(shop.url, **ASKED, coverage=0.8)
    result.save(shop.url, table=ODD)
    result.save(shop.url, table="scores")
    assert shop.tables() == {"Buyers", "products", "orders", "scores", ODD}
    assert [*shop.types(ODD).items()][:2] == [*shop.types("Buyers").items()][:2]
    found = shop.run(
        'select "Shop No", "select", scores.label from "Buyers" '
        'join scores using ("Shop No", "select")'
    )
    joined = result.joined(library="polars")
    assert sorted(found) == sorted(joined["Shop No", "select", "predicted_label"].rows())
    assert len(found) == 120
    assert joined.row(0)[:2] + joined.row(0)[3:5] == (1, "000", Decimal("1.50"), '{"a": 1}')

    result.save(shop.url, table="whole", joined=True)
    assert shop.types("whole").items() >= shop.types("Buyers").items()
    columns = '"Shop No", "select", value, label, "Extra"'
    assert shop.run(f"select {columns} from whole") == shop.run(f'select {columns} from "Buyers"')

    again = gg.predict(shop.url, **ASKED, coverage=0.8)
    assert again.labels.tolist() == result.labels.tolist()
    assert again.summary()["columns"] == result.summary()["columns"]
    assert any("earlier answers" in note for note in again.summary()["notes"])


def test_no_table_is_lost_unasked_and_no_input_at_all(shop, monkeypatch):
    result = gg.predict(shop.url, **ASKED)
    shop.run("create table scores (mine text)", "insert into scores values ('kept')")
    shop.run("create view recent as select * from orders")
    refusals = [
        ({}, "name a table"),
        ({"table": "scores"}, "--replace"),
        ({"table": "Buyers", "replace": True}, "an input"),
        ({"table": "ORDERS" if shop.is_sqlite else "orders", "replace": True}, "an input"),
        ({"table": "recent", "replace": True}, "a view"),
    ]
    for options, message in refusals:
        with pytest.raises(gg.InputError, match=message):
            result.save(shop.url, **options)

    def fail(writers):
        raise gg.InputError("The disk is full.")

    with monkeypatch.context() as patched:  # It comes after the table was dropped and filled.
        patched.setattr("graphgoblin.api.files.write_together", fail)
        with pytest.raises(gg.InputError, match="disk"):
            result.save(shop.url, table="scores", replace=True)
    assert shop.run("select * from scores") == [("kept",)]
    assert shop.run('select count(*) from "Buyers"') == [(120,)]

    monkeypatch.setattr(saving, "_BATCH", 50)
    result.save(shop.url, table="scores", replace=True)
    shop.run("create view board as select label from scores", "delete from scores where known")
    result.save(shop.url, table="scores", replace=True)
    assert shop.run("select count(*) from board") == [(120,)]


def test_links_and_forecasts_are_written_from_the_command(shop, capsys):
    output = ["-o", shop.url, "--table"]
    line = ["graphgoblin", "forecast", shop.url, "--each", "products", "--horizon", "30d"]
    line += ["--outcome", "COUNT(orders.*)", "--effort", "fast", "--ignore", "Buyers.Extra"]
    assert not command([*line, *output, "demand"])
    assert shop.types("demand")["code"] == shop.types("products")["code"]
    assert shop.run("select count(*) from demand join products using (code)") == [(24,)]
    assert command([*line, *output, "demand"]) == 2
    assert not command([*line, *output, "demand", "--replace"])

    shop.run(
        "create table people (id integer primary key)",
        'insert into people select 3 * cast("select" as integer) + "Shop No" from "Buyers"',
        "alter table orders add who integer references people",
        "update orders set who = 3 * cast(b as integer) + a",
    )
    line = ["graphgoblin", "links", shop.url, "--source", "orders.who", "--target", "orders.item"]
    assert not command([*line, "--top", "2", *output, "offers"])
    assert shop.types("offers").items() >= {(k, shop.types("orders")[k]) for k in ("who", "item")}
    assert shop.run("select count(*) from offers join products on code = item") == [(240,)]
    assert PASSWORD not in "".join(capsys.readouterr())


def test_answers_from_frames_go_to_a_new_file_or_to_a_server(server, tmp_path):  # noqa: F811
    tags = [None if n > 70 else ["a", "b"][: n % 3] for n in range(120)]
    customers = SHOP["customers"].select("id", "age").with_columns(tags=pl.Series(tags))
    result = gg.predict(gg.Tables(SHOP | {"customers": customers}), "customers.tags", effort="fast")
    url = f"postgresql://ann:{PASSWORD}@{server}"
    for output, address in ((tmp_path / "new.db", f"sqlite:///{tmp_path}/new.db"), (url, url)):
        result.save(output, table="tags", probabilities=True)
        with sql.create_engine(address, poolclass=sql.NullPool).connect() as connection:
            row = connection.exec_driver_sql("select * from tags where id = 3").one()
        assert row == (3, '["a","b"]', True, False, 1, 1)

    with pytest.raises(gg.InputError, match="Cannot write") as caught:
        result.save(url.replace(PASSWORD, f"{PASSWORD}x"), table="tags")
    assert PASSWORD not in "".join(traceback.format_exception(caught.value)[-1:])
    assert caught.value.__context__ is None
    with pytest.raises(gg.InputError, match="is for a database"):
        result.save(tmp_path / "tags.csv", table="tags")
