"""Encoding what the workers have read: fitted on a sample, on the driver, and applied by chunk."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from distributed import Future
from scipy import sparse

from graphgoblin.cluster.layout import Layout, located
from graphgoblin.cluster.sources import FeatureFile, NodeRows
from graphgoblin.encoders import ColumnEncoder
from graphgoblin.errors import InputError
from graphgoblin.graph import Features, Indices, dense
from graphgoblin.io import Dataset, Encoding
from graphgoblin.io.features import FeatureSet, encode_rows
from graphgoblin.io.labels import GivenLabels
from graphgoblin.io.lacking import without_lacking_columns
from graphgoblin.io.leaks import warn_of_leaks
from graphgoblin.io.log import Log
from graphgoblin.io.raw import RawTable
from graphgoblin.io.roles import without_copies
from graphgoblin.io.sources import Array
from graphgoblin.io.table import InputTable
from graphgoblin.wording import shown

_SAMPLED_VALUES, _FEWEST_SAMPLED = 2**22, 2000

_Chunks = dict[FeatureFile, list[Future]]


@dataclass(frozen=True, eq=False)
class _Recipe:
    """How to encode a chunk's rows.

    Their features follow the driver's, and then take this order.
    """

    names: list[str]
    encoders: tuple[ColumnEncoder, ...]
    order: Indices
    is_sparse: bool


def with_features(
    dataset: Dataset, layout: Layout, chunks: _Chunks, labels: GivenLabels, model: Encoding | None
) -> Dataset:
    """Encode the features that the workers read, and join them to those that the driver read."""
    task, log, names = dataset.task, Log(), [source.name for source in chunks]
    sample = _encoded_sample(layout, chunks, labels, model, log)
    used = [replace(each, use=f"{each.use}, read by the workers") for each in log.columns]
    warnings = *dataset.warnings, *log.warnings
    dataset = replace(dataset, columns=(*dataset.columns, *used), warnings=warnings)
    if not sample.columns:
        return dataset

    # A model has the driver's columns and the workers' in an order of its own.
    given = dataset.encoding.columns + sample.encoders
    wanted = model.columns if model else given
    blocks = {each: [part.block(each.name) for part in each.encoders] for each in given}
    widths = [sum(block.width for block in blocks[each]) for each in given]
    places = dict(zip(given, np.split(np.arange(sum(widths)), np.cumsum(widths)), strict=False))
    order = np.concatenate([places[each] for each in wanted])

    is_sparse = sparse.issparse(sample.features) or sparse.issparse(task.features)
    recipe = layout.workers.put(0, _Recipe(names, sample.encoders, order, is_sparse))
    beside = None if task.features is None else layout.send(task.features).futures
    cells = list(map(list, zip(*chunks.values(), strict=True)))
    features: Any = layout.signal(layout.each(_encoded, cells, beside, recipe))
    for rows, row in zip(layout.chunks, layout.fetch_each(_fault, features.futures), strict=True):
        if row is not None:
            raise InputError(
                f"In {' or '.join(names)}, the node {shown(dataset.nodes[rows.start + row])} has a "
                "value that is infinite or beyond 3e38. Replace it."
            )
    described = tuple(block for each in wanted for block in blocks[each])
    database = task.database.with_table(replace(task.table, features=features, blocks=described))
    encoding = dataset.encoding.with_columns(wanted)
    return replace(dataset, task=replace(task, database=database), encoding=encoding)


def _encoded_sample(
    layout: Layout, chunks: _Chunks, labels: GivenLabels, model: Encoding | None, log: Log
) -> FeatureSet:
    """Encode random nodes, with enough labelled ones to notice a column that gives labels away."""
    random, width = np.random.default_rng(0), sum(each.empty.shape[1] for each in chunks)
    count = min(layout.size, max(_SAMPLED_VALUES // width, _FEWEST_SAMPLED))
    labelled = random.permutation(labels.labelled)[: _FEWEST_SAMPLED // 2]
    nodes = np.union1d(random.choice(layout.size, count, replace=False), labelled)
    within = located(nodes, layout.chunks)[1]
    parts = (layout.fetch_each(_rows, each, within) for each in chunks.values())
    values = [np.vstack(x) if isinstance(x[0], np.ndarray) else pl.concat(x) for x in parts]
    rows = _raw([source.name for source in chunks], values)
    if model:
        theirs = [each for each in model.columns if any(one.serves(each) for one in chunks)]
        return encode_rows(rows, log, theirs, None, sampled=False)
    labels = labels.among(nodes)
    tables = [without_copies(each, labels, log) for each in rows.columns]
    rows = replace(rows, columns=[without_lacking_columns(each, labels, log) for each in tables])
    encoded = encode_rows(rows, log, None, None, sampled=False)
    warn_of_leaks(encoded, labels.labelled, labels.target, log)
    return encoded


def _raw(names: list[str], values: list[Any]) -> RawTable:
    """The same rows of some tables, and of at most one array after them."""
    named = zip(names, values, strict=True)
    tables = [InputTable(name, each) for name, each in named if isinstance(each, pl.DataFrame)]
    array = Array(names[-1], values[-1]) if isinstance(values[-1], np.ndarray) else None
    return RawTable(names[0], len(values[0]), columns=tables, array=array)


def _rows(cells: NodeRows, rows: Indices) -> Any:
    return cells.values[rows]


def _encoded(cells: list[NodeRows], beside: Features | None, recipe: _Recipe) -> Features:
    rows = _raw(recipe.names, [each.values for each in cells])
    encoded = encode_rows(rows, Log(), recipe.encoders, None, sampled=False)
    parts = [] if beside is None else [beside]
    parts += [values for _, column in encoded.columns for _, values in column.blocks]
    with np.errstate(over="ignore"):
        if recipe.is_sparse:
            features = sparse.hstack(list(map(sparse.csr_array, parts)), "csr", np.float32)
            return features[:, recipe.order].sorted_indices()
        return np.hstack(list(map(dense, parts)), dtype=np.float32).take(recipe.order, axis=1)


def _fault(features: Features) -> int | None:
    """The first row with a value that is not finite."""
    faulty = np.flatnonzero(~np.isfinite(abs(features).sum(axis=1, dtype=float)))
    return int(faulty[0]) if len(faulty) else None
