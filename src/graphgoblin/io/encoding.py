"""One column of a node table as columns of numbers.

Flags, categories and counts of words stay non-negative and unscaled, for the method to weigh.
Other numbers are standardised, but for vectors, whose shape may matter.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from graphgoblin.encoders.parsing import (
    NUMBER,
    parse_booleans,
    parse_dates,
    parse_numbers,
    with_gaps,
)
from graphgoblin.graph import Features, Sparse, Vector
from graphgoblin.io import names
from graphgoblin.io.log import counted
from graphgoblin.io.values import as_column, as_text

_VOCABULARY = 20_000
"""A column keeps this many of its commonest categories, words or tokens."""


@dataclass(frozen=True, eq=False)
class Encoded:
    use: str
    blocks: list[Features] = field(default_factory=list)
    """Each has a row for each node."""
    order: Vector | None = None
    """A number for each node, equal where the column's values are."""
    doubt: str = ""


def encode(column: pl.Series) -> Encoded:
    if column.dtype == pl.Object:
        column = _typed(column)
    dtype = column.dtype
    if column.null_count() == len(column):
        return Encoded("left out: empty")
    if dtype.is_numeric() or dtype == pl.Boolean:
        return _numbers(column, "number")
    if dtype.is_temporal():
        return _numbers(column.to_physical(), "date")
    if dtype in (pl.List, pl.Array) and not dtype.inner.is_nested():  # type: ignore[attr-defined]
        return _lists(column.arr.to_list() if dtype == pl.Array else column)
    if dtype in (pl.Categorical, pl.Enum):
        return _text(column.cast(pl.String))
    if dtype == pl.String:
        return _strings(with_gaps(column))
    return Encoded("left out: not numbers, text or lists")


def _typed(column: pl.Series) -> pl.Series:
    """A column of Python objects as one of lists or of text."""
    items = [item.tolist() if hasattr(item, "tolist") else item for item in column]
    if any(isinstance(item, dict) for item in items):
        return column
    if any(isinstance(item, list | tuple | set) for item in items):
        lists = [
            item if item is None or isinstance(item, list | tuple | set) else [item]
            for item in items
        ]
        texts = [None if item is None else [as_text(part) for part in item] for item in lists]
        return pl.Series(column.name, texts, dtype=pl.List(pl.String))
    return as_column(None if item is None else as_text(item) for item in items).alias(column.name)


def _strings(text: pl.Series) -> Encoded:
    if text.count() == 0:
        return Encoded("left out: empty")
    if text.str.contains(r"^\d+$").all() and text.str.contains(r"^0\d").any():
        return _text(text)  # Codes, such as postal ones.
    for kind, parse in (("number", parse_numbers), ("flag", parse_booleans), ("date", parse_dates)):
        if parsed := parse(text):
            return replace(_numbers(parsed.values.alias(text.name), kind), doubt=parsed.doubt)
    if text.str.contains(rf"^[\[(]?\s*(?:{NUMBER}(?:[,;|\s]+{NUMBER})*)?[,\s]*[\])]?$").all():
        return _lists(text.str.extract_all(NUMBER))
    return _text(text)


def _numbers(column: pl.Series, kind: str) -> Encoded:
    values = (column if column.dtype.is_float() else column.cast(pl.Float64)).to_numpy()
    known = np.isfinite(values)
    gaps = len(values) - np.count_nonzero(known)
    present = values[known] if gaps else values
    if len(present) == 0 or (present.min() == present.max() and not gaps):
        return Encoded("left out: constant" if len(present) else "left out: empty")
    is_flag = bool(((present == 0) | (present == 1)).all())
    filled = np.where(known, values, 0 if is_flag else np.median(present)) if gaps else values
    blocks: list[Features] = [~known[:, None]] if gaps else []
    told = f", {counted(gaps, 'gap')} filled and flagged" if gaps else ""
    if is_flag:
        return Encoded(f"flag{told}", [*blocks, filled[:, None]], filled)
    distinct = len(np.unique(present))
    if kind == "number" and not (present % 1).any():
        in_turn = np.ptp(present) == distinct - 1 > 20
        if distinct == len(present) and (names.is_id(column.name) or in_turn):
            return Encoded("left out: another id")
        # Whole numbers that repeat this often may be codes, whose order means nothing.
        if 2 < distinct <= min(len(present) / 10, 100):
            kind = f"number, and category ({distinct} values)"
            blocks.append(_counts(pl.Series(np.where(known, values, np.nan), nan_to_null=True)))
    return Encoded(kind + told, [*blocks, _standardised(filled.astype(float))[:, None]], filled)


def _standardised(values: Vector) -> Vector:
    centred = values - np.median(values)
    if not centred.any():
        return centred
    scaled = centred / np.median(np.abs(centred[centred != 0]))
    # A normal sample stays within 10 median deviations; longer tails are drawn in.
    scaled = np.arcsinh(scaled) if np.abs(scaled).max() > 10 else scaled
    return np.asarray((scaled - scaled.mean()) / scaled.std())


def _text(text: pl.Series) -> Encoded:
    text = text.str.to_lowercase()
    distinct = text.drop_nulls().n_unique()
    if distinct == 1 and not text.has_nulls():
        return Encoded("left out: constant")
    # Chinese and Japanese have no spaces, so each character stands as a word.
    words = text.str.extract_all(r"[\p{Han}\p{Hiragana}]|[\w&&[^\p{Han}\p{Hiragana}]]+")
    phrases = float(words.list.len().mean() or 0) > 1.2  # type: ignore[arg-type]
    if phrases and distinct > min(text.count() / 2, 50):
        counts, order = _counts(words), None
        use = f"text ({counted(counts.shape[1], 'word')})"
    else:
        counts, order = _counts(text), text.rank("dense").fill_null(0).to_numpy()
        use = f"category ({counted(distinct, 'value')})"
    if counts.shape[1] == 0:
        return Encoded("left out: no two nodes share a value")
    return Encoded(use, [counts], order)


def _lists(lists: pl.Series) -> Encoded:
    """Lists of one length are vectors, unless they hold only whole numbers that never repeat."""
    lengths = lists.list.len().drop_nulls()
    items = lists.drop_nulls().explode()
    numbers = items.cast(pl.Float32, strict=False)
    if lengths.n_unique() == 1 and lengths[0] > 0 and numbers.count() == items.count():
        vectors = numbers.to_numpy().reshape(len(lengths), -1)
        top = np.sort(vectors[:1000])
        if (top % 1).any() or (top < 0).any() or not np.diff(top).all():
            matrix = np.full((len(lists), lengths[0]), np.nan, np.float32)
            matrix[lists.is_not_null().to_numpy()] = vectors
            return encode_matrix(matrix)
    counts = _counts(lists.cast(pl.List(pl.String)))
    if counts.shape[1] == 0:
        return Encoded("left out: no two nodes share a value")
    return Encoded(f"tokens ({counts.shape[1]:,} kinds)", [counts])


def encode_matrix(matrix: Any) -> Encoded:
    """A block of numbers as it is, but for NaN, which is a gap."""
    use = counted(matrix.shape[1], "number")
    if sparse.issparse(matrix) or not np.isnan(matrix.min(initial=0)):
        return Encoded(use, [matrix])
    gaps = np.isnan(matrix)
    known = np.maximum(len(matrix) - gaps.sum(axis=0), 1)
    means = np.nansum(matrix, axis=0, dtype=float) / known
    means[(matrix == 0).sum(axis=0) > known / 2] = 0  # Counts of words stay sparse.
    filled = np.where(gaps, means.astype(np.float32), matrix)
    return Encoded(f"{use}, gaps filled and flagged", [filled, gaps.any(axis=1, keepdims=True)])


def _counts(lists: pl.Series) -> Sparse:
    """How often each node has each token that two nodes or more have. A lone value is a token."""
    pairs = lists.to_frame("token").with_row_index("node")
    pairs = (pairs.explode("token") if lists.dtype == pl.List else pairs).drop_nulls()
    shared = (
        pairs.group_by("token").agg(nodes=pl.col("node").n_unique()).filter(pl.col("nodes") > 1)
    )
    kept = shared.sort("nodes", "token", descending=[True, False]).head(_VOCABULARY)
    pairs = pairs.join(kept.with_row_index("place"), on="token")
    places = (pairs["node"].to_numpy(), pairs["place"].to_numpy())
    return sparse.csr_array(
        (np.ones(len(pairs), np.float32), places), shape=(len(lists), len(kept))
    )
