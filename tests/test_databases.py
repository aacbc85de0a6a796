"""SQLite in every run, and a PostgreSQL server of our own where one is installed."""

import os
import pwd
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import traceback
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path, PureWindowsPath
from urllib.parse import quote

import pytest
import sqlalchemy
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import graphgoblin as gg
from graphgoblin.errors import InputError
from graphgoblin.io import ReadOptions, Tables, load
from graphgoblin.io.related import databases, dialects
from graphgoblin.sklearn import NodeClassifier
from graphgoblin.tasks import shop

PASSWORD = "hunter2-s3cret"
# Names that break a query unless they are quoted, and keys that no name or value gives away.
SCRIPT = """
create table "Group" (code text primary key, "select" text, joined date, label text);
create table "it""s; 100%" (a integer, b integer, price numeric(6, 2), primary key (a, b));
create table "order" (
    who text references "Group", x integer, y integer, amount real,
    foreign key (x, y) references "it""s; 100%" (a, b)
);
create view recent as select * from "order";
insert into "Group" values
    ('g1', 'u', '2024-01-01', 'yes'), ('g2', 'u', '2024-02-01', 'no'), ('g3', 'v', null, null);
insert into "it""s; 100%" values (1, 1, 9.5), (1, 2, 20), (2, 1, null);
insert into "order" values ('g3', 1, 2, 5), ('g1', 2, 1, 0.5), ('g3', 1, 1, 7);
"""


def assert_read(source):
    dataset = load(Tables(source), "Group.label")
    (items,), (order,) = dataset.task.database.tables[1:], dataset.task.database.relations
    assert (items.name, items.size) == ('it"s; 100%', 3)
    assert [block.kind for block in items.blocks] == ["flag", "measure"]
    assert dataset.nodes[order.starts].tolist() == ["g3", "g1", "g3"]
    assert order.ends.tolist() == [1, 2, 0]
    assert dict(order.weightings)["amount"].tolist() == [5, 0.5, 7]
    assert {column.name: column.use for column in dataset.columns}["joined"].startswith("date")
    assert not any("Inferred" in note for note in dataset.notes)
    assert dataset.warnings == ()
    assert PASSWORD not in repr(dataset)


def refusal(source, label="Group.label"):
    """All that a traceback would show."""
    with pytest.raises(InputError) as caught:
        load(source, label)
    assert caught.value.__context__ is None
    return "".join(traceback.format_exception(caught.value))


def assert_cannot_write(source):
    with (
        databases._connected(databases.parsed(source, "")) as connection,
        pytest.raises(sqlalchemy.exc.DBAPIError, match=r"read-?only"),
    ):
        connection.exec_driver_sql('delete from "order"')


@pytest.fixture
def sqlite(tmp_path):
    path = tmp_path / "my shop #1?.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(SCRIPT)
    return path


def test_sqlite_is_read_by_its_declared_keys_and_never_written(sqlite):
    before = sqlite.read_bytes()
    assert_read(sqlite)
    assert_read(sqlalchemy.URL.create("sqlite", database=str(sqlite)))
    assert_cannot_write(sqlite)
    assert sqlite.read_bytes() == before
    assert list(sqlite.parent.iterdir()) == [sqlite]


def test_sqlite_may_hold_other_values_than_it_declares(sqlite, monkeypatch):
    monkeypatch.setattr(databases, "_BATCH", 2)
    with closing(sqlite3.connect(sqlite)) as connection, connection:
        connection.execute("""insert into "order" values ('g2', 1, 1, 'n/a'), ('g2', 1, 1, 2)""")
    (order,) = load(sqlite, "Group.label").task.database.relations
    assert dict(order.weightings)["amount"].tolist() == [5, 0.5, 7, 0, 2]


def executed(path, script):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.executescript(script)


def links(dataset):
    return sum(len(each.starts) for each in dataset.task.database.relations)


def test_sqlite_is_read_in_one_snapshot(sqlite, monkeypatch):
    executed(sqlite, "pragma journal_mode = wal")
    read = databases._read

    def read_beside_a_writer(*arguments):
        frame = read(*arguments)
        executed(sqlite, """insert into "order" values ('g1', 1, 1, 9)""")
        return frame

    monkeypatch.setattr(databases, "_read", read_beside_a_writer)
    assert links(load(sqlite, "Group.label")) == 3


@pytest.mark.parametrize(("collation", "count"), [("binary", 2), ("nocase", 3), ("rtrim", 4)])
def test_declared_keys_match_by_their_collation(tmp_path, collation, count):
    executed(
        path := tmp_path / "mail.db",
        f"""create table users (mail text collate {collation} primary key, label);
        create table posts (writer references users);
        insert into users values ('ann', 'x'), ('bob', 'y');
        insert into posts values ('ann'), ('bob'), ('Ann'), ('ann '), ('bob  ');""",
    )
    assert links(load(path, "users.label")) == count


def test_odd_cells_and_tables_of_sqlite_stop_nothing(sqlite, monkeypatch):
    monkeypatch.setattr(databases, "_BATCH", 3)
    executed(
        sqlite,
        """insert into "order" values ('g2', 1, 1, x'ab'), ('g2', 1, 1, 2), ('g2', 1, 1, 2);
        update "Group" set "select" = cast(x'4de1' as text) where code = 'g1';
        create virtual table search using fts5(note);
        create table search_log (who references "Group");
        pragma writable_schema = on;
        insert into sqlite_master values
            ('table', 'v', 'v', 0, 'create virtual table v using x(a)');""",
    )
    dataset = load(f"sqlite:///file:{quote(quote(str(sqlite)))}?mode=ro&uri=true", "Group.label")
    order, _ = dataset.task.database.relations
    assert dict(order.weightings)["amount"].tolist() == [5, 0.5, 7, 0, 2, 2]
    assert "'recent' (view); 'search', 'v' (virtual table)." in dataset.notes[0]
    assert "search_data" not in repr(dataset)
    assert "at the table v: no such module" in refusal(sqlite, "v.a")


def test_paths_of_windows_and_advice_on_drivers():
    assert (
        dialects.sqlite_uri(PureWindowsPath(r"\\server\share\a.db")) == "file:////server/share/a.db"
    )
    assert dialects.sqlite_uri(PureWindowsPath(r"C:\a b.db")) == "file:///C:/a%20b.db"
    assert not databases.is_url("C://data/e.csv")
    if not find_spec("MySQLdb"):
        assert "Install the package mysqlclient" in refusal("mysql:///shop")


def test_an_estimator_shows_no_password():
    url = f"postgresql://ann:{PASSWORD}@/shop"
    for estimator in (clone(NodeClassifier(url)), NodeClassifier().set_params(graph=url)):
        assert estimator.graph == url
        assert PASSWORD not in f"{GridSearchCV(estimator, {})!r} {estimator._repr_html_()}"


def test_a_missing_or_broken_sqlite_file(sqlite, tmp_path):
    assert "Cannot read the database" in refusal(f"sqlite:///{tmp_path}/absent.db")
    assert list(tmp_path.iterdir()) == [sqlite]
    sqlite.write_bytes(sqlite.read_bytes()[:200])
    assert "malformed" in refusal(sqlite)


@pytest.mark.parametrize(
    "url",
    [
        f"nosuchdriver://ann:{PASSWORD}@127.0.0.1/shop",
        f"nosuchdriver://ann:x@{PASSWORD}@127.0.0.1/shop",
        f"nosuchdriver://ann:x?/{PASSWORD}@127.0.0.1/shop",
        f"nosuchdriver://ann:{PASSWORD}/shop",
        f"nosuchdriver://127.0.0.1/shop?password={PASSWORD}",
        f"nosuchdriver://127.0.0.1/shop?password=x@{PASSWORD}",
    ],
)
def test_no_spelling_of_a_url_shows_its_password(url):
    assert PASSWORD not in refusal(url) + repr(Tables(url)) + str(Tables(url))


@pytest.fixture(scope="module")
def server():
    """The address of a new server on the loopback interface."""
    psycopg = pytest.importorskip("psycopg")
    folders = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    if not (initdb := shutil.which("initdb", path=os.pathsep.join(folders))):
        pytest.skip("PostgreSQL is not installed.")
    control = Path(initdb).with_name("pg_ctl")
    with closing(socket.create_server(("127.0.0.1", 0))) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        # The server refuses to run as root.
        user = pwd.getpwnam("nobody").pw_uid if os.getuid() == 0 else None
        os.chown(folder, user or -1, -1)
        Path(folder, "password").write_text(PASSWORD)

        def run(*command):
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run(
            initdb, "-N", "-U", "ann", "-A", "scram-sha-256", "--pwfile", "password", "-EUTF8", "db"
        )
        settings = f"-h 127.0.0.1 -p {port} -k '' -F"
        run(control, "start", "-w", "-D", "db", "-l", "log", "-o", settings)
        try:
            address = f"127.0.0.1:{port}/postgres"
            with psycopg.connect(f"postgresql://ann:{PASSWORD}@{address}") as connection:
                connection.execute(SCRIPT)
                connection.execute(
                    """alter table "Group" add uuid uuid default gen_random_uuid(),
                    add extra jsonb default '{"a": 1}', add photo bytea default 'x',
                    add tags text[] default '{a,b}', add seen timestamptz default now()"""
                )
            yield address
        finally:
            run(control, "stop", "-w", "-D", "db", "-m", "immediate")


def test_postgresql_is_read_by_its_declared_keys_and_never_written(server):
    assert_read(f"postgresql://ann:{PASSWORD}@{server}")
    assert_read(f"postgres://ann@{server}?password={PASSWORD}")
    assert_cannot_write(f"postgresql://ann:{PASSWORD}@{server}")


def test_postgresql_says_what_its_tables_are(server):
    import psycopg

    with psycopg.connect(f"postgresql://ann:{PASSWORD}@{server}") as connection:
        connection.execute(
            """create schema odd; set search_path = odd; create extension citext;
            create table users (mail citext primary key, label text, until date, secret int);
            insert into users values ('a', 'x', 'infinity'), ('b', 'y', '2020-01-01'),
                ('c', 'y', '0044-03-15 BC'), ('d', null, '2021-01-01');
            create table items (id int primary key, prices numeric[], span tsrange)
                partition by range (id);
            create table items_1 partition of items default;
            insert into items values (1, '{1.5}', '[2020-01-01,infinity)'), (2, '{}', null);
            create table sales (who citext, what int references items, year int)
                partition by list (year);
            create table sales_1 partition of sales for values in (1);
            create table sales_2 partition of sales for values in (2);
            alter table sales_1 add foreign key (who) references users;
            insert into sales values ('A', 1, 1), ('b', 2, 2), ('c', 2, 2);
            create materialized view best as select * from users;
            create table wages (amount int);
            create role bo login password 'word'; grant usage on schema odd to bo;
            grant select on items, sales, best to bo;
            grant select (mail, label, until) on users to bo"""
        )
    url = f"postgresql://bo:word@{server}?options=-csearch_path%3Dodd"
    assert "at the column 'users.secret': permission denied" in refusal(url, "users.label")
    dataset = load(url, "users.label", options=ReadOptions(ignore="secret"))
    (sales,) = dataset.task.database.relations
    assert (sales.starts.tolist(), sales.ends.tolist()) == ([0, 1, 2], [0, 1, 1])
    assert {column.name: column.use for column in dataset.columns}["until"].startswith(
        "date, 2 gaps"
    )
    for said in ("'best' (view)", "'wages' (not yours", "'public.order' (not on the search path)"):
        assert said in dataset.notes[0]


def test_postgresql_errors_give_the_cause_and_no_password(server):
    for url, cause in [
        (f"postgresql://ann:{PASSWORD}x@{server}", "authentication failed"),
        (f"postgresql://ann:{PASSWORD}@{server}x", "does not exist"),
    ]:
        assert cause in (shown := refusal(url))
        assert PASSWORD not in shown
    shown = refusal(f"postgresql://ann:{PASSWORD}@{server}", "clients.label")
    assert "no table 'clients'" in shown
    assert PASSWORD not in shown


def test_a_model_of_a_database_holds_no_password(server, tmp_path):
    url = f"postgresql://ann:{PASSWORD}@{server.replace('postgres', 'template1')}"
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    for name, frame in shop(150, known=0.7).tables.items():
        frame.to_pandas().to_sql(name, engine, index=False)
    tables = gg.Tables(url)
    model = gg.fit(tables, "customers.value", names="name", ignore="fraud", effort="fast")
    model.save(tmp_path / "shop.goblin")
    result = gg.load(tmp_path / "shop.goblin").predict(tables)
    result.report(tmp_path / "report.html")
    assert len(result.nodes) == 150
    assert PASSWORD not in f"{model!r} {result!r} {result.summary()}"
    assert all(PASSWORD.encode() not in path.read_bytes() for path in tmp_path.iterdir())
