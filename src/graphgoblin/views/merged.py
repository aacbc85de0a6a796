"""Any view, taken over all relations together, as if the database were one plain graph.

The examples' table has the first rows of that graph, so the probe and the labels keep their
numbers. Rows of other tables that only one edge leads to are left out: they join nothing, and
are often most of the rows.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np

from graphgoblin.graph import Database, Features, Graph, Indices, Vector
from graphgoblin.learners.designs import Head
from graphgoblin.operators import Operator
from graphgoblin.runtime.stored import stored
from graphgoblin.views.backend import Backend, Signal
from graphgoblin.views.description import Focus, Named, Run, Sketched
from graphgoblin.views.paths import holders, typed_block
from graphgoblin.views.view import Need, Source, View
from graphgoblin.views.workspace import Workspace

_OVER_ALL = "over all relations"


@dataclass(frozen=True, eq=False, kw_only=True)
class MergedWorkspace(Workspace):
    unmerged: Workspace
    kept: Indices
    """The number of each node in `Database.merged`."""

    @classmethod
    def of(cls, space: Workspace) -> MergedWorkspace:
        backend, kept = space.cached("merged", partial(_connecting, space.database, space.table))
        others, origin, cached = (0, backend.size - space.backend.size), space.origin, space.cached
        changed = {
            "backend": backend,
            "origin": None if origin is None else np.pad(origin, others, constant_values=-1),
            "cached": lambda key, compute: cached(("merged", key), compute),
        }
        same = {each.name: getattr(space, each.name) for each in fields(Workspace)}
        return cls(**same | changed, unmerged=space, kept=kept)

    def block(self, name: str) -> Signal:
        """One table's sketch, with zeros at the rows of the others."""
        nodes, rows = self.members(name)
        return self.backend.scatter(nodes, typed_block(self.unmerged, name)[rows])

    def members(self, sketch: str) -> tuple[Indices, Indices]:
        """The nodes that are rows of the sketch's table, and those rows."""
        holder = holders(self.database, self.table).get(sketch)
        table = self.database.table(holder.name if holder else self.table)
        rows = self.kept - self.database.offsets(self.table)[table.name]
        nodes = np.flatnonzero((rows >= 0) & (rows < table.size))
        return nodes, rows[nodes]


@stored("view.merged/1")
@dataclass(frozen=True)
class Merged(View):
    view: View
    needs_whole_graph = True

    @property
    def name(self) -> str:
        return f"{self.view.name} {_OVER_ALL}"

    @property
    def operators(self) -> tuple[Operator, ...]:
        return self.view.operators

    @property
    def needs(self) -> Need:
        return self.view.needs

    @property
    def reads(self) -> str:
        return self.view.reads

    @property
    def steps(self) -> float:
        return float(np.mean([each.mean_length for each in self.operators]))

    def columns(self, space: Workspace) -> Iterator[Run]:
        merged = MergedWorkspace.of(space)
        for run in self.view.columns(merged):
            where = f"{run.place.where} {_OVER_ALL}".strip()
            place = replace(run.place, where=where, near="most closely linked to it")
            if isinstance(run, Sketched):
                place = replace(place, weights=partial(_within_table, merged, run))
            if isinstance(run, Named) and run.nodes is not None:
                run = replace(run, nodes=np.where(run.nodes < 0, -1, merged.kept[run.nodes]))
            yield replace(run, place=place)

    def source(self, space: Workspace) -> Source:
        describe, signals = self.view.source(MergedWorkspace.of(space))
        return describe, [signal[: space.backend.size] for signal in signals]

    def rows(self, space: Workspace) -> Features:
        return self.view.rows(MergedWorkspace.of(space))

    def apply(self, space: Workspace, head: Head) -> Signal:
        return self.view.apply(MergedWorkspace.of(space), head)[: space.backend.size]


def _connecting(database: Database, table: str) -> tuple[Backend, Indices]:
    links = database.merged(table).links()
    kept = np.diff(links.indptr) > 1
    kept[: database.table(table).size] = True
    links = links if kept.all() else links[kept][:, kept].sorted_indices()
    return Backend(Graph(links, directed=False), None), np.flatnonzero(kept)


def _within_table(merged: MergedWorkspace, run: Sketched, focus: Focus) -> Vector:
    """The run's weights, for the rows of the table whose columns it reads."""
    assert run.place.weights is not None
    nodes, rows = merged.members(run.sketch)
    size = len(typed_block(merged.unmerged, run.sketch))
    return np.bincount(rows, run.place.weights(focus)[nodes], size)
