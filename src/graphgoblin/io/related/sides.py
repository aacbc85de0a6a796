"""A bipartite graph, whose edges start at nodes of one type and end at nodes of another."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.io import names
from graphgoblin.io.assembly import keyed_tables
from graphgoblin.io.edgeless import NO_EDGES
from graphgoblin.io.log import Log
from graphgoblin.io.network import Edges, Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.related.inference import short_name
from graphgoblin.io.related.layout import Layout
from graphgoblin.io.related.partitions import Described, Partition, labelled_type
from graphgoblin.io.related.typed import Given, Nodes, Typed
from graphgoblin.io.sources import Array
from graphgoblin.io.table import InputTable
from graphgoblin.io.values import places_in
from graphgoblin.wording import counted, listed, option, shown


def by_side(
    network: Network,
    edges: Edges,
    given: Given,
    options: ReadOptions,
    fitted: Layout | None,
    log: Log,
) -> Partition:
    """Where the two sides share ids, the other tables can describe only one side each."""
    ends = edges.sources, edges.targets
    sides = network.modes or [np.flatnonzero(np.bincount(end)) for end in ends]
    titles = [short_name(name) for name in edges.end_names]
    if titles[0] == titles[1] or all(map(str.isdecimal, titles)):
        titles = ["source", "target"]
    if fitted is not None and fitted.side is not None:
        titles = [fitted.target, fitted.types[0].name][:: -1 if fitted.side else 1]
    # `id` may name the labelled end of the edges, and no column of the other tables.
    named = _end_named(options.id, edges, titles)
    tables = [rows for rows in given.values() if isinstance(rows, InputTable)]
    if named is not None and not any(table.find(options.id) for table in tables):
        options = replace(options, id=None)
    if len(np.intersect1d(sides[0], sides[1], assume_unique=True)) == 0:
        graph = Described(network, given, options, log)
        codes = np.full(len(graph.nodes), -1)
        for code, members in enumerate(sides):
            codes[places_in(graph.nodes, network.ids[members])] = code
        if fitted is None:
            known = codes[graph.labelled()]
        side = titles.index(fitted.target if fitted else labelled_type(titles, known[known >= 0]))
        codes[codes < 0] = side
        parts = graph.divided(edges, titles, codes, Layout(titles[side], side=side), None)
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
        if fitted is not None and fitted.side is not None:
            named = fitted.side
        side = (
            _labelled_side(halves, edges, titles, given, options, log) if named is None else named
        )
        given, other = _other_side(halves[1 - side], 1 - side, edges, titles, given)
        typed = Typed(halves[side], given, options, Layout(titles[side], side=side), [other], ())
        starts, stops = (
            places_in(*pair).astype(np.int32) for pair in zip(sides, ends, strict=True)
        )
        parts = Partition(typed, titles, (0, 1), (starts, stops))
    log.notes.append(
        f"{network.name} is bipartite: its {counted(len(sides[side]), 'node')} at the "
        f"{shown(titles[side])} end are predicted, and the {len(sides[1 - side]):,} at the "
        f"{shown(titles[1 - side])} end are of another type."
    )
    return parts


def _other_side(
    half: Network, side: int, edges: Edges, titles: list[str], given: Given
) -> tuple[Given, Nodes]:
    """The unlabelled side. It takes the features if their column of ids is named for it."""
    table = InputTable(titles[side], pl.DataFrame())
    if isinstance(features := given.get("feature"), InputTable):
        with suppress(InputError):
            rows = keyed_tables({"feature": features}, half, ReadOptions(), Log())["feature"]
            if _end_named(rows.key or "", edges, titles) == side:
                places = pl.Series(places_in(rows.ids, half.ids)).replace(-1, None)
                frame = rows.table.frame.select(rows.others).select(pl.all().gather(places))
                table = InputTable(rows.table.name, frame)
                given = {role: each for role, each in given.items() if role != "feature"}
    return given, Nodes(titles[side], len(half.ids), table, ids=half.ids)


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
    log: Log,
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
    if fits[0] == fits[1] and given:
        log.warnings.append(
            f"The labels' ids fit both ends of the bipartite edges, {listed(titles)}, and were "
            f"taken as {shown(titles[0])}. Confirm or correct that by giving one to {option('id')}."
        )
    return int(fits[1] > fits[0])
