"""The feature matrix: every usable column of every table, side by side."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from graphgoblin.caveats import Concern
from graphgoblin.encoders import ColumnEncoder, Embedder, Encoded, fit_column, fit_matrix
from graphgoblin.encoders.parsing import parse_numbers, with_gaps
from graphgoblin.encoders.reading import Reading
from graphgoblin.encoders.styles import date_order, number_style
from graphgoblin.errors import InputError
from graphgoblin.graph import Block, Features, Indices, Matrix, Vector, dense
from graphgoblin.io import names
from graphgoblin.io.limits import check_memory, check_size
from graphgoblin.io.log import Log
from graphgoblin.io.raw import RawTable
from graphgoblin.io.sources import Array
from graphgoblin.io.table import InputTable
from graphgoblin.io.values import as_text, places_in, rows_named
from graphgoblin.operators import compressed
from graphgoblin.wording import counted, listed, option, shown

_SAMPLE = 200_000
"""The encoders of a linked table are fitted on at most this many rows."""
_WIDE = 32
"""This many columns of numbers are one block, such as an embedding or a bag of words."""
_LARGE = 2**24
"""A dense array of more values than this is not copied, even if it is mostly zeros."""
_KEY = re.compile(
    r"\b(key|fk|uid|(?<!of )code|zip|zipcode|postcode)$|\w{4}(?<![abov])(?<!ac|al|ip|ol|gr|qu)id$"
)
"""The end of a key's name: "store code" and "userid", but not "lines of code" or "unpaid"."""


@dataclass(frozen=True, eq=False)
class FeatureSet:
    columns: tuple[tuple[str, Encoded], ...] = ()
    """Each column that is used, beside the name of its table."""
    whole: Features | None = None
    """The features of all rows, where `columns` hold only a sample's."""

    def __add__(self, other: "FeatureSet") -> "FeatureSet":
        return FeatureSet(self.columns + other.columns)

    @property
    def encoders(self) -> tuple[ColumnEncoder, ...]:
        return tuple(column.encoder for _, column in self.columns if column.encoder)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(block for _, column in self.columns for block, _ in column.blocks)

    @cached_property
    def features(self) -> Features | None:
        if self.whole is not None:
            return self.whole
        return _side_by_side([values for _, one in self.columns for _, values in one.blocks])


def encode_rows(
    rows: RawTable,
    log: Log,
    fitted: Sequence[ColumnEncoder] | None,
    embedder: Embedder | None,
    *,
    sampled: bool,
) -> FeatureSet:
    """The features of a table or a relation, from its columns and its array.

    The encoders are those `fitted` before, or else new ones. If `sampled`, a long table's are
    fitted on a sample of its rows.
    """
    by_name = None if fitted is None else [each for each in fitted if each.sources]
    for_array = next((each for each in fitted or () if not each.sources), None)
    tables, array = rows.columns, rows.array
    if rows.size == 0:
        titles = [name for each in by_name or () for name in each.sources]
        tables = [InputTable(tables[0].name if tables else rows.name, pl.DataFrame(schema=titles))]
        if for_array:
            array = Array(rows.name, np.zeros((0, for_array.encoders[-1].block("").width)))
    if for_array and array is None:
        raise InputError(
            f"The model was fitted on an array of features ({for_array.use} a node), and here "
            f"there is none. Give it to {option('features')}."
        )
    if sampled and rows.size > _SAMPLE and array is None and len(tables) == 1 and tables[0]:
        return _encode_long(tables[0], log, by_name, embedder)
    found = encode_tables(tables, log, by_name, embedder)
    if array and fitted is not None and not for_array:
        log.used(array.name, "features", "left out: not in the model")
    elif array:
        places = np.arange(rows.size) if array.ids is None else places_in(rows.ids, array.ids)
        found += encode_array(array.values, array.name, places, rows.size, log, for_array)
    return found


def _encode_long(
    table: InputTable, log: Log, fitted: Sequence[ColumnEncoder] | None, embedder: Embedder | None
) -> FeatureSet:
    """Fit encoders on a sample, and encode a column of few values once for each value."""
    log.notes.append(f"What is said of the columns of {table.name} is of {_SAMPLE:,} rows.")
    sample = replace(table, frame=table.frame.sample(_SAMPLE, seed=0))
    found = encode_tables([sample], log, fitted, embedder)
    form = _compressed if sparse.issparse(found.features) else dense
    parts: list[Any] = []
    for encoder in found.encoders:
        name = table.find(encoder.name) if encoder.reading else None
        cells, places = _few(table.frame[name]) if name else (table.frame, slice(None))
        own = replace(table, frame=pl.DataFrame(cells))
        values: Any = encode_tables([own], Log(), [encoder], embedder).features
        parts.append(form(values).astype(np.float32, copy=False)[places])
    if not parts:
        return found
    return replace(found, whole=np.hstack(parts) if form is dense else sparse.hstack(parts, "csr"))


def _few(column: pl.Series) -> tuple[pl.Series, Indices | slice]:
    """For a long column of few values: a short column of those, and each row's place in it."""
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


def is_date(encoder: ColumnEncoder) -> bool:
    return encoder.reading is not None and encoder.reading.content == "date"


def as_read(table: InputTable, encoder: ColumnEncoder) -> Vector:
    """A column of numbers or dates as it was read, not standardised, with NaN for gaps."""
    column = typed(table.frame[table.find(encoder.name) or encoder.name])
    cells, places = _few(column) if column.dtype == pl.String else (column, slice(None))
    parsed = encoder.reading.read(cells) if encoder.reading else None
    values = parsed.values.to_numpy() if parsed else np.full(len(cells), np.nan)
    return np.where(np.isinf(values), np.nan, values)[places]


def encode_tables(
    tables: Sequence[InputTable],
    log: Log,
    fitted: Sequence[ColumnEncoder] | None = None,
    embedder: Embedder | None = None,
) -> FeatureSet:
    """All the columns of `tables`, whose rows are the same things, as features.

    Encoders that were `fitted` before find their columns by name. Otherwise new ones are fitted.
    """
    if fitted is not None:
        return FeatureSet(tuple(_applied(tables, fitted, embedder, log)))
    return FeatureSet(tuple((t.name, one) for t in tables for one in _fitted(t, embedder, log)))


def _fitted(table: InputTable, embedder: Embedder | None, log: Log) -> list[Encoded]:
    found = []
    if wide := _wide_block(table.frame.get_columns()):
        order = tuple(sorted(wide, key=lambda name: _checksum(wide[name])))
        name = f"{next(iter(wide))} to {next(reversed(wide))}"
        found.append(fit_matrix(np.array([wide[name] for name in order]).T, name, order))
        _tell(table.name, name, found[-1], log)
    style, days = number_style(table.frame), date_order(table.frame)
    for column in table.frame:
        if column.name not in wide:
            key, where = _is_key(column.name), f"the column {shown(column.name)} of {table.name}"
            cells = typed(column)
            encoded = fit_column(cells, where, key=key, style=style, order=days, embedder=embedder)
            found.append(encoded)
            _tell(table.name, column.name, found[-1], log)
    # Sorted by content, so that neither the order nor the names of the columns matter.
    used = [column for column in found if column.encoder]
    return sorted(used, key=lambda column: [_checksum(values) for _, values in column.blocks])


def _applied(
    tables: Sequence[InputTable],
    fitted: Sequence[ColumnEncoder],
    embedder: Embedder | None,
    log: Log,
) -> Iterator[tuple[str, Encoded]]:
    spare = [(table.name, column) for table in tables for column in table.frame]
    wanted = [name for encoder in fitted for name in encoder.sources]
    places = _matched(wanted, [column.name for _, column in spare])
    if missing := [name for name, place in zip(wanted, places, strict=True) if place is None]:
        raise InputError(
            f"The model was fitted on {counted(len(missing), 'column')} that "
            f"{' and '.join(table.name for table in tables) or 'the input'} lacks: "
            f"{listed(missing)}. Add or rename {'it' if len(missing) == 1 else 'them'} (gaps are "
            f"allowed), or fit again with {option('ignore')}."
        )
    found = (spare[place] for place in places if place is not None)
    for encoder in fitted:
        holders, columns = zip(*(next(found) for _ in encoder.sources), strict=True)
        values = typed(columns[0]) if encoder.reading else _later_block(columns, holders[0], log)
        name = columns[0].name if encoder.reading else encoder.name
        encoded = encoder.apply(values, f"the column {shown(name)} of {holders[0]}", embedder)
        _tell(holders[0], name, encoded, log)
        yield holders[0], encoded
    for place in sorted(set(range(len(spare))).difference(places)):
        log.used(spare[place][0], spare[place][1].name, "left out: not in the model")


def _matched(wanted: list[str], columns: list[str]) -> list[int | None]:
    """For each wanted name, the place of a column: spelled the same, or else only similarly."""
    places: list[int | None] = [None] * len(wanted)
    for spell in (str, str.casefold, names.plain):
        free: dict[str, list[int]] = {}
        for place in sorted(set(range(len(columns))).difference(places)):
            free.setdefault(spell(columns[place]), []).append(place)
        for turn, name in enumerate(wanted):
            if places[turn] is None and free.get(spell(name)):
                places[turn] = free[spell(name)].pop(0)
    return places


def _tell(table: str, name: str, encoded: Encoded, log: Log) -> None:
    log.used(table, name, encoded.use)
    if encoded.doubt:
        log.warn(
            Concern.ODD_VALUES,
            f"The column {shown(name)} of {table} {encoded.doubt}. Check it.",
            f"{table}.{name}",
        )


def _is_key(name: str) -> bool:
    return names.is_id(name) or _KEY.search(" ".join(names.words(name))) is not None


def typed(column: pl.Series) -> pl.Series:
    """A column of Python objects as one of lists or of text, unless it holds mappings."""
    if column.dtype != pl.Object:
        return column
    items = [item.tolist() if hasattr(item, "tolist") else item for item in column]
    if any(isinstance(item, dict) for item in items):
        return column
    several = list | tuple | set | frozenset
    if any(isinstance(item, several) for item in items):
        lists = [item if item is None or isinstance(item, several) else [item] for item in items]
        texts = [None if item is None else list(map(_cell, item)) for item in lists]
        return pl.Series(column.name, texts, dtype=pl.List(pl.String))
    return pl.Series(column.name, list(map(_cell, items)), dtype=pl.String)


def _cell(value: Any) -> str | None:
    return None if value is None else as_text(value)


def _wide_block(columns: list[pl.Series]) -> dict[str, Vector]:
    """The columns of numbers, with NaN for gaps, if there are many of them."""
    if len(columns) < _WIDE:
        return {}
    numbers = {one.name: _as_numbers(one) for one in columns if not _is_key(one.name)}
    block = {name: _finite(one) for name, one in numbers.items() if one is not None}
    return block if len(block) >= _WIDE else {}


def _as_numbers(column: pl.Series) -> pl.Series | None:
    if column.dtype != pl.String and not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        return None
    numbers = column.cast(pl.Float32, strict=False)
    if numbers.null_count() == column.null_count():
        return numbers if numbers.null_count() < len(numbers) else None
    parsed = parse_numbers(with_gaps(column.cast(pl.String)))
    return parsed.values if parsed and not parsed.doubt else None


def _finite(numbers: pl.Series) -> Vector:
    values = numbers.cast(pl.Float32).to_numpy()
    return np.where(np.isinf(values), np.nan, values)


def _later_block(columns: Sequence[pl.Series], table: str, log: Log) -> Matrix:
    """The columns that were a wide block in the fit, as a matrix."""
    block = []
    for column in columns:
        if (numbers := _as_numbers(column)) is None:
            where = f"The column {shown(column.name)} of {table}"
            if (parsed := Reading("number").read(typed(column))) is None:
                raise InputError(f"{where} held numbers in the fit, and here does not. Correct it.")
            if parsed.doubt:
                log.warn(Concern.ODD_VALUES, f"{where} {parsed.doubt}. Check it.", column.name)
            numbers = parsed.values
        block.append(_finite(numbers))
    return np.array(block).T


def _checksum(block: Features) -> int:
    values = block if isinstance(block, np.ndarray) else block.T @ np.arange(block.shape[0])
    return zlib.crc32(values.astype(np.float32, copy=False).tobytes())


def encode_array(
    array: Any, name: str, places: Indices, size: int, log: Log, fitted: ColumnEncoder | None
) -> FeatureSet:
    """An array as features. `places` has the node of each of its rows; other nodes get zeros."""
    array = array.reshape(-1, 1) if array.ndim == 1 else array
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(
            f"Features must be a matrix of numbers, but there is an array of {array.dtype} and "
            f"shape {array.shape} in {name}. Give other kinds of column as a table."
        )
    if not sparse.issparse(array):
        check_size(name, array.size, "feature values")
        array = np.asarray(array)
    found = fitted.apply(array, name) if fitted else fit_matrix(array, "features")
    log.used(name, "features", found.use)
    if not np.array_equal(places, np.arange(size)):
        ones = np.ones(len(places), np.float32)
        move = sparse.csr_array((ones, (places, np.arange(len(places)))), (size, len(places)))
        found = replace(found, blocks=[(block, move @ values) for block, values in found.blocks])
    return FeatureSet(((name, found),))


@np.errstate(over="ignore")  # What is too large for float32 becomes infinite, and is refused later.
def _side_by_side(blocks: list[Features]) -> Features | None:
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
    """The block as a CSR matrix, with the narrowest type of index."""
    if isinstance(block, np.ndarray):
        return compressed(np.require(block, np.float32, ["C_CONTIGUOUS", "WRITEABLE"]))
    matrix = sparse.csr_array(block)
    return sparse.csr_array((matrix.data, *sparse.safely_cast_index_arrays(matrix)), matrix.shape)
