"""Ids and classes that differ only in letter case, stray spaces or the encoding of an accent."""

import numpy as np
import polars as pl

from graphgoblin.graph import Vector
from graphgoblin.io.values import rows_named


def tidied(text: pl.Series) -> pl.Series:
    """`text` without stray spaces, and with one encoding of each accent."""
    return text.str.normalize("NFC").str.replace_all(r"[\s\u200b\ufeff]+", " ").str.strip_chars()


def folded(text: pl.Series) -> pl.Series:
    return tidied(text).str.to_lowercase()


def commonest(text: pl.Series, keys: pl.Series, counts: Vector) -> pl.Series:
    """For each of `text`, the spelling with the highest count among those with its key."""
    frame = pl.DataFrame({"text": text, "key": keys, "count": counts, "tidy": text == tidied(text)})
    best = pl.col("text").sort_by("tidy", "count", "text").last()
    return frame.select(best.over("key")).to_series()


def case_matters(ids: pl.Series) -> bool:
    """Whether `ids` are letters, or codes such as "aB3x", which use both cases to be short."""
    if not ids.str.contains(r"^[A-Za-z0-9_-]+$").all():
        return False
    lengths = ids.str.len_bytes().to_numpy()
    mixed = ids.str.contains(r"[a-z].*[A-Z]").sum() > len(ids) / 10
    return bool(lengths.max() <= 2 or (mixed and np.mean(lengths == lengths.max()) > 0.5))


def respelled(column: pl.Series, ids: pl.Series) -> pl.Series:
    """Respell each value that `ids` lack, if just one id differs from it only in case or spaces.

    Where `column` has that id as well, a difference in case is taken to be meant.
    """
    for spell in (tidied, folded):
        strays = column.filter(~column.is_in(ids.implode())).drop_nulls().unique()
        if strays.is_empty() or (spell is folded and case_matters(ids)):
            break
        twins = ids if spell is tidied else ids.filter(~ids.is_in(column.drop_nulls().implode()))
        keys = spell(twins)
        twins, keys = twins.filter(keys.is_unique()), keys.filter(keys.is_unique())
        places = rows_named(keys, spell(strays))
        column = column.replace(strays.filter(places >= 0), twins[places[places >= 0]])
    return column
