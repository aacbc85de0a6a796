"""From tables and their keys to tables of nodes and relations."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.caveats import Concern
from graphgoblin.errors import InputError
from graphgoblin.graph import Indices
from graphgoblin.io import names
from graphgoblin.io.limits import check_size
from graphgoblin.io.log import Log
from graphgoblin.io.network import NO_EDGES, Edges, Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.own_table import OwnTable
from graphgoblin.io.raw import Input, RawRelation, RawTable, joined_input
from graphgoblin.io.related.catalog import split
from graphgoblin.io.related.label_key import with_named_labels
from graphgoblin.io.related.matching import key_values
from graphgoblin.io.related.naming import short_name
from graphgoblin.io.related.planning import column_of, read_tables
from graphgoblin.io.related.tables import Tables, with_catalog
from graphgoblin.io.schema import Key, Schema, TableKeys
from graphgoblin.io.sources import Given
from graphgoblin.io.table import InputTable
from graphgoblin.io.times import with_times
from graphgoblin.io.values import as_ids, as_values, canonical_order, objects, places_in
from graphgoblin.wording import counted, option, shown

_OF_THE_TARGET = ("label", "names", "time", "group")
_OF_ONE_GRAPH = ("nodes", "source", "target", "bipartite", "node_type", "edge_type", "mask")


def from_tables(
    tables: Tables, given: Given, options: ReadOptions, fitted: Schema | None, log: Log
) -> Input:
    for flag in _OF_ONE_GRAPH:
        if getattr(options, flag) not in (None, False):
            raise InputError(
                f"{option(flag)} is for one graph, but there are several tables. Leave it out: "
                "each table is a type, and its keys are the edges."
            )
    read = partial(read_tables, keys=tables.keys or {}, options=options, fitted=fitted, log=log)
    frames, schema, rows = with_catalog(tables, read, options, log)
    target, own_options = schema.target, _for_target(options, schema)
    frame = labelled = frames[target]
    if schema.label_key:
        labelled, own_options = with_named_labels(frames, schema.label_key, own_options, log)
    plans = {plan.name: plan for plan in schema.tables}
    ids = _ids(frame, plans[target], log)
    types, links = [], []
    for plan in schema.tables:
        cells = labelled if plan.name == target else frames[plan.name]
        check_size(plan.name, cells.height, "rows")
        table = _columns(cells, plan, schema, options, log)
        if plan.name == target:
            attributes = table
        elif not plan.is_link:
            own = cells[plan.primary[0]] if len(plan.primary) == 1 else None
            types.append(RawTable(plan.name, cells.height, own, [table], cells=cells))
        if plan.is_link:
            starts, ends = (rows[key] for key in plan.keys)
            links.append(_link_table(plan, table, starts, ends, options, schema))
        else:
            links += [_key_links(key, plan, rows[key], options) for key in plan.keys]
    if options.weight is not None and not any(each.listed.weight_name for each in links):
        raise InputError(
            f"There is no column {shown(options.weight)} in a table that links two others. "
            f"Give {option('weight')} such a column, or leave it out."
        )
    # The nodes are put in order, so that the order of the rows changes nothing.
    unsorted = bool((np.diff(canonical_order(ids).astype(np.int64)) != 1).any())
    network = Network(target, ids, NO_EDGES, attributes, from_file=unsorted)
    found = joined_input(network, given, own_options, log, schema, types, links)
    if (ordered := found.nodes.ids) is not ids:
        frame = frame[pl.Series(places_in(ids, ordered)).replace(-1, None)]
    database = found.database.with_target(cells=frame)
    left_out = {*frames, *options.ignore} - {*plans}
    times = {name: each for name, each in (tables.times or {}).items() if name not in left_out}
    times = (fitted.times or {}) | times if fitted else times
    own_table = OwnTable.of(plans[target].primary, tables, target, options)
    inputs = (*plans, *([schema.label_key.key.parent] if schema.label_key else []))
    own_table = replace(own_table, label_key=schema.label_key, inputs=inputs)
    if options.has_labels:
        own_table = own_table.listing(frames[target], ids)
    return replace(found, database=with_times(database, times, log), own=own_table)


def _for_target(options: ReadOptions, schema: Schema) -> ReadOptions:
    """`options` as they would be for the target's table alone."""

    def own(flag: str, path: Any) -> Any:
        table, column = split(path, (plan.name for plan in schema.tables))
        if table not in (None, schema.target):
            if flag == "time":  # The rows take the date of those that they refer to.
                return path
            raise InputError(
                f"{option(flag)} takes a column of {schema.target}, whose rows are predicted, but "
                f"{shown(path)} is in another table. Give one of {schema.target}, or leave it out."
            )
        return column if table else path

    columns = {flag: own(flag, getattr(options, flag)) for flag in _OF_THE_TARGET}
    places = options.coordinates and [own("coordinates", path) for path in options.coordinates]
    return replace(options, **columns, coordinates=places, id=None, ignore=(), weight=None)


def _ids(frame: pl.DataFrame, plan: TableKeys, log: Log) -> Any:
    """The ids of the target's rows. One that is missing or repeated is marked with its row."""
    if not plan.primary:
        log.notes.append(
            f"The rows of {plan.name} are numbered from 0. If a column holds their ids, name it "
            f"with {option('id')}."
        )
        return np.arange(frame.height)
    values = key_values(frame, plan.primary)
    column = values if plan.primary[1:] else as_ids(frame[plan.primary[0]])
    if values.count() == values.n_unique() == len(values):
        return as_values(column)
    # Each row still gets its answer, and the others keep their ids.
    ids = objects(column.to_list())
    flawed = (values.is_null() | ~values.is_first_distinct()).arg_true()
    for row in flawed:
        ids[row] = f"{'' if ids[row] is None else ids[row]} (row {row + 1})".lstrip()
    log.warn(
        Concern.REPEATED_IDS,
        f"The id {plan.name}.{'+'.join(plan.primary)} is missing or repeats in "
        f"{counted(len(flawed), 'row')}, so the answers call them as in {shown(ids[flawed[0]])}.",
        plan.name,
    )
    return ids


def _columns(
    frame: pl.DataFrame, plan: TableKeys, schema: Schema, options: ReadOptions, log: Log
) -> InputTable:
    """The table without its ids and keys, which are no features."""
    uses, kept = schema.key_columns(plan), set()
    for name, use in uses.items():
        log.used(plan.name, name, use)
    if plan.name == schema.target:  # An id may also name the rows, and a key may group them.
        tables = [each.name for each in schema.tables]
        roles = [column_of(path, tables) for path in (options.names, options.time, options.group)]
        kept = set(map(InputTable(plan.name, frame).find, roles))
    return InputTable(plan.name, frame.drop({*uses, names.INDEX} - kept, strict=False))


def _link_table(
    plan: TableKeys,
    table: InputTable,
    starts: Indices,
    ends: Indices,
    options: ReadOptions,
    schema: Schema,
) -> RawRelation:
    first, second = plan.keys
    if not (whole := (starts >= 0) & (ends >= 0)).all():
        starts, ends = starts[whole], ends[whole]
        table = InputTable(table.name, table.frame.filter(whole)) if table else table
    # Ends called atom1 and atom2 mean the same, where a buyer and a seller do not.
    stems = [set(names.words(key.title)) - {"1", "2", "a", "b"} for key in plan.keys]
    directed = stems[0] != stems[1] if options.directed is None else options.directed
    owner, column = split(options.weight or "weight", (each.name for each in schema.tables))
    weight = table.find(column) if owner in (None, plan.name) else None
    directed = directed or first.parent != second.parent
    edges = Edges(starts, ends, None, directed, table.frame, weight_name=weight)
    return RawRelation(plan.name, first.parent, second.parent, edges, table.name)


def _key_links(key: Key, plan: TableKeys, rows: Indices, options: ReadOptions) -> RawRelation:
    kind = short_name(key.columns[0]) if len(key.columns) == 1 else key.parent
    if sum(short_name(other.columns[0]) == short_name(key.columns[0]) for other in plan.keys) > 1:
        kind = "+".join(key.columns)
    starts = np.flatnonzero(rows >= 0).astype(np.int32)
    directed = key.parent != key.table or options.directed is not False
    edges = Edges(starts, rows[starts], None, directed)
    return RawRelation(kind, key.table, key.parent, edges, key.title)
