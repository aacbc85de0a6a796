"""The rows that the values of a key refer to, however the two tables store them."""

import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.graph import Indices
from graphgoblin.io.log import Log
from graphgoblin.io.related.catalog import KEYS
from graphgoblin.io.schema import Key
from graphgoblin.io.values import as_ids, as_text, rows_named
from graphgoblin.wording import counted, listed, option, shown


def key_values(frame: pl.DataFrame, columns: tuple[str, ...]) -> pl.Series:
    """One value for each row, as integers or as text."""
    parts = [_comparable(frame[name]) for name in columns]
    return parts[0] if len(parts) == 1 else pl.select(pl.concat_str(parts, separator="+"))[:, 0]


def _comparable(column: pl.Series) -> pl.Series:
    column = as_ids(column)
    if column.dtype.is_integer():
        whole = column.cast(pl.Int64, strict=False)
        return whole if whole.null_count() == column.null_count() else column.cast(pl.String)
    if column.dtype in (pl.Object, pl.Binary) or column.dtype.is_nested():
        texts = [None if value is None else as_text(value) for value in column.to_list()]
        return pl.Series(column.name, texts, pl.String)
    text = column.cast(pl.String).replace("", None)
    # A gap makes pandas write the key 7 as 7.0.
    return text.str.strip_suffix(".0") if text.str.ends_with(".0").all() else text


def distinct_ids(
    frame: pl.DataFrame, table: str, columns: tuple[str, ...], whole: bool
) -> pl.Series:
    """The values that name the rows of `table`. Every row has one if they are to be `whole`."""
    values, title = key_values(frame, columns), f"{table}.{'+'.join(columns)}"
    if whole and values.has_nulls():
        raise InputError(
            f"The primary key {title} is missing in {counted(values.null_count(), 'row')}, such as "
            f"{listed(frame.row(values.is_null().arg_true()[0]))}. Complete or remove them."
        )
    if (present := values.drop_nulls()).n_unique() < len(present):
        repeated = present.filter(present.is_duplicated())
        raise InputError(
            f"The primary key {title} repeats: {shown(repeated[0])} is in "
            f"{counted((present == repeated[0]).sum(), 'row')}. Keep one row for each, or name "
            f"another column with {option('id')} or {KEYS}."
        )
    return values


def matched(key: Key, ids: pl.Series, values: pl.Series, log: Log, *, later: bool) -> Indices:
    """The row that each of `values` refers to, or -1. In `later` data none need match."""
    rows = rows_named(ids, values)
    lost = values.filter(rows < 0).drop_nulls()
    examples = listed(lost.head(100).unique(maintain_order=True).to_list(), 3)
    if len(lost) == values.count() > 0 < len(ids) and not later:
        raise InputError(
            f"No value of the key {key} has a match: {examples} are not among "
            f"{listed(ids.head(4).to_list(), 3)}. Spell them alike, or correct the key."
        )
    if len(lost):
        log.warnings.append(
            f"The key {key} has no match in {len(lost):,} of {counted(len(values), 'row')}, such "
            f"as {examples}. Those links were left out."
        )
    if values.has_nulls():
        log.notes.append(f"The key {key.title} is empty in {counted(values.null_count(), 'row')}.")
    return rows


def warn_of_odd_ids(frame: pl.DataFrame, table: str, columns: tuple[str, ...], log: Log) -> None:
    """Of a primary key that nothing need refer to, so that no fault in it is an error."""
    values, title = key_values(frame, columns).drop_nulls(), f"{table}.{'+'.join(columns)}"
    if values.dtype == pl.String:
        words = values.filter(values.cast(pl.Float64, strict=False).is_null())
        if 0 < len(words) <= min(2, len(values) / 5):
            log.warnings.append(
                f"The ids in {title} are numbers, but for {listed(words.to_list())}. If that is a "
                "total, a note or a second header, remove its row."
            )
    rising = values.dtype == pl.Int64 and (values.diff() > 0).all()
    if not rising and (repeats := len(values) - values.n_unique()):
        log.warnings.append(
            f"The primary key {title} repeats in {counted(repeats, 'row')}, such as "
            f"{shown(values.filter(values.is_duplicated())[0])}. Every row was kept: remove those "
            "that are copies."
        )
