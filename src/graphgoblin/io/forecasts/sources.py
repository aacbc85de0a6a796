"""The database of a forecast and the way from the rows of its outcome to those asked about."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.graph import Indices
from graphgoblin.graph.database import DAY
from graphgoblin.io.forecasts.outcome import Outcome
from graphgoblin.io.log import Log
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.own_table import OwnTable
from graphgoblin.io.raw import RawDatabase, RawRelation
from graphgoblin.io.related.catalog import KEYS, Catalog, find, require, split
from graphgoblin.io.related.linking import from_tables
from graphgoblin.io.related.matching import key_values
from graphgoblin.io.related.naming import short_name
from graphgoblin.io.related.planning import read_frames
from graphgoblin.io.related.tables import Tables, as_tables, with_catalog
from graphgoblin.io.schema import Question, Schema
from graphgoblin.io.table import InputTable
from graphgoblin.io.times import with_times
from graphgoblin.wording import listed, option, shown


def read_history(
    source: Any,
    question: Question,
    outcome: Outcome,
    options: ReadOptions,
    fitted: Schema | None,
    log: Log,
) -> tuple[RawDatabase, OwnTable]:
    """Read the tables. The first is the one to answer for, and none is read as a link table."""
    given = _as_tables(source, question.each, outcome)
    tables, each, ids = _with_each(given, question.each, outcome, options, log)
    fitted = fitted and replace(fitted, target=each)
    reading = replace(options, label=f"{each}.", each=each, time=None, names=None)
    found = from_tables(tables, {}, reading, fitted, log)
    first, rows = found.database.tables[0], found.nodes.tables.get("own")
    columns = InputTable(each, pl.DataFrame(rows.in_order(first.ids, rows.others) if rows else []))
    database = found.database.with_target(columns=[columns])
    if options.time:
        table, column = split(options.time, (one.name for one in database.tables))
        table = table or (ids[0] if ids else outcome_table(database, outcome))
        database = with_times(database, {**(database.schema.times or {}), table: column}, log)
    own = found.own
    if ids:
        own = replace(OwnTable.of(ids[1:], given, ids[0], options), inputs=own.inputs)
    if ids is None or (events := database.table(ids[0])).time is None:
        return database, own
    # An id that has no table of its own exists from its first event.
    key = next(one for one in database.relations if one.ends == (ids[0], each))
    firsts = np.full(first.size, np.inf)
    np.minimum.at(firsts, key.listed.targets, events.time[key.listed.sources])
    return database.with_target(time=firsts), own


def outcome_table(database: RawDatabase, outcome: Outcome) -> str:
    frames = {one.name: one.cells.columns for one in database.tables if one.cells is not None}
    dated = [name for name in frames if name != database.tables[0].name]
    if len(dated) > 1:
        dated = [name for name in dated if database.table(name).time is not None]
    return outcome.table(frames, dated)  # type: ignore[arg-type]


def just_after_the_last_fact(database: RawDatabase) -> float:
    """Where all dates are whole days, the next day."""
    times = [one.time[one.time < np.inf] for one in database.tables if one.time is not None]
    last = max((each.max() for each in times if len(each)), default=0.0)
    is_daily = all(not (each[each > last - 30 * DAY] % DAY).any() for each in times)
    return float(last + DAY if is_daily else np.floor(last) + 1)


def owners(database: RawDatabase, table: str, via: str | None) -> Indices:
    """For each row of `table`, the row of the first table that its keys lead to, or −1."""
    rows: Indices = np.arange(database.table(table).size)
    for key in shortest_way(database, table, via):
        rows = key.parents(database.table(key.source).size + 1)[rows]  # The last one keeps −1.
    return rows


def shortest_way(database: RawDatabase, table: str, via: str | None) -> list[RawRelation]:
    each, keys = database.tables[0].name, [one.origin for one in database.relations]
    if via is not None:
        via = find(f"{table}.{via}", keys) or require(via, keys, "key", "the tables")
    ways: list[list[RawRelation]] = [[]]
    while ways := [
        [*way, key]
        for way in ways[:1000]
        for key in database.relations
        if key.source == (way[-1].target if way else table) and key not in way
    ]:
        found = [way for way in ways if way[-1].target == each]
        found = [way for way in found if via is None or via in (key.origin for key in way)]
        if len(found) == 1:
            return found[0]
        if found:
            shared = set.intersection(*map(set, found))
            rivals = sorted({key.origin for way in found for key in way if key not in shared})
            raise InputError(
                f"Several keys lead from {table} to {each}. Give {option('via')} one of: "
                f"{listed(rivals)}."
            )
    raise InputError(
        f"No keys lead from {table} to {each}{f' by {via}' if via else ''}, so the outcome has no "
        f"way to them. Take it of a table that refers to {each}, or name a key with {KEYS}."
    )


def _as_tables(source: Any, each: str, outcome: Outcome) -> Tables:
    """One table of events goes by the name that the outcome gives it, or by its file's."""
    if isinstance(tables := as_tables(source, label=f"{each}."), Tables):
        return tables
    name = Path(source).name.partition(".")[0] if isinstance(source, str | PathLike) else "events"
    return Tables({(*outcome.tables, name)[0]: source})


def _with_each(
    tables: Tables, each: str, outcome: Outcome, options: ReadOptions, log: Log
) -> tuple[Tables, str, tuple[str, str] | None]:
    """The tables, and the name of the one to answer for.

    If `each` names a column of ids, a table is made of them, and the third value is the table and
    the column that they came from.
    """

    def found(catalog: Catalog) -> tuple[Tables, str, tuple[str, str] | None]:
        if name := find(each, catalog.readers):
            return tables, name, None
        table, column = split(each, catalog.readers)
        table = table or find((*outcome.tables, "")[0], catalog.readers)
        table = table or (next(iter(catalog.readers)) if len(catalog.readers) == 1 else None)
        frame = catalog.readers[table].without([]) if table else pl.DataFrame()
        if table is None or (name := find(column, frame.columns)) is None:
            choices = [*catalog.readers, *frame.columns][len(catalog.readers) == 1 :]
            raise InputError(
                f"There is no table or column {shown(each)} to answer for. Give {option('each')} "
                f"one of: {listed(choices, 30)}."
            )
        ignored = {find(path, catalog.readers) or "" for path in options.ignore} - {table}
        frames = dict.fromkeys(filter(None, ignored), pl.DataFrame())
        frames |= read_frames(catalog, {table}, ignored, {}, log)
        title = short_name(name) if short_name(name) not in frames else f"each {name}"
        is_known = key_values(frame, (name,)).is_not_null()
        frames[title] = frame[name].filter(is_known).unique(maintain_order=True).to_frame("id")
        keys: Mapping[str, str] = {
            str(k.title): f"{k.parent}.{'+'.join(k.parent_columns)}"
            for k in catalog.keys
            if {k.table, k.parent} <= frames.keys() - ignored
        }
        keys = {**keys, **(tables.keys or {}), f"{table}.{name}": f"{title}.id"}
        return Tables(frames, keys, tables.times), title, (table, name)

    return with_catalog(tables, found, options, log)
