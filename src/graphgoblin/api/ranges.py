"""`measure_range`."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from graphgoblin.api.calls import takes, warn
from graphgoblin.api.options import checked_settings
from graphgoblin.api.result import Result
from graphgoblin.errors import InputError
from graphgoblin.graph import Graph, Indices, Matrix, Vector, dense
from graphgoblin.io import ReadOptions
from graphgoblin.io.matrices import as_array, is_array
from graphgoblin.io.network import Network
from graphgoblin.io.sources import read_bare
from graphgoblin.operators import Operator
from graphgoblin.operators.distances import DISTANCES, node_ranges
from graphgoblin.operators.named import named
from graphgoblin.options import RangeCall, part
from graphgoblin.report.findings import Findings
from graphgoblin.report.terminal import showing_progress
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.threads import blocks, thread_limit

_Rows = Callable[[Indices], Matrix]
_ENTRIES_AT_ONCE = 1 << 24


@dataclass(frozen=True, eq=False)
class Range:
    """The mean distance from a node to the nodes that influence it, weighted by influence."""

    mean: float
    """The graph's range: the mean over nodes."""
    standard_error: float
    """Of `mean`, from the sampling. It is 0 where every node was measured."""
    distance: str
    nodes: Vector = field(repr=False)
    """The ids of the nodes that were measured."""
    per_node: Vector = field(repr=False)
    """The range of each of `nodes`."""
    size: int = field(default=0, repr=False)
    """The number of nodes in the graph."""


@dataclass(frozen=True, eq=False)
class WeightedMaps:
    """A weighted mean of maps on a graph. Each is given by its rows, whose signs do not count."""

    graph: Graph
    ids: Vector
    maps: dict[_Rows, float]

    @classmethod
    def mixture(cls, findings: Findings) -> "WeightedMaps":
        graph, shares = findings.shown.graph, defaultdict[Operator, float](float)
        experts = findings.inference.experts
        if len(findings.shown.database.tables) > 1:
            raise InputError(
                "Range is measured on a graph with one type of node. Here each expert's `range` "
                "is the number of steps in its paths."
            )
        if not experts or not all(expert._operators for expert in experts):
            raise InputError(
                f"The method '{findings.facts['method']}' is not a mixture of operators, so its "
                "result has no range to measure. Use a method that is, such as 'auto' or 'goblin'."
            )
        for expert in experts:
            for operator in expert._operators:
                shares[operator] += expert.weight / len(expert._operators)
        maps: dict[_Rows, float] = {partial(each.rows, graph): shares[each] for each in shares}
        return cls(graph, findings.nodes, maps)

    @classmethod
    def on(cls, network: Network, subject: Any, features: Any = None) -> "WeightedMaps":
        subject = named(subject) if isinstance(subject, str) else subject
        if features is not None and not callable(subject):
            raise InputError("An operator's range does not depend on features. Leave them out.")
        graph, size = network.edges, len(network.ids)
        graph = graph if isinstance(graph, Graph) else graph.graph(size)
        if isinstance(subject, Operator):
            return cls(graph, network.ids, {partial(subject.rows, graph): 1})
        if not network.ordered:
            raise InputError(
                "A table of edges gives its nodes no order, which a matrix or a model needs. "
                "Give the graph as an adjacency matrix, a NetworkX graph or a PyG Data."
            )
        if is_array(subject):
            return cls(graph, network.ids, {_matrix_rows(as_array(subject), size): 1})
        if callable(subject):
            return cls(graph, network.ids, {_model_rows(subject, graph, network, features): 1})
        raise InputError(
            f"Cannot measure the range of a {type(subject).__name__}. Give a result of `predict`, "
            "an operator's name such as 'heat:4', a matrix or a torch model."
        )

    def measure(self, distance: str, sample: int | None, seed: int) -> Range:
        size = self.graph.size
        count = min(sample or size, size)
        nodes = np.sort(np.random.default_rng(seed).choice(size, count, replace=False))
        distances, weights = DISTANCES[distance](self.graph), np.array(list(self.maps.values()))
        ranges = np.empty(count)
        with thread_limit():
            for block in blocks(count, min(_ENTRIES_AT_ONCE // (size * len(weights)), 256)):
                report(f"measuring the range: {block.start:,} of {count:,} nodes")
                influence = np.abs([rows(nodes[block]) for rows in self.maps])
                if not np.isfinite(influence).all():
                    raise InputError("An influence is NaN or infinite. Check the model or matrix.")
                ranges[block] = weights @ node_ranges(influence, nodes[block], distances)
        # Nodes are drawn without replacement, so the error vanishes as the sample nears them all.
        error = ranges.std(ddof=1) * np.sqrt(1 / count - 1 / size) if count < size else 0
        return Range(float(ranges.mean()), float(error), distance, self.ids[nodes], ranges, size)


@takes(RangeCall)
def measure_range(call: RangeCall) -> Range:
    """How far `subject` looks, from each node and in the mean (Bamberger et al. 2025)."""
    options, settings = part(ReadOptions, call), checked_settings(call)
    check_request(call.distance, call.sample)
    with showing_progress() if call.progress else nullcontext(), thread_limit(settings.threads):
        if isinstance(call.subject, Result):
            if call.graph is not None or call.features is not None or options != ReadOptions():
                raise InputError("A result knows its graph. Leave that out, and how to read it.")
            maps = WeightedMaps.mixture(call.subject._whole("range"))
        elif call.graph is None:
            raise InputError("Only a result knows its graph. Give the graph as a second argument.")
        else:
            network, warnings = read_bare(call.graph, options)
            warn(warnings)
            maps = WeightedMaps.on(network, call.subject, call.features)
        return maps.measure(call.distance, call.sample, settings.seed)


def check_request(distance: str, sample: int | None) -> None:
    if distance not in DISTANCES:
        raise InputError(f"There is no distance {distance!r}. Choose from: {', '.join(DISTANCES)}.")
    if sample is not None and not (isinstance(sample, Integral) and sample >= 2):
        raise InputError(f"The sample is a number of nodes, 2 or more, not {sample!r}.")


def _matrix_rows(matrix: Any, size: int) -> _Rows:
    if matrix.shape != (size, size):
        raise InputError(
            f"The operator has shape {matrix.shape}, but the graph has {size:,} nodes. "
            "Give a row and a column for each, in node order."
        )
    matrix = sparse.csr_array(matrix) if sparse.issparse(matrix) else np.asarray(matrix)
    return lambda nodes: dense(matrix[nodes])


def _model_rows(model: Any, graph: Graph, network: Network, features: Any) -> _Rows:
    features = as_array(network.features if features is None else features)
    if not is_array(features) or features.shape[:1] != (graph.size,):
        raise InputError(
            f"A model needs features: give an array with a row for each of the {graph.size:,} "
            "nodes, or a PyG Data that has `x`."
        )
    from graphgoblin.api.jacobian import influence

    return influence(model, graph, dense(features))
