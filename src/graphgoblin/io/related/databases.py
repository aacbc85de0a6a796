"""A SQLite file or a database server, which is only read. No password leaves this module."""

import re
import sqlite3
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.io.limits import check_memory, check_size
from graphgoblin.io.related.catalog import Catalog, Key

Result = TypeVar("Result")

_BATCH = 100_000
"""This many rows at a time are Python objects."""


def is_url(source: Any) -> bool:
    return isinstance(source, str) and re.match(r"\s*[\w+]+://", source) is not None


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
    url = _parsed(source, name)
    try:
        with _connected(url) as connection:
            return use(_catalog(connection, name))
    except ImportError as error:
        fault = f"its driver is missing. Install the package {error.name or 'that it needs'}"
    except sqlalchemy.exc.SQLAlchemyError as error:
        fault = str(getattr(error, "orig", None) or error).strip().partition("\n")[0].rstrip(".")
        for secret in _secrets(url):
            fault = fault.replace(secret, "***")
        fault += ". Check its address, and that you may read it"
    # Raised out here, since the driver's own error would stay in the chain, and may quote the URL.
    raise InputError(f"Cannot read the database {name}: {fault}.")


def _parsed(source: str | Path, name: str) -> Any:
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
    from sqlalchemy import NullPool, create_engine

    settings: dict[str, Any] = {}
    if url.get_backend_name() == "sqlite":
        address = f"{Path(url.database or '').expanduser().resolve().as_uri()}?mode=ro"
        settings["creator"] = partial(sqlite3.connect, address, uri=True)
    if url.get_backend_name() == "postgresql":
        # One snapshot, so that the keys still match while others write.
        settings["isolation_level"] = "REPEATABLE READ"
        settings["execution_options"] = {"postgresql_readonly": True}
    with create_engine(url, poolclass=NullPool, **settings).connect() as connection:
        yield connection


def _catalog(connection: Any, name: str) -> Catalog:
    from sqlalchemy import exc, inspect

    inspector = inspect(connection)
    tables, views = inspector.get_table_names(), inspector.get_view_names()
    with warnings.catch_warnings(action="ignore", category=exc.SAWarning):
        primary = {
            table: tuple(inspector.get_pk_constraint(table)["constrained_columns"])
            for table in tables
        }
        keys = [
            Key(
                table,
                tuple(key["constrained_columns"]),
                key["referred_table"],
                tuple(key["referred_columns"]),
            )
            for table in tables
            for key in inspector.get_foreign_keys(table)
            if key["referred_schema"] is None
        ]
    readers = {table: partial(_read, connection, table) for table in sorted(tables + views)}
    return Catalog(name, readers, primary, keys, views)


def _read(connection: Any, name: str) -> pl.DataFrame:
    from sqlalchemy import func, quoted_name, select, table, text

    rows = table(quoted_name(name, quote=True))
    height = connection.scalar(select(func.count()).select_from(rows))
    check_size(name, height, "rows")
    # Untyped, since SQLite lets a column hold other values than it declares.
    query = select(text("*")).select_from(rows).execution_options(yield_per=_BATCH)
    with connection.execute(query) as result:
        titles = list(result.keys())
        check_memory(f"The table {name}", 8 * height * len(titles), "Ignore it")
        batches = [
            pl.DataFrame(list(map(_series, titles, zip(*batch, strict=True))))
            for batch in result.partitions()
        ]
    return pl.concat(batches or [pl.DataFrame(schema=titles)], how="vertical_relaxed", rechunk=True)


def _series(name: str, values: Sequence[Any]) -> pl.Series:
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {dict, bytes, memoryview}:
        return pl.repeat(None, len(values), eager=True).alias(name)
    if not kinds <= {bool, int, float, str, list, date, datetime, timedelta}:
        # As text, a decimal is still read as a number, and keeps every digit as a key.
        values = [None if value is None else str(value) for value in values]
    return pl.Series(name, values, strict=False)
