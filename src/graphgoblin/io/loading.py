"""From whatever the user has to a `Dataset`: read, join by id, number, encode."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.graph import Features, Graph, Task, Vector
from graphgoblin.io import files, names
from graphgoblin.io.dataset import Dataset, ReadOptions
from graphgoblin.io.features import array_blocks, side_by_side, table_blocks
from graphgoblin.io.header import settle
from graphgoblin.io.joining import Keyed, aligned, keyed, row_ids, strangers
from graphgoblin.io.labels import Labels, label_column, read_labels
from graphgoblin.io.limits import check_size
from graphgoblin.io.log import Log, counted, listed, shown
from graphgoblin.io.network import Network
from graphgoblin.io.sources import Array, read_graph, read_rows
from graphgoblin.io.table import Role, Table
from graphgoblin.io.values import as_column, as_text, as_values, canonical_order, objects, places_in


def load(
    graph: Any, labels: Any = None, features: Any = None, *, options: ReadOptions = ReadOptions()
) -> Dataset:
    """Read a graph, its known labels and its features. `docs/inputs.md` lists what each can be.

    Raises `InputError` where the input is unusable, or could be read in more than one way.
    """
    if isinstance(options.ignore, str | int):
        options = replace(options, ignore=[options.ignore])
    if isinstance(labels, str) and options.label is None and not files.names_file(labels):
        labels, options = None, replace(options, label=labels)
    try:
        return _load(graph, {"node": options.nodes, "label": labels, "feature": features}, options)
    except MemoryError as error:
        raise InputError(
            "The input does not fit in memory. Save tables as Parquet with whole numbers for ids, "
            "leave columns out, or use a larger machine."
        ) from error


def _load(source: Any, sources: dict[Role, Any], options: ReadOptions) -> Dataset:
    log = Log()
    given = {
        role: read_rows(rows, role, options, log)
        for role, rows in sources.items()
        if rows is not None
    }
    network = read_graph(
        source, [rows for rows in given.values() if isinstance(rows, Table)], options, log
    )
    tables = _keyed_tables(given, network, options, log)
    arrays = [
        (rows, row_ids(rows.name, rows.values.shape[0], network, tables.get("node"), log))
        for rows in given.values()
        if isinstance(rows, Array) and rows is given.get("feature")
    ]
    described = [tables[role] for role in ("node", "feature") if role in tables]
    own = []
    if network.attributes is not None and network.attributes.frame.width:
        own = [Keyed(network.attributes, network.ids)]
    _check_names(options, network, [*tables.values(), *own])

    lists = [*described, *(Keyed(Table(rows.name, pl.DataFrame()), ids) for rows, ids in arrays)]
    nodes = _all_nodes(network, lists, files.as_path(source) is not None, log)
    if "label" in tables:
        strangers(tables["label"], replace(network, ids=nodes), log)
    holders = [tables["label"]] if "label" in tables else described + own
    holder, label = label_column(holders, options, dedicated="label" in tables)
    labels = read_labels(holder, label, nodes, options, log)
    if "label" in tables:
        for name in holder.others:
            if name != label:
                log.used(
                    holder.table.name, name, "left out: in the label table, not the node table"
                )

    # Features that are given take the place of those that the graph carries.
    if "feature" not in given:
        described += own
        if network.features is not None:
            arrays.append((Array(network.name, network.features), network.ids))
    blocks: list[Features] = []
    for rows in described:
        blocks += _table_features(
            rows, label if rows is holder else None, nodes, labels, options, log
        )
    for array, ids in arrays:
        blocks += array_blocks(array.values, array.name, places_in(nodes, ids), len(nodes), log)

    edges = network.edges
    graph = (
        edges
        if isinstance(edges, Graph)
        else edges.graph(len(nodes), places_in(nodes, network.ids))
    )
    task = Task(graph, side_by_side(blocks), labels.labelled, labels.targets, len(labels.classes))
    return Dataset(
        task, nodes, labels.classes, tuple(log.columns), tuple(log.notes), tuple(log.warnings)
    )


def _keyed_tables(
    given: dict[Role, Table | Array], network: Network, options: ReadOptions, log: Log
) -> dict[Role, Keyed]:
    tables: dict[Role, Keyed] = {}
    for role, rows in given.items():
        if isinstance(rows, Table):
            table = settle(
                rows,
                lambda cell: places_in(network.ids, objects([cell]))[0] >= 0,
                options,
                log,
                edges=False,
            )
            tables[role] = keyed(table, network, options, log)
        elif role == "label":
            ids = row_ids(rows.name, len(rows.values), network, tables.get("node"), log)
            table = Table.of(rows.name, [("value", as_column(rows.values))], "mapping")
            tables[role] = Keyed(table, ids)
    return tables


def _check_names(options: ReadOptions, network: Network, tables: list[Keyed]) -> None:
    """A name that no table has is a slip, and would otherwise pass unnoticed."""
    everywhere = [rows.table for rows in tables] + [network.columns]
    for flag, name in [("id", options.id), *(("ignore", name) for name in options.ignore)]:
        if name is not None and not any(table.find(name) for table in everywhere):
            raise InputError(
                f"There is no column {shown(name)} in any input. {everywhere[0].ask(flag)}"
            )


def _all_nodes(network: Network, lists: list[Keyed], from_file: bool, log: Log) -> Vector:
    """The graph's nodes and those only in `lists`. Only an object's own order of nodes is kept."""
    nodes = network.ids
    for rows in lists:
        absent = len(network.ids) - np.count_nonzero(places_in(rows.ids, network.ids) >= 0)
        if absent:
            log.notes.append(
                f"Kept {counted(absent, 'node')} of {network.name} without a row in {rows.table.name}."
            )
        extra = strangers(rows, replace(network, ids=nodes), log)
        if len(extra):
            extra = _like(nodes, extra)
            extra = extra[canonical_order(extra)]
            log.notes.append(
                f"Kept {counted(len(extra), 'node')} of {rows.table.name} without an edge in {network.name}: {listed(extra, 3)}."
            )
            nodes = np.concatenate([nodes, extra])
    check_size(network.name, len(nodes), "nodes")
    if (network.ordered and not from_file) or (not network.ordered and nodes is network.ids):
        return nodes
    return nodes[canonical_order(nodes)]


def _like(nodes: Vector, extra: Vector) -> Vector:
    """`extra` as text or as integers, if that is what `nodes` are and nothing is lost."""
    if nodes.dtype != object:
        text = pl.Series([as_text(node) for node in extra])
        numbers = text.cast(pl.Int64, strict=False)
        return as_values(numbers) if numbers.cast(pl.String).equals(text) else extra
    return (
        objects(map(as_text, extra))
        if extra.dtype != object and isinstance(nodes[0], str)
        else extra
    )


def _table_features(
    rows: Keyed, label: str | None, nodes: Vector, labels: Labels, options: ReadOptions, log: Log
) -> list[Features]:
    table = rows.table
    left_out = {table.find(name): "ignored" for name in options.ignore}
    if label is None:
        named = (
            [table.find(options.label)] if not str(options.label).lstrip("-").isdecimal() else []
        )
        usual = [
            name
            for name in table.called(names.LABELS)
            if names.plain(name) != "y" or not table.called({"x"})
        ]
        left_out |= dict.fromkeys([*named, *usual], "named like the labels")
    for name in rows.others:
        if name in left_out and name != label:
            log.used(table.name, name, f"left out: {left_out[name]}")
    used = [name for name in rows.others if name != label and name not in left_out]
    return table_blocks(aligned(rows, used, nodes), labels, log, apart=label is None)
