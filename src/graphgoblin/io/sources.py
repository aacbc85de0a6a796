"""Which reader takes which object or file."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.graph import Vector
from graphgoblin.io import attributed, files, matrices
from graphgoblin.io.edge_tables import from_edge_table
from graphgoblin.io.header import settle
from graphgoblin.io.log import Log
from graphgoblin.io.network import Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.table import Role, Table, read_table, sheet_names
from graphgoblin.io.values import objects

__all__ = ["Array", "read_frame", "read_graph", "read_rows", "sheet_names"]


@dataclass(frozen=True, eq=False)
class Array:
    """Rows without ids, in node order."""

    name: str
    values: Any


def read_graph(source: Any, others: list[Table], options: ReadOptions, log: Log) -> Network:
    """`others` are the user's other tables, which tell ids from names of columns."""

    def mentions(ids: Vector) -> int:
        wanted = list(ids)
        columns = (
            column[table.form == "cells" :]
            for table in others
            for column in table.frame.get_columns()[:20]
        )
        texts = (
            column.cast(pl.String)
            for column in columns
            if column.dtype == pl.String or column.dtype.is_integer()
        )
        keys = (text for text in texts if 2 * text.head(1000).n_unique() > text.head(1000).count())
        return max((text.filter(text.is_in(wanted)).n_unique() for text in keys), default=0)

    path = files.as_path(source)
    if path and files.ending(path) in matrices.ENDINGS:
        network = matrices.from_arrays(matrices.read_arrays(path), path.name, options, log)
        log.notes.append(f"The nodes of {path.name} are numbered from 0.")
        return replace(network, renumbered=files.ending(path) not in (".npy", ".npz"))
    if path and files.ending(path) in attributed.ENDINGS:
        return attributed.read_attributed(path, mentions, options, log)
    if matrices.is_array(source):
        return matrices.from_arrays({"A": matrices.as_array(source)}, "the graph", options, log)
    if hasattr(type(source), "is_multigraph"):
        return attributed.from_networkx(source, "the graph", options, log)
    if hasattr(type(source), "num_nodes"):
        return matrices.from_pyg(source, options, log)
    table = read_table(source, "edge", options.encoding, log)
    table = settle(table, lambda cell: mentions(objects([cell])) > 0, options, log, edges=True)
    return from_edge_table(table, options, log)


def read_frame(source: Any, options: ReadOptions, log: Log, sheet: str | None = None) -> Table:
    """Any one table, with its columns named: a file, a `sheet` of a workbook, or a data frame."""
    table = read_table(source, "node", options.encoding, log, sheet)
    return settle(table, lambda _: False, options, log, edges=False)


def read_rows(source: Any, role: Role, options: ReadOptions, log: Log) -> Table | Array:
    """The node table, the labels or the features."""
    path = files.as_path(source)
    name = path.name if path else f"the {role}s"
    if role == "node":
        return read_table(source, role, options.encoding, log)
    if path and files.ending(path) in matrices.ENDINGS:
        values = matrices.only_array(matrices.read_arrays(path), name, role)
    elif matrices.is_array(source):
        values = matrices.as_array(source)
    elif isinstance(source, list | tuple):
        values = objects(source) if role == "label" else _matrix(source)
    elif hasattr(source, "null_count") and not hasattr(source, "schema"):  # Polars or Arrow.
        items = pl.Series(source).to_list()
        values = objects(items) if role == "label" else _matrix(items)
    else:
        return read_table(source, role, options.encoding, log)
    if np.ma.isMaskedArray(values):
        gap: Any = None if role == "label" else np.nan
        values = np.where(np.ma.getmaskarray(values), gap, values.data)
    if role == "label" and values.shape[1:] == (1,):
        values = values[:, 0]
    if values.ndim == 0 or (role == "label" and values.ndim != 1):
        raise InputError(
            f"There is an array of shape {values.shape} in {name}. "
            f"Give one {'class' if role == 'label' else 'row'} for each node."
        )
    return Array(name, values)


def _matrix(rows: Any) -> Any:
    try:
        return np.array(rows)
    except ValueError as error:
        raise InputError(
            "The rows of the features differ in length. Give tokens as a mapping from node to list."
        ) from error
