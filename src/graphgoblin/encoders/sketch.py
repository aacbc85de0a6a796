"""Features of any kind and width, as a few dense columns that are cheap to propagate.

*Counts*, such as words, get TF-IDF weights and unit rows. *Measures* are standardised. Either
kind, where it is wide, is cut to its leading principal components: that is faster and, as it
learns from unlabelled nodes too, more accurate. Sentence embeddings are cut likewise.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from graphgoblin.encoders.components import principal_axes, unit_rows
from graphgoblin.graph import Block, Features, Indices, Matrix, Sparse, Vector, dense
from graphgoblin.operators import compressed, multiply
from graphgoblin.runtime.compiler import kernel
from graphgoblin.runtime.stored import stored

_FEWEST_COUNTS = 65
_MOST_CATEGORIES = 32
"""A column with more values is read as words are."""
_OUTLIER = 6
_ROWS_TO_CENTRE = 500
"""The mean of fewer rows says more of their classes than of where they come from."""


@stored("sketch.standardised/1")
@dataclass(frozen=True, eq=False)
class Standardised:
    """Some columns at a common variance, with outliers clipped."""

    columns: Indices
    centre: Vector
    scale: Vector
    bound: float

    @classmethod
    def fit(cls, features: Features, columns: Indices, unit: float) -> Standardised:
        block = select(features, columns)
        mean = np.asarray(block.mean(axis=0, dtype=float))
        if isinstance(block, np.ndarray):
            spread = block.std(axis=0, dtype=float)
        else:
            spread = np.sqrt(np.maximum(block.astype(float).power(2).mean(axis=0) - mean**2, 0))
        varies = spread > 1e-6 * np.abs(mean) + 1e-30
        # The sign of a sum over many nodes depends on where zero is, so do not move it needlessly.
        centre = np.where(np.abs(mean) > spread / 4, mean, 0).astype(np.float32)
        scale = np.divide(unit, spread, out=np.zeros_like(spread), where=varies)
        return cls(columns, centre, scale.astype(np.float32), _OUTLIER * unit)

    def __call__(self, features: Features) -> Features:
        """Sparse columns stay so, and are not centred."""
        block = select(features, self.columns)
        if isinstance(block, np.ndarray):
            return self.centred(features)
        centre, scale = self.centre[block.indices], self.scale[block.indices]
        clipped = np.clip((block.data - centre) * scale, -self.bound, self.bound)
        return with_values(block, clipped + centre * scale)

    def centred(self, features: Features) -> Matrix:
        block = dense(select(features, self.columns)) - self.centre
        block *= self.scale
        return np.clip(block, -self.bound, self.bound, out=block)


@stored("sketch.tfidf/1")
@dataclass(frozen=True, eq=False)
class TfIdf:
    """Damped counts times their column's inverse document frequency, in rows of unit length."""

    columns: Indices
    typical: float
    idf: Vector

    @classmethod
    def fit(cls, features: Features, columns: Indices) -> TfIdf:
        counts = compressed(select(features, columns))
        holders = np.bincount(counts.indices[counts.data != 0], minlength=len(columns))
        typical = float(counts.data.sum(dtype=float) / max(holders.sum(), 1)) or 1.0
        return cls(columns, typical, inverse_frequency(holders, counts.shape[0]))

    def __call__(self, features: Features) -> Sparse:
        counts = compressed(select(features, self.columns))
        ratios = np.maximum(counts.data, 0) / np.float32(self.typical)
        # NumPy vectorises only the plain log, which would round small ratios away.
        damped = np.log1p(ratios, out=np.log(1 + ratios), where=ratios < 0.02)
        return unit_sparse_rows(with_values(counts, damped), self.idf)


@stored("sketch.components/1")
@dataclass(frozen=True, eq=False)
class Components:
    """Principal components of weighted columns, in rows of unit length."""

    weighting: Standardised | TfIdf
    axes: Matrix
    centre: Vector

    @classmethod
    def fit(
        cls,
        weighting: Standardised | TfIdf,
        features: Features,
        width: int,
        random: np.random.Generator,
    ) -> Components:
        rows = weighting(features)
        axes = principal_axes(rows, width, random)
        return cls(weighting, axes, np.asarray(rows.mean(axis=0)) @ axes)

    def moved(self, here: Features | None, there: Features) -> Components:
        """So that the rows `there` get the mean of those `here`, or of those that were fitted."""
        if not isinstance(self.weighting, TfIdf):
            return self
        old, new = (
            self.centre if each is None else self.weighting(each).mean(axis=0) @ self.axes
            for each in (here, there)
        )
        trust = there.shape[0] ** 2 / (there.shape[0] ** 2 + _ROWS_TO_CENTRE**2)
        return replace(self, centre=(self.centre + trust * (new - old)).astype(np.float32))

    def __call__(self, features: Features) -> Matrix:
        return unit_rows(multiply(self.weighting(features), self.axes) - self.centre)


@stored("sketch/1")
@dataclass(frozen=True, eq=False)
class Sketch:
    """The parts side by side: narrow measures first, as they are, and then components."""

    measures: Standardised | None
    components: tuple[Components, ...]

    @property
    def narrow(self) -> int:
        """How many of the columns are the user's own."""
        return len(self.measures.columns) if self.measures else 0

    @property
    def width(self) -> int:
        return self.narrow + sum(part.axes.shape[1] for part in self.components)

    @property
    def has_counts(self) -> bool:
        return any(isinstance(part.weighting, TfIdf) for part in self.components)

    def moved(self, here: Features | None, there: Features) -> Sketch:
        """Each corpus has its own habits of wording, so words are centred on each graph.

        Measures are not: a richer town's incomes are really higher.
        """
        return replace(self, components=tuple(each.moved(here, there) for each in self.components))

    def __call__(self, features: Features) -> Matrix:
        parts = [self.measures.centred(features)] if self.measures else []
        parts += [part(features) for part in self.components]
        return parts[0] if len(parts) == 1 else np.hstack(parts)


def sketches(
    features: Features,
    blocks: Sequence[Block],
    width: int,
    random: np.random.Generator,
    *,
    apart: bool = True,
) -> dict[str, Sketch]:
    """The sketches "X" and, if they are kept `apart`, "embedding".

    Each wide kind of column is cut to `width` components.
    """
    columns = _filled_columns(features)
    kinds = _kinds(features, columns, blocks)
    counts, embedded = kinds == "counts", columns[kinds == "embedding"]
    counts &= counts.sum() >= _FEWEST_COUNTS
    measures = columns[~counts & (kinds != "embedding")]

    narrow, wide = None, list[Standardised | TfIdf]()
    if len(measures) > width:
        wide.append(Standardised.fit(features, measures, 1))
    elif len(measures):
        # Beside counts, a measure weighs about as much as a leading component of theirs.
        narrow = Standardised.fit(features, measures, max(len(measures), 16) ** -0.5)
    if counts.any():
        wide.append(TfIdf.fit(features, columns[counts]))
    if len(embedded):
        wide.append(Standardised.fit(features, embedded, 1))
    parts = [Components.fit(each, features, width, random) for each in wide]
    found = {"embedding": Sketch(None, (parts.pop(),))} if len(embedded) and apart else {}
    return found | ({"X": Sketch(narrow, tuple(parts))} if narrow or parts else {})


def select(features: Features, columns: Indices) -> Features:
    """features[:, columns], for ascending columns, at a cost that ignores the empty ones."""
    if len(columns) == features.shape[1]:
        return features
    if isinstance(features, np.ndarray) or features.shape[1] < 4 * features.nnz:
        return features[:, columns]
    places = np.minimum(np.searchsorted(columns, features.indices), len(columns) - 1)
    kept = columns[places] == features.indices
    starts = np.append(0, np.cumsum(kept))[features.indptr]
    shape = features.shape[0], len(columns)
    return sparse.csr_array((features.data[kept], places[kept], starts), shape)


def inverse_frequency(holders: Vector, size: int) -> Vector:
    """The IDF of columns that so many of `size` rows hold."""
    return (1 + np.log((1 + size) / (1 + holders))).astype(np.float32)


def with_values(rows: Sparse, values: Vector) -> Sparse:
    values = values.astype(np.float32, copy=False)
    return sparse.csr_array((values, rows.indices, rows.indptr), rows.shape)


def unit_sparse_rows(rows: Sparse, weights: Vector) -> Sparse:
    """With each column weighted, and then each row at length 1."""
    return with_values(rows, _unit_rows(rows.indptr, rows.indices, rows.data, weights))


@kernel
def _unit_rows(indptr: Vector, indices: Vector, values: Vector, weights: Vector) -> Vector:
    out = np.empty(len(values), np.float32)
    for row in range(len(indptr) - 1):
        entries, squares = range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])), 0.0
        for entry in entries:
            out[entry] = values[entry] * weights[np.uint64(indices[entry])]
            squares += np.float64(out[entry]) ** 2
        scale = np.float32(1 / (np.sqrt(squares) + 1e-20))
        for entry in entries:
            out[entry] *= scale
    return out


def _filled_columns(features: Features) -> Indices:
    if isinstance(features, np.ndarray):
        return np.flatnonzero(features.any(axis=0))
    columns = features.indices[features.data != 0]
    is_narrow = features.shape[1] < 4 * features.nnz
    return np.flatnonzero(np.bincount(columns)) if is_narrow else np.unique(columns)


def _kinds(features: Features, columns: Indices, blocks: Sequence[Block]) -> Vector:
    """What the reader knew of each of `columns`. Only an array's are told by their values."""
    blocks = blocks or [Block("", "unknown", features.shape[1])]
    names = [
        "counts" if block.kind == "category" and block.width > _MOST_CATEGORIES else block.kind
        for block in blocks
    ]
    ends = np.cumsum([block.width for block in blocks])
    kinds = np.array(names, "U9")[np.searchsorted(ends, columns, "right")]
    if len(unknown := np.flatnonzero(kinds == "unknown")) >= _FEWEST_COUNTS:
        block = select(features, columns[unknown])
        filled, negative = (np.asarray(test.sum(axis=0)) for test in (block > 0, block < 0))
        kinds[unknown[(negative == 0) & (filled < 0.95 * block.shape[0])]] = "counts"
    return kinds
