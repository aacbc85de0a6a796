"""What each column of the target is for: a label, feature, name, time, group or coordinate."""

from dataclasses import dataclass, field, replace

import polars as pl

from graphgoblin.caveats import Concern
from graphgoblin.encoders.parsing import is_number
from graphgoblin.errors import InputError
from graphgoblin.graph import Vector
from graphgoblin.io import names
from graphgoblin.io.coordinates import with_near_links
from graphgoblin.io.encoding import Encoding
from graphgoblin.io.joining import JoinedNodes, Keyed
from graphgoblin.io.labels import GivenLabels, called_label, label_columns, read_labels
from graphgoblin.io.log import Log
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.own_table import OwnTable
from graphgoblin.io.raw import Input, RawDatabase
from graphgoblin.io.related.catalog import split
from graphgoblin.io.table import InputTable
from graphgoblin.io.times import read_times
from graphgoblin.io.values import as_texts
from graphgoblin.wording import option, shown


@dataclass(frozen=True, eq=False)
class Labelled:
    """A database in which every column may become a feature, and what was kept out of it."""

    database: RawDatabase
    labels: GivenLabels
    label: str | None
    """The column that held the labels, if it had a name."""
    names: Vector | None
    times: Vector | None
    groups: Vector | None
    time: pl.Series | None = None
    """The target's own column that `times` were read from."""
    own: OwnTable = field(default_factory=OwnTable)


def assign_roles(found: Input, log: Log, encoding: Encoding | None = None) -> Labelled:
    """Set the labels, names, times and groups apart from the columns that become features.

    With an `encoding`, the classes and the coordinates are those of the fit that made it.
    """
    nodes, options, database = found.nodes, found.options, found.database
    holder, label = label_columns(nodes, options, encoding) or (None, [])
    labels = read_labels(holder, label, nodes, options, log, encoding)
    # A table apart from the labels' may hold them too. After a fit, its columns are settled.
    columns = [
        _features(rows, nodes.ids, label, None, options, log)
        if rows is holder
        else _features(rows, nodes.ids, [], None if encoding else labels, options, log)
        for rows in nodes.feature_tables
    ]
    if rows := nodes.label_table:
        uses = _aside(rows.table, options) | {rows.table.find(options.time): "time"}
        other = "left out: in the label table, not the node table"
        for name in (name for name in rows.others if name not in label):
            log.used(rows.table.name, name, uses.get(name, other))
    database = database.with_target(columns=columns, array=nodes.array)

    fitted = encoding.schema if encoding else None
    if wanted := fitted.coordinates if fitted else options.coordinates:
        titles = [wanted] if isinstance(wanted, str | int) else wanted
        coordinates = [_column(nodes, title, "coordinates") for title in titles]
        database = with_near_links(database, coordinates, log, fitted)
    time, tables = None, [each.name for each in database.schema.tables]
    if options.time and split(options.time, tables)[0] is None:  # Not another table's column.
        time = _column(nodes, options.time, "time")
    target = database.schema.target

    def text(wanted: str | int | None, flag: str) -> Vector | None:
        return None if wanted is None else as_texts(_column(nodes, wanted, flag)).to_numpy()

    return Labelled(
        database,
        labels,
        label[0] if holder and len(label) == 1 and holder.table.form != "mapping" else None,
        names=text(options.names, "names"),
        times=None if time is None else read_times(time, target, log, option("time")),
        time=time,
        groups=text(options.group, "group"),
        own=found.own,
    )


def unlabelled(found: Input, log: Log) -> RawDatabase:
    """`assign_roles` for a question without labels. A column of names stays among the others."""
    nodes, options = found.nodes, replace(found.options, names=None)
    columns = [_features(rows, nodes.ids, [], None, options, log) for rows in nodes.feature_tables]
    return found.database.with_target(columns=columns, array=nodes.array)


def _features(
    rows: Keyed,
    nodes: Vector,
    label: list[str],
    labels: GivenLabels | None,
    options: ReadOptions,
    log: Log,
) -> InputTable:
    """The table's columns that may be features, in node order.

    The columns `label` are left out. Given `labels`, so is any that is named like them or is a
    copy.
    """
    table = rows.table
    uses = {table.find(name): "left out: ignored" for name in options.ignore}
    if labels:
        named = None if is_number(str(options.label)) else table.find(options.label)
        stems = {*names.LABELS, options.label}  # Tags may come as the columns "y:1", "y:2".
        alike = {named, *called_label(table)} - {*map(table.find, options.coordinates or ())}
        alike |= {name for name in rows.others if name.rpartition(":")[0] in stems}
        uses |= dict.fromkeys(alike, "left out: named like the labels")
    uses |= _aside(table, options)
    others = [name for name in rows.others if name not in label]
    for name in filter(uses.get, others):
        log.used(table.name, name, uses[name])
    kept = rows.in_order(nodes, [name for name in others if name not in uses])
    table = replace(table, frame=pl.DataFrame(kept))
    return without_copies(table, labels, log) if labels else table


def without_copies(table: InputTable, labels: GivenLabels, log: Log) -> InputTable:
    """`table`, whose rows are the nodes in order, without any column that is the labels again."""
    copies = [column.name for column in table.frame if labels.are_in(column)]
    for name in copies:
        log.used(table.name, name, "left out: the labels again")
        log.warn(
            Concern.COPY,
            f"The column {shown(name)} of {table.name} gives the label away, being a copy, and was "
            "left out.",
            name,
        )
    return replace(table, frame=table.frame.drop(copies))


def _aside(table: InputTable, options: ReadOptions) -> dict[str | None, str]:
    return {table.find(options.names): "names", table.find(options.group): "group"}


def _column(nodes: JoinedNodes, wanted: str | int, flag: str) -> pl.Series:
    """The column that the option `flag` names, in node order."""
    tables = [*nodes.tables.values(), *filter(None, [nodes.label_table])]
    tables = [rows for rows in tables if rows.table.form != "mapping"]
    for rows in tables:
        if name := rows.table.find(wanted):
            return rows.in_order(nodes.ids, [name])[0]
    remedy = f"Give a table that has it to {option('nodes')}."
    remedy = tables[0].table.ask(flag) if tables else remedy
    raise InputError(f"There is no column {shown(wanted)} among the nodes' columns. {remedy}")
