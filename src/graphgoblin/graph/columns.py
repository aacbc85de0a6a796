"""A matrix with a row for each node, held as blocks of columns that may be on other machines."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from graphgoblin.arrays import Features, Indices, Matrix
from graphgoblin.runtime.cluster import Handle, cluster
from graphgoblin.runtime.threads import blocks


@dataclass(frozen=True, eq=False)
class Columns:
    """Operators treat columns independently, so nothing needs all the blocks in one place.

    The methods that take a function call `function(block, *items, **shared)` where each block is.
    """

    blocks: list[Handle]
    """Each is (nodes, width), float32, dense or CSR."""
    widths: list[int]

    @classmethod
    def of(cls, features: Features) -> Columns:
        """One block on one machine, and on a cluster as many as it asks for."""
        cuts = blocks(features.shape[1], cluster.get().block_width(features.shape[1]))
        parts = [features] if len(cuts) == 1 else [features[:, cut] for cut in cuts]
        return cls(cluster.get().put(parts), [part.shape[1] for part in parts])

    @property
    def width(self) -> int:
        return sum(self.widths)

    def __add__(self, other: Columns) -> Columns:
        """Side by side."""
        return Columns(self.blocks + other.blocks, self.widths + other.widths)

    def map(self, function: Callable[..., Any], *each: Iterable[Any], **shared: Any) -> Columns:
        """The function's values, as new blocks of the same widths."""
        return Columns(cluster.get().map(function, self.blocks, *each, **shared), self.widths)

    def collect(self, function: Callable[..., Any], *each: Iterable[Any], **shared: Any) -> list:
        """The function's values, on this machine."""
        return cluster.get().fetch(self.map(function, *each, **shared).blocks)

    def total(self, function: Callable[..., Any], *each: Iterable[Any], **shared: Any) -> Any:
        """The sum of the function's values."""
        return cluster.get().total(self.map(function, *each, **shared).blocks)

    def split(self, rows: Matrix) -> list[Matrix]:
        """An array with a row for each column, cut as the columns are."""
        return np.split(rows, np.cumsum(self.widths)[:-1])

    def select(self, chosen: Matrix) -> Columns:
        """The columns where the mask `chosen` is true."""
        if chosen.all():
            return self
        kept = [pair for pair in zip(self.blocks, self.split(chosen), strict=True) if pair[1].any()]
        parts = cluster.get().map(_select, *zip(*kept, strict=True))
        return Columns(parts, [int(mask.sum()) for _, mask in kept])

    def leading(self, width: int) -> Columns:
        return self.select(np.arange(self.width) < width)

    def rows(self, nodes: Indices | slice = slice(None)) -> Features:
        """Those rows, joined up on this machine."""
        parts = self.collect(_rows, nodes=nodes)
        if len(parts) == 1:
            return parts[0]
        return np.hstack(parts) if isinstance(parts[0], np.ndarray) else sparse.hstack(parts, "csr")


def _select(block: Features, mask: Matrix) -> Features:
    count = int(mask.sum())
    return block[:, :count] if mask[:count].all() else block[:, mask]  # A prefix needs no copy.


def _rows(block: Features, nodes: Indices | slice) -> Features:
    return block[nodes]
