"""What SQLite and PostgreSQL each need, to be read in one snapshot and for what they hold."""

import re
import sqlite3
from functools import partial
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import unquote, urlsplit

_INHERITED = """
select child.relname, parent.relname from pg_inherits
join pg_class child on child.oid = inhrelid join pg_class parent on parent.oid = inhparent
where child.relkind in ('r', 'p', 'f') and pg_table_is_visible(child.oid)
and pg_table_is_visible(parent.oid) and has_any_column_privilege(parent.oid, 'select')
"""
_OUT_OF_REACH = """
select case when visible then relname::text else nspname || '.' || relname end,
case when visible then 'not yours to read' else 'not on the search path' end
from pg_class join pg_namespace on pg_namespace.oid = relnamespace,
pg_table_is_visible(pg_class.oid) visible
where relkind in ('r', 'p') and not relispartition and nspname !~ '^(pg_|information_schema$)'
and not (visible and has_any_column_privilege(pg_class.oid, 'select'))
"""


def sqlite_uri(path: PurePath) -> str:
    """SQLite takes no host, so a share of Windows is file:////server/share."""
    return re.sub(r"^file://(?!/)", "file:////", path.as_uri())


def open_sqlite(url: Any) -> sqlite3.Connection:
    """Read-only. Bytes of text that are not UTF-8 are read as escapes, such as \\xe1."""
    name = url.database or ""
    if name.startswith("file:") and "uri" in url.query:
        name = re.sub(r"^/(?=[A-Za-z]:)", "", unquote(urlsplit(name).path))
    path = Path(name).expanduser().resolve()

    def opened(flags: str) -> sqlite3.Connection:
        connection = sqlite3.connect(f"{sqlite_uri(path)}?{flags}", uri=True)
        connection.text_factory = partial(str, encoding="utf-8", errors="backslashreplace")
        try:
            connection.execute("select count(*) from sqlite_master").fetchall()
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    try:
        return opened("mode=ro")
    except sqlite3.OperationalError as error:
        # In WAL mode a reader makes files beside the database. Where it may not, nor may a writer.
        unwritable = error.sqlite_errorname in ("SQLITE_READONLY_DIRECTORY", "SQLITE_CANTOPEN")
        if not unwritable or Path(f"{path}-wal").exists():
            raise
    return opened("mode=ro&immutable=1")


def sqlite_indexes(connection: Any) -> tuple[list[str], list[str]]:
    """The virtual tables, such as a full-text index, and the shadow tables that hold their data."""
    run = connection.connection.driver_connection.execute
    virtual = run("select name from sqlite_master where type = 'table' and rootpage = 0")
    shadows = [name for _, name, kind, *_ in run("pragma table_list") if kind == "shadow"]
    return [name for (name,) in virtual], shadows


def postgresql_roots(connection: Any) -> dict[str, str]:
    """For each partition or heir of a table, the topmost table that has its rows too."""
    parents = dict(connection.exec_driver_sql(_INHERITED).all())

    def root(name: str) -> str:
        return root(parents[name]) if name in parents else name

    return {name: root(name) for name in parents}


def postgresql_out_of_reach(connection: Any) -> dict[str, str]:
    return dict(connection.exec_driver_sql(_OUT_OF_REACH).all())


def forgive_dates(connection: Any) -> None:
    """Make psycopg give a gap for what Python has no date for: infinity, or a year before 1."""
    from psycopg import DataError, adapt, pq

    def forgiving(strict: type[adapt.Loader]) -> type[adapt.Loader]:
        class Forgiving(adapt.Loader):
            def __init__(self, oid: int, context: Any = None) -> None:
                self._load = strict(oid, context).load

            def load(self, data: Any) -> Any:
                try:
                    return self._load(data)
                except DataError:
                    return None

        return Forgiving

    connection.exec_driver_sql("set local datestyle = iso; set local intervalstyle = postgres")
    adapters = connection.connection.driver_connection.adapters
    for name in ("date", "time", "timetz", "timestamp", "timestamptz", "interval"):
        strict = adapters.get_loader(adapters.types[name].oid, pq.Format.TEXT)
        adapters.register_loader(name, forgiving(strict))
