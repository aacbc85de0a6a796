"""The families that run over all relations together, and so reach further than any one path."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from graphgoblin.auto import families as plain
from graphgoblin.auto.attempts import Family
from graphgoblin.auto.budget import Budget
from graphgoblin.auto.geometry import Geometry
from graphgoblin.learners import designs
from graphgoblin.views.merged import Merged, MergedWorkspace
from graphgoblin.views.paths import sketch_name
from graphgoblin.views.structure import Degrees, Position, Role
from graphgoblin.views.workspace import Workspace

_POSITION_WIDTH = 32


def families(space: Workspace, budget: Budget, random: np.random.Generator) -> Iterator[Family]:
    """None where the graph within the examples' table has every relation already."""
    own = space.table
    if all(one.source == one.target == own and not one.derived for one in space.database.relations):
        return
    merged = MergedWorkspace.of(space)
    for family in _families(merged, budget, random) if merged.backend.entries else ():
        view = cache(lambda point, family=family: Merged(family.view(point)))
        yield replace(family, name=f"merged {family.name}", view=view)


def _families(space: Workspace, budget: Budget, random: np.random.Generator) -> Iterator[Family]:
    """Paths serve better than the families that look only a few steps away."""
    geometry = Geometry(space.backend, space.shown.nodes, budget, random)
    yield from plain.labels_from_afar(space, geometry)
    prefixes = {"X": "", "embedding": "embedding: "}
    prefixes |= {sketch_name(table): f"{table.name}: " for table in space.database.tables}
    for block in filter(space.sketches.__contains__, prefixes):
        yield plain.page_ranks(block, prefixes[block])
    yield from plain.surroundings(space, geometry)
    role = Role(Degrees.of(space.backend, space.probe))
    yield plain.sole("role", role, designs.laplacian_kernel, "Kernel({})")
    if "X" not in space.sketches and not space.backend.large:
        position = Position.of(space.graph, _POSITION_WIDTH, random)
        yield plain.sole("position", position, designs.covariance_ridge)
