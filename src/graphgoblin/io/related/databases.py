"""A SQLite file or a database server, read in one snapshot. No message holds its password."""

import json
import re
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial
from operator import eq
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.io.column_types import spelled_bytes
from graphgoblin.io.limits import check_memory, check_size
from graphgoblin.io.related import dialects
from graphgoblin.io.related.catalog import Catalog, Reader
from graphgoblin.io.schema import Key
from graphgoblin.io.table import InputTable
from graphgoblin.io.values import as_text
from graphgoblin.wording import option, shown

Result = TypeVar("Result")

WRITTEN = "written_by_graphgoblin_"
"""A table of answers has a constraint whose name starts so. It must not become evidence."""
_BATCH = 100_000
"""This many rows at a time are Python objects."""
_LONGEST_ID = 64
"""More bytes than this are a picture or a document, and are not kept."""
_PACKAGES = {"MySQLdb": "mysqlclient", "mysql": "mysql-connector-python"}
_PACKAGES |= {"psycopg": "psycopg[binary]", "psycopg2": "psycopg2-binary"}
"""The drivers that are installed under another name than they are imported by."""


def is_url(source: Any) -> bool:
    """One letter is a drive of Windows."""
    return isinstance(source, str) and re.match(r"\s*[\w+]{2,}://", source) is not None


def is_sqlite(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def without_secrets(url: str) -> str:
    """The URL without its user, password and query, however those are spelled."""
    scheme, _, rest = url.partition("://")
    login, _, address = rest.rpartition("@")
    plain = re.fullmatch(r"([\w.-]*(:\d+)?(/[^?]*)?)(\?.*)?", address)
    return f"{scheme}://{plain[1] if plain and '?' not in login else ''}"


def read_database(source: str | Path, use: Callable[[Catalog], Result]) -> Result:
    """What `use` makes of the database's catalog, within one read-only transaction."""
    import sqlalchemy

    name = source.name if isinstance(source, Path) else without_secrets(source)
    url = parsed(source, name)
    try:
        with _connected(url) as connection:
            return use(_catalog(connection, name))
    except (ImportError, sqlalchemy.exc.SQLAlchemyError) as error:
        cause = fault(error, url)
        if place := getattr(error, "__notes__", None):
            name, cause = f"{name}, at {place[0]}", f"{cause}. Give that to {option('ignore')}"
        elif not isinstance(error, ImportError):
            cause += ". Check its address, and that you may read it"
    # Raised out here, since the driver's own error would stay in the chain, and may quote the URL.
    raise InputError(f"Cannot read the database {name}: {cause}.")


def fault(error: Exception, url: Any) -> str:
    """What a driver complained of, without the URL's secrets."""
    if isinstance(error, ImportError):
        package = _PACKAGES.get(error.name or "", error.name or "that it needs")
        return f"its driver is missing. Install the package {package}"
    text = str(getattr(error, "orig", None) or error).strip().partition("\n")[0].rstrip(".")
    for secret in _secrets(url):
        text = text.replace(secret, "***")
    return text


def parsed(source: str | Path, name: str) -> Any:
    from sqlalchemy import URL, exc, make_url

    if isinstance(source, Path):
        return URL.create("sqlite", database=str(source))
    try:
        url = make_url(re.sub(r"^postgres(?=[:+])", "postgresql", source.strip()))
        # Or the end of a password with @ in it would be sent out as the name of a host.
        if "@" not in f"{url.host}{url.database}{list(url.query)}" or url.drivername == "sqlite":
            return url
    except (exc.ArgumentError, ValueError):
        pass
    raise InputError(
        f"Cannot read the URL of {name}. Write it as postgresql://user:password@host:port/name, "
        "with %40 for an @ in the password."
    )


def _secrets(url: Any) -> list[str]:
    asked = url.normalized_query.items()
    found = [
        value for key, values in asked if re.search("(?i)pass|pwd|odbc", key) for value in values
    ]
    return list(filter(None, [url.password, *found]))


@contextmanager
def _connected(url: Any) -> Iterator[Any]:
    from sqlalchemy import URL, NullPool, create_engine

    settings: dict[str, Any] = {}
    if url.get_backend_name() == "sqlite":
        settings["creator"] = partial(dialects.open_sqlite, url)
        url = URL.create("sqlite")
    if url.get_backend_name() == "postgresql":
        # One snapshot, so that the keys still match while others write.
        settings["isolation_level"] = "REPEATABLE READ"
        settings["execution_options"] = {"postgresql_readonly": True}
    with create_engine(url, poolclass=NullPool, **settings).connect() as connection:
        if connection.dialect.name == "sqlite":
            # Only now, since SQLAlchemy ends any transaction of a connection that is new to it.
            connection.exec_driver_sql("begin")
        if connection.dialect.driver == "psycopg":
            dialects.forgive_dates(connection)
        yield connection


def _catalog(connection: Any, name: str) -> Catalog:
    from sqlalchemy import inspect

    inspector = inspect(connection)
    tables = inspector.get_table_names()
    left_out = dict.fromkeys(inspector.get_view_names(), "view")
    roots: dict[str, str] = {}
    out_of_reach: dict[str, str] = {}
    with suppress(NotImplementedError):
        left_out |= dict.fromkeys(inspector.get_materialized_view_names(), "view")
    if connection.dialect.name == "sqlite":
        virtual, shadows = dialects.sqlite_indexes(connection)
        tables = [table for table in tables if table not in shadows]
        left_out |= dict.fromkeys(virtual, "virtual table")
    if connection.dialect.name == "postgresql":
        roots = dialects.postgresql_roots(connection)
        out_of_reach = dialects.postgresql_out_of_reach(connection)
        left_out |= dict.fromkeys(inspector.get_foreign_table_names(), "foreign table")
        left_out |= {part: f"read as part of {root}" for part, root in roots.items()}
    readers = {
        table: _reader(connection, inspector, table) for table in sorted({*tables, *left_out})
    }
    left_out |= out_of_reach
    answers = [table for table in tables if table not in left_out and is_written(inspector, table)]
    left_out |= dict.fromkeys(answers, "earlier answers")
    primary, keys = {}, []
    with _quiet_reflection():
        for table in (table for table in tables if table in roots or table not in left_out):
            primary[table] = tuple(inspector.get_pk_constraint(table)["constrained_columns"])
            for key in inspector.get_foreign_keys(table):
                # A key of a partition, or to one, holds for the whole table.
                child, parent = (roots.get(one, one) for one in (table, key["referred_table"]))
                columns = tuple(key["constrained_columns"]), tuple(key["referred_columns"])
                if key["referred_schema"] is None:
                    keys.append(Key(child, columns[0], parent, columns[1]))
    equals = partial(_equals, connection, keys)
    return Catalog(name, readers, primary, keys, left_out, equals=equals, connection=connection)


def is_written(inspector: Any, table: str) -> bool:
    """Whether it is a table of answers."""
    with suppress(NotImplementedError), _quiet_reflection():
        checks = inspector.get_check_constraints(table)
        return any((each["name"] or "").startswith(WRITTEN) for each in checks)
    return False


def _quiet_reflection() -> Any:
    """SQLAlchemy warns of each type and index that it does not know."""
    from sqlalchemy import exc

    return warnings.catch_warnings(action="ignore", category=exc.SAWarning)


def _named(table: str, *columns: str) -> Any:
    """A table for a query. Its columns are untyped, since in SQLite they may hold any type."""
    import sqlalchemy as sql

    quoted = partial(sql.quoted_name, quote=True)
    return sql.table(quoted(table), *(sql.column(quoted(name)) for name in columns))


@contextmanager
def _reading(place: str) -> Iterator[None]:
    """Tell `read_database` where an error was met."""
    try:
        yield
    except Exception as error:
        error.add_note(place)
        raise


def _reader(connection: Any, inspector: Any, table: str) -> Reader:
    def columns() -> list[str]:
        with _reading(f"the table {table}"), _quiet_reflection():
            return [column["name"] for column in inspector.get_columns(table)]

    def without(skipped: Collection[str]) -> pl.DataFrame:
        from sqlalchemy import exc, select

        wanted = [name for name in columns() if name not in skipped]
        try:
            with _reading(f"the table {table}"), _undone_on_error(connection):
                return _read(connection, table, wanted)
        except exc.DBAPIError:
            for name in wanted if not connection.invalidated else ():
                with _reading(f"the column {shown(f'{table}.{name}')}"):
                    connection.execute(select(_named(table, name)).limit(_BATCH)).all()
            raise

    return Reader(columns, without)


def _undone_on_error(connection: Any) -> Any:
    """A savepoint in PostgreSQL, which would otherwise refuse every query after an error."""
    return connection.begin_nested() if connection.dialect.name == "postgresql" else nullcontext()


def _read(connection: Any, name: str, columns: list[str]) -> pl.DataFrame:
    from sqlalchemy import func, select, text

    if not columns:
        return pl.DataFrame()
    rows = _named(name, *columns)
    # For count(*), SQLite opens an index, whose collation may be a program's own.
    height = connection.scalar(select(func.count(text("1"))).select_from(rows))
    check_size(name, height, "rows")
    check_memory(f"The table {name}", 8 * height * len(columns), "Ignore it")
    with connection.execute(select(rows).execution_options(yield_per=_BATCH)) as result:
        batches = [list(map(_series, zip(*batch, strict=True))) for batch in result.partitions()]
    parts = zip(*batches or [[pl.Series()] * len(columns)], strict=True)
    return InputTable.of(name, zip(columns, map(_joined, parts), strict=True)).frame


def read_exactly(
    connection: Any, table: str, columns: list[str]
) -> tuple[pl.DataFrame, pl.DataFrame, dict[str, Any]]:
    """Those columns as a run reads them, the same with nothing lost, and their declared types."""
    from sqlalchemy import inspect, select

    with _quiet_reflection():
        types = {each["name"]: each["type"] for each in inspect(connection).get_columns(table)}
    rows = connection.execute(select(_named(table, *columns))).all() if columns else []
    values = list(zip(*rows, strict=True)) or [()] * len(columns)
    cells, exact = (
        InputTable.of(table, zip(columns, map(series, values), strict=True)).frame
        for series in (_series, _exact)
    )
    return cells, exact, types


def _exact(values: Sequence[Any]) -> pl.Series:
    """JSON becomes its text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {bytes} or (kinds == {Decimal} and all(v is None or v.is_finite() for v in values)):
        return pl.Series(values)
    series = _series(values)
    if kinds & {dict, list} and series.dtype != pl.List:
        return pl.Series([one if one is None else json.dumps(one, default=str) for one in values])
    return series


def _series(values: Sequence[Any]) -> pl.Series:
    """Values of several types, or of one that Polars lacks, become text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds and kinds <= {bytes, memoryview}:
        kept = [bytes(one) if one and len(one) <= _LONGEST_ID else None for one in values]
        return pl.Series(kept, dtype=pl.Binary)
    if kinds == {list} and (items := {type(item) for one in values for item in one or ()}):
        if items - {type(None)} in ({int}, {float}, {int, float}, {str}, {bool}):
            return pl.Series(values, strict=False)
        if not items & {list, dict}:
            return pl.Series(
                [one and list(map(_text, one)) for one in values], dtype=pl.List(pl.String)
            )
        kinds = {dict}
    if dict in kinds:
        return pl.repeat(None, len(values), dtype=pl.Binary, eager=True)
    if kinds <= {int, float} or kinds in ({bool}, {str}, {date}, {datetime}, {timedelta}):
        return pl.Series(values, strict=False)
    # As text, a decimal is still read as a number, and keeps every digit as a key.
    return pl.Series(list(map(_text, values)), dtype=pl.String)


def _text(value: Any) -> str | None:
    if isinstance(value, bytes | memoryview):
        return spelled_bytes(bytes(value[:_LONGEST_ID]))
    return None if value is None else as_text(value)


def _joined(parts: Sequence[pl.Series]) -> pl.Series:
    """The batches of one column, whose types may differ."""
    types = {part.dtype for part in parts if part.count()}
    if len(types) > 1 and not types <= {pl.Int64, pl.Float64}:
        parts = [pl.Series(list(map(_text, part.to_list())), dtype=pl.String) for part in parts]
    elif types:
        parts = [part if part.count() else pl.repeat(None, len(part), eager=True) for part in parts]
    frames = [part.to_frame("values") for part in parts]
    return pl.concat(frames, how="vertical_relaxed", rechunk=True).to_series()


def _equals(connection: Any, declared: list[Key], key: Key, place: int) -> dict[str, str] | None:
    """The key's values that match an id of another spelling, with that id.

    The database is asked, since it alone knows the collation of each column.
    """
    from sqlalchemy import exc, select

    def gist(each: Key) -> list[str]:  # SQLite lets a key be declared in any letter case.
        return [name.lower() for name in (each.table, each.parent, *each.columns)]

    if gist(key) not in map(gist, declared):
        return None
    ids = _named(key.parent, *key.parent_columns).alias().c
    values = _named(key.table, *key.columns).alias().c
    # SQLite takes the collation from the left side, and PostgreSQL from the one that has any.
    query = select(values[place], ids[place]).where(*map(eq, ids, values))
    with suppress(exc.DBAPIError), _undone_on_error(connection):
        pairs = connection.execute(query.execution_options(yield_per=_BATCH))
        return {str(_text(value)): str(_text(own)) for value, own in pairs if value != own}
    return None
