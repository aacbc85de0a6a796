"""When each row came to be, in seconds since 1970, and spans of time in seconds."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.caveats import Concern
from graphgoblin.encoders.parsing import with_gaps
from graphgoblin.encoders.reading import recognise
from graphgoblin.errors import InputError
from graphgoblin.graph import Vector
from graphgoblin.graph.database import DAY
from graphgoblin.io import names
from graphgoblin.io.log import Log
from graphgoblin.io.raw import RawDatabase, RawRelation, RawTable
from graphgoblin.io.related.catalog import require
from graphgoblin.io.table import InputTable
from graphgoblin.io.values import as_texts
from graphgoblin.wording import counted, option, shown

TIMES = "--times TABLE=COLUMN (times= of Tables in Python)"
PLANNED = {"expiry", "expires", "expiration", "due", "until", "deadline", "maturity", "renewal"}
PLANNED |= {"expire", "scheduled", "planned", "expected", "valid"}
"""Words for a date that is known before it comes."""
REWRITTEN = {"last", "latest", "updated", "update", "modified", "edited", "changed", "next"}
"""Words for a date that is overwritten as time goes on."""
_NO_START = PLANNED | REWRITTEN | {"birth", "birthday", "birthdate", "born", "dob", "death", "died"}
_NO_START |= {"end", "ended", "ends", "closed", "cancelled", "canceled", "deleted", "churned"}
"""Words for a date that does not say when its row came to be."""
_CLOCKS = {"time", "timestamp", "date", "datetime", "ts", "at", "epoch", "unix", "utc", "created"}
_YEARS = {"year", "yr", "yob", "season", "born", "built", "founded", "since"}
_USUAL = ("asof", "asofdate", "snapshot", "snapshotdate", "timestamp", "datetime", "time", "date")
_UNITS = {"s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hour": 3600}
_UNITS |= {"d": 86400, "day": 86400, "w": 604800, "week": 604800, "y": 31536000, "year": 31536000}
_UNITS |= {"mo": 2592000, "month": 2592000}
_SPAN = re.compile(r"(\d+\.?\d*|\.\d+)\s*([a-z]+?)s?")
_UNIX = 1e8
"""A smaller number is no Unix time, which would be before 1973."""


def span(value: Any, flag: str) -> float:
    """The seconds in "30d", "2 weeks" or a `timedelta`. A month has 30 days and a year 365."""
    seconds = 0.0
    if isinstance(value, np.timedelta64):
        seconds = value.astype("m8[us]").astype(float) / 1e6
    elif isinstance(value, timedelta):
        seconds = value.total_seconds()
    elif match := _SPAN.fullmatch(str(value).strip().lower()):
        seconds = float(match[1]) * _UNITS.get(match[2], 0)
    if not seconds > 0:
        raise InputError(
            f"Cannot read {shown(value)} as a span of time. Give {option(flag)} a positive number "
            "and a unit, such as 12h, 30d, 2w, 6mo or 1y."
        )
    return seconds


def moment(value: Any, flag: str) -> float:
    """One date, in any form that a column may have."""
    if isinstance(value, np.datetime64):
        value = value.astype("M8[us]").item()
    seconds = seconds_in(pl.Series([value.isoformat() if isinstance(value, date) else str(value)]))
    if seconds is None or np.isnan(seconds[0][0]):
        raise InputError(
            f"Cannot read {shown(value)} as a date. Give {option(flag)} one such as 2024-01-31."
        )
    return float(seconds[0][0])


def read_times(column: pl.Series, table: str, log: Log, flag: str = TIMES) -> Vector:
    """The column in seconds, with NaN for a gap. Any other cell that is no date is an error."""
    where = f"The column {shown(column.name)} of {table}"
    if (found := seconds_in(column)) is None:
        raise InputError(
            f"{where} holds no dates, times or numbers. Give {flag} one that does, with dates such "
            "as 2024-01-31."
        )
    seconds, doubt = found
    if "cannot be read" in doubt:
        raise InputError(f"{where} {doubt}. Correct or empty those cells.")
    if doubt:
        log.warn(Concern.ODD_VALUES, f"{where} {doubt}. Check it.", f"{table}.{column.name}")
    return seconds


def holds_dates(column: pl.Series) -> bool:
    """Whether its first values are dates. Numbers count only under a name such as "timestamp"."""
    if column.dtype in (pl.Date, pl.Datetime):
        return True
    is_named = bool(_CLOCKS & {*names.words(column.name)})
    is_text = column.dtype in (pl.String, pl.Categorical, pl.Object)
    if not (is_text or (is_named and column.dtype.is_numeric())):
        return False
    first = (column if column.has_nulls() else column.head(100)).drop_nulls().head(100)
    if column.dtype == pl.Object:
        return any(isinstance(cell, date) for cell in first)
    if not is_named and not first.cast(pl.String).str.contains(r"\d[-/ .Q]\w+[-/ .,]|\d-\d").any():
        return False
    if not (found := recognise(first)) or not found[1].values.count():
        return False
    if found[0].content != "number":
        return found[0].content == "date"
    numbers = found[1].values.drop_nulls().to_numpy()
    return is_named and (numbers.min() >= 3 * _UNIX or _are_digits_of_days(numbers))


def holds_years(column: pl.Series) -> bool:
    """Whether it has such numbers as 1987, under a name such as "year" or "built"."""
    if not _YEARS & {*names.words(column.name)} or column.dtype.is_nested():
        return False
    first = column.drop_nulls().head(1000).cast(pl.Float64, strict=False).drop_nans().drop_nulls()
    return len(first) > 0 and bool(first.is_between(1800, 2100).all())


def with_times(database: RawDatabase, given: Mapping[str, Any], log: Log) -> RawDatabase:
    """Date each row: by the column that is `given` or inferred, or else by the row's parents.

    A table for which None is given has no such column. The schema keeps the choices.
    """
    edges = [each for each in database.relations if each.columns]
    holders: list[RawTable | RawRelation] = [*database.tables, *edges]
    titles, chosen, dated = [_title(each) for each in holders], {}, {}
    given = {require(name, titles, "table", "the tables"): given[name] for name in given}
    for holder, title in zip(holders, titles, strict=True):
        columns = {cells.name: cells for table in _cells(holder) for cells in table.frame}
        name = time = None
        if given.get(title):
            name = require(given[title], columns, "column", f"the table {title}")
            time = read_times(columns[name], title, log)
        elif title not in given and (column := _dating(list(columns.values()))) is not None:
            # Its stray cells count as gaps, as the task may turn out to need no dates.
            name, time = (column.name, found[0]) if (found := seconds_in(column)) else (None, None)
        chosen[title], dated[holder] = name, replace(holder, time=time)
    return _inherited(
        RawDatabase(
            replace(database.schema, times=chosen),
            [dated.get(each, each) for each in database.tables],  # type: ignore[misc]
            [dated.get(each, each) for each in database.relations],  # type: ignore[misc]
        )
    )


def tell_times(database: RawDatabase, log: Log) -> None:
    """Note which columns date the rows, and refuse unreadable dates. Call it once dates matter."""
    columns = database.schema.times or {}
    said = [f"{table}.{column}" for table, column in columns.items() if column]
    heirs = [each.name for each in database.tables if each.time is not None]
    heirs = [name for name in heirs if not columns.get(name)]
    log.notes.append(
        f"Rows are dated by {', '.join(said)}"
        + (f", and those of {', '.join(heirs)} by the rows that they refer to" if heirs else "")
        + f". Correct that with {TIMES}."
    )
    holders: list[RawTable | RawRelation] = [*database.tables, *database.relations]
    for holder in holders:
        name = columns.get(title := _title(holder))
        for table in (each for each in _cells(holder) if name in each.frame.columns):
            read_times(table.frame[str(name)], title, log)
            log.used(table.name, str(name), "dates its rows")
        if holder.time is not None and (count := np.isposinf(holder.time).sum()):
            log.warn(
                Concern.LOST_ROWS,
                f"There is no date for {counted(count, 'row')} of {title}. Those could be of any "
                "time, and were left out. Fill their dates in.",
                title,
            )


def parent_keys(database: RawDatabase, table: str) -> Iterator[RawRelation]:
    """The relations by which a row of `table` refers to at most one row of another."""
    for each in database.relations:
        leads_out = each.source == table != each.target
        if leads_out and (np.diff(each.listed.sources) > 0).all():
            yield each


def _inherited(database: RawDatabase) -> RawDatabase:
    """Fill in missing dates from related rows.

    A table without dates takes the latest of each row's parents. A gap that remains takes the date
    of the first row that refers to it.
    """
    times = {each.name: each.time for each in database.tables}
    sizes = {each.name: each.size for each in database.tables}
    own = {name for name in times if times[name] is not None}
    if not own and all(each.time is None for each in database.relations):
        return database
    keys = {name: list(parent_keys(database, name)) for name in times}
    done: set[str] = set()

    def inherit(name: str) -> None:
        done.add(name)
        if (mine := times[name]) is not None and not np.isnan(mine).any():
            return
        latest = np.full(sizes[name], np.nan)
        for key in keys[name]:
            if key.target not in done:
                inherit(key.target)
            if (theirs := times[key.target]) is not None:
                rows = key.listed.sources
                latest[rows] = np.fmax(latest[rows], theirs[key.listed.targets])
        if mine is None:
            times[name] = None if np.isnan(latest).all() else latest
        # A line is as old as its order. An order is not as old as its customer, and would leak.
        elif np.count_nonzero(mine - latest > DAY) <= np.isfinite(mine).sum() / 2:
            times[name] = np.where(np.isnan(mine), latest, mine)

    for name in times:
        inherit(name)
    for name, mine in times.items():
        if mine is not None and np.isnan(mine).any():
            first = np.full(len(mine), np.inf)  # It was there when a row first referred to it.
            for each in database.relations:
                edges = each.listed
                if each.time is not None and each.source == name:
                    np.fmin.at(first, edges.sources, each.time)
                if each.target == name and (each.time is not None or each.source in own):
                    theirs = times[each.source][edges.sources] if each.time is None else each.time  # type: ignore[index]
                    np.fmin.at(first, edges.targets, theirs)
            times[name] = np.where(np.isnan(mine), first, mine)
    return replace(
        database,
        tables=[replace(each, time=times[each.name]) for each in database.tables],
        relations=[
            each if each.time is None else replace(each, time=np.fmin(each.time, np.inf))
            for each in database.relations
        ],
    )


def _dating(columns: Sequence[pl.Series]) -> pl.Series | None:
    """The column that dates the rows: one with a usual name, or else the one of earliest dates."""
    found = [
        column
        for column in columns
        if not _NO_START & {*names.words(column.name), names.plain(column.name)}
        if column.count() > len(column) / 2 and holds_dates(column)
    ]
    usual = [each for name in _USUAL for each in found if names.plain(each.name) == name]
    if usual or len(found) < 2:
        return next(iter(usual or found), None)
    firsts = (seconds_in(each.head(1000)) for each in found)
    return found[np.argmin([np.nanmedian(each[0]) if each else np.inf for each in firsts])]


def seconds_in(column: pl.Series) -> tuple[Vector, str] | None:
    """The column in seconds, and any doubt to warn of. None if it holds no dates or numbers."""
    if column.dtype == pl.Object:
        column = as_texts(column)
    if column.count() == 0:
        return np.full(len(column), np.nan), ""
    is_text = column.dtype in (pl.String, pl.Categorical, pl.Enum)
    column = column.cast(pl.String) if is_text else column
    cells = column.drop_nulls().unique(maintain_order=True) if is_text else column
    found = recognise(with_gaps(cells) if is_text else cells)
    if found is None or found[0].content in ("text", "list") or not found[1].values.count():
        return None
    values = found[1].values.cast(pl.Float64, strict=False)  # Months such as 01 are read as codes.
    if found[0].content != "date":
        values = pl.Series(_from_numbers(values.to_numpy()))
    values = column.replace_strict(cells, values, default=None) if is_text else values
    return values.to_numpy(), found[1].doubt


def _from_numbers(numbers: Vector) -> Vector:
    """Seconds from Unix times in any unit, days as in 20240131, years, or else counts of days."""
    present = numbers[np.isfinite(numbers)]
    if (size := np.median(np.abs(present))) >= _UNIX:
        return numbers / 1000.0 ** np.floor(np.log10(size / _UNIX) / 3)
    whole = np.nan_to_num(numbers, nan=present[0]).astype(np.int64)
    if _are_digits_of_days(present):
        months = (12 * (whole // 10_000 - 1970) + whole // 100 % 100 - 1).astype("M8[M]")
        days = months.astype("M8[D]").astype(float) + numbers % 100 - 1
    elif 1800 <= size <= 2100 and present.min() >= 1000 and present.max() <= 2100:
        days = (whole - 1970).astype("M8[Y]").astype("M8[D]").astype(float) + numbers % 1 * 365
    else:
        days = numbers
    return DAY * days


def _are_digits_of_days(numbers: Vector) -> bool:
    in_range = (numbers > 18e6) & (numbers < 21e6)
    return bool(np.all(in_range & (numbers // 100 % 100 <= 12) & (numbers % 100 <= 31)))


def _cells(holder: RawTable | RawRelation) -> Sequence[InputTable]:
    if isinstance(holder, RawRelation):
        return [holder.columns]
    return holder.columns if holder.cells is None else [InputTable(holder.name, holder.cells)]


def _title(holder: RawTable | RawRelation) -> str:
    return holder.name if isinstance(holder, RawTable) else holder.kind
