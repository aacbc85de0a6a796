"""One graph whose nodes or edges have types, or whose edges have columns."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse

from graphgoblin.encoders.parsing import is_number
from graphgoblin.errors import InputError
from graphgoblin.graph import Graph
from graphgoblin.io.encoding import Encoding
from graphgoblin.io.limits import check_size
from graphgoblin.io.log import Log
from graphgoblin.io.network import Edges, Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.related.layout import Layout
from graphgoblin.io.related.partitions import Partition, by_column, type_names, undivided
from graphgoblin.io.related.sides import by_side
from graphgoblin.io.related.typed import Given, Links, Typed, edges_among
from graphgoblin.io.table import InputTable
from graphgoblin.wording import option, shown


def as_fitted(options: ReadOptions, encoding: Encoding | None) -> ReadOptions:
    """`options`, with the types that a model was fitted with where they name none."""
    if encoding is None or (fitted := encoding.related) is None:
        return options
    return replace(
        options,
        bipartite=options.bipartite or fitted.side is not None,
        node_type=options.node_type or fitted.node_type,
        edge_type=options.edge_type or fitted.edge_type,
    )


def from_network(
    network: Network, given: Given, options: ReadOptions, log: Log, encoding: Encoding | None
) -> Typed | None:
    """None for a plain graph, with no more to its edges than weights, or a model of one."""
    fitted: Layout | None = encoding.related if encoding else None
    two_modes = options.bipartite or network.modes is not None
    has_types = two_modes or options.node_type is not None or options.edge_type is not None
    if encoding and not fitted:
        if has_types:
            log.warnings.append(
                "The model was fitted without types of node or edge, so all were read as one. "
                "Fit it again to use them."
            )
        return None
    has_columns = isinstance(network.edges, Edges) and network.edges.attributes.width > 0
    if not (has_types or has_columns or fitted):
        return None
    edges = network.edges if isinstance(network.edges, Edges) else _as_edges(network.edges)
    table, kinds, edge_type = _edge_columns(network, edges, options, log)
    if two_modes and network.attributes and network.attributes.find("bipartite"):
        options = replace(options, node_type=options.node_type or "bipartite")  # As in NetworkX.
    if options.node_type is not None:
        parts = by_column(network, edges, given, options, fitted, log)
    elif two_modes:
        parts = by_side(network, edges, given, options, fitted, log)
    else:
        parts = undivided(network, edges, given, options)
    links = _links(parts, edges, table, kinds)
    layout = replace(parts.typed.layout, edge_type=edge_type)
    typed = replace(parts.typed, layout=layout, links=links)
    if typed.network is network:
        return typed
    among = edges_among(layout.target, links, typed.network.ids, log)
    return replace(typed, network=replace(typed.network, edges=among))


def _as_edges(graph: Graph) -> Edges:
    pairs = sparse.coo_array(graph.adjacency if graph.directed else sparse.triu(graph.adjacency))
    weights = pairs.data if graph.weighted else None
    return Edges(pairs.row, pairs.col, weights, graph.directed)


def _edge_columns(
    network: Network, edges: Edges, options: ReadOptions, log: Log
) -> tuple[InputTable, pl.Series | None, str | None]:
    """The edges' columns with their weights, each edge's type, and the column that it came from."""
    name, table = network.name, InputTable(network.name, edges.attributes)
    # The reader told of these as left out.
    log.columns[:] = [
        column for column in log.columns if column.table != name or column.name not in table.frame
    ]
    ignored = (table.find(each) for each in options.ignore if not is_number(str(each)))
    uses = dict.fromkeys(filter(None, ignored), "left out: ignored")
    kinds = edge_type = None
    if options.edge_type is not None:
        if not table:
            raise InputError(
                f"The edges of {name} have no column {shown(options.edge_type)}, nor any other. "
                f"Give a table of edges with a column of types, or leave out {option('edge_type')}."
            )
        wanted = options.edge_type
        if is_number(str(wanted)):  # A position counts the ends too.
            whole = InputTable(
                name, pl.DataFrame(schema=list(dict.fromkeys(network.other_columns)))
            )
            wanted = whole.find(wanted) or wanted
        edge_type = table.require(wanted, "edge_type")
        kinds, uses[edge_type] = type_names(table.frame[edge_type]), "edge type"
    for column, use in uses.items():
        log.used(name, column, use)
    columns = table.frame.drop(uses).get_columns()
    if edges.weights is not None:
        columns.append(pl.Series(edges.weight_name or "weight", edges.weights))
    return InputTable(name, pl.DataFrame(columns)), kinds, edge_type


def _links(
    parts: Partition, edges: Edges, table: InputTable, kinds: pl.Series | None
) -> list[Links]:
    """A relation for each type of edge and pair of types of node."""
    weight = None if edges.weights is None else edges.weight_name or "weight"
    (sources, targets), (starts, ends) = parts.types, parts.ends
    if kinds is None and np.ndim(sources) == 0:
        source, target = parts.names[int(sources)], parts.names[int(targets)]
        directed = edges.directed or source != target
        return [Links("edges", source, target, starts, ends, directed, table, weight)]
    if not edges.directed:  # Then author–paper and paper–author are one relation.
        turned = sources > targets
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        starts, ends = np.where(turned, ends, starts), np.where(turned, starts, ends)
    rows = pl.DataFrame({"row": np.arange(len(starts))}).with_columns(
        kind=pl.lit("edges") if kinds is None else kinds,
        source=np.broadcast_to(sources, len(starts)),
        target=np.broadcast_to(targets, len(starts)),
    )
    groups = rows.group_by("kind", "source", "target").agg("row").sort("kind", "source", "target")
    check_size(table.name, groups.height, "relations")
    links = []
    for (kind, first, second), members in zip(
        groups.drop("row").rows(), groups["row"], strict=True
    ):
        chosen, source, target = members.to_numpy(), parts.names[first], parts.names[second]
        name = table.name if kinds is None else f"the {kind} edges of {table.name}"
        own = InputTable(name, table.frame[chosen] if table else table.frame)
        directed = edges.directed or source != target
        links.append(
            Links(kind, source, target, starts[chosen], ends[chosen], directed, own, weight)
        )
    return links
