"""Answers as a table of a database, written in one transaction."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from secrets import token_hex
from typing import Any

import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.io.related import databases
from graphgoblin.io.writing import flat, spelled, without_objects
from graphgoblin.wording import option, shown

_SQLITE_ENDINGS = (".db", ".sqlite", ".sqlite3")
_BATCH = 20_000


@dataclass(frozen=True, eq=False)
class AnswerRows:
    """What a table is to hold."""

    frame: pl.DataFrame
    keys: tuple[str, ...]
    inputs: Collection[str] = ()
    """The names of the tables that the answers were made from."""
    types: Mapping[str, Any] = field(default_factory=dict)
    """The types that some columns have in the database that they came from."""
    dialect: str | None = None
    """That database's. In any other, a type follows from the values."""


@dataclass(frozen=True, eq=False)
class Destination:
    url: Any = field(repr=False)
    name: str
    """The database's, without its password."""
    table: str
    replace: bool

    @classmethod
    def of(cls, output: Any, table: str | None, replace: bool) -> "Destination | None":
        """None if the output is a file, or there is none."""
        if hasattr(output, "render_as_string"):  # SQLAlchemy's URL.
            output = output.render_as_string(hide_password=False)
        is_url = databases.is_url(output)
        path = None if is_url or output is None else Path(output).expanduser()
        is_file = path is not None and os.path.isfile(path)  # noqa: PTH113, as Path's may fail
        is_sqlite = path is not None and (
            path.suffix.lower() in _SQLITE_ENDINGS or (is_file and databases.is_sqlite(path))
        )
        if not (is_url or is_sqlite):
            if table is not None or replace:
                raise InputError(
                    f"{option('table' if table is not None else 'replace')} is for a database. "
                    "Give its URL or its SQLite file as the output."
                )
            return None
        name = databases.without_secrets(output) if path is None else path.name
        if not isinstance(table, str) or not table.strip():
            raise InputError(f"To write to the database {name}, name a table: {option('table')}.")
        url = databases.parsed(path or output, name)
        if url.get_backend_name() == "sqlite" and url.database in (None, "", ":memory:"):
            raise InputError(f"{name} is in memory, and would be lost. Give a SQLite file.")
        return cls(url, name, table, bool(replace))

    def check(self) -> None:
        """Refuse, before any work, a database that is out of reach or a table that is taken."""
        path = Path(self.url.database or "").expanduser()
        if self.url.get_backend_name() != "sqlite" or path.exists() or not path.parent.is_dir():
            self._in_transaction(lambda connection: self._existing(connection, ()))

    def write(self, rows: AnswerRows, before_commit: Callable[[], object]) -> None:
        def fill(connection: Any) -> None:
            from sqlalchemy import Column, MetaData, Table, quoted_name

            frame = flat(without_objects(rows.frame))
            frame = spelled(frame) if connection.dialect.name == "sqlite" else frame
            name = self._emptied(connection, rows, frame)
            # Without types, values go as they are, and the database casts text such as a UUID's.
            keys = [f"c{place}" for place in range(frame.width)]
            columns: Any = (
                Column(quoted_name(title, True), key=key)
                for title, key in zip(frame.columns, keys, strict=True)
            )
            insert = Table(quoted_name(name, True), MetaData(), *columns).insert()
            for batch in frame.iter_slices(_BATCH):
                connection.execute(
                    insert, [dict(zip(keys, row, strict=True)) for row in batch.rows()]
                )
            before_commit()

        self._in_transaction(fill)

    def _in_transaction(self, work: Callable[[Any], object]) -> None:
        import sqlalchemy as sql

        url = self.url
        if is_sqlite := url.get_backend_name() == "sqlite":
            url = url.set(database=os.path.expanduser(url.database))  # noqa: PTH111
        try:
            with sql.create_engine(url, poolclass=sql.NullPool).begin() as connection:
                if is_sqlite:  # Its driver would not start one for a DROP or a CREATE.
                    connection.exec_driver_sql("begin immediate")
                work(connection)
            return
        except (ImportError, sql.exc.SQLAlchemyError) as error:
            fault = databases.fault(error, url)
        # Raised out here, since the driver's own error may quote the URL.
        raise InputError(
            f"Cannot write the table {shown(self.table)} to {self.name}, which is as it was: "
            f"{fault}."
        )

    def _existing(self, connection: Any, inputs: Collection[str]) -> str | None:
        """The table that is to be replaced, if there is one, as the database spells it."""
        from sqlalchemy import inspect

        inspector = inspect(connection)
        spelling = str if connection.dialect.name == "postgresql" else str.lower
        views = inspector.get_view_names()
        taken = {spelling(each): each for each in (*inspector.get_table_names(), *views)}
        if (name := taken.get(spelling(self.table))) is None:
            return None
        if name in views or name.lower() in map(str.lower, inputs):
            what = "a view" if name in views else "an input, and would be lost"
            raise InputError(f"{shown(name)} in {self.name} is {what}. Name another table.")
        if not self.replace:
            raise InputError(
                f"{self.name} has a table {shown(name)} already. Name another, or give "
                "--replace (replace=True in Python)."
            )
        return name

    def _emptied(self, connection: Any, rows: AnswerRows, frame: pl.DataFrame) -> str:
        """Make the table. An earlier one of its kind stays, with its grants, indexes and views."""
        import sqlalchemy as sql

        table = _declared(self.table, rows, frame, connection.dialect.name)
        if (name := self._existing(connection, rows.inputs)) is not None:
            old = sql.Table(sql.quoted_name(name, True), sql.MetaData())
            if databases.is_written(inspector := sql.inspect(connection), name):
                then = [(each["name"], each["type"]) for each in inspector.get_columns(name)]
                now = [(each.name, each.type) for each in table.columns]
                key = inspector.get_pk_constraint(name)["constrained_columns"]
                is_alike = _spelt(then, connection) == _spelt(now, connection)
                if is_alike and key == table.primary_key.columns.keys():
                    connection.execute(old.delete())
                    return name
            old.drop(connection)
        table.create(connection, checkfirst=True)  # It may share a type, such as an enum.
        return self.table


def _declared(name: str, rows: AnswerRows, frame: pl.DataFrame, dialect: str) -> Any:
    """The keys are its primary key if they tell its rows apart."""
    import sqlalchemy as sql

    keys = frame[list(rows.keys)]
    is_primary = dialect in ("sqlite", "postgresql") and not any(map(pl.Series.has_nulls, keys))
    is_primary = is_primary and keys.width > 0 and keys.n_unique() == keys.height
    columns = []
    for cells in rows.frame:
        kind = rows.types.get(cells.name) if dialect == rows.dialect else None
        if kind is None or isinstance(kind, sql.types.NullType) or cells.dtype.is_nested():
            kind = _type_for(cells.dtype)
        is_key = is_primary and cells.name in rows.keys
        title = sql.quoted_name(cells.name, True)
        columns.append(sql.Column(title, kind, primary_key=is_key, autoincrement=False))
    mark = sql.CheckConstraint("1 = 1", name=databases.WRITTEN + token_hex(6))
    return sql.Table(sql.quoted_name(name, True), sql.MetaData(), *columns, mark)


def _type_for(dtype: pl.DataType) -> Any:
    import sqlalchemy as sql

    if isinstance(dtype, pl.Decimal):
        return sql.Numeric(dtype.precision, dtype.scale)
    if isinstance(dtype, pl.Datetime):
        return sql.TIMESTAMP(timezone=dtype.time_zone is not None)
    if dtype.is_numeric():
        return sql.BigInteger() if dtype.is_integer() else sql.Double()
    plain = {pl.Boolean: sql.Boolean, pl.Date: sql.Date, pl.Binary: sql.LargeBinary}
    return plain.get(dtype.base_type(), sql.Text)()


def _spelt(columns: list[tuple[str, Any]], connection: Any) -> list[tuple[str, str]]:
    return [(name, kind.compile(connection.dialect)) for name, kind in columns]
