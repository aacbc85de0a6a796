"""Which cells stand for no label: blanks, values that the user names, and the usual marks."""

import re
from collections import Counter

import numpy as np
import polars as pl

from graphgoblin.caveats import Concern
from graphgoblin.encoders.parsing import GAPS, is_number, parse_booleans
from graphgoblin.errors import InputError
from graphgoblin.graph import Vector
from graphgoblin.io.encoding import Encoding
from graphgoblin.io.log import Log
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.values import as_text, as_texts
from graphgoblin.targets import Numbers
from graphgoblin.wording import counted, listed, option, shown

_NUMBERS = {"-1", "-9", "-99", "-100", "-999", "-9999", "-99999"}
_UNKNOWN = {"unknown", "undefined", "missing", "not available", "tbd", "nat"}
_DOUBTFUL = {"na", "none", "-", "--", ".", *_UNKNOWN, *_NUMBERS}
"""Marks that can be classes too."""
_MARKS = {*GAPS, *_DOUBTFUL, "unlabelled", "unlabeled"} - {""}
_ONLY_BLANKS = f"give '' to {option('unlabelled')}"


def unlabelled(
    column: pl.Series,
    where: str,
    options: ReadOptions,
    log: Log,
    encoding: Encoding | None,
    *,
    partial: bool,
    from_arrays: bool,
) -> Vector:
    """Which cells have no label.

    `partial` says that many nodes have no cell in the column. `from_arrays` says that it came from
    a graph's arrays, where a cell cannot be blank.
    """
    if column.dtype.is_nested():
        return column.is_null().to_numpy()
    named = _named(options)
    if column.dtype.is_numeric() and not any(named) and not (column < 0).any():
        return column.cast(pl.Float64).fill_nan(None).is_null().to_numpy()
    text = _as_text(column)
    if any(named) and not text.is_in(list(filter(None, named))).any():
        log.warn(
            Concern.LOST_LABELS,
            f"No label in {where} is {listed(named)}. Check {option('unlabelled')}.",
        )
    gaps = text.is_in(["", *named])
    marks = _MARKS if options.unlabelled is None else _MARKS - _DOUBTFUL if any(named) else set()
    marked = ~gaps & text.str.to_lowercase().is_in(list(marks))
    if not marked.any():
        return gaps.to_numpy()
    counts = Counter(dict(text.filter(marked).value_counts().rows()))
    others = Counter(dict(text.filter(~gaps & ~marked).value_counts().rows()))
    kept = [options.positive, *(encoding.class_values if encoding else [])]
    kept = [as_text(value).strip().lower() for value in kept if value is not None]
    settled = encoding is not None and len(encoding.classes) > 0 and not encoding.against_rest
    task, blanks = encoding.task if encoding else options.task, bool(gaps.any())

    def is_label(mark: str) -> bool | None:
        """Whether the mark is a class or a value. None if that cannot be told."""
        if mark.lower() in kept or mark.lower() not in _DOUBTFUL or settled:
            return mark.lower() in kept
        if mark not in _NUMBERS:
            return _is_class(mark, list(others), blanks=blanks, partial=partial)
        if mark == "-1" and set(others) == {"0", "1"} and task != Numbers.task:
            if from_arrays or counts[mark] > len(text) / 2:
                return False
            return blanks or partial or None
        if mark == "-1" and (blanks or partial) and _are_codes(list(others)):
            return True
        return _is_value(mark, counts[mark], others, quantity=task == Numbers.task)

    for mark in sorted(counts):
        if (verdict := is_label(mark)) is None:
            raise InputError(
                f"{shown(mark)} in {where} may be a class, beside {listed(sorted(others), 4)}, or "
                f"mean no label. If it means none, give it to {option('unlabelled')}. If it is a "
                "class, give '' to that option."
            )
        if not verdict:
            gaps |= text == mark
            log.notes.append(
                f"Took {shown(mark)} as no label, in {counted(counts[mark], 'cell')} of {where}. "
                f"If it is one, {_ONLY_BLANKS}."
            )
        elif mark.lower() not in kept and not is_number(mark):
            log.notes.append(
                f"Took {shown(mark)} in {where} as a class. If it means no label, give it to "
                f"{option('unlabelled')}."
            )
    return gaps.to_numpy()


def _as_text(column: pl.Series) -> pl.Series:
    """The cells as text, with "" for a blank and "-1" for -1.0."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
    elif column.dtype != pl.String and not column.dtype.is_numeric():
        column = as_texts(column)
    text = column.cast(pl.String).fill_null("").str.strip_chars()
    return text.str.replace(r"^(-?\d+)\.0+$", "$1").alias("text")


def _named(options: ReadOptions) -> list[str]:
    marks = options.unlabelled
    marks = list(marks) if isinstance(marks, list | set) else [] if marks is None else [marks]
    if isinstance(options.unlabelled, tuple):  # A class may be a tuple, too.
        marks += options.unlabelled
    return [re.sub(r"^(-?\d+)\.0+$", r"\1", as_text(mark)) for mark in marks]


def _is_class(mark: str, others: list[str], *, blanks: bool, partial: bool) -> bool | None:
    """Whether a word such as "none" is a class. None if that cannot be told.

    It is one if it is written like the `others`, and if missing labels are shown in another way: by
    `blanks`, or by a `partial` column.
    """
    if mark.startswith("-"):
        return "+" in others or "++" in others
    if mark == ".":  # As among parts of speech.
        return "," in others
    if sum(bool(re.match(r"\W*\d", other)) for other in others) > len(others) / 2:
        return False
    if parse_booleans(pl.Series(others, dtype=pl.String)):
        return False
    if mark.lower() in _UNKNOWN:
        return blanks or partial or (mark.lower() == "missing" and len(others) < 3)
    if all(mark.islower() != other.islower() for other in others):
        return False
    if mark.lower() == "none":  # No program writes a gap as "none". Python writes "None".
        return mark.islower() or blanks or partial or None
    codes = all(other.isupper() and len(other) > 1 for other in others)
    return blanks or (partial and codes)


def _are_codes(others: list[str]) -> bool:
    """Whether they are a few whole numbers, such as 0 and 7, that do not count the classes."""
    whole = 0 < len(others) <= 10 and all(map(str.isdecimal, others))
    return whole and max(map(int, others)) > 2 * len(others)


def _is_value(mark: str, count: int, others: Counter[str], *, quantity: bool) -> bool:
    """Whether a number such as -1 is a true label.

    It is a mark for "no label" if it is the only negative one, beside two or more others.
    """
    values = pl.Series(list(others), dtype=pl.String).cast(pl.Float64, strict=False).to_numpy()
    if len(others) < 2:
        return mark == "-1"
    if np.isnan(values).all():
        return False
    lowest = int(np.nanargmin(values))
    if values[lowest] < 0:
        return bool(count == 1 or float(mark) > 10 * values[lowest])
    # In the tail of a quantity, -1 is no commoner than the value above it.
    in_tail = values[lowest] < 1 and count <= list(others.values())[lowest]
    return bool(mark == "-1" and in_tail and (quantity or len(others) > 20))
