"""What views are computed from: a graph, its sketched features, and the labels that are shown."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from graphgoblin.encoders.sketch import Sketch
from graphgoblin.graph import Database, Folds, Graph, Indices, Matrix, Vector
from graphgoblin.learners.links import Link
from graphgoblin.runtime.threads import computed_once
from graphgoblin.views.backend import Backend, Signal

_FEWEST_TO_CENTRE = 300


@dataclass(frozen=True, eq=False)
class Shown:
    """Labels dealt into folds, of which views may read the `visible` ones."""

    nodes: Indices
    matrix: Matrix
    """As `link` encodes them."""
    link: Link
    folds: Folds
    visible: tuple[int, ...]

    @cached_property
    def flags(self) -> Vector:
        """For each fold, whether it is visible."""
        return np.isin(np.arange(self.folds.numbers.max(initial=0) + 1), self.visible)

    @cached_property
    def mask(self) -> Vector:
        """The same for each label."""
        return self.flags[self.folds.numbers]

    @cached_property
    def key(self) -> int:
        """Equal for two fits that encode the labels alike, and so can share their propagation."""
        return zlib.crc32(self.matrix.tobytes())


@dataclass(frozen=True, eq=False)
class Workspace:
    """A copy with other labels or a shorter probe shares the cache."""

    backend: Backend
    sketches: Mapping[str, Sketch]
    database: Database
    table: str
    """The examples' table, whose rows are the nodes of `backend`."""
    origin: Indices | None
    """Each node's number in the graph that was fitted, or −1; None if this is that graph."""
    shown: Shown
    probe: Indices = field(default_factory=lambda: np.zeros(0, int))
    """In a fit, the nodes whose rows are asked for: `sampled` unlabelled ones, then labelled."""
    sampled: int = 0
    stop: int | None = None
    """A pilot fit asks for only so many of them."""
    asked: Signal | None = None
    """If a model is applied to some nodes only, a column that flags them."""
    cached: Callable[..., Any] = field(default_factory=computed_once)
    """`cached(key, compute)`. Neither may hold a workspace, or its memory would outlive a run."""

    @property
    def graph(self) -> Graph:
        assert self.backend.graph is not None
        return self.backend.graph

    @property
    def nodes(self) -> Indices:
        return self.probe[: self.stop]

    @cached_property
    def folds(self) -> Indices:
        """The fold of each of `nodes`, or −1. The probe's labelled nodes lead `shown.nodes`."""
        labelled = self.shown.folds.numbers[: len(self.nodes) - self.sampled]
        return np.concatenate([np.full(self.sampled, -1), labelled])

    @cached_property
    def readable(self) -> Matrix:
        """Shape (nodes, folds): whose labels each of `nodes` may read, were it held out."""
        flags = self.shown.flags[:, None]
        return (flags & (np.arange(len(flags))[:, None] != self.folds)).T

    def hiding(self, *folds: int) -> Workspace:
        visible = tuple(each for each in self.shown.visible if each not in folds)
        return replace(self, shown=replace(self.shown, visible=visible))

    def centred_on(self, there: Indices, here: Indices | None = None) -> Workspace:
        """With the words of the nodes `there` centred as are those `here`, or those of the fit."""
        sketch, backend = self.sketches.get("X"), self.backend
        if sketch is None or not sketch.has_counts or len(there) < _FEWEST_TO_CENTRE:
            return self
        rows = [
            None if each is None else backend.rows(backend.features, each) for each in (here, there)
        ]
        return replace(
            self, sketches={**self.sketches, "X": sketch.moved(*rows)}, cached=computed_once()
        )

    def sample(self) -> Indices:
        """Some thousands of nodes, evenly spaced."""
        return np.arange(0, self.backend.size, self.backend.size // 20_000 + 1)

    def block(self, name: str) -> Signal:
        """The features under the sketch of that name."""
        backend = self.backend
        return self.cached(name, lambda: backend.map(self.sketches[name], backend.features))

    def numbers(self) -> Signal:
        """Each node's own number, for a view that works its rows out on demand."""
        return np.arange(self.backend.size)
