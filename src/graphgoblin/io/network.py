"""The graph as the user gave it, before other tables add nodes to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.encoders.parsing import is_number, parse_booleans, parse_numbers, with_gaps
from graphgoblin.encoders.styles import reads_two_ways
from graphgoblin.errors import InputError
from graphgoblin.graph import Graph, Indices, Vector
from graphgoblin.io import names
from graphgoblin.io.log import Log
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.table import InputTable
from graphgoblin.io.values import as_texts
from graphgoblin.wording import counted, option, shown


@dataclass(frozen=True, eq=False)
class Edges:
    sources: Indices
    targets: Indices
    weights: Vector | None
    directed: bool
    attributes: pl.DataFrame = field(default_factory=pl.DataFrame)
    """A row for each edge: all its columns or attributes but the ends and `weights`."""
    end_names: tuple[str, str] = ("source", "target")
    weight_name: str | None = None
    table: pl.DataFrame | None = None
    """If the edges are what is asked about: their rows as they were read."""

    def directed_where(self, directed: Vector, name: str, log: Log) -> "Edges":
        """Give a direction to the edges in that mask. If any has one, the others go both ways."""
        if directed.all() or not directed.any():
            return replace(self, directed=bool(directed.any()))
        back = np.flatnonzero(~directed & (self.sources != self.targets))
        count = counted(np.count_nonzero(~directed), "undirected edge")
        log.notes.append(f"Read {count} among the directed ones of {name} as going both ways.")
        both = self.rows(np.concatenate([np.arange(len(directed)), back]))
        both.sources[len(directed) :] = self.targets[back]
        both.targets[len(directed) :] = self.sources[back]
        return replace(both, directed=True)

    def rows(self, rows: Indices) -> "Edges":
        return replace(
            self,
            sources=self.sources[rows],
            targets=self.targets[rows],
            weights=None if self.weights is None else self.weights[rows],
            attributes=self.attributes[rows] if self.attributes.width else self.attributes,
            table=None if self.table is None else self.table[rows],
        )

    def renumbered(self, sources: Indices | None, targets: Indices | None) -> "Edges":
        """With source u called `sources[u]`, and target v `targets[v]`. None changes nothing."""
        return replace(
            self,
            sources=self.sources if sources is None else sources[self.sources],
            targets=self.targets if targets is None else targets[self.targets],
        )

    def graph(self, size: int) -> Graph:
        return Graph.from_edges(
            self.sources, self.targets, size, weights=self.weights, directed=self.directed
        )


NO_EDGES = Edges(np.empty(0, int), np.empty(0, int), None, directed=False)


def edge_list(edges: Edges | Graph) -> Edges:
    return edges if isinstance(edges, Edges) else Edges(*edges.edges(), edges.directed)


@dataclass(frozen=True, eq=False)
class Network:
    name: str
    ids: Vector
    edges: Edges | Graph
    """A matrix is a finished graph, which has no nodes but 0..N-1."""
    attributes: InputTable | None = None
    """A row for each of `ids`."""
    features: Any = None
    other_columns: Sequence[str] = ()
    """The graph's other columns or attributes, which options can name, such as the edges'."""
    ordered: bool = True
    """Whether `ids` is in an order that the user knows, and may have put an array in."""
    from_file: bool = False
    renumbered: bool = False
    """Whether the file counts its nodes from 1, where `ids` counts them from 0."""
    counts_from_1: bool = False
    """Whether `ids` keep that file's own numbers, 1 to N."""
    modes: tuple[Indices, Indices] | None = None
    """Where a file declares two modes, the places in `ids` of the nodes of each.

    Edges lead from the first to the second. An id in both stands for two nodes.
    """
    masks: Mapping[str, Vector] = field(default_factory=dict)
    """Each has a row for each of `ids`, and perhaps a column for each split."""
    from_arrays: bool = False


def is_unweighted(options: ReadOptions, weight: str) -> bool:
    """Whether `ignore` names the weights. A position there never does: it is a node's column."""
    ignored = {names.plain(name) for name in options.ignore if not is_number(str(name))}
    return bool(ignored & {"weight", names.plain(weight)})


def read_weights(
    column: pl.Series, ids: Vector, ends: list[Indices], name: str, log: Log, style: str = ""
) -> Vector:
    """The weights in `column`, checked.

    `ids` and `ends` name a faulty edge in the error. `style` is how the table writes numbers.
    """
    values = column
    if column.dtype == pl.Object:
        column = as_texts(column)
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        text = with_gaps(column.cast(pl.String, strict=False))
        parsed = parse_numbers(text, style if reads_two_ways(text) else "") or parse_booleans(text)
        values = parsed.values if parsed else text.cast(pl.Float64, strict=False)
        if parsed:  # A cell that cannot be read is refused below.
            parsed.check(f"the column {shown(column.name)} of {name}")
    weights = values.to_numpy() if values.dtype.is_float() else values.cast(pl.Float64).to_numpy()
    bad = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
    if len(bad):
        edge = " to ".join(shown(ids[end[bad[0]]]) for end in ends)
        value = column[int(bad[0])]
        raise InputError(
            f"In {name}, the edge from {edge} has "
            f"{'no weight' if value is None else f'the weight {shown(value)}'}, but weights must "
            f"be finite and not negative. Correct it, or give 'weight' to {option('ignore')}."
        )
    if zeros := len(weights) - np.count_nonzero(weights):
        log.notes.append(f"Left out {counted(zeros, 'edge')} of weight 0.")
    log.used(name, column.name, "edge weight")
    return weights
