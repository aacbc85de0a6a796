"""The feature matrix: every usable column of every table, side by side."""

import zlib
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from graphgoblin.errors import InputError
from graphgoblin.graph import Features, Indices, Vector, dense
from graphgoblin.io.dataset import ReadOptions
from graphgoblin.io.encoding import encode, encode_matrix
from graphgoblin.io.joining import Keyed, aligned
from graphgoblin.io.labels import Labels, called_label
from graphgoblin.io.limits import check_size
from graphgoblin.io.log import Log, option, shown
from graphgoblin.io.parsing import is_number

_WIDE = 32
"""This many columns of numbers are a block, such as an embedding or a bag of words."""


def table_blocks(
    rows: Keyed, label: str | None, nodes: Vector, labels: Labels, options: ReadOptions, log: Log
) -> list[Features]:
    """`label` is the column that the labels came from, if they came from this table."""
    table = aligned(rows, _usable(rows, label, options, log), nodes)
    columns = _with_numbers(table.frame)
    wide = sum(column.dtype.is_numeric() for column in columns) >= _WIDE
    blocks, plain = [], []
    for column, given in zip(columns, table.frame, strict=True):
        title = f"The column {shown(column.name)} of {table.name}"
        if label is None and labels.are_in(given):
            log.used(table.name, column.name, "left out: the labels again")
            log.warnings.append(f"{title} gives the label away, being a copy, and was left out.")
            continue
        found = encode(column, wide=wide)
        blocks += found.blocks
        if wide and column.dtype.is_numeric():
            plain.append(column.name)
        else:
            log.used(table.name, column.name, found.use)
        if found.doubt:
            log.warnings.append(f"{title} {found.doubt}. Check it.")
        # A flag has two values, so it can give away no more than two classes.
        could = len(labels.classes) == 2 or found.use != "flag"
        if could and found.order is not None and labels.follow(found.order):
            log.warnings.append(
                f"{title} gives the label away: alone, it sorts the known labels almost perfectly. "
                f"If it was made from the labels, give it to {option('ignore')}."
            )
    if plain:
        log.used(table.name, f"{plain[0]} to {plain[-1]}", f"{len(plain):,} numbers, as given")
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


def _with_numbers(frame: pl.DataFrame) -> list[pl.Series]:
    """The columns, as numbers where all their text is. In one go, since there may be thousands."""
    numbers = frame.select(pl.col(pl.String).cast(pl.Float64, strict=False))
    whole = {
        column.name: column
        for column in numbers
        if column.null_count() == frame[column.name].null_count()
    }
    if len(whole) < _WIDE:
        return frame.get_columns()
    return [whole.get(column.name, column) for column in frame]


def _checksum(block: Features) -> int:
    values = block if isinstance(block, np.ndarray) else block.T @ np.arange(block.shape[0])
    return zlib.crc32(np.ascontiguousarray(values, dtype=np.float32))


def array_blocks(array: Any, name: str, places: Indices, size: int, log: Log) -> list[Features]:
    """`places` is the node of each row of `array`. Other nodes get zeros."""
    array = array.reshape(-1, 1) if array.ndim == 1 else array
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(
            f"Features must be a matrix of numbers, but there is an array of {array.dtype} and "
            f"shape {array.shape} in {name}. Give other kinds of column as a table."
        )
    found = encode_matrix(array if sparse.issparse(array) else np.asarray(array))
    log.used(name, "features", found.use)
    if np.array_equal(places, np.arange(size)):
        return found.blocks
    ones = np.ones(len(places), np.float32)
    move = sparse.csr_array((ones, (places, np.arange(len(places)))), shape=(size, len(places)))
    return [move @ block for block in found.blocks]


def side_by_side(blocks: list[Features]) -> Features | None:
    """One matrix, which is sparse if it is mostly zeros. A lone matrix is not copied."""
    if not blocks:
        return None
    height, width = blocks[0].shape[0], sum(block.shape[1] for block in blocks)
    filled = sum(
        np.count_nonzero(block) if isinstance(block, np.ndarray) else block.nnz for block in blocks
    )
    if filled >= height * width / 4:
        check_size("the features", height * width, "feature values")
        return (
            blocks[0] if len(blocks) == 1 else np.hstack(list(map(dense, blocks)), dtype=np.float32)
        )
    if len(blocks) == 1:
        return sparse.csr_array(blocks[0], dtype=np.float32)
    rows, columns, values, start = [], [], [], 0
    for block in blocks:
        block = block if isinstance(block, np.ndarray) else sparse.csr_array(block)
        row, column = block.nonzero()
        rows.append(row)
        columns.append(column + start)
        values.append(
            block[row, column] if isinstance(block, np.ndarray) else block.data[block.data != 0]
        )
        start += block.shape[1]
    places = (np.concatenate(rows), np.concatenate(columns))
    return sparse.csr_array((np.concatenate(values, dtype=np.float32), places), (height, width))
