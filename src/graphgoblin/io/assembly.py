"""From a network and the tables beside it to a `Dataset`: join by id, number, encode."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from graphgoblin.encoders import Embedder
from graphgoblin.encoders.embedding import Embedding
from graphgoblin.encoders.parsing import is_number
from graphgoblin.errors import InputError
from graphgoblin.graph import Database, Examples, Graph, Relation, Task, Vector, dense
from graphgoblin.io import names
from graphgoblin.io.coordinates import near_pairs
from graphgoblin.io.dataset import Dataset
from graphgoblin.io.encoding import Encoding, packed
from graphgoblin.io.features import FeatureSet, encode_array, encode_tables
from graphgoblin.io.header import settle
from graphgoblin.io.joining import Keyed, all_nodes, keyed, row_ids, strangers
from graphgoblin.io.labels import label_columns, read_labels
from graphgoblin.io.leaks import warn_of_leaks
from graphgoblin.io.limits import check_size
from graphgoblin.io.log import Log
from graphgoblin.io.network import Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.roles import Roles
from graphgoblin.io.sources import Array
from graphgoblin.io.table import InputTable, Role
from graphgoblin.io.values import as_column, objects, places_in
from graphgoblin.wording import option, shown


def assemble(
    network: Network,
    given: dict[Role, InputTable | Array],
    options: ReadOptions,
    log: Log,
    encoding: Encoding | None = None,
) -> Dataset:
    """With an `encoding`, the features and classes are those of the fit that made it."""
    if encoding and isinstance(table := given.get("label"), InputTable) and table.frame.is_empty():
        given = {role: rows for role, rows in given.items() if role != "label"}
    tables = keyed_tables(given, network, options, log)
    own = [Keyed(network.attributes, network.ids)] if network.attributes else []
    _check_names(options, network, [*tables.values(), *own])
    _check_numbering(network, list(tables.values()), log)
    label_table = tables.pop("label", None)
    joined: dict[str, Vector] = {role: rows.ids for role, rows in tables.items()}
    described = list(tables.values())
    arrays = []
    if isinstance(array := given.get("feature"), Array):
        height = array.values.shape[0]
        joined["feature"] = row_ids(array.name, height, network, tables.get("node"), log)
        arrays.append((array, joined["feature"]))
    lists = [(rows.table.name, rows.ids) for rows in described]
    nodes = _nodes(network, lists + [(array.name, ids) for array, ids in arrays], label_table, log)

    holders = [label_table] if label_table else described + own
    found = label_columns(holders, options, encoding, dedicated=label_table is not None)
    holder, label = found or (None, [])
    labels = read_labels(holder, label, nodes, options, log, encoding)
    roles = Roles([*described, *own], label_table, nodes, options, log)

    # Features that are given take the place of those that the graph carries.
    if "feature" not in given:
        described += own
        if network.features is not None:
            arrays.append((Array(network.name, network.features), network.ids))
    # A table apart from the labels' may hold them too. After a fit, its columns are settled.
    usable = [
        roles.features(rows, label, None)
        if rows is holder
        else roles.features(rows, [], None if encoding else labels)
        for rows in described
    ]
    encoded = _encoded(usable, arrays, nodes, options, log, encoding)
    if "feature" in given and not encoded.columns and not encoding:
        log.warnings.append(f"Nothing in {given['feature'].name} could be used as a feature.")
    if not encoding:
        warn_of_leaks(encoded, labels.labelled, labels.target, log)
    roles.account_for_label_table(label)

    coordinates = roles.coordinates(encoding.coordinates if encoding else options.coordinates)
    graph, near = _graph(network, nodes, coordinates, log, encoding)
    database = Database.of_graph(graph, encoded.features, encoded.blocks)
    if near:
        database = replace(database, relations=(*database.relations, near))
        database._graphs["node"] = graph
    task = Task(database, Examples("node", labels.labelled), labels.target)
    encoding = encoding or Encoding(
        task=labels.target.task,
        classes=tuple(map(packed, labels.classes)),
        positive=labels.positive,
        against_rest=labels.against_rest,
        only_positives=labels.only_positives,
        label=label[0] if holder and len(label) == 1 and holder.table.form != "mapping" else None,
        columns=encoded.encoders,
        coordinates=tuple(column.name for column in coordinates),
        text_model=_text_model(encoded),
        near_is_graph=bool(coordinates) and near is None,
    )
    return Dataset(
        task,
        nodes,
        labels.classes,
        names=roles.text("names"),
        times=roles.times(),
        groups=roles.text("group"),
        columns=tuple(log.columns),
        notes=tuple(log.notes),
        warnings=tuple(log.warnings),
        encoding=encoding,
        row_ids=joined,
        positive=labels.positive,
        only_positives=encoding.only_positives
        and bool(np.all(task.target.values == labels.positive)),
    )


def _nodes(
    network: Network, lists: list[tuple[str, Vector]], label_table: Keyed | None, log: Log
) -> Vector:
    nodes = all_nodes(network, lists, log)
    if len(nodes) == 0:
        raise InputError(f"There are no nodes in {network.name}. Check that it is the right graph.")
    if label_table:
        name, ids = label_table.table.name, label_table.ids
        strangers(name, ids, places_in(nodes, ids), replace(network, ids=nodes), log)
    return nodes


def _encoded(
    tables: list[InputTable],
    arrays: list[tuple[Array, Vector]],
    nodes: Vector,
    options: ReadOptions,
    log: Log,
    encoding: Encoding | None,
) -> FeatureSet:
    """Each of `arrays` comes with the ids of its rows. There is at most one."""
    embedder = None if options.text_model is None else Embedder(str(options.text_model))
    if embedder is None and encoding and encoding.text_model:
        embedder = Embedder(encoding.text_model, download=False)
    by_name = [column for column in encoding.columns if column.sources] if encoding else None
    encoded = encode_tables(tables, log, by_name, embedder)
    fitted = next((one for one in encoding.columns if not one.sources), None) if encoding else None
    if fitted and not arrays:
        raise InputError(
            f"The model was fitted on an array of features ({fitted.use} a node), and here there "
            f"is none. Give it to {option('features')}."
        )
    for array, ids in arrays:
        if encoding and not fitted:
            log.used(array.name, "features", "left out: not in the model")
            continue
        places = places_in(nodes, ids)
        encoded += encode_array(array.values, array.name, places, len(nodes), log, fitted)
    return encoded


def _text_model(encoded: FeatureSet) -> str | None:
    for column in encoded.encoders:
        if isinstance(last := column.encoders[-1], Embedding):
            return last.model
    return None


def _graph(
    network: Network,
    nodes: Vector,
    coordinates: list[pl.Series],
    log: Log,
    encoding: Encoding | None,
) -> tuple[Graph, Relation | None]:
    """Links between near nodes are the graph where the fit has no edges, and else a relation."""
    graph = network.edges
    if not isinstance(graph, Graph):
        graph = graph.graph(len(nodes), places_in(nodes, network.ids))
    if not coordinates:
        return graph, None
    starts, ends = near_pairs(coordinates, log, later=encoding is not None)
    if encoding.near_is_graph if encoding else graph.adjacency.nnz == 0:
        if graph.adjacency.nnz:
            log.warnings.append(
                "The model was fitted on coordinates without edges, so the edges were left out. "
                "Fit it again to use them."
            )
        return Graph.from_edges(starts, ends, len(nodes)), None
    return graph, Relation("near", "node", "node", starts, ends, directed=False, derived=True)


def keyed_tables(
    given: dict[Role, InputTable | Array], network: Network, options: ReadOptions, log: Log
) -> dict[Role, Keyed]:
    @cache
    def is_node(cell: str) -> bool:
        return bool(places_in(network.ids, objects([cell]))[0] >= 0)

    tables: dict[Role, Keyed] = {}
    for role, rows in given.items():
        if isinstance(rows, InputTable):
            table = settle(rows, is_node, options, log, edges=False)
            tables[role] = keyed(table, network, options, log)
        elif role == "label":
            ids = row_ids(rows.name, rows.values.shape[0], network, tables.get("node"), log)
            table = InputTable.of(rows.name, [(names.VALUES, _label_cells(rows))], "mapping")
            tables[role] = Keyed(table, ids)
    return tables


def _label_cells(array: Array) -> pl.Series:
    if array.values.ndim == 1:
        return as_column(array.values)
    check_size(array.name, array.values.shape[1], "classes")
    rows = np.asarray(array.values) if isinstance(array.values, np.ndarray) else dense(array.values)
    try:
        return pl.Series(rows.astype(np.float32))
    except (TypeError, ValueError):  # Names of tags, as many for each node.
        return as_column(rows.tolist())


def _check_numbering(network: Network, tables: list[Keyed], log: Log) -> None:
    if network.renumbered and tables and not any("0" in map(str, rows.ids) for rows in tables):
        log.warnings.append(
            f"The first row of {network.name} is node 0, which no other input has. "
            "If their ids count from 1, take 1 from each."
        )


def _check_names(options: ReadOptions, network: Network, tables: list[Keyed]) -> None:
    """A name that no input has is a slip, and would otherwise pass unnoticed."""
    # A position never means a column of the edge table, as it could not mean one table alone.
    elsewhere = {
        "weight",
        *(names.plain(name) for name in network.other_columns if not is_number(name)),
    }
    for flag, name in [("id", options.id), *(("ignore", name) for name in options.ignore)]:
        found = any(rows.table.find(name) for rows in tables) or names.plain(name) in elsewhere
        if name is not None and not found:
            remedy = tables[0].table.ask(flag) if tables else "Leave it out."
            if flag == "ignore" and is_number(str(name)):
                remedy = f"To leave out the edges' weights, give 'weight' to {option(flag)}."
            raise InputError(f"There is no column {shown(name)} among the nodes' columns. {remedy}")
