"""A bipartite graph, whose edges start at nodes of one type and end at nodes of another."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.io import names
from graphgoblin.io.encoding import Encoding
from graphgoblin.io.joining import keyed_tables
from graphgoblin.io.log import Log
from graphgoblin.io.network import NO_EDGES, Edges, Network, edge_list
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.raw import Input, RawRelation, RawTable, joined_input
from graphgoblin.io.related.naming import short_name
from graphgoblin.io.related.partitions import divided, labelled_type
from graphgoblin.io.schema import Schema
from graphgoblin.io.sources import Array, Given
from graphgoblin.io.table import InputTable
from graphgoblin.io.values import as_column, as_values, places_in
from graphgoblin.wording import counted, listed, option, shown


def by_side(
    network: Network,
    given: Given,
    options: ReadOptions,
    log: Log,
    schema: Schema,
    relations: list[RawRelation],
    encoding: Encoding | None,
) -> Input:
    """Divide the nodes into sources and targets.

    Where the two sides share ids, each other table can describe only one side.
    """
    edges = edge_list(network.edges)
    sides = network.modes or [
        np.flatnonzero(np.bincount(e)) for e in (edges.sources, edges.targets)
    ]
    titles = [short_name(name) for name in edges.end_names]
    if titles[0] == titles[1] or all(map(str.isdecimal, titles)):
        titles = ["source", "target"]
    if encoding and encoding.schema.side is not None:
        titles = [table.name for table in encoding.tables][:: -1 if encoding.schema.side else 1]
    # `id` may name the labelled end of the edges, and no column of the other tables.
    named = _end_named(options.id, edges, titles)
    tables = [rows for rows in given.values() if isinstance(rows, InputTable)]
    if named is not None and not any(table.find(options.id) for table in tables):
        options = replace(options, id=None)
    if len(np.intersect1d(sides[0], sides[1], assume_unique=True)) == 0:
        graph = joined_input(network, given, options, log, schema, [], relations)
        codes = np.full(len(graph.nodes.ids), -1)
        for code, members in enumerate(sides):
            codes[places_in(graph.nodes.ids, network.ids[members])] = code
        for rows in () if options.has_labels else graph.nodes.tables.values():
            # A node without links is of the side that its table lists, if that is only one.
            places = places_in(graph.nodes.ids, rows.ids)
            if len(listed_sides := {*codes[places].tolist()} - {-1}) == 1:
                codes[places] = listed_sides.pop()
        target = encoding.schema.target if encoding else labelled_type(graph, titles, codes)
        codes[codes < 0] = side = titles.index(target)
        found = divided(graph, titles, codes, target, side=side)
    elif network.attributes is not None and network.modes is None:
        raise InputError(
            f"Cannot tell the two sides of {network.name}, since some nodes are at both ends of "
            f"edges. Name the attribute that tells them apart with {option('node_type')}."
        )
    else:
        halves = [
            replace(network, ids=network.ids[side], edges=NO_EDGES, attributes=None, modes=None)
            for side in sides
        ]
        if encoding and encoding.schema.side is not None:
            named = encoding.schema.side
        side = _labelled_side(halves, edges, titles, given, options) if named is None else named
        given, other = _other_side(
            halves[1 - side], 1 - side, edges, titles, given, not options.has_labels
        )
        schema = replace(schema, target=titles[side], side=side)
        relations = [_across(each, titles, sides) for each in relations]
        found = joined_input(halves[side], given, options, log, schema, [other], relations)
    if not options.has_labels:
        return found
    log.notes.append(
        f"{network.name} is bipartite: its {counted(len(sides[side]), 'node')} at the "
        f"{shown(titles[side])} end are predicted, and the {len(sides[1 - side]):,} at the "
        f"{shown(titles[1 - side])} end are of another type."
    )
    return found


def _across(relation: RawRelation, titles: list[str], sides: Any) -> RawRelation:
    """The relation with each end numbered within its own side."""
    edges = relation.listed
    starts, ends = places_in(sides[0], edges.sources), places_in(sides[1], edges.targets)
    edges = replace(edges, sources=starts, targets=ends, directed=True)
    return replace(relation, source=titles[0], target=titles[1], edges=edges)


def _other_side(
    half: Network, side: int, edges: Edges, titles: list[str], given: Given, keep_unlinked: bool
) -> tuple[Given, RawTable]:
    """The table of the unlabelled side. It takes the features if their ids are named for it."""
    rows, table = None, InputTable(titles[side], pl.DataFrame())
    if isinstance(features := given.get("feature"), InputTable):
        with suppress(InputError):
            rows = keyed_tables({"feature": features}, half, ReadOptions(), Log())["feature"]
    if rows and _end_named(rows.key or "", edges, titles) == side:
        if len(unlinked := rows.ids[places_in(half.ids, rows.ids) < 0]) and keep_unlinked:
            half = replace(
                half, ids=np.concatenate([half.ids, as_values(as_column(dict.fromkeys(unlinked)))])
            )
        table = InputTable(rows.table.name, pl.DataFrame(rows.in_order(half.ids, rows.others)))
        given = {role: each for role, each in given.items() if role != "feature"}
    return given, RawTable(titles[side], len(half.ids), half.ids, [table])


def _end_named(column: Any, edges: Edges, titles: list[str]) -> int | None:
    """The end of the edges that is called as `column` is."""
    for side, spellings in enumerate(zip(edges.end_names, titles, strict=True)):
        if names.plain(column) in map(names.plain, spellings) and not str(column).isdecimal():
            return side
    return None


def _labelled_side(
    halves: list[Network],
    edges: Edges,
    titles: list[str],
    given: Given,
    options: ReadOptions,
) -> int:
    """The side that the labels' column of ids is named for, else the one that fits their ids."""
    given = {role: rows for role, rows in given.items() if role != "feature"}
    fits = [(0.0, False), (0.0, False)]
    for side, half in enumerate(halves):
        with suppress(InputError):
            tables = list(keyed_tables(given, half, options, Log()).values())[::-1]
            for rows in tables:
                if (named := _end_named(rows.key or "", edges, titles)) is not None:
                    return named
            found = [np.mean(places_in(half.ids, rows.ids) >= 0) for rows in tables]
            # A node table or an array lists a whole side, where labels by id would leave some out.
            lists = "node" in given or isinstance(given.get("label"), Array)
            whole = lists and len(tables[-1].ids) == len(half.ids)
            fits[side] = (float(sum(found)), whole)
    (first, first_whole), (second, second_whole) = fits
    # A few labelled nodes may have no edge, so a slightly better fit says nothing.
    if min(first, second) <= 0.9 * max(first, second):
        return int(second > first)
    if first_whole == second_whole:
        whose = "labels'" if options.has_labels else "nodes'"
        raise InputError(
            f"The {whose} ids fit both ends of the bipartite edges, {listed(titles)}. Give the "
            f"one that they name to {option('id')}."
        )
    return int(second_whole)
