"""The columns of a type or of a relation as features, however many rows there are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from graphgoblin.encoders import ColumnEncoder, Embedder
from graphgoblin.graph import Block, Features, Indices, Vector, dense
from graphgoblin.io.features import encode_array, encode_tables, typed
from graphgoblin.io.log import Log
from graphgoblin.io.related.matching import rows_named
from graphgoblin.io.table import InputTable

_SAMPLE = 200_000
"""Encoders are fitted on at most this many rows."""


@dataclass(frozen=True, eq=False)
class EncodedRows:
    table: InputTable
    encoders: tuple[ColumnEncoder, ...]
    features: Features | None
    blocks: tuple[Block, ...]

    def numbers(self, name: str) -> Vector:
        """A column of numbers or dates as it was read, not standardised, with NaN for gaps."""
        reading = next(each.reading for each in self.encoders if each.name == name)
        column = typed(self.table.frame[self.table.find(name) or name])
        cells, places = _few(column) if column.dtype == pl.String else (column, slice(None))
        parsed = reading.read(cells) if reading else None
        values = parsed.values.to_numpy() if parsed else np.full(len(cells), np.nan)
        return np.where(np.isinf(values), np.nan, values)[places]

    @property
    def dates(self) -> list[str]:
        return [one.name for one in self.encoders if one.reading and one.reading.content == "date"]


def encode_rows(
    table: InputTable,
    array: Any,
    size: int,
    fitted: Sequence[ColumnEncoder] | None,
    embedder: Embedder | None,
    log: Log,
) -> EncodedRows:
    """`array`, if any, has further features for the `size` rows of `table`."""
    by_name = None if fitted is None else [each for each in fitted if each.sources]
    for_array = next((each for each in fitted or () if not each.sources), None)
    if size == 0:
        columns = [name for each in by_name or () for name in each.sources]
        table = replace(table, frame=pl.DataFrame(schema=columns))
    is_long = size > _SAMPLE and array is None and bool(table)
    sample = table
    if is_long:
        sample = replace(table, frame=table.frame.sample(_SAMPLE, seed=0))
        log.notes.append(f"What is said of the columns of {table.name} is of {_SAMPLE:,} rows.")
    found = encode_tables([sample], log, by_name, embedder)
    if for_array or (fitted is None and array is not None):
        if size == 0 and for_array:
            array = np.zeros((0, for_array.encoders[-1].width))  # type: ignore[union-attr]
        array = np.zeros((size, 0)) if array is None else array
        found += encode_array(array, table.name, np.arange(size), size, log, for_array)
    features = found.features
    if is_long and features is not None:
        parts = [_applied(encoder, table, embedder) for encoder in found.encoders]
        if sparse.issparse(features):
            features = sparse.hstack(list(map(_compressed, parts)), "csr")
        else:
            features = np.hstack(list(map(dense, parts)))
    elif features is not None:
        features = _single(features)
    return EncodedRows(table, found.encoders, features, found.blocks)


def _applied(encoder: ColumnEncoder, table: InputTable, embedder: Embedder | None) -> Features:
    places: Indices | slice = slice(None)
    if encoder.reading and (name := table.find(encoder.name)):
        cells, places = _few(table.frame[name])
        table = replace(table, frame=cells.to_frame())
    features = encode_tables([table], Log(), [encoder], embedder).features
    assert features is not None
    return _single(features) if isinstance(places, slice) else _single(features)[places]


def _few(column: pl.Series) -> tuple[pl.Series, Indices | slice]:
    """Cells that stand for a long column of few values, and the place of each row among them."""
    plain = column.dtype.is_numeric() or column.dtype in (pl.String, pl.Categorical, pl.Date)
    if len(column) <= _SAMPLE or not plain:
        return column, slice(None)
    sample = column.sample(_SAMPLE // 2, seed=0)
    if sample.n_unique() > len(sample) / 10:
        return column, slice(None)
    distinct = column.drop_nulls().unique()
    places = rows_named(distinct.to_physical(), column.to_physical())
    # The sample keeps a stray value as rare as it is, and a gap has the place -1.
    return pl.concat([distinct, sample]).extend_constant(None, 1), places


def _single(features: Features) -> Features:
    """As float32, with indices as narrow as they can be."""
    return (
        _compressed(features)
        if sparse.issparse(features)
        else features.astype(np.float32, copy=False)
    )


def _compressed(features: Features) -> Features:
    matrix = sparse.csr_array(features, dtype=np.float32)
    return sparse.csr_array((matrix.data, *sparse.safely_cast_index_arrays(matrix)), matrix.shape)
