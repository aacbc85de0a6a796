"""Which columns are keys, and that no format, gap or type changes that."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from numpy.testing import assert_allclose

import graphgoblin as gg
from graphgoblin.errors import InputError
from graphgoblin.graph import dense
from graphgoblin.io import ReadOptions, Tables, load, writing
from graphgoblin.io.log import Log
from graphgoblin.io.related.planning import read_tables
from graphgoblin.io.related.tables import with_catalog

RANDOM = np.random.default_rng(0)
USERS = pl.DataFrame({"user_id": range(1, 101), "plan": ["free", None, "paid", None] * 25})
VISITS = pl.DataFrame({"user_id": RANDOM.integers(1, 101, 300), "hours": RANDOM.random(300)})
GAPS = ["", "NA", "NULL", r"\N", "NaN", "None", "#N/A", "n/a", "null"]
CODES = [f"u{number:x}z" for number in RANDOM.permutation(9000)[:100]]


def read(tables, label="users.plan", keys=None, encoding=None, **options):
    options = ReadOptions(label=label, **options)
    return load(Tables(tables, keys), options=options, encoding=encoding)


def keys_of(dataset):
    return {str(key) for table in dataset.encoding.schema.tables for key in table.keys}


def found(users=USERS, **others):
    """The keys, but for the plain one of the visits."""
    keys = keys_of(read({"users": users, "visits": VISITS, **others}))
    return keys - {"visits.user_id → users.user_id"}


def links(dataset):
    return sum(len(each.starts) for each in dataset.task.database.relations)


def uses_of(dataset):
    return {(column.table, column.name): column.use for column in dataset.columns}


def random_tables(seed):
    """Tables that refer to earlier ones, with ids of any kind and gaps in all else."""
    random, tables, keys = np.random.default_rng(seed), {}, set()
    for name in ["client", "shop", "item", "ticket", "visit"][: random.integers(3, 6)]:
        size, kind = int(random.integers(40, 90)), random.integers(4)
        numbers = random.permutation(size) + 1 if kind == 0 else random.permutation(90_000)[:size]
        spell = [
            int,
            int,
            f"{name[0].upper()}{{}}".format,
            lambda n: date(1950, 1, 1) + timedelta(n),
        ]
        own = {f"{name}_id": [spell[kind](int(number)) for number in numbers]}
        columns = {
            "age": random.integers(1, 40, size),
            "price": random.normal(50, 20, size).round(3),
            "colour": random.choice(["red", "green", "blue"], size),
            "active": random.random(size) < 0.5,
            "since": [date(2020, 1, 1) + timedelta(int(n)) for n in random.integers(0, 900, size)],
            "seen": [
                datetime(2021, 1, 1) + timedelta(0, int(n)) for n in random.integers(0, 9e6, size)
            ],
        }
        columns = {
            title: columns[title] for title in random.choice(list(columns), 4, False).tolist()
        }
        for parent in random.permutation(list(tables))[: random.integers(1, 3)].tolist():
            ids = tables[parent][:, 0]
            columns[ids.name] = ids[random.integers(0, len(ids), size)]
            keys.add(f"{name}s.{ids.name} → {parent}.{ids.name}")
        frame = pl.DataFrame(columns).select(
            pl.when(pl.Series(random.random(size) >= random.choice([0, 0.03, 0.4]))).then(title)
            for title in columns
        )
        if not tables:
            frame = frame.with_columns(tier=pl.Series(random.choice(["gold", "tin"], size)))
        tables[f"{name}s"] = pl.DataFrame(own).hstack(frame)
    return tables, keys


def written(tables, folder, gaps):
    """The same tables in each format."""
    for number, gap in enumerate(gaps):
        (path := folder / f"csv{number}").mkdir()
        for name, frame in tables.items():
            frame.write_csv(path / f"{name}.csv", null_value=gap)
        yield path
    (path := folder / "pandas").mkdir()
    for name, frame in tables.items():  # A gap makes it write 7 as 7.0.
        frame.to_pandas(date_as_object=True).to_csv(path / f"{name}.csv", index=False)
    yield path
    with xlsxwriter.Workbook(folder / "book.xlsx") as book:
        for name, frame in tables.items():
            frame.write_excel(book, name)
    yield folder / "book.xlsx"
    with closing(sqlite3.connect(folder / "data.db")) as connection, connection:
        for name, frame in tables.items():
            connection.execute(f"create table {name} ({', '.join(frame.columns)})")
            rows = frame.cast({pl.Date: pl.String, pl.Datetime: pl.String}).rows()
            connection.executemany(
                f"insert into {name} values ({','.join('?' * frame.width)})", rows
            )
    yield folder / "data.db"


def content(dataset):
    """All that is not a float, and the features."""
    database = dataset.task.database
    exact = (
        [str(node).removesuffix(" 00:00:00") for node in dataset.nodes],
        dataset.classes[dataset.task.target.values].tolist(),
        [(each.name, each.size, each.blocks) for each in database.tables],
        [(r.name, r.blocks, r.starts.tolist(), r.ends.tolist()) for r in database.relations],
    )
    parts = [*database.tables, *database.relations]
    return exact, [dense(each.features) for each in parts if each.features is not None]


@pytest.mark.parametrize("seed", range(3))
def test_a_random_schema_is_one_database_in_every_format(seed, tmp_path):
    tables, keys = random_tables(seed)
    for name, frame in tables.items():
        frame.write_parquet(tmp_path / f"{name}.parquet")
    first = read(tmp_path, "clients.tier", time=False)
    assert keys_of(first) == keys
    exact, features = content(first)
    for source in written(tables, tmp_path, GAPS[seed % 3 :: 3]):
        dataset = read(source, "clients.tier", time=False)
        assert keys_of(dataset) == keys, source
        assert content(dataset)[0] == exact, source
        for one, other in zip(content(dataset)[1], features, strict=True):
            assert_allclose(one, other, atol=1e-4, err_msg=str(source))


def test_the_shared_jobs_get_their_keys_and_no_other():
    shared = Path(__file__).parents[2] / "shared"
    jobs = [*shared.glob("jobs/*/job.json"), *shared.glob("forecasts/*/job.json")]
    if not jobs:
        pytest.skip("The jobs are not on this machine.")
    for path in jobs:
        if true := (job := json.loads(path.read_text()))["keys"]:
            options = ReadOptions(label=f"{job.get('table') or job['options']['each']}.target")
            _, schema, _ = with_catalog(
                Tables(path.parent / "tables"),
                lambda catalog, options=options: read_tables(catalog, {}, options, None, Log()),
                options,
                Log(),
            )
            keys = {str(key) for table in schema.tables for key in table.keys}
            assert keys == {f"{child} → {parent}" for child, parent in true.items()}, path


@pytest.mark.parametrize(
    "name", ["num_orders", "NumOrders", "no_of_orders", "order_count", "orders", "order_number"]
)
def test_a_count_is_no_key(name):
    orders = VISITS.with_row_index("order_id", 1)
    users = USERS.with_columns(pl.Series(name, RANDOM.integers(1, 15, 100)))
    assert found(users, orders=orders) == {"orders.user_id → users.user_id"}


def test_numbered_columns_and_short_codes_are_no_keys():
    regions = pl.DataFrame({"B1": range(1, 13), "B2": [*range(1, 12), 5]})
    users = USERS.with_columns(
        region_id=pl.col("user_id") % 12 + 1, store_id=pl.col("user_id") % 11 + 1
    )
    assert found(users, regions=regions) == {"users.region_id → regions.B1"}


@pytest.mark.parametrize("index", ["Unnamed: 0", "index", "...1", "X", "Row ID"])
def test_row_numbers_are_no_keys(index):
    users = USERS.select(pl.int_range(100).alias(index), "plan", login=pl.Series(CODES))
    sales = pl.DataFrame({index: range(300), "login": RANDOM.choice(CODES, 300)})
    dataset = read({"users": users, "sales": sales})
    assert keys_of(dataset) == {"sales.login → users.login"}
    assert {*dataset.nodes} == {*CODES}


def test_a_tables_own_id_is_a_key_only_if_the_joined_rows_agree():
    orders = VISITS.with_row_index("order_id", 1)
    others = orders[:60].with_columns(pl.col("user_id").reverse())
    to_orders = "web_orders.order_id → orders.order_id"
    assert to_orders not in found(orders=orders, web_orders=others)
    assert to_orders in found(orders=orders, web_orders=orders[:60])
    assert found(profiles=USERS[:60].select("user_id")) == {"profiles.user_id → users.user_id"}


@pytest.mark.parametrize("name", ["manager_id", "ReportsTo", "parent"])
def test_a_key_to_its_own_table_makes_a_tree(name):
    tree = pl.when(pl.col("user_id") > 1).then((pl.col("user_id") + 8) // 10)
    assert found(USERS.with_columns(tree.alias(name))) == {f"users.{name} → users.user_id"}
    assert found(USERS.with_columns((pl.col("user_id") % 9 + 1).alias(name))) == set()


@pytest.mark.parametrize("ids", [CODES, RANDOM.permutation(10**6)[:100]])
def test_tables_that_share_ids_that_chance_would_not_give_are_joined(ids):
    users = USERS.select("plan", id=pl.Series(ids))
    tables = {"users": users, "prefs": users[10:].select("id"), "bans": users[20:40].select("id")}
    assert keys_of(read(tables)) == {"prefs.id → users.id", "bans.id → users.id"}
    with pytest.raises(InputError, match="No key links"):
        read(
            {name: frame.with_columns(id=pl.int_range(pl.len())) for name, frame in tables.items()}
        )


def test_a_guessed_id_that_repeats_is_part_of_a_longer_one():
    teams = pl.DataFrame({"year": np.repeat([2001, 2002], 6), "team_id": list("ABCDEF") * 2})
    wages = teams.sample(300, with_replacement=True, seed=0).hstack(VISITS)
    keys = found(teams=teams.with_columns(budget=RANDOM.random(12)), wages=wages)
    assert "wages.year+team_id → teams.year+team_id" in keys


def test_lines_lead_to_a_list_of_some_orders_and_to_a_table_of_regions():
    regions = pl.DataFrame({"Person": ["Al", "Bo", "Cy"], "Region": ["Far West", "East", "South"]})
    lines = pl.DataFrame({"Row ID": range(200), "Order ID": CODES * 2, "late": [0, 1] * 100})
    lines = lines.with_columns(regions["Region"].sample(200, with_replacement=True, seed=0))
    returns = pl.DataFrame({"Returned": "Yes", "Order ID": CODES[:15]})
    dataset = read({"Orders": lines, "People": regions, "Returns": returns}, "Orders.late")
    assert [len(each.starts) for each in dataset.task.database.relations] == [30, 200]
    assert dataset.warnings == ()


def test_neither_a_copy_of_the_id_nor_an_unnamed_label_is_a_key():
    assert found(USERS.with_columns(user_code="user_id")) == set()
    users = USERS.with_columns(target=pl.col("user_id") % 5, room_id=pl.col("user_id") // 21)
    rooms = pl.DataFrame({"id": range(5), "name": list("abcde")})
    assert read({"users": users, "rooms": rooms}, "users.target").classes.tolist() == [*range(5)]


def test_the_labels_table_may_have_an_id_of_several_columns():
    users = USERS.with_columns(site=pl.col("user_id") // 50, user_id=pl.col("user_id") % 50)
    tables = {"users": users, "visits": users.drop("plan").sample(70, seed=0)}
    key = {"visits.site+user_id": "users.site+user_id"}
    for options in ({"keys": key}, {"id": "site+user_id"}, {}):
        dataset = read(tables, **options)
        assert (len({*dataset.nodes}), links(dataset)) == (100, 70)


@pytest.mark.parametrize("none", ["NULL", "0", "-1"])
def test_rows_without_a_second_key_keep_their_first(none):
    coupon = pl.when(pl.col("user_id") % 10 == 0).then(pl.lit("2")).otherwise(pl.lit(none))
    visits, coupons = VISITS.with_columns(coupon_id=coupon), pl.DataFrame({"id": [1, 2, 3]})
    dataset = read({"users": USERS, "visits": visits, "coupons": coupons})
    assert links(dataset) == 300 + (visits["coupon_id"] == "2").sum()
    assert dataset.warnings == ()


def test_a_word_for_a_gap_is_an_id_where_a_row_has_it():
    users = USERS.with_columns(country_id=pl.Series(["NA", "de ", "NULL", "FRA", "FRA"] * 20))
    dataset = read({"users": users, "countries": pl.DataFrame({"id": ["FRA", "NA", "de"]})})
    assert dataset.task.database.relations[0].ends.tolist() == [1, 2, 0, 0] * 20
    assert dataset.warnings == ()


HOURS = pl.datetime_range(datetime(2022, 1, 1), datetime(2022, 1, 5, 3), "1h", eager=True)
UUIDS = [UUID(int=7**44 + number) for number in range(100)]
BYTES = pl.Series([each.bytes for each in UUIDS])


@pytest.mark.parametrize(
    ("ids", "values"),
    [
        (pl.Series(range(100)).cast(pl.Decimal(38, 10)), pl.Series(range(100))),
        (pl.Series([Decimal(n) / 4 for n in range(100)]), pl.Series(range(100)) / 4),
        (pl.Series(range(100)) * 10**5, pl.Series([f"{n * 1e5:.1e}" for n in range(100)])),
        (HOURS.dt.cast_time_unit("ns"), HOURS.dt.cast_time_unit("ms")),
        (HOURS.dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo"), HOURS.cast(str)),
        (
            pl.Series(range(100)).cast(pl.Date),
            pl.Series(range(100)).cast(pl.Date).dt.to_string("%d.%m.%Y"),
        ),
        (HOURS - HOURS[0], (HOURS - HOURS[0]).dt.cast_time_unit("ms")),
        (BYTES, pl.Series([str(each).upper() for each in UUIDS])),
    ],
)
def test_equal_values_match_whatever_their_types(ids, values):
    tables = {"users": USERS.with_columns(user_id=ids), "logs": values.reverse().to_frame("who")}
    dataset = read(tables, keys={"logs.who": "users.user_id"})
    assert dataset.nodes[dataset.task.database.relations[0].ends].tolist() == ids.to_list()[::-1]


def test_bytes_are_written_as_they_were_given(tmp_path):
    table = writing.column(np.array(BYTES.to_list(), object)).to_frame("node")
    for name in ("out.parquet", "out.csv", "out.jsonl"):
        writing.write_table(table, tmp_path / name)
    assert pl.read_parquet(tmp_path / "out.parquet")["node"].to_list() == BYTES.to_list()
    for saved in (pl.read_csv(tmp_path / "out.csv"), pl.read_ndjson(tmp_path / "out.jsonl")):
        assert saved["node"].to_list() == list(map(str, UUIDS))


def test_no_type_of_arrow_or_pandas_stops_the_reading(tmp_path):
    frame = VISITS.to_pandas().assign(
        month=pd.period_range("1969-06", periods=300, freq="M"),
        local=pd.date_range("2024-01-01T10:00+05:30", periods=300, freq="h"),
        length=pd.to_timedelta(VISITS["hours"].to_numpy(), "h"),
        band=pd.interval_range(0, 300),
    )
    table = pa.Table.from_pandas(frame)
    table = table.append_column("extra", pa.array(['{"a": 1}', "{}"] * 150, pa.json_()))
    table = table.append_column("huge", pa.array([Decimal(1)] * 300, pa.decimal256(50, 2)))
    pq.write_table(table, tmp_path / "visits.parquet")
    for visits in (frame, table, tmp_path / "visits.parquet"):
        uses = uses_of(dataset := read({"users": USERS, "visits": visits}))
        assert [uses["visits", name] for name in ("month", "local", "length")] == [
            "date",
            "date",
            "time",
        ]
        assert links(dataset) == 300
    assert uses["visits", "huge"].startswith("left out")
    tables = {"visits": tmp_path / "visits.parquet"}
    first = with_catalog(
        Tables(tables), lambda c: c.readers["visits"].without([]), ReadOptions(), Log()
    )
    assert first.row(0)[2:4] == (date(1969, 6, 1), datetime(2024, 1, 1, 4, 30, tzinfo=UTC))


def test_every_file_of_a_folder_is_read_or_named(tmp_path):
    USERS.write_csv(tmp_path / "users.txt")
    VISITS.write_csv(tmp_path / "a.asc", separator=";")
    VISITS.write_json(tmp_path / "b.json")
    VISITS.to_pandas().to_json(tmp_path / "c.json")
    (tmp_path / "d.json").write_text(json.dumps({"count": 300, "rows": VISITS.to_dicts()}))
    VISITS.with_columns(year=pl.col("user_id") % 2).write_parquet(
        tmp_path / "e", partition_by="year"
    )
    for folder in ("f", "old"):
        (tmp_path / folder).mkdir()
    for part in range(2):
        VISITS[part::2].write_csv(tmp_path / f"f/part-{part}.csv")
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        VISITS.write_excel(book, "g")
        VISITS.write_excel(book, "h")
    VISITS.write_csv(tmp_path / "old/g.csv")
    (tmp_path / "README.txt").write_text("Visits, and their users.")
    (tmp_path / "void.csv").touch()
    (tmp_path / "survey.dta").write_bytes(b"\0\1")
    dataset = load(tmp_path, "users.plan")
    assert {table.name: table.size for table in dataset.task.database.tables[1:]} == dict.fromkeys(
        "abcdefgh", 300
    )
    assert "'README.txt', 'old', 'void.csv' (no table of its own)" in dataset.notes[0]
    (warning,) = dataset.warnings
    assert warning.startswith("Left out survey, which was not read as a table.")
    (tmp_path / "broken.xlsx").write_text("No workbook.")
    with pytest.raises(InputError, match=r"broken\.xlsx"):
        read(tmp_path, "plan")
    assert links(read(tmp_path, "plan", ignore="broken")) == 2400


def test_a_label_that_is_a_key_is_a_class_with_a_name(tmp_path):
    plans = pl.DataFrame({"id": [10, 20, 30], "code": list("abc"), "name": ["Free", "Pro", "Team"]})
    users = USERS.select("user_id", plan_id=pl.Series([10, None, 20, 30, None] * 20))
    tables = {"users": users, "visits": VISITS, "plans": plans}
    model = gg.fit(tables, "users.plan_id", effort="fast")
    model.save(tmp_path / "plans.goblin")
    result = gg.load(tmp_path / "plans.goblin").predict(tables)
    assert result.labels[result.known].tolist() == ["Free", "Pro", "Team"] * 20
    assert read(tables, "users.plan_id").warnings == ()
    for positive in (20, "Pro"):
        dataset = read(tables, "users.plan_id", positive=positive)
        assert dataset.classes[dataset.positive] == "Pro"
    assert read(tables, "users.plan_id", task="regression").task.target.values.max() == 30
    later = {"users": users.drop("plan_id"), "visits": VISITS}
    assert {*model.predict(later).labels} <= {"Free", "Pro", "Team"}


def test_rows_after_a_birth_tell_no_future():
    users, visits = (
        USERS.with_columns(born=date(1990, 1, 1)),
        VISITS.with_columns(day=HOURS[VISITS["user_id"] - 1]),
    )
    assert read({"users": users, "visits": visits}).warnings == ()
