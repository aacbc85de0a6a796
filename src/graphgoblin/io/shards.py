"""Features that a cluster's workers read for themselves, a block of columns each.

The driver puts a thin stand-in for the file through the ordinary `load`, so that rows are joined
to nodes by the same rules, and with the same refusals, as on one machine.
"""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.graph import Columns, Indices, Matrix, dense
from graphgoblin.io import files, names
from graphgoblin.io.dataset import Column, Dataset
from graphgoblin.io.labels import called_label
from graphgoblin.io.limits import check_memory, check_size
from graphgoblin.io.loading import load
from graphgoblin.io.log import counted, option, shown
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.table import Table
from graphgoblin.io.values import as_ids, as_values, places_in
from graphgoblin.runtime.cluster import cluster
from graphgoblin.runtime.extra import require
from graphgoblin.runtime.threads import blocks

_FEWEST_COLUMNS = 32
"""Fewer columns of numbers are not one block: each gets an encoding of its own, on the driver."""
_WIDEST_BLOCK = 128
"""About the width of what a worker makes from a block, so narrower ones would save little."""
_DIGIT = 4096


def load_sharded(graph: Any, labels: Any, features: Any, options: ReadOptions) -> Dataset:
    """As `load`, but a Parquet file or a Zarr array of features becomes `Task.shards`."""
    if path := zarr_path(features):
        return _load_zarr(graph, labels, path, options)
    if (path := files.as_path(features)) and path.suffix.lower() in (".parquet", ".pq"):
        return _load_parquet(graph, labels, path.absolute(), options)
    return load(graph, labels, features, options=options)


def zarr_path(source: Any) -> Path | None:
    """The folder that `source` names, if it is or lies in one that ends in .zarr."""
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(os.path.expanduser(source))  # noqa: PTH111, as Path's fails on an unknown user
    named = any(part.lower().endswith(".zarr") for part in path.parts)
    return path.absolute() if named and os.path.isdir(path) else None  # noqa: PTH112


def open_zarr(path: Path) -> Any:
    require(f"Reading {path.name}", "Zarr", "dask", "zarr")
    import zarr

    with files.reading(path):
        array = zarr.open(path, mode="r")
    if not isinstance(array, zarr.Array) or array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(
            f"{path.name} is not a matrix of numbers. Give an array with a row for each node or, "
            f"if it is a group, the array in it, as in {path.name}/x."
        )
    return array


def whole_zarr(path: Path) -> Matrix:
    """For a run without a cluster."""
    array = open_zarr(path)
    check_memory(path.name, array.nbytes, "Spread it over a Dask cluster")
    check_size(path.name, array.size, "feature values")
    with files.reading(path):
        return np.asarray(array[:])


def _load_zarr(graph: Any, labels: Any, path: Path, options: ReadOptions) -> Dataset:
    height, width = open_zarr(path).shape
    # Each row holds its own number, from 1, in two digits that float32 keeps exact.
    numbers = np.stack(np.divmod(np.arange(1, height + 1), _DIGIT), axis=1, dtype=np.float32)
    dataset = load(graph, labels, numbers, options=options)
    task = dataset.task
    assert task.features is not None
    high, low = dense(task.features[:, -2:]).astype(np.int64).T
    rows = high * _DIGIT + low - 1
    dataset = replace(
        dataset,
        task=replace(task, features=task.features[:, :-2]),
        columns=dataset.columns[:-1],
    )
    return _with_shards(dataset, path, _read_zarr, list(range(width)), rows)


def _load_parquet(graph: Any, labels: Any, path: Path, options: ReadOptions) -> Dataset:
    with files.reading(path):
        head = _scan(path).head(1000).collect()
        label = labels if isinstance(labels, str) else options.label
        plain = _plain_numbers(Table(path.name, head), label, options)
        if len(plain) < _FEWEST_COLUMNS:
            return load(graph, labels, path, options=options)
        # Columns of nulls take no room, and keep the others in their places.
        nulls = {name: pl.repeat(None, pl.len()).alias(name) for name in plain}
        stand_in = _scan(path).select(nulls.get(name, pl.col(name)) for name in head.columns)
        frame = stand_in.collect()
    dataset = load(graph, labels, frame, options=options)

    own = [column for column in dataset.columns if column.table == "the feature table"]
    rows = np.arange(frame.height)
    key = next((column.name for column in own if column.use == "id"), None)
    ids = rows if key is None else as_values(as_ids(frame[key]))
    places = places_in(dataset.nodes, ids)
    if (repeats := np.bincount(places)[places] > 1).any():
        raise InputError(
            f"The node {shown(ids[repeats][0])} has two rows in {path.name}. Keep one for each."
        )
    chosen = np.full(len(dataset.nodes), -1)
    chosen[places] = rows
    dataset = replace(
        dataset,
        columns=tuple(
            replace(column, table=path.name) if column in own else column
            for column in dataset.columns
            if not (column.name in nulls and column.table == "the feature table")
        ),
        warnings=tuple(each for each in dataset.warnings if not each.startswith("Nothing in")),
    )
    return _with_shards(dataset, path, _read_parquet, plain, chosen)


def _plain_numbers(head: Table, label: Any, options: ReadOptions) -> list[str]:
    """The columns of numbers that cannot be the ids or the labels, and are not to be ignored."""
    ignored = [options.ignore] if isinstance(options.ignore, str | int) else options.ignore
    special = {*map(head.find, [options.id, label, *ignored]), *called_label(head)}

    def could_be_ids(column: pl.Series) -> bool:
        whole = as_ids(column).drop_nulls()
        return names.is_id(column.name) or (
            whole.dtype.is_integer() and whole.n_unique() > 0.9 * len(whole)
        )

    return [
        column.name
        for column in head.frame
        if column.dtype.is_numeric() or column.dtype == pl.Boolean
        if column.name not in special and not could_be_ids(column)
    ]


def _with_shards(
    dataset: Dataset, path: Path, read: Callable[..., Matrix], columns: list[Any], rows: Indices
) -> Dataset:
    """`rows` is each node's row in the file. Features that the driver has read join the shards."""
    if not columns:
        raise InputError(f"There are no columns in {path.name}. Leave the features out.")
    if (absent := dataset.nodes[rows < 0]).size:
        raise InputError(
            f"There is no row in {path.name} for {counted(len(absent), 'node')}, such as "
            f"{shown(absent[0])}. On a cluster gaps are not filled: give a row for each node."
        )
    width = min(cluster.get().block_width(len(columns)), _WIDEST_BLOCK)
    parts = [columns[cut] for cut in blocks(len(columns), width)]
    handles = cluster.get().map(_block, parts, read=read, path=path, rows=rows)
    shards = Columns(handles, list(map(len, parts)))
    for fault in shards.collect(_fault, parts):
        if fault is not None:
            raise InputError(
                f"In {path.name}, the column {shown(fault[1])} has a gap, an infinity or a value "
                f"beyond 3e38 for the node {shown(dataset.nodes[fault[0]])}. On a cluster gaps are "
                f"not filled: replace it, or give a table's column to {option('ignore')}."
            )
    task = dataset.task
    if task.features is not None:
        shards = Columns.of(task.features) + shards
    use = f"{counted(len(columns), 'number')}, read by the workers"
    return replace(
        dataset,
        task=replace(task, features=None, shards=shards),
        columns=(*dataset.columns, Column(path.name, f"{columns[0]} to {columns[-1]}", use)),
    )


def _block(columns: list[Any], read: Callable[..., Matrix], path: Path, rows: Indices) -> Matrix:
    if not path.exists():
        raise InputError(f"A worker cannot see {path}. Put it where all machines have that path.")
    with files.reading(path), np.errstate(over="ignore"):
        return np.ascontiguousarray(read(path, columns), np.float32)[rows]


def _fault(block: Matrix, columns: list[Any]) -> tuple[int, Any] | None:
    """The node and the column of the first value that is not finite."""
    if np.isfinite([block.min(), block.max()]).all():
        return None
    node, column = divmod(int(np.isfinite(block).argmin()), len(columns))
    return node, columns[column]


def _read_zarr(path: Path, columns: list[int]) -> Matrix:
    return np.asarray(open_zarr(path)[:, columns[0] : columns[-1] + 1])


def _read_parquet(path: Path, columns: list[str]) -> Matrix:
    return _scan(path).select(pl.selectors.by_name(columns).cast(pl.Float32)).collect().to_numpy()


def _scan(path: Path) -> pl.LazyFrame:
    index = {"__index_level_0__": names.INDEX}
    return pl.scan_parquet(path, glob=False).rename(index, strict=False)
