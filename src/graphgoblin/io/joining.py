"""Joining tables and arrays to the graph's nodes. Where that is in doubt, it is refused."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.graph import Graph, Indices, Vector
from graphgoblin.io import names
from graphgoblin.io.dataset import ReadOptions
from graphgoblin.io.limits import check_size
from graphgoblin.io.log import Log, counted, listed, option, shown
from graphgoblin.io.network import Network
from graphgoblin.io.table import Table
from graphgoblin.io.values import (
    as_ids,
    as_text,
    as_values,
    canonical_order,
    lookalikes,
    numbered,
    objects,
    places_in,
)

_RESPELL = f"Spell the ids alike in both, or name their column with {option('id')}."


@dataclass(frozen=True, eq=False)
class Keyed:
    """A table and the node of each of its rows."""

    table: Table
    ids: Vector
    key: str | None = None
    """The column that `ids` came from."""

    @property
    def others(self) -> list[str]:
        return [name for name in self.table.frame.columns if name not in (self.key, names.INDEX)]


def keyed(table: Table, network: Network, options: ReadOptions, log: Log) -> Keyed:
    if table.frame.is_empty():
        raise InputError(
            f"There are no rows in {table.name}. Give a row for each node that you know about."
        )
    key = (
        "id"
        if table.form == "mapping"
        else table.find(options.id) or _id_column(table, network, options)
    )
    if key is None:
        log.notes.append(
            f"There are no ids in {table.name}, so its first row is node 0, and so on."
        )
        return Keyed(table, np.arange(table.frame.height))
    column = as_ids(table.frame[key])
    if column.has_nulls():
        row = table.frame.row(column.is_null().arg_true()[0])
        raise InputError(
            f"In {table.name}, the row {listed(row)} has no id. Complete or remove it."
        )
    if table.form != "mapping":
        log.used(table.name, key, "id")
    return Keyed(table, as_values(column), key)


def _id_column(table: Table, network: Network, options: ReadOptions) -> str | None:
    """The column that holds the most of the graph's ids, or None if the rows are nodes 0..N-1."""
    frame = table.frame
    taken = {table.find(name) for name in (options.label, *options.ignore)}
    free = [name for name in frame.columns if name not in taken and name != names.INDEX]
    called = free[:1] if table.form == "unnamed" else list(filter(names.is_id, free))
    enough = min(frame.height, len(network.ids)) / 2
    for group in (called, free[:100] + free[100:][-100:], [names.INDEX] * (names.INDEX in frame)):
        found = sorted(
            ((_matches(frame[name], network.ids, group is called), name) for name in group),
            reverse=True,
        )
        if found and found[0][0] > enough:
            (most, best), *others = found
            for count, other in others:
                if count == most and not frame[best].equals(frame[other]):
                    raise InputError(
                        f"Both {shown(best)} and {shown(other)} could be the node ids in "
                        f"{table.name}. Name one with {option('id')}."
                    )
            return best
    in_turn = np.array_equal(
        places_in(network.ids, np.arange(frame.height)), np.arange(len(network.ids))
    )
    if in_turn and names.INDEX not in frame and (table.form == "unnamed" or not called):
        return None
    for name in called or free[:1]:
        if _matches(frame[name], network.ids, True):
            return name
    raise InputError(
        f"No column of {table.name} matches the ids in {network.name}: its first row is "
        f"{listed(frame.row(0), 4)}, and nodes are called {listed(network.ids, 3)}. {_RESPELL}"
    )


def _matches(column: pl.Series, ids: Vector, repeats: bool) -> int:
    """How many of `ids` the column has. Values may repeat only if `repeats` says so."""
    column = as_ids(column).drop_nulls()
    if column.is_empty() or column.dtype.is_nested() or column.dtype == pl.Boolean:
        return 0
    try:
        if not repeats and len(set(column.head(1000))) < len(column.head(1000)):
            return 0
        values, _ = numbered(column)
    except (TypeError, InputError):
        return 0
    return int(np.count_nonzero(places_in(ids, values) >= 0))


def all_nodes(network: Network, lists: list[tuple[str, Vector]], log: Log) -> Vector:
    """The graph's nodes, and those only in the named `lists`. Only objects keep their order."""
    nodes = network.ids
    for name, ids in lists:
        if absent := np.count_nonzero(places_in(ids, network.ids) < 0):
            log.notes.append(f"Kept {counted(absent, 'node')} of {network.name} not in {name}.")
        if len(extra := strangers(name, ids, replace(network, ids=nodes), log)):
            extra = _like(nodes, extra)
            extra = extra[canonical_order(extra)]
            log.notes.append(
                f"Kept {counted(len(extra), 'node')} of {name} not in {network.name}: "
                f"{listed(extra, 3)}."
            )
            nodes = np.concatenate([nodes, extra])
    check_size(network.name, len(nodes), "nodes")
    if network.from_file or (not network.ordered and nodes is not network.ids):
        nodes = nodes[canonical_order(nodes)]
    if twins := lookalikes(nodes):
        log.warnings.append(f"The ids {listed(twins)} are two nodes. If not, spell them alike.")
    return nodes


def _like(nodes: Vector, extra: Vector) -> Vector:
    """`extra` as text or as integers, if that is what `nodes` are and nothing is lost."""
    if nodes.dtype == extra.dtype:
        return extra
    if nodes.dtype == object:
        return objects(map(as_text, extra)) if isinstance(nodes[0], str) else extra
    text = pl.Series([as_text(node) for node in extra])
    numbers = text.cast(pl.Int64, strict=False)
    return as_values(numbers) if numbers.cast(pl.String).equals(text) else extra


def strangers(name: str, ids: Vector, network: Network, log: Log) -> Vector:
    """The distinct `ids` that the graph lacks."""
    outside = ids[places_in(network.ids, ids) < 0]
    if len(outside) == 0:
        return outside
    example, shared = shown(outside[0]), len(ids) - len(outside)
    if isinstance(network.edges, Graph):
        raise InputError(
            f"The id {example} in {name} matches no node: a matrix's nodes are numbered from 0 to "
            f"{len(network.ids) - 1:,}. Use those numbers, less 1 if yours start at 1."
        )
    if shared == 0:
        raise InputError(
            f"In {name}, ids such as {example} match no node of {network.name}, such as "
            f"{listed(network.ids, 3)}. {_RESPELL}"
        )
    if shared < min(len(outside), len(network.ids) - shared):
        log.warnings.append(f"Most ids in {name}, such as {example}, match no node. {_RESPELL}")
    return objects(dict.fromkeys(outside)) if outside.dtype == object else np.unique(outside)


def aligned(rows: Keyed, columns: list[str], nodes: Vector) -> Table:
    """The table's `columns`, with a row for each of `nodes`, of gaps where it has none."""
    frame = pl.DataFrame([rows.table.frame[name] for name in columns])
    places = places_in(nodes, rows.ids)
    if np.array_equal(places, np.arange(len(nodes))) or not columns:
        return replace(rows.table, frame=frame)
    chosen = np.full(len(nodes), -1)
    chosen[places] = np.arange(len(places))
    for row in np.flatnonzero(chosen[places] != np.arange(len(places))).tolist():
        if repr(frame.row(row)) != repr(frame.row(int(chosen[places[row]]))):
            raise InputError(
                f"The node {shown(rows.ids[row])} has two different rows in {rows.table.name}. "
                "Keep one row for each node."
            )
    return replace(rows.table, frame=frame[pl.Series(chosen).replace(-1, None)])


def row_ids(name: str, height: int, network: Network, listing: Keyed | None, log: Log) -> Vector:
    """The node of each row of an array, which has no ids. `listing` is the node table."""
    ids, numbers = network.ids, np.arange(height)
    places: Indices = places_in(numbers, ids) if len(ids) <= height else np.array([-1])
    numbered_from_0 = places.min(initial=0) >= 0 and 0 in places
    if network.ordered:
        if height != len(ids):
            raise InputError(
                f"There are {counted(height, 'row')} in {name}, but {counted(len(ids), 'node')} in "
                f"{network.name}. Give a row for each node, in node order, or a table with ids."
            )
        if numbered_from_0 and not np.array_equal(places, numbers):
            log.warnings.append(
                f"The rows of {name} were taken in the graph's order of nodes, which starts "
                f"{listed(ids, 3)}. If row 0 is node 0, give a table with ids."
            )
        return ids
    if listing is not None and len(listing.ids) == height == len(set(listing.ids.tolist())):
        if not numbered_from_0 or np.array_equal(places_in(listing.ids, numbers), numbers):
            log.notes.append(f"The rows of {name} were taken in the order of {listing.table.name}.")
            return listing.ids
    elif numbered_from_0:
        return numbers
    raise InputError(
        f"Cannot tell which node each of the {counted(height, 'row')} of {name} belongs to, since "
        f"{network.name} has {counted(len(ids), 'node')} in no order. Give a table with a column "
        "of ids, or number the nodes from 0 in the order of the rows."
    )
