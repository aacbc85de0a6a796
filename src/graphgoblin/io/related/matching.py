"""The rows that the values of a key refer to, however the two tables store them."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from graphgoblin.caveats import Concern
from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Vector
from graphgoblin.io import names
from graphgoblin.io.column_types import are_dates, are_gaps, comparable, from_dates
from graphgoblin.io.log import Log
from graphgoblin.io.related.catalog import KEYS, Catalog, Frames
from graphgoblin.io.related.naming import is_id_of, stem
from graphgoblin.io.schema import Key
from graphgoblin.io.spelling import respelled
from graphgoblin.io.values import rows_named
from graphgoblin.wording import counted, listed, option, shown


def key_values(frame: pl.DataFrame, columns: tuple[str, ...]) -> pl.Series:
    """One value for each row, as integers or as text."""
    return _as_one([comparable(frame[name]) for name in columns])


def _as_one(parts: list[pl.Series]) -> pl.Series:
    if len(parts) == 1:
        return parts[0]
    texts = [part.cast(pl.String).str.replace_all("+", r"\+", literal=True) for part in parts]
    return pl.select(pl.concat_str(texts, separator="+")).to_series()


def rows_of(ids: pl.Series, values: pl.Series) -> Indices:
    """The first row whose id is each of `values`, or -1."""
    if ids.n_unique() == len(ids):
        return rows_named(ids, values)
    first = ids.arg_unique().sort().to_numpy()
    return np.append(first, -1).astype(np.int32)[rows_named(ids[first], values)]


def _aligned(
    values: pl.Series, ids: pl.Series, equals: Callable[[], dict[str, str] | None], log: Log
) -> pl.Series:
    """Replace each value that is no id by a gap, or by the id it means. Both are `comparable`."""
    if values.dtype != pl.String:
        return values
    ids = ids.cast(pl.String).drop_nulls().unique()
    if not (strays := ~values.is_in(ids.implode()).fill_null(True)).any():
        return values
    values = values.set(strays & are_gaps(values), None)
    if not (strays & values.is_not_null()).any():
        return values
    if (pairs := equals()) is not None:
        spelled = values.replace(pairs).zip_with(strays, values)
    else:
        dates = from_dates(values) if are_dates(ids) else None
        spelled = respelled(values, ids) if dates is None else dates
    if len(changed := values.filter(spelled != values)):
        log.notes.append(
            f"Matched {counted(len(changed), 'value')} of {shown(values.name)}, such as "
            f"{shown(changed[0])}, to ids that are spelled another way."
        )
    return spelled


def copies(frame: pl.DataFrame, ids: pl.Series) -> Vector:
    """Which rows repeat an earlier one, in their id and in all else."""
    if ids.n_unique() == len(ids):
        return np.zeros(len(ids), bool)
    found = (ids.is_duplicated() & ids.is_not_null()).to_numpy().copy()
    if found.any():
        columns = (
            comparable(one) if one.dtype == pl.Object else one for one in frame.filter(found)
        )
        rows = pl.DataFrame(
            [one for one in columns if one.name != names.INDEX] or [ids.filter(found)]
        )
        found[found] = ~rows.to_struct().is_first_distinct().to_numpy()
    return found


def without_extra_rows(
    frame: pl.DataFrame, table: str, primary: tuple[str, ...], log: Log
) -> pl.DataFrame:
    """Drop copies of rows and, among numbered rows, a total or a second header."""
    ids = key_values(frame, primary)
    if (extra := copies(frame, ids)).any():
        log.notes.append(
            f"Left out {counted(extra.sum(), 'row')} of {table} that repeat another in full, "
            f"as {shown(ids.filter(extra)[0])}."
        )
    words = ids.cast(pl.Float64, strict=False).is_null() & ids.is_not_null()
    for row in words.arg_true() if words.sum() <= min(2, len(ids) / 5) else ():
        if names.TOTAL.match(ids[row]) or ids[row] in primary:
            log.notes.append(f"Left out the row {shown(ids[row])} of {table}, which is no data.")
            extra[row] = True
    return frame.filter(~extra) if extra.any() else frame


def check_ids(frame: pl.DataFrame, table: str, columns: tuple[str, ...], *, whole: bool) -> None:
    """Refuse repeats in columns that the user gave as ids. If `whole`, refuse gaps too."""
    values, title = key_values(frame, columns), f"{table}.{'+'.join(columns)}"
    if whole and values.has_nulls():
        raise InputError(
            f"The primary key {title} is missing in {counted(values.null_count(), 'row')}, the "
            f"first being row {values.is_null().arg_true()[0] + 1:,}. Complete or remove them."
        )
    if (present := values.drop_nulls()).n_unique() < len(present):
        repeated = present.filter(present.is_duplicated())
        raise InputError(
            f"The primary key {title} repeats: {shown(repeated[0])} is in "
            f"{counted((present == repeated[0]).sum(), 'row')}. Keep one row for each, or name "
            f"other columns with {option('id')} or {KEYS}."
        )


def matched(key: Key, frames: Frames, catalog: Catalog, log: Log, *, later: bool) -> Indices:
    """The row that each value of the key refers to, or -1. In `later` data none need match."""
    parts = [comparable(frames[key.parent][name]) for name in key.parent_columns]
    own = [
        _aligned(comparable(frames[key.table][name]), ids, partial(catalog.equals, key, place), log)
        for place, (name, ids) in enumerate(zip(key.columns, parts, strict=True))
    ]
    ids, values = _as_one(parts), _as_one(own)
    rows = rows_of(ids, values)
    lost = values.filter(rows < 0).drop_nulls()
    examples = listed(lost.head(100).unique(maintain_order=True).to_list(), 3)
    # Many programs write 0 or -1 for "none".
    blanks = int(lost.is_in([0, -1]).sum()) if lost.dtype == pl.Int64 else 0
    if blanks < len(lost) == values.count() > 0 < len(ids) and not later:
        raise InputError(
            f"No value of the key {key} has a match: {examples} are not among "
            f"{listed(ids.head(4).to_list(), 3)}. Spell them alike, or correct the key."
        )
    # An order's lines lead to a list of returned orders, which is not meant to hold them all.
    is_listing = stem(key.columns[0]) and is_id_of(key.columns[0], key.table)
    if len(lost) > blanks:
        (log.notes if is_listing and key.parent != key.table else log.warnings).append(
            Concern.BROKEN_KEY(
                f"The key {key} has no match in {len(lost):,} of {counted(len(values), 'row')}, "
                f"such as {examples}. Those links were left out.",
                key.title,
            )
        )
    if empty := values.null_count() + blanks:
        log.notes.append(f"The key {key.title} is empty in {counted(empty, 'row')}.")
    if ids.n_unique() < len(ids) and len(shared := ids.filter(ids.is_duplicated()).drop_nulls()):
        log.warn(
            Concern.REPEATED_IDS,
            f"Different rows of {key.parent} have one id, such as {shown(shared[0])}. Keys that "
            "refer to such an id lead to the first of its rows.",
            key.parent,
        )
    return rows
