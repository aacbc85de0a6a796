"""Encoders that count: categories, tokens and words. What the vocabulary lacks counts for nothing.

A value that one row alone has says nothing of any other row, so the vocabulary leaves it out.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse

from graphgoblin.graph import Block, Indices, Sparse
from graphgoblin.runtime.digests import digests
from graphgoblin.runtime.stored import stored

VOCABULARY = 20_000
"""A column keeps this many of its commonest categories, words or tokens."""
_TEXTS = 100_000
"""The commonest words are found in about this many texts, and counted in all."""

_ABSENT = "(a value that only the fit had)"

_UNSPACED = {
    r"\p{Han}\p{Hiragana}\p{Katakana}ー": (1, 2),
    r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}": (2, 3),
}
"""Scripts without spaces between words, and the lengths of the n-grams that stand in for words."""


@stored("encoder.categories/1")
@dataclass(frozen=True)
class Categories:
    """A flag for each value, in any letter case. The column is text, or whole numbers."""

    vocabulary: tuple[str, ...]

    @classmethod
    def fit(cls, column: pl.Series) -> Categories:
        if column.dtype != pl.String:
            return cls(tuple(str(int(value)) for value in _commonest(column)))
        spellings = column.drop_nulls().unique().sort(descending=True)
        spelled = dict(zip(spellings.str.to_lowercase(), spellings, strict=True))
        return cls(tuple(spelled[value] for value in _commonest(column.str.to_lowercase())))

    def block(self, name: str) -> Block:
        return Block(name, "category", len(self.vocabulary), self.vocabulary)

    def apply(self, column: pl.Series) -> Sparse:
        known = pl.Series(self.vocabulary, dtype=pl.String).str.to_lowercase()
        if column.dtype != pl.String:
            return _counts(column, known.cast(column.dtype))
        return _counts(column.str.zfill(self.digits).str.to_lowercase(), known)

    @property
    def digits(self) -> int:
        """The length of the values if all are codes of one, whose zeros a spreadsheet drops."""
        lengths = {len(each) if each.isdecimal() else 0 for each in self.vocabulary}
        return lengths.pop() if len(lengths) == 1 else 0


@stored("encoder.tokens/1")
@dataclass(frozen=True)
class Tokens:
    """How often each token is in a row's list."""

    vocabulary: tuple[str, ...]

    @classmethod
    def fit(cls, lists: pl.Series) -> Tokens:
        return cls(tuple(_commonest(lists)))

    def block(self, name: str) -> Block:
        return Block(name, "counts", len(self.vocabulary), self.vocabulary)

    def apply(self, lists: pl.Series) -> Sparse:
        return _counts(lists, pl.Series(self.vocabulary, dtype=pl.String))


@stored("encoder.words/1")
@dataclass(frozen=True)
class Words(Tokens):
    """How often each word is in a row's text."""

    @classmethod
    def fit(cls, text: pl.Series) -> Words:
        text = text.drop_nulls()
        return cls(tuple(_commonest(words(text.gather_every(1 + len(text) // _TEXTS)))))

    def apply(self, text: pl.Series) -> Sparse:
        starts = range(0, max(len(text), 1), _TEXTS)
        parts = [Tokens.apply(self, words(text.slice(start, _TEXTS))) for start in starts]
        return sparse.vstack(parts, "csr")


@stored("encoder.veiled/1")
@dataclass(frozen=True, eq=False)
class Veiled:
    """An encoder as a file holds it, with digests for its vocabulary, which may be people's names.

    A later column spells those that it has.
    """

    empty: Categories | Tokens
    """The encoder, without its vocabulary."""
    digests: Indices
    digits: int
    """As for `Categories`."""

    @classmethod
    def of(cls, encoder: Categories | Tokens) -> Veiled:
        known, digits = pl.Series(encoder.vocabulary, dtype=pl.String), 0
        if isinstance(encoder, Categories):
            known, digits = known.str.to_lowercase(), encoder.digits
        return cls(replace(encoder, vocabulary=()), digests(known), digits)

    def block(self, name: str) -> Block:
        return replace(self.empty.block(name), width=len(self.digests))

    def revealed(self, column: pl.Series) -> tuple[Categories | Tokens, pl.Series]:
        """The encoder, and the column as it is to be given that."""
        if isinstance(self.empty, Categories):
            column = column.cast(pl.String).str.zfill(self.digits)
            spellings = column.drop_nulls().unique().sort(descending=True)
            tokens = spellings.str.to_lowercase()
        else:
            is_text = isinstance(self.empty, Words)
            parts = (column.slice(start, _TEXTS) for start in range(0, len(column) + 1, _TEXTS))
            found = (_pairs(words(part) if is_text else part)["token"].unique() for part in parts)
            spellings = tokens = pl.concat(found).unique()
        spelled = dict(zip(digests(tokens).tolist(), spellings, strict=True))
        vocabulary = tuple(spelled.get(each, _ABSENT) for each in self.digests.tolist())
        return replace(self.empty, vocabulary=vocabulary), column


def words(text: pl.Series) -> pl.Series:
    """Each text's words and emoji in lower case, and its n-grams in scripts without spaces."""
    text, unspaced = text.str.to_lowercase(), "".join(_UNSPACED)
    if (text.str.len_bytes() == text.str.len_chars()).all():  # Unicode's classes are slow.
        return text.str.extract_all("[a-z0-9_]+")
    found = [text.str.extract_all(rf"[\w&&[^{unspaced}]]+|\p{{Emoji_Presentation}}")]
    for script, lengths in _UNSPACED.items():
        letter = rf"[\w&&[{script}]]"
        if not text.str.contains(letter).any():
            continue
        # Matches do not overlap, so each pass drops one more letter from the start of every run.
        for shift in range(max(lengths)):
            rest = (
                text.str.replace_all(rf"{letter}{{{shift}}}({letter}*)", " $1") if shift else text
            )
            found += [rest.str.extract_all(f"{letter}{{{n}}}") for n in lengths if shift < n]
    return found[0].list.concat(found[1:]) if found[1:] else found[0]


def _pairs(column: pl.Series) -> pl.DataFrame:
    """A row's number beside each of its tokens. A lone value is a token."""
    pairs = column.to_frame("token").with_row_index("row")
    return (pairs.explode("token") if column.dtype == pl.List else pairs).drop_nulls()


def _commonest(column: pl.Series) -> pl.Series:
    counted = _pairs(column).group_by("token").agg(rows=pl.col("row").n_unique())
    shared = counted.filter(pl.col("rows") > 1).sort("rows", "token", descending=[True, False])
    return shared["token"].head(VOCABULARY)


def _counts(column: pl.Series, vocabulary: pl.Series) -> Sparse:
    pairs = _pairs(column).join(vocabulary.to_frame("token").with_row_index("place"), on="token")
    places = (pairs["row"].to_numpy(), pairs["place"].to_numpy())
    ones = np.ones(len(pairs), np.float32)
    return sparse.csr_array((ones, places), shape=(len(column), len(vocabulary)))
