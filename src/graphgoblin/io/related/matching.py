"""The rows that the values of a key refer to, however the two tables store them."""

import polars as pl

from graphgoblin.graph import Indices
from graphgoblin.io.values import as_ids, as_text


def key_values(frame: pl.DataFrame, columns: tuple[str, ...]) -> pl.Series:
    """One value for each row, as integers or as text."""
    parts = [_comparable(frame[name]) for name in columns]
    return parts[0] if len(parts) == 1 else pl.select(pl.concat_str(parts, separator="+"))[:, 0]


def _comparable(column: pl.Series) -> pl.Series:
    column = as_ids(column)
    if column.dtype.is_integer():
        whole = column.cast(pl.Int64, strict=False)
        return whole if whole.null_count() == column.null_count() else column.cast(pl.String)
    if column.dtype in (pl.Object, pl.Binary) or column.dtype.is_nested():
        texts = [None if value is None else as_text(value) for value in column.to_list()]
        return pl.Series(column.name, texts, pl.String)
    text = column.cast(pl.String).replace("", None)
    # A gap makes pandas write the key 7 as 7.0.
    return text.str.strip_suffix(".0") if text.str.ends_with(".0").all() else text


def rows_named(ids: pl.Series, wanted: pl.Series) -> Indices:
    """The place of each of `wanted` among `ids`, which are distinct, or -1."""
    if ids.dtype != wanted.dtype:
        ids, wanted = ids.cast(pl.String), wanted.cast(pl.String)
    index = ids.to_frame("key").with_columns(row=pl.int_range(pl.len(), dtype=pl.Int32))
    found = wanted.to_frame("key").join(index, "key", "left", maintain_order="left")
    return found["row"].fill_null(-1).to_numpy()
