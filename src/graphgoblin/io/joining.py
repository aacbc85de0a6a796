"""Joining tables and arrays to the graph's nodes. Where that is in doubt, it is refused."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl

from graphgoblin.caveats import Concern
from graphgoblin.encoders.parsing import is_number
from graphgoblin.errors import InputError
from graphgoblin.graph import Graph, Indices, Vector, dense
from graphgoblin.io import names
from graphgoblin.io.column_types import are_gaps
from graphgoblin.io.header import settle
from graphgoblin.io.limits import check_size
from graphgoblin.io.log import Log
from graphgoblin.io.lost_digits import refuse_rounded
from graphgoblin.io.masks import masked_ids
from graphgoblin.io.network import Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.sources import Array, Given
from graphgoblin.io.spelling import respelled
from graphgoblin.io.table import InputTable
from graphgoblin.io.values import (
    as_column,
    as_ids,
    as_strings,
    as_text,
    as_values,
    as_whole_numbers,
    canonical_order,
    lookalikes,
    numbered,
    objects,
    places_in,
)
from graphgoblin.wording import counted, listed, option, shown

_RESPELL = f"Spell the ids alike in both, or name their column with {option('id')}."


@dataclass(frozen=True, eq=False)
class Keyed:
    """A table and the node of each of its rows."""

    table: InputTable
    ids: Vector
    key: str | None = None
    """The column that `ids` came from."""
    type_column: str | None = None

    @property
    def others(self) -> list[str]:
        taken = self.key, self.type_column, names.INDEX
        return [name for name in self.table.frame.columns if name not in taken]

    def keeping(self, kept: Vector) -> "Keyed":
        table = replace(self.table, frame=self.table.frame.filter(kept))
        return replace(self, table=table, ids=self.ids[kept])

    def in_order(self, nodes: Vector, columns: list[str]) -> list[pl.Series]:
        """`columns` with a cell for each of `nodes`. The rows of one node must agree in them."""
        if not columns or self.ids is nodes:
            return [self.table.frame[name] for name in columns]
        places = places_in(nodes, self.ids)
        rows, chosen = np.flatnonzero(places >= 0), np.full(len(nodes), -1)
        chosen[places[rows]] = rows
        repeats = rows[chosen[places[rows]] != rows]
        for name in columns if len(repeats) else []:
            column = self.table.frame[name]
            pairs = zip(repeats, column[repeats], column[chosen[places[repeats]]], strict=True)
            for row, one, other in pairs:
                if repr(one) != repr(other):
                    raise InputError(
                        f"The node {shown(self.ids[row])} has two different rows in "
                        f"{self.table.name}: {shown(name)} is {shown(one)} and {shown(other)}. "
                        "Keep one row for each node."
                    )
        picks = pl.Series(chosen).replace(-1, None)
        return self.table.frame[columns].select(pl.all().gather(picks)).get_columns()


@dataclass(frozen=True, eq=False)
class JoinedNodes:
    """Nodes, and all that the user's inputs say of them."""

    ids: Vector
    tables: dict[str, Keyed]
    """Those given as "node" and "feature", and the graph's "own" attributes, if any."""
    label_table: Keyed | None
    """The labels that were given apart. Only this table may have ids that are no nodes."""
    array: Array | None
    features_name: str | None
    """The name of the features, if any were given. They replace the graph's own attributes."""
    mask: Vector | None
    """The ids whose labels may be used, if not all."""
    from_arrays: bool = False
    """Whether the graph's own attributes were arrays."""

    @property
    def feature_tables(self) -> list[Keyed]:
        is_replaced = self.features_name is not None
        return [rows for role, rows in self.tables.items() if not (role == "own" and is_replaced)]


def join(network: Network, given: Given, options: ReadOptions, log: Log) -> JoinedNodes:
    """Find the node of each row of each input, and add the nodes that only those inputs have."""
    refuse_rounded(network.ids, network.name)
    mask = masked_ids(network, options, log, labels=given.get("label"))
    tables = keyed_tables(given, network, options, log)
    if network.attributes:
        tables["own"] = Keyed(network.attributes, network.ids)
    _check_names(options, network, list(tables.values()))
    _check_numbering(network, [tables[role] for role in tables if role != "own"])
    label_table, features = tables.pop("label", None), given.get("feature")
    lists = [(rows.table.name, rows.ids) for rows in tables.values()]
    array = None
    if isinstance(features, Array):
        ids = row_ids(features.name, features.values.shape[0], network, tables.get("node"), log)
        array = replace(features, ids=ids)
        lists.append((array.name, ids))
    elif features is None and network.features is not None:
        array = Array(network.name, network.features, network.ids)
    nodes = _all_nodes(network, lists, log)
    if len(nodes) == 0:
        raise InputError(f"There are no nodes in {network.name}. Check that it is the right graph.")
    if label_table:
        name, ids = label_table.table.name, label_table.ids
        _strangers(name, ids, places_in(nodes, ids), replace(network, ids=nodes), log)
    features_name = None if features is None else features.name
    return JoinedNodes(nodes, tables, label_table, array, features_name, mask, network.from_arrays)


def keyed_tables(
    given: Given, network: Network, options: ReadOptions, log: Log
) -> dict[str, Keyed]:
    """Each given table with its rows' ids, by role. An array of labels becomes such a table."""

    @cache
    def is_node(cell: str) -> bool:
        return bool(places_in(network.ids, objects([cell]))[0] >= 0)

    tables: dict[str, Keyed] = {}
    for role, rows in given.items():
        if isinstance(rows, InputTable):
            table = settle(rows, is_node, options, log, edges=False)
            tables[role] = keyed(table, network, options, log)
        elif role == "label":
            ids = row_ids(rows.name, rows.values.shape[0], network, tables.get("node"), log)
            table = InputTable.of(rows.name, [(names.VALUES, _label_cells(rows))], "mapping")
            tables[role] = Keyed(table, ids)
    return tables


def _label_cells(array: Array) -> pl.Series:
    if array.values.ndim == 1:
        return as_column(array.values)
    check_size(array.name, array.values.shape[1], "classes")
    rows = np.asarray(array.values) if isinstance(array.values, np.ndarray) else dense(array.values)
    try:
        return pl.Series(rows.astype(np.float32))
    except (TypeError, ValueError):  # Names of tags, as many for each node.
        return as_column(rows.tolist())


def _check_numbering(network: Network, tables: list[Keyed]) -> None:
    if network.renumbered and tables and not any("0" in map(str, rows.ids) for rows in tables):
        raise InputError(
            f"The rows of {network.name} may be the nodes 0 to {len(network.ids) - 1:,} or 1 to "
            f"{len(network.ids):,}, and {tables[0].table.name} has neither end. Add node 0 or node "
            f"{len(network.ids):,} to {option('labels')} or {option('nodes')}; it needs no label."
        )


def _check_names(options: ReadOptions, network: Network, tables: list[Keyed]) -> None:
    """Refuse a column in `id` or `ignore` that no input has. The slip would pass unnoticed."""
    # A position counts among the nodes' columns only, or it would name two columns at once.
    elsewhere = [names.plain(name) for name in network.other_columns if not is_number(name)]
    elsewhere.append("weight")
    for flag, name in [("id", options.id), *(("ignore", name) for name in options.ignore)]:
        found = any(rows.table.find(name) for rows in tables) or names.plain(name) in elsewhere
        if name is not None and not found:
            remedy = tables[0].table.ask(flag) if tables else "Leave it out."
            if flag == "ignore" and is_number(str(name)):
                remedy = f"To leave out the edges' weights, give 'weight' to {option(flag)}."
            raise InputError(f"There is no column {shown(name)} among the nodes' columns. {remedy}")


def keyed(table: InputTable, network: Network, options: ReadOptions, log: Log) -> Keyed:
    """Find the table's column of ids, and spell them as the graph does."""
    if table.frame.is_empty():
        raise InputError(
            f"There are no rows in {table.name}. Give a row for each node that you know about."
        )
    key = "id" if table.form == "mapping" else table.find(options.id)
    key = key or _id_column(table, network, options)
    if key is None:
        return Keyed(table, _in_row_order(table, network, options, log))
    table = _without_gaps(table, key, network.ids, log)
    given = as_ids(table.frame[key])
    column = _spelled_as(network.ids, given)
    if given.dtype == pl.String and (changed := given != column).any():
        log.notes.append(
            f"Read {counted(changed.sum(), 'id')} in {table.name} as {network.name} spells them: "
            f"{listed(given.filter(changed), 2)} as {listed(column.filter(changed), 2)}."
        )
    if column.has_nulls():
        row = table.frame.row(column.is_null().arg_true()[0])
        raise InputError(
            f"In {table.name}, the row {listed(row)} has no id. Complete or remove it."
        )
    if table.form != "mapping":
        log.used(table.name, key, "id")
    return Keyed(table, as_values(column), key)


def _in_row_order(table: InputTable, network: Network, options: ReadOptions, log: Log) -> Vector:
    """The nodes of a table that has no column of the graph's ids."""
    first = _first_number(network.ids, table.frame.height) or 0
    numbers, column = np.arange(table.frame.height) + first, table.frame.to_series()
    if network.ordered and (np.diff(places_in(numbers, network.ids)) < 0).any():
        raise InputError(
            f"The nodes of {network.name} are numbers, but in the order {listed(network.ids, 3)}, "
            f"so the rows of {table.name} may follow either. Add a column of ids, and give it to "
            f"{option('id')}."
        )
    taken = map(table.find, (options.label, *options.ignore))
    if column.name not in taken and _numbers_rows_otherwise(column):
        raise InputError(
            f"The column {shown(column.name)} of {table.name} looks like ids, such as "
            f"{listed(column.head(2))}, but the nodes are called {listed(network.ids, 2)}. Spell "
            f"them alike or, if the rows are in node order, give it to {option('ignore')}."
        )
    log.notes.append(
        f"No column of {table.name} has the graph's ids, so its first row is node {first}, "
        "and so on."
    )
    return numbers


def _without_gaps(table: InputTable, key: str, ids: Vector, log: Log) -> InputTable:
    """Drop the rows whose id is a mark such as NA, if that mark repeats and is no node."""
    if (column := table.frame[key]).dtype != pl.String:
        return table
    marks = column.filter(are_gaps(column)).drop_nulls()
    marks = marks.filter(marks.is_duplicated()).unique().sort()
    if len(marks) == 0 or len(marks := marks.filter(places_in(ids, marks.to_numpy()) < 0)) == 0:
        return table
    gaps = column.is_in(marks.implode()).fill_null(False)
    log.notes.append(
        f"Left out {counted(gaps.sum(), 'row')} of {table.name} without an id: {listed(marks)}."
    )
    return replace(table, frame=table.frame.filter(~gaps))


def _id_column(table: InputTable, network: Network, options: ReadOptions) -> str | None:
    """The column that holds the most of the graph's ids, or None if the rows are nodes 0..N-1."""
    frame, ids = table.frame, network.ids
    taken = {table.find(name) for name in (options.label, *options.ignore)}
    free = [name for name in frame.columns if name not in taken]
    called = free[:1] if table.form == "unnamed" else list(filter(names.is_id, free))
    counts = {name: _matches(frame[name], ids) for name in called}
    possible = min(frame.height, len(ids))
    if max(counts.values(), default=0) < possible:
        others = [name for name in free[:100] + free[100:][-100:] if name not in called]
        counts |= {name: _matches(frame[name], ids) for name in _keylike(frame, others, ids)}
    # Best first. Of two that match as many, one that is called an id is the better.
    ranked = sorted(counts, key=lambda name: (counts[name], name in called), reverse=True)
    good = [name for name in ranked if counts[name] > min(possible, _filled(frame[name])) / 2]
    for other in good[1:]:
        best = good[0]
        tied = counts[other] == counts[best] and (other in called or best not in called)
        is_rival = tied or (other in called and best not in called)
        if is_rival and not frame[best].equals(frame[other]):
            raise InputError(
                f"Both {shown(best)} and {shown(other)} could be the node ids in {table.name}. "
                f"Name one with {option('id')}."
            )
    if good and good[0] in [*called, *free[:1]]:
        return good[0]
    in_turn = names.INDEX not in free and _first_number(ids, frame.height) is not None
    if good and in_turn and not _counts_up(frame[good[0]]):
        raise InputError(
            f"The column {shown(good[0])} of {table.name} may be the node ids. If so, give it to "
            f"{option('id')}. If the rows are in node order, give it to {option('ignore')}."
        )
    titles = all(names.plain(name) == "name" and not counts[name] for name in called)
    if not good and in_turn and (table.form == "unnamed" or titles):
        return None
    if found := good or [name for name in ranked if name in (called or free[:1]) and counts[name]]:
        return found[0]
    raise InputError(
        f"No column of {table.name} matches the ids in {network.name}: the first of its "
        f"{counted(frame.height, 'row')} is {listed(frame.row(0), 4)}, and the "
        f"{counted(len(ids), 'node')} are called {listed(ids, 3)}. {_RESPELL}"
    )


def _filled(column: pl.Series) -> int:
    """How many cells are not marks such as NA."""
    marks = are_gaps(column).sum() if column.dtype == pl.String else 0
    return len(column) - int(marks)


def _counts_up(column: pl.Series) -> bool:
    steps = as_ids(column).cast(pl.Int64, strict=False).diff()[1:]
    return bool((steps == 1).all(ignore_nulls=False))


def _are_row_numbers(ids: Vector, height: int) -> bool:
    """Whether `ids` count from 0 and stay below `height`. A node without edges may be missing."""
    if len(ids) > height:
        return False
    places = places_in(np.arange(height), ids)
    return bool(places.min(initial=0) >= 0 and 0 in places)


def _first_number(ids: Vector, height: int) -> int | None:
    """0 or 1, if `ids` could be the numbers of `height` rows that are counted from there."""
    if _are_row_numbers(ids, height):
        return 0
    places = places_in(np.arange(1, height + 1), ids[: height + 1])
    return 1 if places.min(initial=0) >= 0 and height - 1 in places else None


def _spelled_as(ids: Vector, column: pl.Series) -> pl.Series:
    """Respell `column` as `ids` are spelled: "ann" for "Ann ", 7 for 7.0, 100000 for 1e+05."""
    if column.dtype != pl.String:
        return column
    if (whole := as_whole_numbers(column)) is not None:
        return whole if _found(whole, ids) > _found(column, ids) else column
    if not column.str.contains(r"[\p{L}\s]").any():
        return column
    spelled = as_strings(ids) if ids.dtype == object else pl.Series(ids).cast(pl.String)
    return column if spelled is None else respelled(column, spelled)


def _numbers_rows_otherwise(column: pl.Series) -> bool:
    """Whether the column numbers the rows, as "u7" or "007" do, but not in the rows' order."""
    if column.dtype != pl.String and not column.dtype.is_numeric():
        return False
    digits = column.cast(pl.String).str.extract(r"^\D*(\d{1,18})(?:\.0*|[^\d.]*)$")
    numbers = digits.cast(pl.Int64, strict=False).drop_nulls().to_numpy()
    are_ids = len(np.unique(numbers)) == len(column) > 5 and np.ptp(numbers) < 1.2 * len(column)
    return bool(are_ids and (np.diff(numbers) < 0).any())


def _keylike(frame: pl.DataFrame, columns: list[str], ids: Vector) -> list[str]:
    """The columns that could be ids: in a sample, values hardly repeat and some are among `ids`."""
    samples = {}
    for name in columns:
        sample = frame[name].gather_every(1 + frame.height // 1000).drop_nulls()
        if sample.dtype == pl.String:
            sample = sample.filter(~are_gaps(sample))
        texts = set(map(as_text, sample))
        # Counts and measures are like numbered ids by chance, so those must not repeat at all.
        lenient = name == frame.columns[0] and 2 * len(texts) > len(sample)
        lenient = lenient and (
            not all(map(is_number, texts)) or _first_number(ids, frame.height) is None
        )
        if lenient or len(texts) == len(sample):
            with suppress(InputError):
                samples[name] = numbered(_spelled_as(ids, as_ids(sample)))[0]
    found = places_in(ids, np.concatenate([objects([]), *samples.values()])) >= 0
    parts = np.split(found, np.cumsum(list(map(len, samples.values())), dtype=int))
    return [name for name, part in zip(samples, parts, strict=False) if part.any()]


def _matches(column: pl.Series, ids: Vector) -> int:
    """How many of `ids` the column has."""
    if column.dtype.is_nested() or column.dtype == pl.Boolean:
        return 0
    return _found(_spelled_as(ids, as_ids(column)), ids)


def _found(column: pl.Series, ids: Vector) -> int:
    return int(np.count_nonzero(places_in(ids, numbered(column.drop_nulls())[0]) >= 0))


def _all_nodes(network: Network, lists: list[tuple[str, Vector]], log: Log) -> Vector:
    """The graph's nodes, and those that only the named `lists` of ids have.

    A matrix and a graph object keep their order of nodes. Other nodes are sorted by id.
    """
    nodes = network.ids
    for name, ids in lists:
        if ids is network.ids:
            continue
        places = places_in(nodes, ids)
        if len(absent := network.ids[_absent(places, len(nodes))[: len(network.ids)]]):
            log.notes.append(
                f"Kept {counted(len(absent), 'node')} of {network.name} not in {name}: "
                f"{listed(absent, 3)}."
            )
        if len(extra := _strangers(name, ids, places, replace(network, ids=nodes), log)):
            refuse_rounded(extra, name)
            extra = _like(nodes, extra)
            extra = extra[canonical_order(extra)]
            log.notes.append(
                f"Kept {counted(len(extra), 'node')} of {name} not in {network.name}: "
                f"{listed(extra, 3)}."
            )
            if totals := [node for node in extra[:100] if names.TOTAL.match(as_text(node))]:
                log.warn(
                    Concern.LAYOUT,
                    f"{shown(totals[0])} in {name} has no edge, and was read as a node. "
                    "If it is a row of totals, remove it.",
                    name,
                )
            nodes = np.concatenate([nodes, extra])
    check_size(network.name, len(nodes), "nodes")
    if network.from_file or (not network.ordered and nodes is not network.ids):
        nodes = nodes[canonical_order(nodes)]
    if twins := lookalikes(nodes):
        log.warn(Concern.LOOKALIKES, f"The ids {twins} are two nodes. If not, spell them alike.")
    return nodes


def _like(nodes: Vector, extra: Vector) -> Vector:
    """`extra` in the type of `nodes`, text or integers, if that loses nothing."""
    if nodes.dtype == extra.dtype:
        return extra
    if nodes.dtype == object:
        return objects(map(as_text, extra)) if isinstance(nodes[0], str) else extra
    text = pl.Series([as_text(node) for node in extra])
    numbers = text.cast(pl.Int64, strict=False)
    return as_values(numbers) if numbers.cast(pl.String).equals(text) else extra


def _absent(places: Indices, size: int) -> Vector:
    return np.bincount(places[places >= 0], minlength=size) == 0


def _strangers(name: str, ids: Vector, places: Indices, network: Network, log: Log) -> Vector:
    """The distinct `ids` that the graph lacks. `places` has each id's node, or -1.

    It is an error if that suggests that the two inputs number or spell their ids differently.
    """
    outside = ids[places < 0]
    if len(outside) == 0:
        return outside
    example, shared = shown(outside[0]), len(ids) - len(outside)
    if isinstance(network.edges, Graph):
        raise InputError(
            f"The id {example} in {name} matches no node: a matrix's nodes are numbered from "
            f"{network.ids[0]} to {network.ids[-1]:,}. Use those numbers, less 1 if yours start "
            "at 1."
        )
    if shared == 0:
        raise InputError(
            f"In {name}, ids such as {example} match no node of {network.name}, such as "
            f"{listed(network.ids, 3)}. {_RESPELL}"
        )
    if len(outside) == 1 == len(network.ids) - shared:
        absent = network.ids[_absent(places, len(network.ids))]
        if {*map(as_text, [*outside, *absent])} == {"0", str(len(network.ids))}:
            raise InputError(
                f"One of {name} and {network.name} numbers the nodes from 0, and the other from 1. "
                "Number them alike."
            )
    # Nodes on one side only are usual. Many on each side may be the same ones, spelled otherwise.
    if min(len(outside), len(network.ids) - shared) > min(shared, 10 + shared / 10):
        log.warn(
            Concern.UNMATCHED_IDS,
            f"Many ids in {name}, such as {example}, match no node. {_RESPELL}",
            name,
        )
    return objects(dict.fromkeys(outside)) if outside.dtype == object else np.unique(outside)


def row_ids(name: str, height: int, network: Network, listing: Keyed | None, log: Log) -> Vector:
    """The node of each row of an array, which has no ids. `listing` is the node table."""
    ids, numbers = network.ids, np.arange(height)
    if isinstance(network.edges, Graph) and height == len(ids):
        return ids
    numbered_from_0 = _are_row_numbers(ids, height)
    if network.ordered:
        if height != len(ids):
            raise InputError(
                f"There are {counted(height, 'row')} in {name}, but {counted(len(ids), 'node')} in "
                f"{network.name}. Give a row for each node, in node order, or a table with ids."
            )
        first = _first_number(ids, height)
        if first is not None and not np.array_equal(places_in(numbers + first, ids), numbers):
            raise InputError(  # Users make such rows in both ways.
                f"The nodes of {network.name} are numbers, but in the order {listed(ids, 3)}, so "
                f"the rows of {name} may follow either. Give the rows their ids: in Python, "
                "dict(zip(sorted(graph), rows)) by number, or dict(zip(graph, rows)) in the "
                "graph's order."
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
