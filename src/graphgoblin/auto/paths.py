"""The families of paths over types. Short paths are all tried, and promising ones grow further."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np

from graphgoblin.auto.attempts import Family
from graphgoblin.auto.budget import Budget
from graphgoblin.auto.families import sole
from graphgoblin.graph import Vector
from graphgoblin.graph.database import EDGE_KEYS
from graphgoblin.learners import designs
from graphgoblin.runtime.threads import parallel_map
from graphgoblin.views.ends import EndLabels, EndLinks
from graphgoblin.views.hop import Hop, Path
from graphgoblin.views.paths import (
    PathFeatures,
    PathLabels,
    every_hop,
    identities,
    route,
    sketch_name,
)
from graphgoblin.views.view import Joined, View
from graphgoblin.views.workspace import Workspace

_LONGEST_START, _LONGEST = 4, 6
_FEWEST_PATHS = 12
_MOST_IDENTITIES = 128
_LEAST_COVERAGE = 0.02
"""A path is dropped if it leads anywhere from under this share of the labelled nodes."""

Point = tuple[Path, bool]
"""A path, and whether it ends in the last relation's own columns."""


def families(space: Workspace, budget: Budget) -> Iterator[Family]:
    paths = Paths(space)
    starts = paths.shortest(budget)

    @cache
    def around_features(point: Point) -> list[Point]:
        path, on_edges = point
        weighted = [(each, on_edges) for each in paths.weighted(path)]
        return weighted + [each for longer in paths.longer(path) for each in paths.points(longer)]

    @cache
    def around_labels(path: Path) -> list[Path]:
        longer = [each for one in paths.longer(path) for each in (one, *paths.longer(one))]
        return [*paths.weighted(path), *filter(paths.returns, longer)]

    # An amount can matter where the bare relation does not, so short paths start weighted too.
    short = 1 if space.backend.large else 2
    starts += [each for path in starts if len(path) <= short for each in paths.weighted(path)]
    if space.backend.large:  # There the attempts take turns, and each would wait for its own.
        hops = dict.fromkeys(hop for path in starts for hop in path)
        parallel_map(lambda hop: hop.matrix(space), hops)
    points = [point for path in starts for point in paths.points(path)]
    view = cache(paths.features)
    yield Family("paths", view, designs.covariance_ridge, points, around_features, places=8)
    if returning := list(filter(paths.returns, starts)):
        yield Family(
            "labels along paths", cache(paths.labels), None, returning, around_labels, places=5
        )
    if set(EDGE_KEYS) <= {each.name for each in space.database.relations}:
        ends = Joined((EndLabels(), EndLinks()))
        yield sole("both ends", ends, designs.standard_ridge)


class Paths:
    """The paths that start at the target's type."""

    def __init__(self, space: Workspace) -> None:
        self._space, self._database = space, space.database
        hops = every_hop(space.database)
        self._ends = {(hop.relation, hop.reverse): hop.ends(space.database)[1] for hop in hops}
        self._leaving = defaultdict[str, list[Hop]](list)
        for hop in hops:
            self._leaving[hop.ends(space.database)[0]].append(hop)

    def shortest(self, budget: Budget) -> list[Path]:
        """Breadth first and, at one length, those first that lead anywhere from the most nodes."""
        found: list[Path] = []
        level: list[Path] = [()]
        crossed = 0
        for _ in range(_LONGEST_START):
            grown = [each for path in level for each in self.longer(path)]
            level = []
            coverage = {path: self._coverage(path) for path in grown[: 4 * budget.paths]}
            for path in sorted(coverage, key=coverage.__getitem__, reverse=True):
                crossed += sum(hop.matrix(self._space).nnz for hop in path)
                spent = crossed > budget.path_edges and len(found) >= _FEWEST_PATHS
                if spent or len(found) == budget.paths:
                    return found
                if coverage[path] >= _LEAST_COVERAGE:
                    found.append(path)
                    level.append(path)
        return found

    def longer(self, path: Path) -> list[Path]:
        if len(path) == _LONGEST:
            return []
        hops = self._leaving[self._end(path)]
        return [(*path, hop) for hop in hops if not (path and self._only_returns(path[-1], hop))]

    def weighted(self, path: Path) -> list[Path]:
        """With one more of its hops weighted by a column of its relation."""
        return [
            (*path[:place], replace(hop, weighting=name), *path[place + 1 :])
            for place, hop in enumerate(path)
            for name, _ in self._database.relation(hop.relation).weightings
            if hop.weighting is None
        ]

    def returns(self, path: Path) -> bool:
        return self._end(path) == self._space.table

    def points(self, path: Path) -> list[Point]:
        has_columns = (
            sketch_name(self._database.relation(path[-1].relation)) in self._space.sketches
        )
        return [(path, False), (path, True)] if has_columns else [(path, False)]

    def features(self, point: Point) -> View:
        path = point[0]
        # Those who bought what a customer bought grow with the shop, which a saved model must bear.
        turns_back = any(
            one.relation == other.relation and one.reverse != other.reverse and self._branches(one)
            for one, other in pairwise(path)
        )
        return replace(self._features(*point), relative=turns_back)

    def _features(self, path: Path, on_edges: bool) -> PathFeatures:
        name = route(self._space, path)
        if on_edges:
            relation = self._database.relation(path[-1].relation)
            return PathFeatures(f"{name}: columns of {relation.name}", path, sketch_name(relation))
        table = self._database.table(self._end(path))
        block = "X" if self.returns(path) else sketch_name(table)
        if block in self._space.sketches:
            return PathFeatures(name, path, block)
        is_few = table.size <= _MOST_IDENTITIES and not self.returns(path)
        return PathFeatures(name, path, None, identities(table) if is_few else ())

    def labels(self, path: Path) -> View:
        return PathLabels(f"labels by {route(self._space, path)}", path)

    def _end(self, path: Path) -> str:
        return self._ends[path[-1].relation, path[-1].reverse] if path else self._space.table

    def _only_returns(self, last: Hop, hop: Hop) -> bool:
        """As from a customer's orders to their customer."""
        undoes = hop.relation == last.relation and hop.reverse != last.reverse
        return undoes and not self._branches(hop)

    def _branches(self, hop: Hop) -> bool:
        matrix = hop.matrix(self._space)
        return self._space.cached(("branches", hop), lambda: np.diff(matrix.indptr).max() > 1)

    def _coverage(self, path: Path) -> float:
        return float(self._leads_anywhere(path)[self._space.probe[self._space.sampled :]].mean())

    def _leads_anywhere(self, path: Path) -> Vector:
        def flags() -> Vector:
            matrix = path[0].matrix(self._space)
            if len(path) == 1:
                return np.diff(matrix.indptr) > 0
            return matrix @ self._leads_anywhere(path[1:]).astype(np.float32) > 0

        return self._space.cached(("leads anywhere", path), flags)
