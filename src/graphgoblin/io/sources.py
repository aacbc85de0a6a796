"""From any file or object to a network, a table or an array."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from io import IOBase
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.graph import Vector
from graphgoblin.io import files, matrices
from graphgoblin.io.attributed import AttributedGraph, from_attributed, node_table
from graphgoblin.io.checks import check
from graphgoblin.io.edge_tables import from_edge_table, refuse_node_table
from graphgoblin.io.formats import Content, File, frames, read_file
from graphgoblin.io.formats import objects as graphs
from graphgoblin.io.header import settle
from graphgoblin.io.log import Log
from graphgoblin.io.matrices import Arrays
from graphgoblin.io.mending import mended
from graphgoblin.io.mentions import Mentions
from graphgoblin.io.network import Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.square_tables import from_square_table
from graphgoblin.io.table import InputTable, Role, from_mapping
from graphgoblin.io.values import objects
from graphgoblin.io.zarr_arrays import whole_zarr, zarr_path
from graphgoblin.runtime.forks import uses_polars
from graphgoblin.wording import option


@dataclass(frozen=True, eq=False)
class Array:
    """Rows that came without ids."""

    name: str
    values: Any
    ids: Vector | None = None
    """The node of each row, once that is known. None if the rows are all the nodes in order."""


Given = dict[Role, InputTable | Array]
"""The node table, labels and features that came beside a graph."""


def read_graph(
    source: Any,
    others: list[InputTable],
    options: ReadOptions,
    log: Log,
    counted_from_1: bool | None = None,
) -> Network:
    """Read a graph from any file or object.

    `others` are the user's other tables, which tell ids from names of columns. After a fit,
    `counted_from_1` says how it numbered the rows of a matrix in a file.
    """
    if isinstance(source, Network):  # Its edges were read by a cluster's workers.
        return source
    mentions, content = Mentions(others), _graph_content(source, options, log)
    if isinstance(content, Arrays):
        content = matrices.as_table(content, options) or matrices.from_arrays(content, options, log)
    if isinstance(content, AttributedGraph):
        content = from_attributed(content, mentions, options, log)
        # One file may be given for the graph and for its nodes.
        if any(table.name == content.name for table in others) and options.nodes is not None:
            content = replace(content, attributes=None)
    if isinstance(content, InputTable):
        content = from_square_table(content, mentions, options, log) or content
    if isinstance(content, InputTable):
        table = settle(content, lambda cell: mentions([cell]) > 0, options, log, edges=True)
        if not others and options.on != "edges":
            refuse_node_table(table, options)
        content = from_edge_table(table, options, log)
    network = mended(content, mentions, counted_from_1, log)
    check(network, mentions, options, log)
    return network


@uses_polars
def read_bare(graph: Any, options: ReadOptions) -> tuple[Network, list[str]]:
    """A graph on its own, for work that needs no labels, and the warnings."""
    log = Log()
    return read_graph(graph, [], options, log), log.warnings


def _graph_content(source: Any, options: ReadOptions, log: Log) -> Content:
    if path := files.as_path(source):
        return read_file(File(path, "edge", options, log))
    if options.format not in (None, "edges", "matrix"):
        raise InputError(f"The graph is not a file. Leave out {option('format')}.")
    if matrices.is_array(source):
        return Arrays("the graph", {"A": matrices.as_array(source)})
    if hasattr(type(source), "is_multigraph"):
        return graphs.from_networkx(source)
    if hasattr(type(source), "get_edgelist"):
        return graphs.from_igraph(source)
    if hasattr(type(source), "weighted_edge_list"):
        return graphs.from_rustworkx(source)
    if hasattr(type(source), "num_nodes") and hasattr(source, "to_dict"):
        return graphs.from_pyg(source, options, log)
    if frames.is_frame(source):
        return frames.from_frame(source, "edge")
    if isinstance(source, Iterable) and not isinstance(source, bytes | IOBase):
        # NetworkX's view of edges gives their attributes when it is called.
        rows = source(data=True) if callable(source) else source
        return graphs.from_collection(rows, "the edges")
    raise InputError(
        f"Cannot read edges from a {type(source).__name__}. Give a path, a data frame, a list of "
        "pairs, a matrix, or a graph of NetworkX, igraph, rustworkx or PyG."
    )


def read_frame(source: Any, options: ReadOptions, log: Log, sheet: str | None = None) -> InputTable:
    """Any one table, with its columns named: a file, a `sheet` of a workbook, or a data frame."""
    if hasattr(source, "iloc") and source.index.nlevels > 1:  # Its levels are the table's keys.
        source = source.reset_index(allow_duplicates=True)
    table = read_rows(source, "node", options, log, sheet)
    assert isinstance(table, InputTable)
    return settle(table, lambda _: False, options, log, edges=False)


def read_rows(
    source: Any, role: Role, options: ReadOptions, log: Log, sheet: str | None = None
) -> InputTable | Array:
    """The node table, the labels or the features."""
    name = f"the {role}s"
    if role == "feature" and (path := zarr_path(source)):
        return Array(path.name, whole_zarr(path))
    if path := files.as_path(source):
        name, source = path.name, read_file(File(path, role, options, log, sheet))
    if isinstance(source, InputTable | AttributedGraph):
        return source if isinstance(source, InputTable) else node_table(source, log)
    if isinstance(source, Mapping):
        return from_mapping(name, source.keys(), source.values())
    if role != "node" and (values := _array(source, role)) is not None:
        return Array(name, _shaped(values, name, role))
    if frames.is_frame(source):
        return frames.from_frame(source, role)
    if path:
        raise InputError(f"{name} is not a table of {role}s. Give one, with a column of ids.")
    raise InputError(
        f"Cannot read {role}s from a {type(source).__name__}. "
        "Give a mapping, a data frame or a path."
    )


def _array(source: Any, role: Role) -> Any:
    """`source` as an array in node order, if it has no ids."""
    if isinstance(source, Arrays):
        return matrices.only_array(source, role)
    if matrices.is_array(source):
        return matrices.as_array(source)
    if hasattr(source, "null_count") and not hasattr(source, "schema"):  # Polars or Arrow.
        source = pl.Series(source).to_list()
    elif hasattr(source, "isna") and not hasattr(source, "iloc"):  # pandas' arrays and indexes.
        source = source.tolist()
    if not isinstance(source, list | tuple | range):
        return None
    try:
        return objects(source) if role == "label" else np.array(source)
    except ValueError as error:
        raise InputError(
            "The rows of the features differ in length. Give tokens as a mapping from node to list."
        ) from error


def _shaped(values: Any, name: str, role: Role) -> Any:
    if np.ma.isMaskedArray(values):
        gap: Any = None if role == "label" else np.nan
        values = np.where(np.ma.getmaskarray(values), gap, values.data)
    if role == "label" and values.shape[1:] == (1,):
        values = (values.toarray() if hasattr(values, "toarray") else np.asarray(values))[:, 0]
    if values.ndim == 0 or (role == "label" and values.ndim > 2):
        raise InputError(
            f"There is an array of shape {values.shape} in {name}. "
            f"Give one {'class' if role == 'label' else 'row'} for each node."
        )
    return values
