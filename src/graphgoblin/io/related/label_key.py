"""A label that is a key to another table. It is a class, and is shown by its name there."""

from dataclasses import replace
from typing import Any

import polars as pl

from graphgoblin.io import names
from graphgoblin.io.column_types import are_dates, are_gaps, are_numbers, comparable
from graphgoblin.io.log import Log
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.related.catalog import Frames
from graphgoblin.io.related.matching import key_values, rows_of
from graphgoblin.io.schema import Key, LabelKey
from graphgoblin.io.values import as_text
from graphgoblin.targets import Classes

_NAMES = {"name", "title", "label"}


def label_key(frames: Frames, key: Key) -> LabelKey:
    """Find the parent's column that names the classes: text that tells all its rows apart.

    Where the ids are words already, only a column that is called a name is taken.
    """
    parent, (own,) = frames[key.parent], key.parent_columns
    numbered = are_numbers(comparable(parent[own]))
    texts = [column for column in parent if column.dtype in (pl.String, pl.Categorical, pl.Enum)]
    found = [
        column.name
        for column in sorted(texts, key=lambda column: not _is_called_name(column.name))
        if column.name != own and (numbered or _is_called_name(column.name))
        if column.count() == column.n_unique() == len(column)
        if not (are_numbers(values := comparable(column)) or are_dates(values))
    ]
    return LabelKey(key, found[0] if found else None)


def _is_called_name(column: str) -> bool:
    return bool(_NAMES & {*names.words(column)})


def with_named_labels(
    frames: Frames, label: LabelKey, options: ReadOptions, log: Log
) -> tuple[pl.DataFrame, ReadOptions]:
    """The label's table and the options, with a name in place of each id that has one."""
    key, frame = label.key, frames[label.key.table]
    options = replace(options, task=options.task or Classes.task)
    if label.names is None or key.columns[0] not in frame or key.parent not in frames:
        return frame, options
    log.used(key.parent, label.names, "names of the classes")
    ids = key_values(frames[key.parent], key.parent_columns)
    titles = frames[key.parent][label.names].cast(pl.String).extend_constant(None, 1)

    def named(values: pl.Series) -> pl.Series:
        text = values.cast(pl.String)
        return titles[rows_of(ids, values)].fill_null(text.set(are_gaps(text), None))

    def renamed(value: Any) -> Any:
        if isinstance(value, list | tuple | set):
            return list(map(renamed, value))
        row = int(rows_of(ids, pl.Series([as_text(value)]))[0])
        return value if row < 0 else titles[row]

    labels = named(key_values(frame, key.columns)).alias(key.columns[0])
    marks = {flag: getattr(options, flag) for flag in ("positive", "unlabelled")}
    marks = {flag: renamed(value) for flag, value in marks.items() if value is not None}
    return frame.with_columns(labels), replace(options, **marks)
