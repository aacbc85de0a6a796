"""The nodes of one graph, divided into types. The target is the type with labels."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Vector
from graphgoblin.io.column_types import comparable
from graphgoblin.io.encoding import Encoding
from graphgoblin.io.joining import JoinedNodes, Keyed
from graphgoblin.io.labels import called_label, label_columns
from graphgoblin.io.labels.cells import known_cells
from graphgoblin.io.limits import check_size
from graphgoblin.io.log import Log
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.raw import Input, RawDatabase, RawRelation, RawTable
from graphgoblin.io.sources import Array
from graphgoblin.io.table import InputTable
from graphgoblin.io.values import places_in
from graphgoblin.wording import option, shown


def type_names(column: pl.Series) -> pl.Series:
    return comparable(column).cast(pl.String).fill_null("(no type)")


def grouped(kinds: pl.Series, origin: str) -> Iterator[tuple[Any, Indices]]:
    """Each kind of edge, in order, with the places of its edges."""
    groups = kinds.to_frame("kind").with_row_index().group_by("kind").agg("index").sort("kind")
    check_size(origin, groups.height, "relations")
    return zip(groups["kind"], (rows.to_numpy() for rows in groups["index"]), strict=True)


def by_column(graph: Input, log: Log, encoding: Encoding | None) -> Input:
    """Divide the nodes into types by the column that `node_type` names."""
    nodes, wanted = graph.nodes, graph.options.node_type
    if not (tables := list(nodes.tables.values())) or wanted is None:
        raise InputError(
            f"There is no column {shown(wanted)} of types, as the nodes have no "
            f"columns. Give a table with a row for each node to {option('nodes')}."
        )
    rows = next((each for each in tables if each.table.find(wanted)), tables[0])
    column = rows.table.require(wanted, "node_type")
    log.used(rows.table.name, column, "node type")
    try:
        values = type_names(rows.in_order(nodes.ids, [column])[0])
    except InputError as error:
        raise InputError(
            f"{error} If each type has its own ids, give a table for each type, as Tables."
        ) from None
    titles = sorted({*values.unique(), *([encoding.schema.target] if encoding else [])})
    check_size(rows.table.name, len(titles), "types")
    codes = values.cast(pl.Enum(titles)).to_physical().to_numpy().astype(np.int32)
    target = encoding.schema.target if encoding else labelled_type(graph, titles, codes)
    return divided(graph, titles, codes, target, node_type=column)


def labelled_type(graph: Input, titles: list[str], codes: Indices) -> str:
    """The type whose nodes have labels. `codes` has each node's place in `titles`, or -1."""
    if not graph.options.has_labels:
        return titles[0]
    rows, columns = label_columns(graph.nodes, graph.options, None)  # type: ignore[misc]
    codes = codes[known_cells(rows, columns, graph.nodes, graph.options, Log()).places]
    sizes = np.bincount(codes[codes >= 0], minlength=len(titles))
    if np.count_nonzero(sizes) > 1:
        found = [f"{sizes[code]:,} of {shown(titles[code])}" for code in np.flatnonzero(sizes)]
        raise InputError(
            f"Nodes of several types have labels: {', '.join(found[:6])}. One type is predicted, "
            "so keep the labels of that type only."
        )
    return titles[int(sizes.argmax())]


def divided(graph: Input, titles: list[str], codes: Indices, target: str, **how: Any) -> Input:
    """A table for each type.

    `codes` has each node's place in `titles`; `how` goes in the schema.
    """
    if titles.index(target) not in codes:
        raise InputError(f"The graph has no nodes of the type {target}, which the model predicts.")
    schema = replace(graph.database.schema, target=target, **how)
    numbers = np.empty(len(codes), np.int32)
    tables: list[RawTable] = []
    for code, title in enumerate(titles):
        members = codes == code
        numbers[members] = np.arange(np.count_nonzero(members))
        if title == target:
            own = _among(graph.nodes, members, schema.node_type)
            tables.insert(0, RawTable(title, len(own.ids), own.ids))
        else:
            tables.append(_table(title, graph.nodes, members, graph.options, schema.node_type))
    relations = [
        part for each in graph.database.relations for part in _parts(each, titles, codes, numbers)
    ]
    check_size("the graph", len(relations), "relations")
    return Input(RawDatabase(schema, tables, relations), own, graph.options)


def _among(nodes: JoinedNodes, members: Vector, type_column: str | None) -> JoinedNodes:
    """The nodes in the mask `members`, with their rows and any that name no node."""

    def kept(rows: Keyed) -> Keyed:
        inside = np.append(members, True)[places_in(nodes.ids, rows.ids)]
        return replace(rows.keeping(inside), type_column=type_column)

    return replace(
        nodes,
        ids=nodes.ids[members],
        tables={role: kept(rows) for role, rows in nodes.tables.items()},
        label_table=nodes.label_table and kept(nodes.label_table),
        array=_array(nodes, members),
    )


def _table(
    title: str, nodes: JoinedNodes, members: Vector, options: ReadOptions, type_column: str | None
) -> RawTable:
    """A type without labels. It has the columns in which one of its nodes has a value."""
    ids, columns = nodes.ids[members], []
    roles = [options.label, options.names, options.time, options.group, *options.ignore]
    for rows in nodes.tables.values():
        taken = {*map(rows.table.find, roles), *called_label(rows.table), type_column}
        columns += rows.in_order(ids, [name for name in rows.others if name not in taken])
    table = InputTable.of(title, ((each.name, each) for each in columns if each.count()))
    array = _array(nodes, members)
    return RawTable(title, len(ids), ids, [table], array and replace(array, name=title))


def _array(nodes: JoinedNodes, members: Vector) -> Array | None:
    """The array's rows for the nodes in the mask `members`. Nodes without a row get zeros."""
    if (array := nodes.array) is None or array.ids is None:
        return array
    places = places_in(array.ids, nodes.ids[members])
    found = np.flatnonzero(places >= 0)
    shape = len(places), len(array.ids)
    picks = sparse.csr_array((np.ones(len(found), np.float32), (found, places[found])), shape)
    return Array(array.name, picks @ array.values)


def _parts(
    relation: RawRelation, titles: list[str], codes: Indices, numbers: Indices
) -> Iterator[RawRelation]:
    """A relation for each pair of types. `numbers` has each node's number within its type."""
    edges = relation.listed
    starts, ends = edges.sources, edges.targets
    if not edges.directed:  # Then author–paper and paper–author are one relation.
        turned = codes[starts] > codes[ends]
        starts, ends = np.where(turned, ends, starts), np.where(turned, starts, ends)
    edges = replace(edges, sources=numbers[starts], targets=numbers[ends])
    pairs = pl.Series(codes[starts] * len(titles) + codes[ends])
    for pair, rows in grouped(pairs, relation.origin):
        source, target = (titles[code] for code in divmod(pair, len(titles)))
        part = replace(edges.rows(rows), directed=edges.directed or source != target)
        yield replace(relation, source=source, target=target, edges=part)
