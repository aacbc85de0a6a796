"""From whatever the user has to a `Dataset`."""

from dataclasses import replace
from typing import Any

import numpy as np

from graphgoblin.errors import InputError
from graphgoblin.io import files, related
from graphgoblin.io.assembly import assemble
from graphgoblin.io.dataset import Dataset
from graphgoblin.io.edgeless import NO_EDGES, from_node_table, warn_of_stray_rows, with_ids
from graphgoblin.io.encoding import Encoding
from graphgoblin.io.header import settle
from graphgoblin.io.log import Log
from graphgoblin.io.masks import masked
from graphgoblin.io.network import Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.sources import Array, read_graph, read_rows
from graphgoblin.io.table import InputTable, Role
from graphgoblin.wording import option

_INFERRED = ReadOptions()


def load(
    graph: Any,
    labels: Any = None,
    features: Any = None,
    *,
    options: ReadOptions = _INFERRED,
    encoding: Encoding | None = None,
) -> Dataset:
    """Read a graph, its known labels and its features. `docs/inputs.md` lists what each can be.

    With the `encoding` of an earlier data set, the features and classes are the same as its, and
    labels are optional.

    Raises `InputError` where the input is unusable, or could be read in more than one way.
    """
    if isinstance(labels, str) and options.label is None and not files.names_file(labels):
        labels, options = None, replace(options, label=labels)
    log = Log()
    others: dict[Role, Any] = {"node": options.nodes, "label": labels, "feature": features}
    try:
        given = {
            role: read_rows(rows, role, options, log)
            for role, rows in others.items()
            if rows is not None
        }
        dataset = _assembled(graph, given, related.as_fitted(options, encoding), log, encoding)
    except MemoryError as error:
        raise InputError(
            "The input does not fit in memory. Save tables as Parquet with whole numbers for ids, "
            "leave columns out, or use a larger machine."
        ) from error
    if options.text_model is not None and dataset.encoding and not dataset.encoding.text_model:
        unused = f"No column of the nodes is free text for {option('text_model')}."
        dataset = replace(dataset, warnings=(*dataset.warnings, unused))
    return dataset


def _assembled(
    graph: Any,
    given: dict[Role, InputTable | Array],
    options: ReadOptions,
    log: Log,
    encoding: Encoding | None,
) -> Dataset:
    if typed := related.read_typed(graph, given, options, log, encoding):
        return related.assemble_typed(typed, log, encoding)
    if graph is None:
        network, options = _without_edges(given, options, log, encoding)
    else:
        tables = [rows for rows in given.values() if isinstance(rows, InputTable)]
        network = read_graph(graph, tables, options, log)
    network = masked(network, given, options, log)
    if typed := related.from_network(network, given, options, log, encoding):
        return related.assemble_typed(typed, log, encoding)
    return assemble(network, given, options, log, encoding)


def _without_edges(
    given: dict[Role, InputTable | Array], options: ReadOptions, log: Log, encoding: Encoding | None
) -> tuple[Network, ReadOptions]:
    """The nodes of the node table or the features, which gains a column of ids if it lacks one."""
    role: Role = "node" if "node" in given else "feature"
    if (rows := given.get(role)) is None:
        raise InputError(f"There is no graph. Give one, or a table of nodes to {option('nodes')}.")
    if isinstance(rows, Array):
        return Network(rows.name, np.arange(rows.values.shape[0]), NO_EDGES), options
    table = settle(rows, lambda _: False, options, log, edges=False)
    warn_of_stray_rows(table, log)
    table, key = with_ids(table, options, encoding)
    given[role] = table
    return from_node_table(table, key), replace(options, id=key)
