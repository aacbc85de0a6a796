"""Which tables are read, which holds the labels, and which of them are link tables."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.io import names
from graphgoblin.io.labels import called_label
from graphgoblin.io.log import Log
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.related.catalog import KEYS, Catalog, Frames, Primary, find, require, split
from graphgoblin.io.related.keys import find_keys
from graphgoblin.io.related.matching import key_values
from graphgoblin.io.schema import Key, Schema, TableKeys
from graphgoblin.io.table import InputTable
from graphgoblin.wording import listed, option


def read_tables(
    catalog: Catalog, keys: Mapping[str, str], options: ReadOptions, fitted: Schema | None, log: Log
) -> tuple[Frames, Schema]:
    """The tables that are linked to the target's, and their keys."""
    if not catalog.readers:
        raise InputError(f"There are no tables in {catalog.name}. Check that it is the right one.")
    if fitted is not None:
        return {plan.name: _again(plan, fitted, catalog) for plan in fitted.tables}, fitted
    read = cache(lambda name: catalog.readers[name]())
    target = _target(catalog, read, options)
    _check_filled(read(target), target)
    skipped, dropped = _ignored(catalog, read, target, options)
    named = {split(path, catalog.readers)[0] for pair in keys.items() for path in pair} | {target}
    frames = {
        name: read(name).drop(dropped.get(name, []))
        for name in sorted(catalog.readers)
        if name not in skipped and (name in named or name not in catalog.views)
    }
    for name, columns in dropped.items():
        for column in columns:
            log.used(name, column, "left out: ignored")
    primary: Primary = {}
    if options.id is not None:
        owner, column = split(options.id, frames)
        owner = owner or target
        primary[owner] = (InputTable(owner, frames[owner]).require(column, "id"),)
    # The label is never a key, or the answers would be edges.
    table = InputTable(target, frames[target])
    label = table.find(column_of(options.label, frames))
    labels = called_label(table) if options.label is None else [label] if label else []
    keys = {path: keys[path] for path in keys if split(path, frames) != (target, label)}
    candidates = frames | {target: table.frame.drop(labels)}
    primary, found = find_keys(candidates, catalog, keys, primary, log)
    linked = _linked(target, frames, found, log)
    found = [key for key in found if key.table in linked]
    plans = [_plan(name, frames[name], primary.get(name, ()), found, target) for name in linked]
    if options.each is not None:  # Or later rows, by their gaps, would decide what is a link.
        plans = [replace(plan, is_link=False) for plan in plans]
    return frames, Schema(target, tables=tuple(plans))


def _again(plan: TableKeys, fitted: Schema, catalog: Catalog) -> pl.DataFrame:
    """A table that a model was fitted on, from new data."""
    where = f"{catalog.name}, as there was when the model was fitted"
    frame = catalog.readers[require(plan.name, catalog.readers, "table", where)]()
    wanted = fitted.key_columns(plan)
    if plan.name == fitted.target:
        _check_filled(frame, plan.name)
    if frame.is_empty():
        return frame.with_columns(pl.Series(name, [], pl.String) for name in wanted)
    where = f"{plan.name}, as there was when the model was fitted"
    return frame.rename({require(name, frame.columns, "column", where): name for name in wanted})


def _target(catalog: Catalog, read: Callable[[str], pl.DataFrame], options: ReadOptions) -> str:
    """The table that the label or the id is named with, or else the only one with the label."""
    label = options.label
    if table := split(label, catalog.readers)[0] or split(options.id, catalog.readers)[0]:
        return table
    tables = [name for name in catalog.readers if name not in catalog.views]
    wanted = names.LABELS if label is None else {names.plain(label)}
    found = [name for name in tables if InputTable(name, read(name)).called(wanted)]
    if len(found) == 1 or (len(tables) == 1 and "." not in str(label)):
        return (found or tables)[0]
    if "." in str(label):
        require(str(label).partition(".")[0], catalog.readers, "table", catalog.name)
    raise InputError(
        f"Cannot tell which of the tables {listed(found or tables)} holds the labels. Give "
        f"{option('label')} as TABLE.COLUMN or, for labels from elsewhere, {option('id')}."
    )


def _ignored(
    catalog: Catalog, read: Callable[[str], pl.DataFrame], target: str, options: ReadOptions
) -> tuple[set[str], dict[str, list[str]]]:
    """The tables that are not to be read, and the columns to leave out of the others."""
    tables: set[str] = set()
    columns: dict[str, list[str]] = {}
    for path in options.ignore:
        table, column = split(path, catalog.readers)
        if table is None and InputTable(target, read(target)).find(column) is None:
            if (whole := find(path, catalog.readers)) not in (None, target):
                tables.add(str(whole))
                continue
            if "." in column:
                require(column.partition(".")[0], catalog.readers, "table", catalog.name)
        table = table or target
        columns.setdefault(table, []).append(
            InputTable(table, read(table)).require(column, "ignore")
        )
    return tables, columns


def _linked(target: str, frames: Frames, keys: list[Key], log: Log) -> list[str]:
    """The tables that some chain of keys joins to `target`."""
    reached = {target}
    for _ in frames:
        pairs = [{key.table, key.parent} for key in keys]
        reached = reached.union(*(pair for pair in pairs if pair & reached))
    if lone := [name for name in frames if name not in reached]:
        fault = f"No key links {listed(lone)} to {target}"
        remedy = f"Name a key with {KEYS}, or give the table to {option('ignore')}."
        if not any(key.table in reached for key in keys):
            raise InputError(f"{fault}. {remedy}")
        log.warnings.append(
            f"{fault}, so {'they were' if lone[1:] else 'it was'} left out. {remedy}"
        )
    return [name for name in frames if name in reached]


def _plan(
    name: str, frame: pl.DataFrame, primary: tuple[str, ...], keys: list[Key], target: str
) -> TableKeys:
    own = [key for key in keys if key.table == name]
    own.sort(key=lambda key: frame.get_column_index(key.columns[0]))
    is_link = len(own) == 2 and name != target and all(key.parent != name for key in keys)
    # An edge needs both its ends, so orders with a customer and seldom a coupon stay nodes.
    gaps = (key_values(frame, key.columns).null_count() for key in own)
    is_link = is_link and max(gaps) <= 0.05 * frame.height
    # A first column that was only guessed to be an id stays a column if nothing uses it.
    used = name == target or any(key.parent == name for key in keys)
    primary = primary if used or all(map(names.is_id, primary)) else ()
    return TableKeys(name, primary, tuple(own), is_link)


def _check_filled(frame: pl.DataFrame, target: str) -> None:
    if frame.is_empty():
        raise InputError(f"There are no rows in {target}, so there is nothing to predict.")


def column_of(path: Any, tables: Iterable[str]) -> Any:
    return path if path is None else split(path, tables)[1]
