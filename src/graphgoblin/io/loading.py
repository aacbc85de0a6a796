"""From whatever the user has to a `Dataset`, in three stages: `read`, `assign_roles`, `encode`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from graphgoblin.caveats import Concern
from graphgoblin.errors import InputError
from graphgoblin.io import files
from graphgoblin.io.assembly import encode
from graphgoblin.io.dataset import Dataset
from graphgoblin.io.dating import dated
from graphgoblin.io.edge_rows import as_rows, for_the_ends
from graphgoblin.io.edgeless import without_edges
from graphgoblin.io.encoding import Encoding
from graphgoblin.io.forecasts.examples import drawn
from graphgoblin.io.log import Log
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.own_table import OwnTable
from graphgoblin.io.raw import Input
from graphgoblin.io.related.hetero import from_hetero, is_hetero
from graphgoblin.io.related.linking import from_tables
from graphgoblin.io.related.networks import from_network
from graphgoblin.io.related.tables import Tables, as_tables
from graphgoblin.io.roles import assign_roles
from graphgoblin.io.sources import Given, read_graph, read_rows
from graphgoblin.io.table import InputTable, Role
from graphgoblin.wording import listed, option

_INFERRED = ReadOptions()


@contextmanager
def within_memory() -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise InputError(
            "The input does not fit in memory. Save tables as Parquet with whole numbers for ids, "
            "leave columns out, or use a larger machine."
        ) from error


@within_memory()
def load(
    graph: Any,
    labels: Any = None,
    features: Any = None,
    *,
    options: ReadOptions = _INFERRED,
    encoding: Encoding | None = None,
) -> Dataset:
    """Read a graph, its known labels and its features. `docs/inputs.md` lists what each can be.

    With the `encoding` of an earlier data set, the tables, relations, features and classes are the
    same as its, and labels are optional.

    Raises `InputError` where the input is unusable, or could be read in more than one way.
    """
    log = Log()
    fitted = encoding.schema if encoding else None
    if options.outcome is not None or (fitted and fitted.question):
        return encode(drawn(graph, options, fitted, log), options.text_model, log, encoding)
    if options.as_of is not None:
        raise InputError(f"{option('as_of')} is for the model of a forecast. Leave it out.")
    found = read(graph, labels, features, options, log, encoding)
    labelled = dated(assign_roles(found, log, encoding), found.options, fitted, log)
    dataset = encode(labelled, options.text_model, log, encoding)
    return warned_of_unused(dataset, found, encoding)


def warned_of_unused(dataset: Dataset, found: Input, encoding: Encoding | None) -> Dataset:
    """Add a warning if features or a text model were given, and nothing came of them."""
    unused = []
    if (name := found.nodes.features_name) and not encoding and not dataset.encoding.columns:
        unused.append(Concern.IDLE_INPUT(f"Nothing in {name} could be used as a feature.", name))
    if found.options.text_model is not None and not dataset.encoding.text_model:
        fault = f"No column of the nodes is free text for {option('text_model')}."
        unused.append(Concern.UNUSED_INPUT(fault))
    return replace(dataset, warnings=(*dataset.warnings, *unused))


def read(
    graph: Any,
    labels: Any,
    features: Any,
    options: ReadOptions,
    log: Log,
    encoding: Encoding | None = None,
) -> Input:
    """Any input as tables and relations, with the other inputs joined to the target by id."""
    labels, options = labels_or_column(labels, options)
    others: dict[Role, Any] = {"node": options.nodes, "label": labels, "feature": features}
    given = {
        role: read_rows(rows, role, options, log)
        for role, rows in others.items()
        if rows is not None
    }
    fitted = encoding.schema if encoding else None
    label = f"{fitted.target}." if fitted and fitted.has_types else options.label
    graph = as_tables(graph, label=label)
    if encoding:
        options = _as_fitted(options, graph, encoding)
        if isinstance(table := given.get("label"), InputTable) and table.frame.is_empty():
            del given["label"]
    if isinstance(graph, Tables):
        return from_tables(graph, given, options, fitted, log)
    if options.on == "edges" and (graph is None or is_hetero(graph)):
        raise InputError(f"With {option('on')} edges, give a table of edges that has the labels.")
    if is_hetero(graph):
        return from_hetero(graph, given, options, fitted, log)
    if options.on == "edges":
        labelled: Given = {role: given.pop(role) for role in [*given] if role == "label"}
        ends = _one_graph(graph, given, for_the_ends(options), log, None)
        found, edges = as_rows(ends, labelled, options, log), ends.database.relations[0].listed
        if edges.table is None:
            return found
        own = OwnTable.of(edges.end_names, graph, "edge", options)
        return replace(found, own=own.listing(edges.table, np.arange(len(edges.sources))))
    found = _one_graph(graph, given, options, log, encoding)
    return replace(found, own=_own_table(found, others)) if options.has_labels else found


def _own_table(found: Input, sources: dict[Role, Any]) -> OwnTable:
    """That of the nodes, else of their features, else of their labels if it has every node."""
    nodes = found.nodes
    tables = nodes.tables | {"label": nodes.label_table}
    for role in ("node", "feature", "label"):
        if (rows := tables.get(role)) and rows.table.form != "mapping":
            own = OwnTable.of((rows.key,) if rows.key else (), sources[role], role, found.options)
            is_whole = role != "label" or len(rows.ids) >= len(nodes.ids)
            return own.listing(rows.table.frame, rows.ids) if is_whole else own
    return OwnTable()


def labels_or_column(labels: Any, options: ReadOptions) -> tuple[Any, ReadOptions]:
    """Text that names no file is the name of a column, so it moves to the option `label`."""
    if isinstance(labels, str) and options.label is None and not files.names_file(labels):
        return None, replace(options, label=labels)
    return labels, options


def _one_graph(
    graph: Any, given: Given, options: ReadOptions, log: Log, encoding: Encoding | None
) -> Input:
    if graph is None:
        network, options = without_edges(given, options, log, encoding)
    else:
        tables = [rows for rows in given.values() if isinstance(rows, InputTable)]
        from_1 = encoding.schema.counts_from_1 if encoding else None
        network = read_graph(graph, tables, options, log, from_1)
    return from_network(network, given, options, log, encoding)


def _as_fitted(options: ReadOptions, graph: Any, encoding: Encoding) -> ReadOptions:
    """`options`, with the types that a model was fitted with where they name none."""
    fitted = encoding.schema
    if fitted.tables and not isinstance(graph, Tables):
        tables = listed([table.name for table in fitted.tables])
        raise InputError(f"The model was fitted on the tables {tables}. Give such tables.")
    if isinstance(graph, Tables) and not fitted.tables:
        raise InputError("The model was fitted on one graph, not on tables. Give such a graph.")
    if is_hetero(graph) and not fitted.has_types and fitted.target not in graph.node_types:
        raise InputError("The model was fitted on a graph without types. Give such a graph.")
    return replace(
        options,
        label=options.label or (encoding.label if fitted.on_edges else None),
        on="edges" if fitted.on_edges else options.on,
        bipartite=options.bipartite or fitted.side is not None,
        node_type=options.node_type or fitted.node_type,
        edge_type=options.edge_type or fitted.edge_type,
    )
