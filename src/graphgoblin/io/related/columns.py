"""The columns of a type or of a relation as features, however many rows there are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from graphgoblin.encoders import ColumnEncoder, Embedder
from graphgoblin.graph import Block, Features, Vector, dense
from graphgoblin.io.features import encode_array, encode_tables, typed
from graphgoblin.io.log import Log
from graphgoblin.io.table import Table

_BATCH = 500_000
"""Encoders are fitted on about this many rows, and applied to this many at a time."""


@dataclass(frozen=True, eq=False)
class EncodedRows:
    table: Table
    encoders: tuple[ColumnEncoder, ...]
    features: Features | None
    blocks: tuple[Block, ...]

    def numbers(self, name: str) -> Vector:
        """A column of numbers or dates as it was read, not standardised, with NaN for gaps."""
        reading = next(each.reading for each in self.encoders if each.name == name)
        column = self.table.find(name)
        parsed = reading and column and reading.read(typed(self.table.frame[column]))
        values = parsed.values.to_numpy() if parsed else np.full(self.table.frame.height, np.nan)
        return np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values

    @property
    def dates(self) -> list[str]:
        return [one.name for one in self.encoders if one.reading and one.reading.content == "date"]


def encode_rows(
    table: Table,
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
    batched = size > _BATCH and array is None and bool(table)
    sample = replace(table, frame=table.frame.sample(_BATCH, seed=0)) if batched else table
    found = encode_tables([sample], log, by_name, embedder)
    if for_array or (fitted is None and array is not None):
        array = np.zeros((size, 0)) if array is None else array
        if size == 0 and for_array:
            array = np.zeros((0, for_array.encoders[-1].width))  # type: ignore[union-attr]
        found += encode_array(array, table.name, np.arange(size), size, log, for_array)
    features = found.features
    if batched and features is not None:
        features = _in_batches(table, found.encoders, embedder)
    elif features is not None:
        features = sparse.csr_array(features) if sparse.issparse(features) else features
        features = features.astype(np.float32, copy=False)
    return EncodedRows(table, found.encoders, features, found.blocks)


def _in_batches(
    table: Table, encoders: Sequence[ColumnEncoder], embedder: Embedder | None
) -> Features:
    parts: list[Any] = []
    for frame in table.frame.iter_slices(_BATCH):
        part: Any = encode_tables([replace(table, frame=frame)], Log(), encoders, embedder).features
        if sparse.issparse(parts[0] if parts else part):
            part = sparse.csr_array(part, dtype=np.float32)
            part.indices, part.indptr = sparse.safely_cast_index_arrays(part)
            parts.append(part)
        else:
            parts.append(dense(part).astype(np.float32, copy=False))
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)
