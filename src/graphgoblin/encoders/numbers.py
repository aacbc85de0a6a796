"""Encoders of numbers. A gap is NaN."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from graphgoblin.errors import InputError
from graphgoblin.graph import Block, Features, Indices, Matrix, Vector
from graphgoblin.runtime.stored import stored

_LONG_TAIL = 10
"""A normal sample stays within this many median deviations."""
_OTHER_UNIT = 5
_ENOUGH = 20_000
"""This many values show their unit."""
_FARTHEST = 1e4
"""A later value counts as at most this many standard deviations from the mean."""
_MOSTLY_EMPTY = 4096
"""A sparse matrix with more columns than this, and than values, loses its empty columns."""


@stored("encoder.measure/1")
@dataclass(frozen=True)
class Measure:
    """(f((x - median) / deviation) - mean) / spread, where f is arcsinh if the tails are long.

    A gap is filled with the median.
    """

    median: float
    deviation: float
    long_tails: bool
    mean: float
    spread: float

    @classmethod
    def fit(cls, values: Vector) -> Measure:
        """`values` are not all the same."""
        median = float(np.nanmedian(values))
        centred = np.nan_to_num(values - median)
        deviation = float(np.median(np.abs(centred[centred != 0])))
        scaled = centred / deviation
        long_tails = bool(np.abs(scaled).max() > _LONG_TAIL)
        scaled = np.arcsinh(scaled) if long_tails else scaled
        return cls(median, deviation, long_tails, float(scaled.mean()), float(scaled.std()))

    def factor(self, values: Vector) -> float | None:
        """How many times as large later values are, if only another unit could explain it.

        Both their size and their spread must be five times off, and more where they are few.
        """
        values = values[~np.isnan(values)]
        if len(values) > _ENOUGH:
            values = np.random.default_rng(0).choice(values, _ENOUGH)
        if not len(values) or (count := np.count_nonzero(values != np.median(values))) < 4:
            return None
        later = Measure.fit(values)
        size = (abs(later.median) + later.deviation) / (abs(self.median) + self.deviation)
        logs = np.log([size, later.deviation / self.deviation])
        limit = np.log(_OTHER_UNIT) + (9 if self.long_tails else 3) / np.sqrt(count)
        return size if (logs > limit).all() or (logs < -limit).all() else None

    def values(self, standard: Vector) -> Vector:
        """The inverse of `apply`."""
        scaled = standard.astype(float) * self.spread + self.mean
        scaled = np.sinh(scaled.clip(-700, 700)) if self.long_tails else scaled
        return scaled * self.deviation + self.median

    def block(self, name: str) -> Block:
        return Block(name, "measure", 1)

    def apply(self, values: Vector) -> Matrix:
        with np.errstate(over="ignore"):
            scaled = np.where(np.isnan(values), 0, values - self.median)[:, None] / self.deviation
            scaled = np.arcsinh(scaled) if self.long_tails else scaled
            standard = (scaled - self.mean) / self.spread
        return np.asarray(standard.clip(-_FARTHEST, _FARTHEST), np.float32)


@stored("encoder.flag/1")
@dataclass(frozen=True)
class Flag:
    """1 for true, and 0 for false or a gap."""

    def block(self, name: str) -> Block:
        return Block(name, "flag", 1)

    def apply(self, values: Vector) -> Matrix:
        return (values > 0).astype(np.float32)[:, None]


@stored("encoder.gaps/1")
@dataclass(frozen=True)
class Gaps:
    """1 where a row has a gap."""

    def block(self, name: str) -> Block:
        return Block(name, "flag", 1, ("missing",))

    def apply(self, values: Vector | Matrix) -> Matrix:
        gaps = np.isnan(values[:, None] if values.ndim == 1 else values)
        return np.asarray(gaps.any(axis=1, keepdims=True), np.float32)


@stored("encoder.vectors/1")
@dataclass(frozen=True, eq=False)
class Vectors:
    """Rows of numbers as they are, since their shape may matter. A gap gets its column's `fill`."""

    width: int
    fill: Vector | None = None
    """None is 0 for all."""
    kept: Indices | None = None
    """The columns that hold a value, where they are few among very many."""
    parts: tuple[str, ...] = ()

    @classmethod
    def fit(cls, matrix: Any, parts: tuple[str, ...] = ()) -> Vectors:
        width = matrix.shape[1]
        if sparse.issparse(matrix):
            if width <= max(matrix.nnz, _MOSTLY_EMPTY):
                return cls(width)
            return cls(width, kept=np.unique(sparse.coo_array(matrix).col))
        # Without gaps the fill serves later data only, and is not worth a pass over all rows.
        sample = matrix if has_gaps(matrix) else matrix[:: 1 + matrix.size // 2**22]
        known = np.maximum(len(sample) - np.isnan(sample).sum(axis=0), 1)
        means = np.nansum(sample, axis=0, dtype=float) / known
        means[(sample == 0).sum(axis=0) > known / 2] = 0  # Counts of words stay sparse.
        return cls(width, means.astype(np.float32), parts=parts)

    def block(self, name: str) -> Block:
        if self.kept is None:
            return Block(name, "unknown", self.width, self.parts)
        return Block(name, "unknown", len(self.kept), tuple(map(str, self.kept)))

    def apply(self, matrix: Any) -> Features:
        if has_gaps(matrix):
            matrix = np.where(np.isnan(matrix), 0 if self.fill is None else self.fill, matrix)
        if self.kept is None:
            return matrix
        # SciPy's own indexing of columns takes memory for each column, empty or not.
        entries = sparse.coo_array(matrix)
        held = np.isin(entries.col, self.kept, kind="sort")
        places = entries.row[held], np.searchsorted(self.kept, entries.col[held])
        return sparse.csr_array((entries.data[held], places), (matrix.shape[0], len(self.kept)))


def another_unit(column: str, factor: float) -> InputError:
    return InputError(
        f"The values of {column} are about {float(f'{factor:.2g}'):g} times those that the model "
        "was fitted on, as if in another unit. Give them in the unit of the fit or, if they have "
        "truly changed so much, fit the model again."
    )


def has_gaps(values: Any) -> bool:
    return isinstance(values, np.ndarray) and bool(np.isnan(values.min(initial=0)))
