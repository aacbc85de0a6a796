"""A question about the edges, as one about the rows of a table with a key to each end.

So every task, family and report serves edges as it does nodes. Edges that join the same two nodes,
either way, also have a key to their pair, along which a repeat's or a reverse's label is found.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.graph import Indices
from graphgoblin.graph.database import EDGE_KEYS
from graphgoblin.io.log import Log
from graphgoblin.io.network import NO_EDGES, Edges, Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.raw import Input, RawRelation, RawTable, joined_input
from graphgoblin.io.roles import unlabelled
from graphgoblin.io.schema import Schema
from graphgoblin.io.sources import Given
from graphgoblin.io.table import InputTable
from graphgoblin.wording import option

_EDGES, _PAIRS = "edge", "pair"


def for_the_ends(options: ReadOptions) -> ReadOptions:
    """Options that read the graph with no labels, and keep each edge's direction and place."""
    if options.node_type is not None or options.edge_type is not None:
        raise InputError(
            f"With {option('on')} edges, a column of types is a feature like any other. Leave out "
            f"{option('node_type')} and {option('edge_type')}."
        )
    return replace(options, has_labels=False, directed=True, mask=None, weight=None)


def as_rows(graph: Input, labels: Given, options: ReadOptions, log: Log) -> Input:
    """Make each edge a row, numbered from 0 in its order. `graph` was read `for_the_ends`."""
    database = unlabelled(graph, log)
    (whole,) = database.relations
    edges, rows = whole.listed, np.arange(len(whole.listed.sources), dtype=np.int32)

    def key(name: str, table: str, parents: Indices) -> RawRelation:
        return RawRelation(name, _EDGES, table, Edges(rows, parents, None, True), name)

    starts, ends = edges.sources, edges.targets
    if whole.source == whole.target:
        starts, ends = np.minimum(starts, ends), np.maximum(starts, ends)
    pairs, places = np.unique(starts.astype(np.int64) << 32 | ends, return_inverse=True)
    keys = [
        key(EDGE_KEYS[0], whole.source, edges.sources),
        key(EDGE_KEYS[1], whole.target, edges.targets),
        key(EDGE_KEYS[2], _PAIRS, places),
    ]
    columns = whole.columns
    ignore = [name for name in options.ignore if columns.find(name)]
    options = replace(options, id=None, ignore=ignore, weight=None)
    schema = Schema(_EDGES, side=0 if options.bipartite else None, on_edges=True)
    network = Network(whole.origin, rows.astype(np.int64), NO_EDGES, columns or None)
    tables = [
        replace(each, columns=each.columns or [InputTable(each.name, pl.DataFrame())])
        for each in (*database.tables, RawTable(_PAIRS, len(pairs)))
    ]
    return joined_input(network, labels, options, log, schema, tables, keys)
