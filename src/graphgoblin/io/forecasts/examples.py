"""A table of examples: each of those asked about at the forecast's date, and at past dates.

At a past date the outcome is known, and is the label. From there on a forecast is a dated task.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.caveats import Concern
from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Vector
from graphgoblin.graph.database import DAY, usual_lull
from graphgoblin.graph.examples import FORECASTS, PREVIOUS
from graphgoblin.io.dating import with_ages
from graphgoblin.io.forecasts.outcome import Outcome
from graphgoblin.io.forecasts.sources import (
    just_after_the_last_fact,
    outcome_table,
    owners,
    read_history,
    shortest_way,
)
from graphgoblin.io.labels import GivenLabels
from graphgoblin.io.log import Log
from graphgoblin.io.network import Edges
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.raw import RawDatabase, RawRelation, RawTable
from graphgoblin.io.roles import Labelled
from graphgoblin.io.schema import Question, Schema
from graphgoblin.io.table import InputTable
from graphgoblin.io.times import TIMES, moment, span, tell_times
from graphgoblin.io.values import as_texts
from graphgoblin.targets import Classes, Numbers
from graphgoblin.wording import counted, day, duration, option, shown

_PERIODS, _WANTED, _MOST = 12, 40_000, 60_000
"""Periods to look back, and examples wanted and allowed.

With fewer examples than are wanted, past dates reach further back and lie closer together.
"""
_RARE = 0.08
"""With a rarer class, four times as many examples are drawn."""
_RECALLED = 6
_YEAR = 364 * DAY
"""In whole weeks, so that the weekdays match."""


@dataclass(frozen=True, eq=False)
class Events:
    """The rows that the outcome counts, in order of time."""

    outcome: Outcome
    entities: RawTable
    owners: Indices
    times: Vector
    values: Vector
    horizon: float
    active: float | None
    _aggregates: dict[float, Vector] = field(default_factory=dict)

    def aggregates(self, start: float) -> Vector:
        """Every entity's aggregate over one horizon from that date."""
        if start not in self._aggregates:
            rows = slice(*self.times.searchsorted([start, start + self.horizon]))
            counts = np.isfinite(self.values[rows])
            parts = self.owners[rows][counts], self.values[rows][counts]
            self._aggregates[start] = self.outcome.aggregate(*parts, self.entities.size)
        return self._aggregates[start]

    def asked(self, date: float) -> Indices:
        """The entities that exist at that date and, if that is wanted, are active."""
        time = self.entities.time
        exists = np.ones(self.entities.size, bool) if time is None else time < date
        if self.active is not None:
            recent = self.owners[slice(*self.times.searchsorted([date - self.active, date]))]
            exists &= np.bincount(recent, minlength=len(exists)) > 0
        return np.flatnonzero(exists)

    def answered(self, date: float) -> Indices:
        """The entities asked about at that date for which the outcome has a value."""
        rows = self.asked(date)
        return rows[~np.isnan(self.aggregates(date)[rows])]

    def recalled(self, date: float, rows: Indices) -> dict[str, Vector]:
        """The outcome in the periods before that date, as columns of those entities' examples."""
        steps = range(1, _RECALLED + 1)
        past = np.array([self.aggregates(date - step * self.horizon)[rows] for step in steps])
        answers = self.outcome.answers(past)
        counts = np.isfinite(answers).sum(axis=0)
        columns = {PREVIOUS: answers[0], "aggregate two periods ago": past[1]}
        columns["aggregate three periods ago"] = past[2]
        divisors = np.where(counts, counts, np.nan)
        columns["mean outcome in six periods"] = np.nansum(answers, 0) / divisors
        is_recorded = self.horizon < _YEAR / 2 and date - _YEAR >= self.times[:1].min(initial=date)
        columns["aggregate a year ago"] = (
            self.aggregates(date - _YEAR)[rows] if is_recorded else np.full(len(rows), np.nan)
        )
        if self.outcome.test:
            return columns | {"aggregate in the last period": past[0]}
        middle = np.sort(past, axis=0)[np.maximum(counts - 1, 0) // 2, np.arange(len(rows))]
        return columns | {
            "median outcome in six periods": middle,
            "greatest outcome in six periods": np.fmax.reduce(past),
        }


def drawn(source: Any, options: ReadOptions, fitted: Schema | None, log: Log) -> Labelled:
    """The history with a table of examples, in which those to forecast come first.

    For a model that was `fitted` before, there are no past examples.
    """
    question, horizon = _question(options, fitted)
    outcome = Outcome.parse(question.outcome)
    database, own = read_history(source, question, outcome, options, fitted, log)
    table = outcome_table(database, outcome)
    shortest_way(database, table, question.via)  # That there is none is the first thing to say.
    if database.table(table).time is None:
        raise InputError(
            f"Nothing dates the rows of {table}. Name its column of dates with {TIMES}."
        )
    tell_times(database, log)
    as_of = None if options.as_of is None else moment(options.as_of, "as_of")
    as_of = just_after_the_last_fact(database) if as_of is None else as_of
    database = database.before(as_of)
    database, history = _history(database, table, outcome, question, horizon)
    if not len(asked := history.asked(as_of)):
        raise InputError(
            f"No row of {question.each} {'is active' if question.active else 'exists'} at "
            f"{day(as_of)}. Give another {option('as_of')}, or a longer span to be active in."
        )
    past = {} if fitted else _past_examples(history, as_of, table, log)
    groups = {as_of: asked} | past
    rows = np.concatenate(list(groups.values()))
    times = np.repeat(list(groups), list(map(len, groups.values())))
    recalled = [pl.DataFrame(history.recalled(*each), nan_to_null=True) for each in groups.items()]
    entities, columns = history.entities, InputTable(FORECASTS, pl.concat(recalled))
    examples = RawTable(FORECASTS, len(rows), entities.ids[rows], [columns], time=times)
    edges = Edges(np.arange(len(rows)), rows, None, directed=True)
    relation = RawRelation(FORECASTS, FORECASTS, entities.name, edges, FORECASTS)
    database, names = _without_names(database, options, log)
    database = with_ages(database, horizon, log)
    schema = replace(database.schema, target=FORECASTS, question=question)
    database = RawDatabase(schema, [examples, *database.tables], [relation, *database.relations])
    labels = _labels(history, past, len(asked))
    names = None if names is None else names[rows]
    return Labelled(database, labels, None, names, None, None, own=own)


def _question(options: ReadOptions, fitted: Schema | None) -> tuple[Question, float]:
    if fitted and fitted.question and fitted.horizon:
        return fitted.question, fitted.horizon
    wanted = {"each": "customers", "outcome": "'COUNT(orders.*) = 0'", "horizon": "30d"}
    for name, example in wanted.items():
        if getattr(options, name) is None:
            raise InputError(f"A forecast needs {option(name)}, such as {example}.")
    active = None if options.active is None else span(options.active, "active")
    question = Question(str(options.each), str(options.outcome), options.via, active)
    return question, span(options.horizon, "horizon")


def _history(
    database: RawDatabase, name: str, outcome: Outcome, question: Question, horizon: float
) -> tuple[RawDatabase, Events]:
    """The database and the outcome's events.

    The outcome's table gains a column of what each row adds to it, unless a column says that
    already.
    """
    table = database.table(name)
    assert table.cells is not None
    assert table.time is not None
    values, owned = outcome.values(table.cells, name), owners(database, name, question.via)
    rows = np.flatnonzero(owned >= 0)
    rows = rows[np.argsort(table.time[rows], kind="stable")]
    parts = owned[rows], table.time[rows], values[rows], horizon, question.active
    is_test = outcome.test and outcome.function in ("MIN", "MAX")
    is_bare = outcome.value is None or outcome.value.meta.is_column()
    if is_test or outcome.filter is not None or not is_bare:
        brought = outcome.answers(values) if is_test else values
        brought = np.isfinite(values) if outcome.distinct else brought
        brought = np.nan_to_num(brought) if outcome.function in ("COUNT", "SUM") else brought
        column = pl.Series("part in the outcome", brought.astype(float), nan_to_null=True)
        frame = pl.DataFrame([*table.columns[0].frame, column])
        database = database.with_table(replace(table, columns=[InputTable(name, frame)]))
    return database, Events(outcome, database.tables[0], *parts)


def _past_examples(history: Events, as_of: float, table: str, log: Log) -> dict[float, Indices]:
    """The entities at each past date whose whole horizon is on record."""
    times, horizon = history.times, history.horizon
    start, end = (times[0], times[-1]) if len(times) else (as_of, as_of)
    if as_of - end <= max(usual_lull(times), DAY * (end % DAY == 0), horizon / 50):
        end = as_of
    else:
        log.warn(
            Concern.STALE,
            f"The last row of {table} is of {day(end)}, well before {day(as_of)}. The time since "
            "was taken for unrecorded and was not learnt from. Check that the data is up to date.",
            table,
        )
    if end - start < 1.5 * horizon:
        raise InputError(
            f"The history of {table} spans {duration(end - start)} before {day(as_of)}, which is "
            f"too short: it must be half as long again as the horizon of {duration(horizon)}. Give "
            f"a shorter {option('horizon')}, or more history."
        )
    whole = int((end - start) / horizon - 0.5)
    each = max(len(history.answered(end - horizon)), 1)
    periods = min(whole, int(np.clip(_WANTED // each, _PERIODS, 3 * _PERIODS)))
    # Dates in each period.
    parts = min(-(-_WANTED // (periods * each)), 3) if periods > 1 else 1
    offsets = np.arange(parts) * horizon / parts
    offsets = offsets // DAY * DAY if horizon >= parts * DAY else offsets
    dates = (end - horizon * np.arange(1, periods + 1)[:, None] - offsets).ravel()
    found = {date: history.answered(date) for date in dates.tolist() if date >= start + horizon / 2}
    answers = np.concatenate(
        [history.outcome.answers(history.aggregates(d)[found[d]]) for d in found]
    )
    if len(np.unique(answers)) < 2:
        raise InputError(
            f"The outcome {shown(history.outcome.text)} never varies: at every past date "
            f"it is {f'always {answers[0]:g}' if len(answers) else 'never known'}. Give another "
            f"{option('outcome')} or {option('horizon')}."
        )
    is_rare = history.outcome.test and min(answers.mean(), 1 - answers.mean()) < _RARE
    if (share := _MOST * (4 if is_rare else 1) / len(answers)) < 1:
        random = np.random.default_rng(0)
        found = {date: rows[random.random(len(rows)) < share] for date, rows in found.items()}
    log.notes.append(
        f"Learnt from {counted(sum(map(len, found.values())), 'example')} at "
        f"{counted(len(found), 'past date')}, from {day(min(found))} to {day(max(found))}."
    )
    return found


def _labels(history: Events, past: dict[float, Indices], first: int) -> GivenLabels:
    parts = [history.aggregates(date)[rows] for date, rows in past.items()]
    answers = history.outcome.answers(np.concatenate([np.zeros(0), *parts]))
    labelled = first + np.arange(len(answers))
    if history.outcome.test is None:
        return GivenLabels(labelled, Numbers(answers), np.zeros(0, int))
    return GivenLabels(labelled, Classes(answers.astype(int), 2), np.arange(2), positive=1)


def _without_names(
    database: RawDatabase, options: ReadOptions, log: Log
) -> tuple[RawDatabase, Vector | None]:
    if options.names is None:
        return database, None
    entities = database.tables[0]
    table = entities.columns[0]
    name = table.require(str(options.names).removeprefix(f"{entities.name}."), "names")
    log.used(table.name, name, "names")
    database = database.with_target(columns=[replace(table, frame=table.frame.drop(name))])
    return database, as_texts(table.frame[name]).to_numpy()
