"""Parquet tables and Zarr arrays, cut into parts that workers read for themselves."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.cluster import layout
from graphgoblin.errors import InputError
from graphgoblin.graph import Matrix
from graphgoblin.io import files
from graphgoblin.io.column_types import allow_any_offset, settled
from graphgoblin.io.formats.columnar import scan_parts
from graphgoblin.io.zarr_arrays import open_zarr
from graphgoblin.runtime.threads import blocks

_HEAD = 10_000


@dataclass(frozen=True, eq=False)
class Part:
    """Consecutive rows of a table, within one of its files."""

    path: Path
    rows: slice
    scan: pl.LazyFrame

    def read(self) -> pl.DataFrame:
        allow_any_offset()
        with files.reading(_visible(self.path)):
            return settled(self.scan.collect())


@dataclass(frozen=True, eq=False)
class Tile:
    """Consecutive rows and columns of a Zarr array."""

    path: Path
    rows: slice
    columns: slice

    def read(self) -> Matrix:
        with files.reading(_visible(self.path)):
            return np.asarray(open_zarr(self.path)[self.rows, self.columns])


class Parquet:
    """A file, or a folder of them."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.name
        with files.reading(path):
            self._scans = scan_parts(path)
            self._heights = [scan.select(pl.len()).collect().item() for scan in self._scans]
            self._whole = pl.concat(self._scans, how="diagonal_relaxed")
            self.head = settled(self._whole.head(_HEAD).collect())
        self.height = sum(self._heights)

    @classmethod
    def named_by(cls, source: Any) -> "Parquet | None":
        if not isinstance(source, str | os.PathLike) or not (path := files.as_path(source)):
            return None
        is_parquet = path.is_dir() or path.suffix.lower() in (".parquet", ".pq", ".parq")
        return cls(path.absolute()) if is_parquet else None

    def read(self, columns: list[str]) -> pl.DataFrame:
        with files.reading(self.path):
            return settled(self._whole.select(pl.selectors.by_name(columns)).collect())

    def row_bytes(self, columns: list[str]) -> float:
        return self.head[columns].estimated_size() / max(self.head.height, 1)

    def parts(self, columns: list[str]) -> list[Part]:
        """Cut the table into parts.

        Each has all `columns` in full type, even if its file does not.
        """
        empty, parts, start = self._whole.clear(), [], 0
        most = int(layout.CHUNK_BYTES / max(self.row_bytes(columns), 4 * len(columns)))
        for scan, height in zip(self._scans, self._heights, strict=True):
            for cut in blocks(height, most):
                rows = pl.concat([empty, scan[cut]], how="diagonal_relaxed")
                within = slice(start + cut.start, start + cut.stop)
                parts.append(Part(self.path, within, rows.select(pl.selectors.by_name(columns))))
            start += height
        return parts


def tiles(path: Path) -> list[Tile]:
    """Cut the array into tiles of whole Zarr chunks, since a chunk is always read whole."""
    array = open_zarr(path)
    (height, width), (tall, wide) = array.shape, array.chunks
    count = max(layout.CHUNK_BYTES // (4 * min(tall, height) * min(wide, width)), 1)
    across = min(count, -(-width // wide))
    return [
        Tile(path, rows, columns)
        for rows in blocks(height, tall * (count // across))
        for columns in blocks(width, wide * across)
    ]


def _visible(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"A worker cannot see {path}. Put it where all machines have that path.")
    return path
