"""The nodes of one graph, divided into types. The target's type is the one with labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from graphgoblin.errors import InputError
from graphgoblin.graph import Indices
from graphgoblin.io.assembly import keyed_tables
from graphgoblin.io.joining import Keyed, all_nodes, row_ids, row_of_each
from graphgoblin.io.labels import called_label, label_columns
from graphgoblin.io.labels.cells import known_cells
from graphgoblin.io.limits import check_size
from graphgoblin.io.log import Log
from graphgoblin.io.network import Edges, Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.related.layout import Layout
from graphgoblin.io.related.matching import key_values
from graphgoblin.io.related.typed import Given, Nodes, Typed
from graphgoblin.io.sources import Array
from graphgoblin.io.table import InputTable
from graphgoblin.io.values import as_column, places_in
from graphgoblin.wording import option, shown

_UNTYPED = "(no type)"


@dataclass(frozen=True, eq=False)
class Partition:
    typed: Typed
    """Without its links."""
    names: list[str]
    types: tuple[Any, Any]
    """For either end of the edges, its place in `names`: one for all edges, or one for each."""
    ends: tuple[Indices, Indices]
    """Either end of the edges, numbered within its type."""


def type_names(column: pl.Series) -> pl.Series:
    return key_values(column.to_frame("type"), ("type",)).cast(pl.String).fill_null(_UNTYPED)


def undivided(network: Network, edges: Edges, given: Given, options: ReadOptions) -> Partition:
    typed = Typed(network, given, options, Layout("node"), (), ())
    return Partition(typed, ["node"], (0, 0), (edges.sources, edges.targets))


class Described:
    """A graph's nodes, and the tables that describe them."""

    def __init__(self, network: Network, given: Given, options: ReadOptions, log: Log) -> None:
        self.network, self.options, self.log = network, options, log
        self.tables = keyed_tables(given, network, options, log)
        self.own = [Keyed(network.attributes, network.ids)] if network.attributes else []
        self.described = [rows for role, rows in self.tables.items() if role != "label"]
        lists = [(rows.table.name, rows.ids) for rows in self.described]
        self.array, self.array_ids = network.features, network.ids
        if "feature" in given:
            self.array = None
        if isinstance(array := given.get("feature"), Array):
            height, listing = array.values.shape[0], self.tables.get("node")
            self.array = array.values
            self.array_ids = row_ids(array.name, height, network, listing, log)
            lists.append((array.name, self.array_ids))
        self.nodes = all_nodes(network, lists, log)

    def labelled(self) -> Indices:
        """The places of the nodes that have a label."""
        dedicated = "label" in self.tables
        holders = [self.tables["label"]] if dedicated else self.described + self.own
        rows, columns = label_columns(holders, self.options, None, dedicated=dedicated)  # type: ignore[misc]
        return known_cells(rows, columns, self.nodes, self.options, Log()).places

    def divided(
        self, edges: Edges, titles: list[str], codes: Indices, layout: Layout, column: str | None
    ) -> Partition:
        """`codes` has each node's place in `titles`. `column` gave them, and is no feature."""
        order = np.argsort(codes, kind="stable")
        members = np.split(order, np.cumsum(np.bincount(codes, minlength=len(titles)))[:-1])
        numbers = np.empty(len(codes), np.int32)
        numbers[order] = np.concatenate([np.arange(len(each)) for each in members])
        target = titles.index(layout.target)
        types = [
            Nodes(
                title,
                len(each),
                self._columns(title, each, column),
                self._array(each),
                self.nodes[each],
            )
            for title, each in zip(titles, members, strict=True)
            if title != layout.target
        ]
        ids = self.nodes[members[target]]

        def of_target(rows: Keyed) -> InputTable:
            places = places_in(self.nodes, rows.ids)
            frame = rows.table.frame.drop(
                {*filter(None, [column])} - {rows.key or ""}, strict=False
            )
            if rows.key is None:
                frame = frame.select(as_column(rows.ids).alias("id"), pl.all().exclude("id"))
            return replace(rows.table, frame=frame.filter((places < 0) | (codes[places] == target)))

        given: Given = {role: of_target(rows) for role, rows in self.tables.items()}
        attributes = None
        if self.own:
            attributes = replace(
                self.own[0].table, frame=self._gathered(self.own[0], members[target])
            )
            attributes = replace(
                attributes, frame=attributes.frame.drop(filter(None, [column]), strict=False)
            )
        network = replace(
            self.network,
            ids=ids,
            attributes=attributes,
            features=self._array(members[target]),
            modes=None,
        )
        places = places_in(self.nodes, self.network.ids)
        ends = places[edges.sources], places[edges.targets]
        typed = Typed(network, given, self.options, layout, types, ())
        return Partition(
            typed, titles, (codes[ends[0]], codes[ends[1]]), (numbers[ends[0]], numbers[ends[1]])
        )

    def _gathered(self, rows: Keyed, members: Indices) -> pl.DataFrame:
        places = row_of_each(self.nodes, rows, [])[members]
        return rows.table.frame.select(pl.all().gather(pl.Series(places).replace(-1, None)))

    def _columns(self, title: str, members: Indices, column: str | None) -> InputTable:
        """The columns in which some node of this type has a value."""
        options, columns = self.options, []
        for rows in self.described + self.own:
            roles = [options.label, options.names, options.time, options.group, *options.ignore]
            taken = {*map(rows.table.find, roles), *called_label(rows.table), column}
            frame = self._gathered(rows, members)
            columns += [frame[name] for name in rows.others if name not in taken]
        return InputTable.of(title, ((each.name, each) for each in columns if each.count()))

    def _array(self, members: Indices) -> Any:
        if self.array is None:
            return None
        places = places_in(self.array_ids, self.nodes[members])
        found = np.flatnonzero(places >= 0)
        shape = len(members), len(self.array_ids)
        picks = sparse.csr_array((np.ones(len(found), np.float32), (found, places[found])), shape)
        return picks @ self.array


def by_column(
    network: Network,
    edges: Edges,
    given: Given,
    options: ReadOptions,
    fitted: Layout | None,
    log: Log,
) -> Partition:
    graph = Described(network, given, options, log)
    tables = [*graph.described, *graph.own]
    if not tables:
        raise InputError(
            f"There is no column {shown(options.node_type)} of types, as the nodes have no "
            f"columns. Give a table with a row for each node to {option('nodes')}."
        )
    assert options.node_type is not None
    rows = next((each for each in tables if each.table.find(options.node_type)), tables[0])
    column = rows.table.require(options.node_type, "node_type")
    log.used(rows.table.name, column, "node type")
    try:
        places = row_of_each(graph.nodes, rows, [column])
    except InputError as error:
        raise InputError(
            f"{error} If each type has its own ids, give a table for each type, as Tables."
        ) from None
    values = type_names(rows.table.frame[column].gather(pl.Series(places).replace(-1, None)))
    titles = sorted({*values.unique(), *([fitted.target] if fitted else [])})
    check_size(rows.table.name, len(titles), "types")
    codes = values.cast(pl.Enum(titles)).to_physical().to_numpy().astype(np.int32)
    target = fitted.target if fitted else labelled_type(titles, codes[graph.labelled()])
    return graph.divided(edges, titles, codes, Layout(target, node_type=column), column)


def labelled_type(titles: list[str], codes: Indices) -> str:
    sizes = np.bincount(codes, minlength=len(titles))
    if np.count_nonzero(sizes) > 1:
        found = [f"{sizes[code]:,} of {shown(titles[code])}" for code in np.flatnonzero(sizes)]
        raise InputError(
            f"Nodes of several types have labels: {', '.join(found[:6])}. One type is predicted, "
            "so keep the labels of that type only."
        )
    return titles[int(sizes.argmax())]
