"""From tables and their keys to types and relations."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.graph import Indices
from graphgoblin.io import names
from graphgoblin.io.limits import check_size
from graphgoblin.io.log import Log
from graphgoblin.io.network import Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.related.catalog import KEYS, Catalog, Frames, Key, Primary, find, require, split
from graphgoblin.io.related.inference import short_name
from graphgoblin.io.related.keys import find_keys
from graphgoblin.io.related.layout import Layout, TableLayout
from graphgoblin.io.related.matching import key_values, rows_named
from graphgoblin.io.related.tables import Tables, with_catalog
from graphgoblin.io.related.typed import Given, Links, Nodes, Typed, edges_among
from graphgoblin.io.table import Table
from graphgoblin.io.values import as_ids, as_values
from graphgoblin.wording import counted, listed, option, shown

_OF_THE_TARGET = ("label", "names", "time", "group")
_OF_ONE_GRAPH = ("nodes", "source", "target", "bipartite", "node_type", "edge_type", "mask")


def from_tables(
    tables: Tables, given: Given, options: ReadOptions, fitted: Layout | None, log: Log
) -> Typed:
    for flag in _OF_ONE_GRAPH:
        if getattr(options, flag) not in (None, False):
            raise InputError(
                f"{option(flag)} is for one graph, but there are several tables. Leave it out: "
                "each table is a type, and its keys are the edges."
            )
    read = partial(_read, keys=tables.keys or {}, options=options, fitted=fitted, log=log)
    frames, layout = with_catalog(tables, read, options, log)
    target, frame = layout.target, frames[layout.target]
    plans = {plan.name: plan for plan in layout.tables}
    ids = _ids(frame, plans[target], log)

    @cache
    def parent_ids(table: str, columns: tuple[str, ...]) -> pl.Series:
        return _distinct(frames[table], table, columns, whole=columns == plans[table].primary)

    def rows(key: Key) -> Indices:
        values = key_values(frames[key.table], key.columns)
        return _matched(key, parent_ids(key.parent, key.parent_columns), values, fitted, log)

    types, links = [], []
    for plan in layout.tables:
        check_size(plan.name, frames[plan.name].height, "rows")
        table = _columns(frames[plan.name], plan, layout, options, log)
        if plan.name == target:
            attributes = table
        elif not plan.is_link:
            types.append(Nodes(plan.name, frames[plan.name].height, table))
        if plan.is_link:
            starts, ends = map(rows, plan.keys)
            links.append(_link_table(plan, table, starts, ends, options, layout))
        else:
            links += [_key_links(key, plan, rows(key), options) for key in plan.keys]
    if options.weight is not None and not any(each.weight for each in links):
        raise InputError(
            f"There is no column {shown(options.weight)} in a table that links two others. "
            f"Give {option('weight')} such a column, or leave it out."
        )
    edges = edges_among(target, links, ids, log)
    network = Network(target, ids, edges, attributes, from_file=True)
    return Typed(network, given, _for_target(options, layout), layout, types, links)


def _read(
    catalog: Catalog, keys: Any, options: ReadOptions, fitted: Layout | None, log: Log
) -> tuple[Frames, Layout]:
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
    for table, columns in dropped.items():
        for column in columns:
            log.used(table, column, "left out: ignored")
    primary: Primary = {}
    if options.id is not None:
        owner, column = split(options.id, frames)
        table = owner or target
        primary[table] = (Table(table, frames[table]).require(column, "id"),)
    # The label is never a key, or the answers would be edges.
    label = Table(target, frames[target]).find(_column(options.label, frames))
    candidates = frames | {target: frames[target].drop([label] if label else [])}
    primary, found = find_keys(candidates, catalog, keys, primary, log)
    linked = _linked(target, frames, found, log)
    found = [key for key in found if key.table in linked]
    plans = [_plan(name, frames[name], primary.get(name, ()), found, target) for name in linked]
    return frames, Layout(target, tables=tuple(plans))


def _again(plan: TableLayout, fitted: Layout, catalog: Catalog) -> pl.DataFrame:
    """A table that a model was fitted on, from new data."""
    where = f"{catalog.name}, as there was when the model was fitted"
    frame = catalog.readers[require(plan.name, catalog.readers, "table", where)]()
    wanted = _key_columns(plan, fitted)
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
    found = [name for name in tables if Table(name, read(name)).called(wanted)]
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
        if table is None and Table(target, read(target)).find(column) is None:
            if (whole := find(path, catalog.readers)) not in (None, target):
                tables.add(str(whole))
                continue
            if "." in column:
                require(column.partition(".")[0], catalog.readers, "table", catalog.name)
        table = table or target
        columns.setdefault(table, []).append(Table(table, read(table)).require(column, "ignore"))
    return tables, columns


def _column(path: Any, tables: Iterable[str]) -> Any:
    return path if path is None else split(path, tables)[1]


def _for_target(options: ReadOptions, layout: Layout) -> ReadOptions:
    """`options` as they would be for the target's table alone."""

    def own(flag: str, path: Any) -> Any:
        table, column = split(path, (plan.name for plan in layout.tables))
        if table not in (None, layout.target):
            raise InputError(
                f"{option(flag)} takes a column of {layout.target}, whose rows are predicted, but "
                f"{shown(path)} is in another table. Give one of {layout.target}, or leave it out."
            )
        return column if table else path

    columns = {flag: own(flag, getattr(options, flag)) for flag in _OF_THE_TARGET}
    places = options.coordinates and [own("coordinates", path) for path in options.coordinates]
    return replace(options, **columns, coordinates=places, id=None, ignore=(), weight=None)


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
) -> TableLayout:
    own = [key for key in keys if key.table == name]
    own.sort(key=lambda key: frame.get_column_index(key.columns[0]))
    is_link = len(own) == 2 and name != target and all(key.parent != name for key in keys)
    # An edge needs both its ends, so orders with a customer and seldom a coupon stay nodes.
    gaps = (key_values(frame, key.columns).null_count() for key in own)
    is_link = is_link and max(gaps) <= 0.05 * frame.height
    # A first column that was only guessed to be an id stays a column if nothing uses it.
    used = name == target or any(key.parent == name for key in keys)
    primary = primary if used or all(map(names.is_id, primary)) else ()
    return TableLayout(name, primary, tuple(own), is_link)


def _check_filled(frame: pl.DataFrame, target: str) -> None:
    if frame.is_empty():
        raise InputError(f"There are no rows in {target}, so there is nothing to predict.")


def _ids(frame: pl.DataFrame, plan: TableLayout, log: Log) -> Any:
    _check_filled(frame, plan.name)
    if not plan.primary:
        log.notes.append(
            f"The rows of {plan.name} are numbered from 0. If a column holds their ids, name it "
            f"with {option('id')}."
        )
        return np.arange(frame.height)
    values = _distinct(frame, plan.name, plan.primary, whole=True)
    return as_values(values if plan.primary[1:] else as_ids(frame[plan.primary[0]]))


def _distinct(frame: pl.DataFrame, table: str, columns: tuple[str, ...], whole: bool) -> pl.Series:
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


def _matched(
    key: Key, ids: pl.Series, values: pl.Series, fitted: Layout | None, log: Log
) -> Indices:
    """The row that each of `values` refers to, or -1."""
    rows = rows_named(ids, values)
    lost = values.filter(rows < 0).drop_nulls()
    examples = listed(lost.head(100).unique(maintain_order=True).to_list(), 3)
    if len(lost) == values.count() > 0 < len(ids) and fitted is None:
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


def _key_columns(plan: TableLayout, layout: Layout) -> dict[str, str]:
    """The use of each column that names rows."""
    keys = [key for each in layout.tables for key in each.keys]
    ids = [name for key in keys if key.parent == plan.name for name in key.parent_columns]
    uses = dict.fromkeys([*plan.primary, *ids], "id")
    return uses | {name: f"key to {key.parent}" for key in plan.keys for name in key.columns}


def _columns(
    frame: pl.DataFrame, plan: TableLayout, layout: Layout, options: ReadOptions, log: Log
) -> Table:
    """The table without its ids and keys, which are no features."""
    uses = _key_columns(plan, layout)
    for name, use in uses.items():
        log.used(plan.name, name, use)
    # The rows may still be shown by their id, or be split into folds by a key.
    tables = [each.name for each in layout.tables]
    roles = [_column(path, tables) for path in (options.names, options.time, options.group)]
    kept = set(map(Table(plan.name, frame).find, roles)) if plan.name == layout.target else set()
    return Table(plan.name, frame.drop({*uses, names.INDEX} - kept, strict=False))


def _link_table(
    plan: TableLayout,
    table: Table,
    starts: Indices,
    ends: Indices,
    options: ReadOptions,
    layout: Layout,
) -> Links:
    first, second = plan.keys
    if not (whole := (starts >= 0) & (ends >= 0)).all():
        starts, ends = starts[whole], ends[whole]
        table = Table(table.name, table.frame.filter(whole)) if table else table
    # Ends called atom1 and atom2 mean the same, where a buyer and a seller do not.
    stems = [set(names.words(key.title)) - {"1", "2", "a", "b"} for key in plan.keys]
    directed = stems[0] != stems[1] if options.directed is None else options.directed
    owner, column = split(options.weight or "weight", (each.name for each in layout.tables))
    weight = table.find(column) if owner in (None, plan.name) else None
    directed = directed or first.parent != second.parent
    return Links(plan.name, first.parent, second.parent, starts, ends, directed, table, weight)


def _key_links(key: Key, plan: TableLayout, rows: Indices, options: ReadOptions) -> Links:
    kind = short_name(key.columns[0]) if len(key.columns) == 1 else key.parent
    if sum(short_name(other.columns[0]) == short_name(key.columns[0]) for other in plan.keys) > 1:
        kind = "+".join(key.columns)
    starts = np.flatnonzero(rows >= 0).astype(np.int32)
    directed = key.parent != key.table or options.directed is not False
    table = Table(key.table, pl.DataFrame())
    return Links(kind, key.table, key.parent, starts, rows[starts], directed, table)
