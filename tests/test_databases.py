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
from pathlib import Path

import pytest
import sqlalchemy

import graphgoblin as gg
from graphgoblin.errors import InputError
from graphgoblin.io import Tables, load
from graphgoblin.io.related import databases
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
        databases._connected(databases._parsed(source, "")) as connection,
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
