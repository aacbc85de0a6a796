"""Dated examples: deciding whether each row sees only its past, and turning dates into ages."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Vector
from graphgoblin.io import names
from graphgoblin.io.log import Log
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.raw import RawDatabase, RawRelation
from graphgoblin.io.related.catalog import split
from graphgoblin.io.roles import Labelled
from graphgoblin.io.schema import Schema
from graphgoblin.io.table import InputTable
from graphgoblin.io.times import (
    REWRITTEN,
    holds_dates,
    holds_years,
    parent_keys,
    seconds_in,
    span,
    tell_times,
    with_times,
)
from graphgoblin.wording import duration, option

_STRAYS = 0.02
"""The share of rows that may lie on the wrong side of a date."""
_BOTH_SIDES = 0.1
"""With this share of linked rows on each side of a date, the date's meaning is in doubt."""


def dated(found: Labelled, options: ReadOptions, fitted: Schema | None, log: Log) -> Labelled:
    """If each example is to see only what came before it, date the rows and set a `horizon`."""
    if options.time is False or (fitted and fitted.horizon is None):
        if options.horizon is not None:
            raise InputError(f"{option('horizon')} is for dated examples. Give {option('time')}.")
        return found
    database, labelled = _with_own_times(found, options, fitted, log), found.labels.labelled
    own, horizon = database.tables[0], fitted.horizon if fitted else 0.0
    is_asked = bool(fitted) or options.time is not None or options.horizon is not None
    if own.time is None and is_asked:
        raise InputError(
            f"Nothing dates the rows of {own.name}. Give {option('time')} one of their columns, or "
            "one of a table that they refer to, as TABLE.COLUMN."
        )
    if own.time is None or (options.group is not None and not is_asked):
        return found
    if not is_asked and not _is_about_later_rows(database, labelled, log):
        return found
    horizon = horizon if options.horizon is None else span(options.horizon, "horizon")
    tell_times(database, log)
    known = f", and from labels {duration(horizon)} after theirs" if horizon else ""
    log.notes.append(f"Each row is answered from what came before its own date{known}.")
    times = np.where(np.isinf(own.time), np.nan, own.time) if found.times is None else found.times
    return replace(found, database=with_ages(database, horizon, log), times=times)


def with_ages(database: RawDatabase, horizon: float | None, log: Log) -> RawDatabase:
    """Move the columns of dates out of the features and into `dates`, to be read as ages."""
    dating, tables = database.schema.times or {}, []
    for table in database.tables:
        columns, dates = _without_dates(table.columns, dating.get(table.name), log)
        tables.append(replace(table, columns=columns, dates=dates))
    relations = list(database.relations)
    for place, each in enumerate(relations):
        if each.columns:
            (rest,), _ = _without_dates([each.columns], dating.get(each.kind), log)
            relations[place] = replace(each, edges=replace(each.listed, attributes=rest.frame))
    return RawDatabase(replace(database.schema, horizon=horizon), tables, relations)


def _without_dates(
    tables: Sequence[InputTable], dating: str | None, log: Log
) -> tuple[list[InputTable], dict[str, Vector]]:
    """The tables without their dates, and those dates in seconds.

    A date that is overwritten, such as that of the last visit, would leak, and is dropped.
    """
    rest, dates = [], {}
    for table in tables:
        found = [one for one in table.frame if holds_dates(one) or holds_years(one)]
        for column in found:
            is_read = column.name != dating and not REWRITTEN & {*names.words(column.name)}
            if is_read and (seconds := seconds_in(column)):
                dates[column.name] = seconds[0]
            if column.name != dating:
                use = "date, as an age" if is_read else "left out: a date that is overwritten"
                log.used(table.name, column.name, use)
        dropped = {dating or "", *(column.name for column in found)}
        rest.append(replace(table, frame=table.frame.drop(dropped, strict=False)))
    return rest, dates


def _with_own_times(
    found: Labelled, options: ReadOptions, fitted: Schema | None, log: Log
) -> RawDatabase:
    """Date the target's rows. `Tables` are dated already, unless `time` names another column."""
    database = found.database
    own = database.tables[0]
    given = dict((fitted or database.schema).times or {})
    if found.time is not None:
        cells = pl.DataFrame([found.time]) if own.cells is None else own.cells
        database = database.with_target(cells=cells)
        given[own.name] = found.time.name
    elif options.time is not None:
        table, column = split(options.time, (each.name for each in database.schema.tables))
        given |= {own.name: None, str(table): column}
    elif database.schema.tables or (
        not fitted and not any(holds_dates(one) for each in own.columns for one in each.frame)
    ):
        return database
    return with_times(database, given, log)


def _is_about_later_rows(database: RawDatabase, labelled: Indices, log: Log) -> bool:
    """Whether the rows to predict come after the labelled ones.

    If every row has a label and linked rows lie on both sides of its date, that cannot be told, and
    is an error.
    """
    own = database.tables[0]
    assert own.time is not None
    is_labelled = np.zeros(own.size, bool)
    is_labelled[labelled] = True
    known, asked = (own.time[rows & (own.time < np.inf)] for rows in (is_labelled, ~is_labelled))
    if len(known) < max(len(labelled) / 2, 1):
        return False
    if len(asked):
        last = np.quantile(known, 1 - _STRAYS, method="lower")
        if np.quantile(asked, _STRAYS, method="higher") < last or np.median(asked) <= last:
            return False
    for title, earlier, later in _linked_rows(database):
        on_each_side = min(earlier[labelled].sum(), later[labelled].sum())
        if not len(asked) and on_each_side > _BOTH_SIDES * (earlier + later)[labelled].sum():
            raise InputError(
                f"Rows of {title} are dated both before and after the date of their row of "
                f"{own.name}, and every row has a label. Cannot tell whether the rows to come "
                f"will have such later rows. If not, give {option('time')} the column of that "
                "date; if so, give it False."
            )
        # Such a date is a start, as of an account, and the rows to predict lack nothing after it.
        has_as_many = len(asked) and later[~is_labelled].mean() >= 0.75 * later[labelled].mean() > 0
        if has_as_many and earlier.sum() <= _STRAYS * later.sum():
            return False
    if len(asked):
        log.notes.append(
            "The rows to predict come after the labelled ones. To use later rows as evidence all "
            f"the same, give {option('time')} False."
        )
    return bool(len(asked))


def _linked_rows(database: RawDatabase) -> list[tuple[str, Vector, Vector]]:
    """For each dated table that refers to the examples or their parents: its name, and two counts.

    The counts are, for each example, its rows there from before its date and from after it.
    """
    own, found = database.tables[0], []
    assert own.time is not None
    everyone: Indices = np.arange(own.size)
    anchors = [(own.name, everyone, everyone)]
    for key in parent_keys(database, own.name):
        anchors.append((key.target, key.listed.sources, key.listed.targets))
    for table, examples, rows in anchors:
        for each in database.relations:
            if (dated := _dated_ends(database, each, table)) is None:
                continue
            title, owners, times = dated
            # One sorted key, of the owner and then the rank of the time, serves all the searches.
            distinct, ranks = np.unique(times, return_inverse=True)
            keys = np.sort(owners * np.int64(len(distinct)) + ranks)
            dates, first = own.time[examples], rows * np.int64(len(distinct))
            low, high = keys.searchsorted(first), keys.searchsorted(first + len(distinct))
            left = keys.searchsorted(first + distinct.searchsorted(dates, "left"))
            right = keys.searchsorted(first + distinct.searchsorted(dates, "right"))
            earlier = np.bincount(examples, left - low, own.size)
            found.append((title, earlier, np.bincount(examples, high - right, own.size)))
    return found


def _dated_ends(
    database: RawDatabase, relation: RawRelation, table: str
) -> tuple[str, Indices, Vector] | None:
    """For dated rows that refer to `table`: their table's name, their rows there, their times."""
    edges = relation.listed
    if relation.time is not None and table in relation.ends:
        owners = edges.sources if relation.source == table else edges.targets
        return relation.kind, owners, relation.time
    child = database.table(relation.source)
    has_own = (database.schema.times or {}).get(child.name)
    if relation.target != table or child is database.tables[0] or child.time is None or not has_own:
        return None
    return child.name, edges.targets, child.time[edges.sources]
