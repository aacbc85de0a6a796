"""One graph as tables and relations: a table for each type of node, a relation for each of edge."""

from dataclasses import replace

import polars as pl

from graphgoblin.caveats import Concern
from graphgoblin.encoders.parsing import is_number
from graphgoblin.errors import InputError
from graphgoblin.graph import Graph
from graphgoblin.io.encoding import Encoding
from graphgoblin.io.log import Log
from graphgoblin.io.network import Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.raw import Input, RawRelation, joined_input
from graphgoblin.io.related.kinds import has_two_kinds
from graphgoblin.io.related.partitions import by_column, grouped, type_names
from graphgoblin.io.related.sides import by_side
from graphgoblin.io.schema import UNTYPED, Schema
from graphgoblin.io.sources import Given
from graphgoblin.io.table import InputTable
from graphgoblin.wording import option, shown


def from_network(
    network: Network, given: Given, options: ReadOptions, log: Log, encoding: Encoding | None
) -> Input:
    two_modes = options.bipartite or network.modes is not None
    if not (two_modes or options.node_type or options.format == "edges" or encoding):
        two_modes = has_two_kinds(network)
    has_types = two_modes or options.node_type is not None or options.edge_type is not None
    if has_types and encoding and not encoding.schema.has_types:
        log.warn(
            Concern.UNUSED_INPUT,
            "The model was fitted without types of node or edge, so all were read as one. "
            "Fit it again to use them.",
        )
        two_modes, options = False, replace(options, node_type=None, edge_type=None)
    if two_modes and network.attributes and network.attributes.find("bipartite"):
        options = replace(options, node_type=options.node_type or "bipartite")  # As in NetworkX.
    is_typed = two_modes or options.node_type is not None
    relation = RawRelation("edges", UNTYPED, UNTYPED, network.edges, network.name)
    relations, edge_type = [relation], None
    has_columns = encoding and any(plan.kind for plan in encoding.relations)
    if not isinstance(network.edges, Graph) or is_typed or has_columns or options.edge_type:
        relations, edge_type = _relations(relation, network, options, log)
    schema = Schema(edge_type=edge_type, counts_from_1=network.counts_from_1)
    if two_modes and options.node_type is None:
        return by_side(network, given, options, log, schema, relations, encoding)
    found = joined_input(network, given, options, log, schema, [], relations)
    return by_column(found, log, encoding) if is_typed else found


def _relations(
    whole: RawRelation, network: Network, options: ReadOptions, log: Log
) -> tuple[list[RawRelation], str | None]:
    """A relation for each type of edge, without ignored columns, and the column of the types."""
    name, table, edges = network.name, whole.columns, whole.listed
    ignored = (table.find(each) for each in options.ignore if not is_number(str(each)))
    uses = dict.fromkeys(filter(None, ignored), "left out: ignored")
    edge_type = None
    if (wanted := options.edge_type) is not None:
        if not table:
            raise InputError(
                f"The edges of {name} have no column {shown(wanted)}, nor any other. "
                f"Give a table of edges with a column of types, or leave out {option('edge_type')}."
            )
        if is_number(str(wanted)):  # A position counts the ends too.
            titles = list(dict.fromkeys(network.other_columns))
            wanted = InputTable(name, pl.DataFrame(schema=titles)).find(wanted) or wanted
        uses[edge_type := table.require(wanted, "edge_type")] = "edge type"
    for column, use in uses.items():
        log.used(name, column, use)
    columns = table.frame.drop(uses).get_columns()
    if edges.weights is not None:
        edges = replace(edges, weight_name=edges.weight_name or "weight")
        columns.append(pl.Series(edges.weight_name, edges.weights))
    edges = replace(edges, attributes=pl.DataFrame(columns))
    if edge_type is None:
        return [replace(whole, edges=edges)], None
    return [
        RawRelation(kind, UNTYPED, UNTYPED, edges.rows(rows), f"the {kind} edges of {name}")
        for kind, rows in grouped(type_names(table.frame[edge_type]), name)
    ], edge_type
