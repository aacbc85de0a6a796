"""The feature matrix: every usable column of every table, side by side."""

import zlib
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from graphgoblin.encoders.parsing import is_number, parse_numbers, with_gaps
from graphgoblin.errors import InputError
from graphgoblin.graph import Features, Indices, Matrix, Vector, dense
from graphgoblin.io import names
from graphgoblin.io.encoding import encode, encode_matrix
from graphgoblin.io.joining import Keyed, row_of_each
from graphgoblin.io.labels import Labels, called_label
from graphgoblin.io.limits import check_memory, check_size
from graphgoblin.io.log import Log, option, shown
from graphgoblin.io.options import ReadOptions

_WIDE = 32
"""This many columns of numbers are one block, such as an embedding or a bag of words."""
_LARGE = 2**24
"""A dense array of more values than this is not copied, even if it is mostly zeros."""


def table_blocks(
    rows: Keyed, label: str | None, nodes: Vector, labels: Labels, options: ReadOptions, log: Log
) -> list[Features]:
    """`label` is the column that the labels came from, if they came from this table."""
    table = rows.table
    usable = _usable(rows, label, options, log)
    order = row_of_each(nodes, rows, usable)
    gather = pl.Series(order).replace(-1, None)

    def is_copy(name: str) -> bool:
        if copy := label is None and labels.are_in(table.frame[name].gather(gather)):
            log.used(table.name, name, "left out: the labels again")
            warn(name, "gives the label away, being a copy, and was left out")
        return copy

    def warn(name: str, fault: str) -> None:
        log.warnings.append(f"The column {shown(name)} of {table.name} {fault}.")

    blocks: list[Features] = []
    keys: dict[str, Vector] = {}
    wide = _wide_block(list(map(table.frame.get_column, usable)), order)
    if wide:
        suspects = {name: wide[name] for name in labels.closest(wide)}
        keys = {name: values for name, values in suspects.items() if not is_copy(name)}
        kept = [name for name in wide if name in keys or name not in suspects]
        found = encode_matrix(_stacked([wide[name] for name in kept]))
        log.used(table.name, f"{kept[0]} to {kept[-1]}", found.use)
        blocks += found.blocks
    for name in usable:
        if name in wide or is_copy(name):
            continue
        found = encode(table.frame[name].gather(gather))
        log.used(table.name, name, found.use)
        blocks += found.blocks
        if found.doubt:
            warn(name, f"{found.doubt}. Check it")
        if found.order is not None:
            keys[name] = found.order
    for name in (name for name, values in keys.items() if labels.follow(values)):
        warn(
            name,
            "gives the label away: alone, it sorts the known labels almost perfectly. "
            f"If it was made from the labels, give it to {option('ignore')}",
        )
    # Sorted by content, so that neither the order nor the names of the columns matter.
    return sorted(blocks, key=_checksum)


def _usable(rows: Keyed, label: str | None, options: ReadOptions, log: Log) -> list[str]:
    table = rows.table
    reasons = {table.find(name): "ignored" for name in options.ignore}
    if label is None:
        named = None if is_number(str(options.label)) else table.find(options.label)
        reasons |= dict.fromkeys([named, *called_label(table)], "named like the labels")
    others = [name for name in rows.others if name != label]
    for name in others:
        if name in reasons:
            log.used(table.name, name, f"left out: {reasons[name]}")
    return [name for name in others if name not in reasons]


def _wide_block(columns: list[pl.Series], order: Indices) -> dict[str, Vector]:
    """The columns of numbers in node order, with NaN for gaps, if there are many of them."""
    if len(columns) < _WIDE:
        return {}
    block, absent = {}, np.flatnonzero(order < 0)
    for column in columns:
        if not names.is_id(column.name) and (numbers := _as_numbers(column)) is not None:
            values = block[column.name] = numbers.to_numpy()[order]
            values[absent] = values[np.isinf(values)] = np.nan
    return block if len(block) >= _WIDE else {}


def _as_numbers(column: pl.Series) -> pl.Series | None:
    if column.dtype != pl.String and not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        return None
    numbers = column.cast(pl.Float32, strict=False)
    if numbers.null_count() == column.null_count():
        return numbers if numbers.null_count() < len(numbers) else None
    parsed = parse_numbers(with_gaps(column.cast(pl.String)))
    return parsed.values.cast(pl.Float32) if parsed and not parsed.doubt else None


def _stacked(columns: list[Vector]) -> Matrix:
    return np.array(sorted(columns, key=_checksum)).T


def _checksum(block: Features) -> int:
    values = block if isinstance(block, np.ndarray) else block.T @ np.arange(block.shape[0])
    return zlib.crc32(values.astype(np.float32, copy=False).tobytes())


def array_blocks(array: Any, name: str, places: Indices, size: int, log: Log) -> list[Features]:
    """`places` is the node of each row of `array`. Other nodes get zeros."""
    array = array.reshape(-1, 1) if array.ndim == 1 else array
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(
            f"Features must be a matrix of numbers, but there is an array of {array.dtype} and "
            f"shape {array.shape} in {name}. Give other kinds of column as a table."
        )
    if not sparse.issparse(array):
        check_size(name, array.size, "feature values")
    found = encode_matrix(array if sparse.issparse(array) else np.asarray(array))
    log.used(name, "features", found.use)
    if np.array_equal(places, np.arange(size)):
        return found.blocks
    ones = np.ones(len(places), np.float32)
    move = sparse.csr_array((ones, (places, np.arange(len(places)))), shape=(size, len(places)))
    return [move @ block for block in found.blocks]


def side_by_side(blocks: list[Features]) -> Features | None:
    """One matrix, which is sparse if it is mostly zeros."""
    if not blocks:
        return None
    if len(blocks) == 1 and (sparse.issparse(blocks[0]) or blocks[0].size > _LARGE):
        return blocks[0]
    size = sum(block.shape[0] * block.shape[1] for block in blocks)
    if sum((block != 0).sum() for block in blocks) < size / 4:
        return sparse.hstack(list(map(_compressed, blocks)), "csr", np.float32)
    if len(blocks) == 1:
        return blocks[0]
    check_size("the features", size, "feature values")
    check_memory("The features", 8 * size, "Leave columns out")
    return np.hstack(list(map(dense, blocks)), dtype=np.float32)


def _compressed(block: Features) -> Features:
    if not isinstance(block, np.ndarray):
        return sparse.csr_array(block)
    places = np.unravel_index(np.flatnonzero(block != 0), block.shape)
    return sparse.csr_array((block[places].astype(np.float32), places), block.shape)
