"""Which tables are read, which holds the labels, and which of them are link tables."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any

import polars as pl

from graphgoblin.caveats import Concern
from graphgoblin.errors import InputError
from graphgoblin.graph import Indices
from graphgoblin.io import names
from graphgoblin.io.labels import called_label
from graphgoblin.io.log import Log
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.related.catalog import KEYS, Catalog, Frames, Primary, find, require, split
from graphgoblin.io.related.keys import find_keys
from graphgoblin.io.related.label_key import label_key
from graphgoblin.io.related.matching import check_ids, matched, without_extra_rows
from graphgoblin.io.schema import Key, Schema, TableKeys
from graphgoblin.io.table import InputTable
from graphgoblin.targets import Classes
from graphgoblin.wording import listed, option


def read_tables(
    catalog: Catalog, keys: Mapping[str, str], options: ReadOptions, fitted: Schema | None, log: Log
) -> tuple[Frames, Schema, dict[Key, Indices]]:
    """The tables, the keys that link them to the target's, and the rows that each key leads to."""
    if not catalog.readers:
        raise InputError(f"There are no tables in {catalog.name}. Check that it is the right one.")
    if fitted is not None:
        frames = _read_again(catalog, fitted, options)
        frames = _cleaned(frames, {plan.name: plan.primary for plan in fitted.tables}, log)
        found = [key for plan in fitted.tables for key in plan.keys]
        rows = {key: matched(key, frames, catalog, log, later=True) for key in found}
        return frames, fitted, rows
    target = _target(catalog, options)
    named = {split(path, catalog.readers)[0] for pair in keys.items() for path in pair} | {target}
    named |= {find(path, catalog.readers) for path in keys.values()}
    frames = read_frames(catalog, named, *_ignored(catalog, target, options), log)
    _check_filled(frames[target], target)
    keys = {path: keys[path] for path in keys if _are_read(path, keys[path], catalog, frames)}
    table = InputTable(target, frames[target])
    label = table.find(column_of(options.label, frames))
    labels = called_label(table) if options.label is None else [label] if label else []
    ids = _given_ids(frames, target, options)
    primary, found = find_keys(frames, catalog, keys, ids, (target, labels), log)
    # The label is never a link, or the answers would be edges.
    classes = [key for key in found if key.table == target and {*key.columns} & {*labels}]
    back = [key for key in found if key.parent == target and {*key.parent_columns} & {*labels}]
    found = [key for key in found if key not in classes + back]
    may_be_class = options.task in (None, Classes.task)
    classes = [key for key in classes if may_be_class and len(key.columns) == 1]
    linked = _linked(target, frames, found, {key.parent for key in classes}, log)
    found = [key for key in found if key.table in linked]
    primary = {name: _used(name, primary.get(name, ()), found, target) for name in linked}
    frames = _cleaned(frames, primary, log)
    rows = {key: matched(key, frames, catalog, log, later=False) for key in found}
    plans = tuple(_plan(name, frames[name], primary[name], rows, target) for name in linked)
    if options.each is not None:  # Or later rows, by their gaps, would decide what is a link.
        plans = tuple(replace(plan, is_link=False) for plan in plans)
    by_key = label_key(frames, classes[0]) if len(classes) == 1 else None
    return frames, Schema(target, tables=plans, label_key=by_key), rows


def read_frames(
    catalog: Catalog, named: set[Any], skipped: set[str], dropped: dict[str, list[str]], log: Log
) -> Frames:
    """Read every table that is not `skipped`, and note those that are left out."""
    frames, left_out = {}, dict[str, list[str]]()
    for name in sorted({*catalog.readers, *catalog.left_out} - skipped):
        if name in catalog.left_out and name not in named:
            left_out.setdefault(catalog.left_out[name], []).append(name)
            continue
        try:
            frames[name] = catalog.readers[name].without(dropped.get(name, []))
        except InputError as error:
            if name in named or name not in catalog.doubtful:
                raise
            log.warn(
                Concern.LONE_TABLE, f"Left out {name}, which was not read as a table. {error}", name
            )
        for column in dropped.get(name, []):
            log.used(name, column, "left out: ignored")
    if left_out:
        causes = (f"{listed(tables, 30)} ({cause})" for cause, tables in left_out.items())
        log.notes.append(f"Left out of {catalog.name}: {'; '.join(causes)}.")
    return frames


def _are_read(child: str, parent: str, catalog: Catalog, frames: Frames) -> bool:
    """Whether a given key has lost no table or column by their being ignored."""
    for path in (child, parent):
        table, rest = split(path, catalog.readers)
        if (table := table or find(path, catalog.readers)) is None:
            continue
        if table not in frames:
            return False
        ignored = {*catalog.readers[table].columns()} - {*frames[table].columns}
        if any(find(column, ignored) for column in rest.split("+")):
            return False
    return True


def _given_ids(frames: Frames, target: str, options: ReadOptions) -> Primary:
    if options.id is None:
        return {}
    owner, column = split(options.id, frames)
    table = InputTable(owner or target, frames[owner or target])
    parts = [column] if table.find(column) else column.split("+")
    columns = tuple(table.require(part, "id") for part in parts)
    rows = without_extra_rows(table.frame, table.name, columns, Log())
    check_ids(rows, table.name, columns, whole=True)
    return {table.name: columns}


def _cleaned(frames: Frames, primary: Primary, log: Log) -> Frames:
    return {
        name: without_extra_rows(frame, name, primary[name], log) if primary.get(name) else frame
        for name, frame in frames.items()
    }


def _read_again(catalog: Catalog, fitted: Schema, options: ReadOptions) -> Frames:
    """The tables that a model was fitted on, from new data."""

    def read(table: str, wanted: Iterable[str]) -> pl.DataFrame:
        where = "as there was when the model was fitted"
        name = require(table, catalog.readers, "table", f"{catalog.name}, {where}")
        reader, paths = catalog.readers[name], (split(path, [name]) for path in options.ignore)
        ignored = [find(column, reader.columns()) for owner, column in paths if owner]
        frame = reader.without(list(filter(None, ignored)))
        if frame.is_empty():
            return frame.with_columns(pl.Series(column, [], pl.String) for column in wanted)
        found = {require(one, frame.columns, "column", f"{table}, {where}"): one for one in wanted}
        return frame.rename(found)

    frames = {plan.name: read(plan.name, fitted.key_columns(plan)) for plan in fitted.tables}
    _check_filled(frames[fitted.target], fitted.target)
    if (label := fitted.label_key) and label.names and label.key.parent not in frames:
        with suppress(InputError):  # Only labels need the names of their classes.
            frames[label.key.parent] = read(
                label.key.parent, [*label.key.parent_columns, label.names]
            )
    return frames


def _header(catalog: Catalog, table: str) -> InputTable:
    return InputTable(table, pl.DataFrame(schema=catalog.readers[table].columns()))


def _target(catalog: Catalog, options: ReadOptions) -> str:
    """The table that the label or the id is named with, or else the only one with the label."""
    label = options.label
    if table := split(label, catalog.readers)[0] or split(options.id, catalog.readers)[0]:
        return table
    aside = {*catalog.left_out, *(find(path, catalog.readers) for path in options.ignore)}
    tables = [name for name in catalog.readers if name not in aside]
    wanted, found = names.LABELS if label is None else {names.plain(label)}, []
    for name in tables:
        with suppress(InputError) if name in catalog.doubtful else nullcontext():
            found += [name] if _header(catalog, name).called(wanted) else []
    if len(found) == 1 or (len(tables) == 1 and "." not in str(label)):
        return (found or tables)[0]
    if "." in str(label):
        require(str(label).partition(".")[0], catalog.readers, "table", catalog.name)
    raise InputError(
        f"Cannot tell which of the tables {listed(found or tables)} holds the labels. Give "
        f"{option('label')} as TABLE.COLUMN or, for labels from elsewhere, {option('id')}."
    )


def _ignored(
    catalog: Catalog, target: str, options: ReadOptions
) -> tuple[set[str], dict[str, list[str]]]:
    """The tables that are not to be read, and the columns to leave out of the others."""
    tables: set[str] = set()
    columns: dict[str, list[str]] = {}
    for path in options.ignore:
        table, column = split(path, catalog.readers)
        if table is None and _header(catalog, target).find(column) is None:
            if (whole := find(path, {*catalog.readers, *catalog.left_out})) not in (None, target):
                tables.add(str(whole))
                continue
            if "." in column:
                require(column.partition(".")[0], catalog.readers, "table", catalog.name)
        table = table or target
        columns.setdefault(table, []).append(_header(catalog, table).require(column, "ignore"))
    return tables, columns


def _linked(target: str, frames: Frames, keys: list[Key], spare: set[str], log: Log) -> list[str]:
    """The tables that a chain of keys joins to `target`.

    The others get a warning, unless `spare`.
    """
    reached = {target}
    for _ in frames:
        pairs = [{key.table, key.parent} for key in keys]
        reached = reached.union(*(pair for pair in pairs if pair & reached))
    if lone := [name for name in frames if name not in reached | spare]:
        fault = f"No key links {listed(lone)} to {target}"
        remedy = f"Name a key with {KEYS}, or give the table to {option('ignore')}."
        if not (spare or any(key.table in reached for key in keys)):
            raise InputError(f"{fault}. {remedy}")
        log.warn(
            Concern.LONE_TABLE,
            f"{fault}, so {'they were' if lone[1:] else 'it was'} left out. {remedy}",
            ", ".join(lone),
        )
    return [name for name in frames if name in reached]


def _used(name: str, primary: tuple[str, ...], keys: list[Key], target: str) -> tuple[str, ...]:
    """The primary key, unless it was only guessed and nothing refers to it."""
    if name == target or any(key.parent == name for key in keys):
        return primary
    is_key = any(key.table == name and key.columns == primary for key in keys)
    return primary if all(map(names.is_id, primary)) and not is_key else ()


def _plan(
    name: str, frame: pl.DataFrame, primary: tuple[str, ...], rows: dict[Key, Indices], target: str
) -> TableKeys:
    own = [key for key in rows if key.table == name]
    own.sort(key=lambda key: frame.get_column_index(key.columns[0]))
    is_link = len(own) == 2 and name != target and all(key.parent != name for key in rows)
    # An edge needs both its ends, so orders with a customer and seldom a coupon stay nodes.
    is_link = is_link and all((rows[key] < 0).sum() <= frame.height / 20 for key in own)
    return TableKeys(name, primary, tuple(own), is_link)


def _check_filled(frame: pl.DataFrame, target: str) -> None:
    if frame.is_empty():
        raise InputError(f"There are no rows in {target}, so there is nothing to predict.")


def column_of(path: Any, tables: Iterable[str]) -> Any:
    return path if path is None else split(path, tables)[1]
