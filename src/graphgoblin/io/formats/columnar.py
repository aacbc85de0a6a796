"""Parquet, as one file or as a folder of parts, and Arrow's own files."""

import json
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.io import files, names
from graphgoblin.io.column_types import allow_any_offset
from graphgoblin.io.formats.delta import delta_parts, is_delta
from graphgoblin.io.formats.file import File
from graphgoblin.io.limits import check_size
from graphgoblin.io.table import InputTable

_INDEXES = {"__index_level_0__": names.INDEX, "__null_dask_index__": names.INDEX}


def read_parquet(file: File) -> InputTable:
    rows = scan_parquet(file.path)
    unit = "edges" if file.role == "edge" else "nodes"
    check_size(file.name, rows.select(pl.len()).collect().item(), unit)
    frame = rows.collect()
    if names.INDEX in frame and frame[names.INDEX].is_duplicated().any():
        frame = frame.drop(names.INDEX)  # Each part counts its own rows.
    return InputTable(file.name, frame)


def read_arrow(file: File) -> InputTable:
    allow_any_offset()
    return InputTable(
        file.name, _index_first(pl.read_ipc(files.binary(file.path)).lazy()).collect()
    )


def scan_parquet(path: Path) -> pl.LazyFrame:
    """The rows, with pandas' index as a column."""
    return pl.concat(scan_parts(path), how="diagonal_relaxed")


def scan_parts(path: Path) -> list[pl.LazyFrame]:
    """The rows of each file."""
    if not path.is_dir():
        return [_part(path)]
    if not is_parquet(path):
        raise InputError(
            f"{path.name} is a folder, but not one of Parquet parts alone. Give one of its files."
        )
    return [with_partitions(_part(path / part), part) for part in parts_of(path)]


def parts_of(folder: Path) -> list[Path]:
    """Its files, relative to it. Spark, Dask and Arrow skip names such as _SUCCESS and .crc."""
    if is_delta(folder):
        return delta_parts(folder)
    inside = (part.relative_to(folder) for part in sorted(folder.rglob("*")) if part.is_file())
    return [part for part in inside if not any(name[0] in "._" for name in part.parts)]


def is_parquet(path: Path) -> bool:
    parts = [path / part for part in parts_of(path)] if path.is_dir() else [path]
    return bool(parts) and all(files.start(part, "ascii")[:4] == "PAR1" for part in parts)


def with_partitions(rows: pl.LazyFrame, part: Path) -> pl.LazyFrame:
    """Add the columns that folders stand for, as one called "year=2024" does."""
    pairs = (name.split("=", 1) for name in part.parent.parts if "=" in name)
    return rows.with_columns(**{key: _key(value) for key, value in pairs})


def _key(value: str) -> pl.Expr:
    return pl.lit(None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value), pl.String)


def _part(path: Path) -> pl.LazyFrame:
    allow_any_offset()
    rows = pl.scan_parquet(files.binary(path), glob=False, hive_partitioning=False)
    # Polars has no decimals of over 38 digits. As empty bytes, such a column is listed as left out.
    wide = [
        name for name, dtype in rows.collect_schema().items() if getattr(dtype, "precision", 0) > 38
    ]
    rows = rows.with_columns(pl.lit(None, pl.Binary).alias(name) for name in wide)
    described = json.loads(pl.read_parquet_metadata(files.binary(path)).get("pandas", "{}"))
    height = rows.select(pl.len()).collect().item()
    for index in described.get("index_columns", ()):
        # An evenly spaced index is stored as its bounds alone. They outlive a filter of the rows.
        if isinstance(index, dict):
            name, bounds = index["name"], (index["start"], index["stop"], index["step"])
            telling = bounds != (0, height, 1) or (name and names.is_id(str(name)))
            if telling and len(range(*bounds)) == height:
                name = names.INDEX if name is None or name in rows.collect_schema() else str(name)
                rows = rows.with_columns(pl.int_range(*bounds).alias(name))
    return _index_first(rows)


def _index_first(rows: pl.LazyFrame) -> pl.LazyFrame:
    rows = rows.rename(_INDEXES, strict=False)
    return rows.select(
        pl.selectors.by_name(names.INDEX, require_all=False), pl.exclude(names.INDEX)
    )
