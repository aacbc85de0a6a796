"""Which encoders a column gets, and how a later column is put through the same ones."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.encoders.embedding import Embedder, Embedding
from graphgoblin.encoders.numbers import Flag, Gaps, Measure, Vectors, another_unit, has_gaps
from graphgoblin.encoders.reading import Reading, is_readable, recognise
from graphgoblin.encoders.tokens import Categories, Tokens, Veiled, Words, words
from graphgoblin.errors import InputError
from graphgoblin.graph import Block, Features, Matrix, Vector
from graphgoblin.runtime.stored import stored
from graphgoblin.wording import counted, shown

Encoder = Measure | Flag | Gaps | Vectors | Categories | Tokens | Veiled | Embedding
_UNSHARED = "left out: no two nodes share a value"


@dataclass(frozen=True, eq=False)
class Encoded:
    """What became of a column."""

    use: str
    encoder: ColumnEncoder | None = None
    """None if the column is left out."""
    blocks: list[tuple[Block, Features]] = field(default_factory=list)
    doubt: str = ""
    """What the user should check, as the end of a sentence about the column."""


@stored("encoder.column/1")
@dataclass(frozen=True, eq=False)
class ColumnEncoder:
    """All that was learnt of one column, or of a matrix."""

    name: str
    use: str
    encoders: tuple[Encoder, ...]
    reading: Reading | None = None
    """None for a matrix: an array, or the many columns that its encoder has as `parts`."""

    @property
    def sources(self) -> tuple[str, ...]:
        """The columns that it reads. An array has none."""
        return (self.name,) if self.reading else self.encoders[-1].parts  # type: ignore[union-attr]

    @property
    def quantity(self) -> Measure | None:
        """Its encoder, if it holds numbers that could come in another unit. Dates cannot."""
        last = self.encoders[-1]
        return last if isinstance(last, Measure) and self.use.startswith("number") else None

    def apply(self, column: Any, where: str, embedder: Embedder | None = None) -> Encoded:
        """Encode a later column, or matrix. `where` names it in an error."""
        values, doubt = column, ""
        if self.reading:
            parsed = self.reading.read(column) if is_readable(column) else None
            if parsed is None:
                raise InputError(
                    f"In the fit, {shown(self.name)} was read as: {self.use}. That does not fit "
                    f"{where}, with values such as {shown(column.drop_nulls()[0])}. "
                    "Give it as it was given then."
                )
            parsed.check(where, "give the column as it was given in the fit")
            values, doubt = parsed.values, parsed.doubt
        if isinstance(vectors := self.encoders[-1], Vectors):
            values = _later_vectors(values, vectors.width, where)
        elif values.dtype == pl.List:
            values = values.cast(pl.List(pl.String))
        elif values.dtype != pl.String:
            values = _finite(values)
        if self.quantity and (factor := self.quantity.factor(values)):
            raise another_unit(where, factor)
        encoded = self.encode(values, embedder, doubt)
        return Encoded(encoded.use, self, encoded.blocks, doubt or _surprise(values, encoded))

    def encode(self, values: Any, embedder: Embedder | None = None, doubt: str = "") -> Encoded:
        """`values` have been read: an array of numbers, or a column of text or of lists."""

        def applied(encoder: Encoder, values: Any) -> tuple[Block, Features]:
            if isinstance(encoder, Veiled):
                return applied(*encoder.revealed(values))
            block = encoder.block(self.name)
            if isinstance(encoder, Embedding):
                return block, encoder.apply(values, embedder)
            if isinstance(encoder, Categories):
                return block, encoder.apply(pl.Series(values))
            return block, encoder.apply(values)

        use = self.use
        if has_gaps(values):
            use += ", gaps" if values.ndim == 2 else f", {counted(np.isnan(values).sum(), 'gap')}"
            use += " filled and flagged" if Gaps() in self.encoders else " filled"
        blocks = [applied(encoder, values) for encoder in self.encoders]
        return Encoded(use, self, blocks, doubt)

    def veiled(self) -> ColumnEncoder:
        """Without the text of any cell. The categories of a column of numbers are not text."""
        if isinstance(self.encoders[-1], Measure):
            return self
        encoders = (
            Veiled.of(each) if isinstance(each, Categories | Tokens) else each
            for each in self.encoders
        )
        return replace(self, encoders=tuple(encoders))


def fit_column(
    column: pl.Series,
    where: str,
    *,
    key: bool,
    style: str,
    order: str,
    embedder: Embedder | None = None,
) -> Encoded:
    """A `key` is named like one, such as "AlbumId": its numbers are no quantities.

    `where` names it in an error. `style` and `order` are how its table writes numbers and dates.
    """
    found = recognise(column, key=key, style=style)
    if found is None:
        return Encoded("left out: not numbers, text or lists")
    reading, parsed = found
    if parsed.remedy and reading.content == "date":
        reading = replace(reading, style=order)
        parsed = reading.read(column) or parsed
    values: Any = parsed.values
    if values.count() == 0:
        return Encoded("left out: empty")
    if values.dtype == pl.String:
        use, encoders = _for_text(values, reading, embedder)
    elif values.dtype != pl.List:
        use, encoders = _for_numbers(values := _finite(values), reading)
    elif (matrix := _vectors(values)) is not None:
        use, encoders = _for_matrix(values := matrix)
    else:
        tokens = Tokens.fit(values := values.cast(pl.List(pl.String)))
        use, encoders = f"tokens ({len(tokens.vocabulary):,} kinds)", [tokens]
    encoders = [encoder for encoder in encoders if encoder.block("").width]
    if not encoders:
        return Encoded(use if use.startswith("left out") else _UNSHARED)
    parsed.check(where)
    encoder = ColumnEncoder(column.name, use, tuple(encoders), reading)
    return encoder.encode(values, embedder, parsed.doubt)


def fit_matrix(matrix: Any, name: str, columns: tuple[str, ...] = ()) -> Encoded:
    """A dense or sparse array, or many `columns` of a table."""
    use, encoders = _for_matrix(matrix, columns)
    return ColumnEncoder(name, use, tuple(encoders)).encode(matrix)


def _for_matrix(matrix: Any, columns: tuple[str, ...] = ()) -> tuple[str, list[Encoder]]:
    gaps: list[Encoder] = [Gaps()] if has_gaps(matrix) else []
    return counted(matrix.shape[1], "number"), [*gaps, Vectors.fit(matrix, columns)]


def _for_numbers(values: Vector, reading: Reading) -> tuple[str, list[Encoder]]:
    present = values[~np.isnan(values)]
    distinct = np.unique(present)
    gaps: list[Encoder] = [Gaps()] if 0 < len(present) < len(values) else []
    is_flag = set(distinct[:3]) <= {0, 1}
    content = f"{reading.content} (in {reading.unit})" if reading.unit else reading.content
    use = "flag" if is_flag else content
    if len(distinct) < 2:
        return (use if gaps else f"left out: {'constant' if len(present) else 'empty'}"), gaps
    if is_flag:
        return use, [*gaps, Flag()]
    if reading.content == "number" and not (distinct % 1).any():
        in_turn = len(distinct) == len(present) and np.ptp(distinct) == len(distinct) - 1 > 20
        if in_turn and not reading.unit:
            return "left out: another id", []
        # Whole numbers that repeat this often may be codes, whose order means nothing.
        if 2 < len(distinct) <= min(len(present) / 10, 100):
            codes = Categories.fit(pl.Series(present))
            use = f"{use}, and category ({len(distinct)} values)"
            return use, [*gaps, codes, Measure.fit(values)]
    return use, [*gaps, Measure.fit(values)]


def _for_text(
    text: pl.Series, reading: Reading, embedder: Embedder | None
) -> tuple[str, list[Encoder]]:
    present = text.drop_nulls()
    distinct = present.str.to_lowercase().n_unique()
    if distinct == 1 and not text.has_nulls():
        return "left out: constant", []
    if reading.content == "code" and distinct == len(present):
        return "left out: another id", []
    lengths = words(present.gather_every(1 + len(present) // 10_000)).list.len().to_numpy()
    if lengths.mean() <= 1.2 or distinct <= min(len(present) / 2, 50):
        return f"category ({counted(distinct, 'value')})", [Categories.fit(text)]
    counts = Words.fit(text)
    use = f"text ({counted(len(counts.vocabulary), 'word')})"
    return (
        (f"{use}, and its embedding", [counts, Embedding.fit(embedder)])
        if embedder
        else (use, [counts])
    )


def _finite(numbers: pl.Series) -> Vector:
    values = numbers.to_numpy()
    return np.where(np.isfinite(values), values, np.nan)


def _stacked(lists: pl.Series) -> Matrix | None:
    """Lists of numbers of one length as a matrix, with NaN for gaps."""
    lengths = lists.list.len().drop_nulls()
    if lengths.n_unique() != 1 or lengths[0] == 0:
        return None
    items = lists.drop_nulls().explode()
    items = items.cast(pl.String) if items.dtype in (pl.Categorical, pl.Enum) else items
    numbers = items.cast(pl.Float32, strict=False)
    if not 0 < numbers.count() == items.count():
        return None
    matrix = np.full((len(lists), lengths[0]), np.nan, np.float32)
    matrix[lists.is_not_null().to_numpy()] = _finite(numbers).reshape(len(lengths), -1)
    return matrix


def _vectors(lists: pl.Series) -> Matrix | None:
    """Lists of one length are vectors, unless they hold only whole numbers that never repeat."""
    if (top := _stacked(lists.drop_nulls().head(1000))) is None:
        return None
    top = np.sort(top)
    return _stacked(lists) if (top % 1).any() or (top < 0).any() or not np.diff(top).all() else None


def _later_vectors(values: Any, width: int, where: str) -> Any:
    if isinstance(values, pl.Series):
        values = _stacked(values) if values.count() else np.full((len(values), width), np.nan)
    if values is None or values.shape[1] != width:
        found = "do not" if values is None else f"have {values.shape[1]:,}"
        raise InputError(
            f"The model was fitted on rows of {counted(width, 'number')}, but those of {where} "
            f"{found}. Give the same features, in the same order."
        )
    return values


def _surprise(values: Any, encoded: Encoded) -> str:
    """A later column that is nothing like the first is more likely a slip than a change."""
    for block, matrix in encoded.blocks:
        if block.kind in ("category", "counts") and isinstance(values, pl.Series):
            if values.count() >= 20 and matrix.nnz == 0:  # type: ignore[union-attr]
                return "has no value that the model knows"
        elif block.kind == "measure" and len(values) >= 20 and np.isnan(values).all():
            return "is empty"
    return ""
