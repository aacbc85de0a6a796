"""Features averaged over walks: a fixed number of steps, or a whole distribution of lengths."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from graphgoblin.experts.candidate import Candidate, Family
from graphgoblin.experts.linear import Table, View, linear
from graphgoblin.experts.workspace import Workspace
from graphgoblin.graph import Columns
from graphgoblin.operators import Chebyshev, Operator, Powers, Step, heat, page_rank, walk

_TERMS = 12
_SHORTEST, _LONGEST = 0.3, 14  # The mean lengths of walk that those terms can follow.
_SIDE_BY_SIDE_WIDTH = 64
_LABELS_A_COLUMN = 48


def families(workspace: Workspace) -> Iterator[Family]:
    if workspace.sketch is None:
        return
    yield from _undirected(workspace, workspace.sketch.columns, weighted=False)
    if workspace.graph.weighted:
        yield from _undirected(workspace, workspace.sketch.columns, weighted=True)
    if workspace.graph.directed:
        yield _directed(workspace, workspace.sketch.columns)


def _undirected(workspace: Workspace, signal: Columns, weighted: bool) -> Iterator[Family]:
    prefix = "weighted " if weighted else ""
    # The symmetric step lets a hub's features count for less than those of a close friend.
    step = Step(symmetric=True, weighted=weighted)
    table = Table.of(workspace.graph, signal, Chebyshev(step), workspace.probe, _TERMS)

    def curve(name: str, kind: Callable[[float], Operator], starts: list[float]) -> Family:
        """Its one parameter, the mean length of a walk, is searched on a log scale."""

        def fit(length: float, count: int) -> Candidate:
            operator = kind(length)
            operator = replace(operator, coefficients=operator.coefficients[:_TERMS])
            return linear(workspace, count, prefix + operator.name, [View(operator, table)])

        return Family(prefix + name, fit, starts, _longer_and_shorter)

    # In the Chebyshev basis, to share its table: P² = (T_0 + T_2) / 2.
    powers = {"I": (1.0,), "P": (0.0, 1.0), "P^2": (0.5, 0.0, 0.5)}
    views = [View(Operator(name, Chebyshev(step), terms), table) for name, terms in powers.items()]
    yield _choices(workspace, prefix + "walk", prefix, views, alone=views[weighted:])
    yield curve("heat", lambda tau: heat(tau, step, tolerance=1e-3), [2, 8])
    yield curve("PageRank", lambda mean: page_rank(mean / (1 + mean), step, tolerance=1e-3), [4])


def _longer_and_shorter(length: float) -> list[float]:
    return [near for near in (length / 2, length * 2) if _SHORTEST <= near <= _LONGEST]


def _directed(workspace: Workspace, signal: Columns) -> Family:
    views = []
    for direction in ("out", "in"):
        step = Step(direction, weighted=workspace.graph.weighted)
        table = Table.of(workspace.graph, signal, Powers(step), workspace.probe, 2)
        views.append(View(replace(walk(1, step), name=f"P_{direction}"), table))
    return _choices(workspace, "directed", "", [View(walk(0), table), *views], alone=views)


def _choices(
    workspace: Workspace, name: str, prefix: str, views: list[View], alone: list[View]
) -> Family:
    """Some of the views on their own, and all side by side, which spans I − P and its kin."""

    def fit(chosen: tuple[View, ...], count: int) -> Candidate:
        title = prefix + " | ".join(view.operator.name for view in chosen)
        return linear(workspace, count, title, chosen)

    width = max(_SIDE_BY_SIDE_WIDTH, len(workspace.labels) // _LABELS_A_COLUMN)
    together = tuple(replace(view, width=width) for view in views)
    return Family(name, fit, [*((view,) for view in alone), together])
