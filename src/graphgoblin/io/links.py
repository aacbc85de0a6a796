"""The input of a question about links: the route of `load`, without labels, and one relation."""

from collections import Counter
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.caveats import Concern
from graphgoblin.encoders import Embedder
from graphgoblin.errors import InputError
from graphgoblin.graph import Database, Indices, Table, Vector
from graphgoblin.io import files, names
from graphgoblin.io.assembly import bare_relation, encoded_tables
from graphgoblin.io.encoding import Encoding, TableEncoding
from graphgoblin.io.loading import read, within_memory
from graphgoblin.io.log import Log
from graphgoblin.io.network import Edges, read_weights
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.own_table import OwnTable
from graphgoblin.io.raw import RawDatabase, RawRelation, RawTable
from graphgoblin.io.related.catalog import KEYS, require
from graphgoblin.io.related.hetero import is_hetero
from graphgoblin.io.related.tables import Tables, as_tables
from graphgoblin.io.roles import unlabelled
from graphgoblin.io.sources import read_frame
from graphgoblin.io.table import InputTable
from graphgoblin.io.times import TIMES, tell_times, with_times
from graphgoblin.io.values import as_column, as_ids, as_values, objects, places_in
from graphgoblin.wording import counted, listed, option, shown


@dataclass(frozen=True, eq=False)
class LinkInput:
    database: Database
    """Each table's ids are an array."""
    relation: str
    ends: tuple[str, str]
    """The user's columns of sources and of targets."""
    names: dict[str, list[Any]]
    """What to show beside the ids of a table."""
    encoding: Encoding
    as_of: float
    log: Log
    own: OwnTable
    """The table of the links."""

    def table(self, side: int) -> Table:
        """The table of the sources (side 0) or of the targets (1)."""
        relation = self.database.relation(self.relation)
        return self.database.table((relation.source, relation.target)[side])

    def called(self, table: str, node: int) -> tuple[Any, str | None]:
        """A node's id, and its name if it has one."""
        rows = self.database.table(table)
        name = self.names[table][node] if table in self.names else rows.name_of(node)
        return rows.id(node), None if name is None else str(name)

    def places(self, side: int, ids: Vector, where: str) -> Indices:
        """The numbers of some sources (side 0) or targets (1).

        An unknown id gets −1 and a warning.
        """
        table, noun = self.table(side), ("source", "target")[side]
        places = places_in(table.ids, ids)
        unknown = list(dict.fromkeys(ids[places < 0].tolist()))
        fault = f"{counted(len(unknown), f'unknown {noun}')} in {where}: {listed(unknown, 5)}"
        if (places < 0).all():
            raise InputError(
                f"There are only {fault}. Spell the ids as the graph does: {listed(table.ids, 3)}."
            )
        if unknown:
            self.log.warn(
                Concern.UNINFORMED,
                f"There is no answer for {fault}. To answer for a node that has no links yet, list "
                "it in the table of its kind of node.",
            )
        return places


@within_memory()
def load_links(
    graph: Any,
    features: Any,
    options: ReadOptions,
    relation: str | None,
    as_of: float | None,
    dated: bool,
    encoding: Encoding | None = None,
) -> LinkInput:
    """Read the database and find the relation to predict.

    If the question is `dated` or has an `as_of`, only the rows from before that date are kept.
    """
    log, dated = Log(), dated or as_of is not None
    graph = as_tables(graph, label=options.source)
    if graph is None:
        raise InputError("There is no graph. Give a table of edges, or related tables.")
    if isinstance(graph, Tables):
        raw, asked, own = _of_tables(graph, options, log, encoding)
    else:
        raw, asked = _of_graph(graph, features, options, relation, dated, log)
        own = OwnTable.of(asked.listed.end_names, graph, "edge", options)
    place = raw.relations.index(asked)
    if dated:
        if asked.time is None or not np.isfinite(asked.time).any():
            remedy = TIMES if isinstance(graph, Tables) else option("time")
            raise InputError(f"The links have no dates. Name their column with {remedy}.")
        tell_times(raw, log)
        as_of = asked.time[np.isfinite(asked.time)].max() + 1 if as_of is None else as_of
        raw = raw.before(as_of)
    ends = set(asked.ends)
    titled = {each.name: each.names for each in raw.tables}
    shown_names, tables = _with_names([*raw.tables], ends, options, raw.schema.times or {}, log)

    model = options.text_model or (encoding and encoding.text_model)
    embedder = Embedder(str(model), download=encoding is None) if model else None
    encoded = list(encoded_tables(replace(raw, tables=tables), encoding, embedder, log))
    shared = Counter(each.kind for each in raw.relations)
    titles = [
        each.kind if shared[each.kind] == 1 else f"{each.kind} of {each.source} → {each.target}"
        for each in raw.relations
    ]
    database = Database(
        tuple(
            Table(
                each.name,
                each.size,
                rows.features,
                rows.blocks,
                _ids(each),
                each.time,
                names=titled[each.name],
            )
            for each, rows in encoded
        ),
        tuple(map(bare_relation, titles, raw.relations)),
    )
    plans = tuple(TableEncoding(each.name, rows.encoders) for each, rows in encoded)
    encoding = encoding or Encoding("links", (), None, False, False, None, raw.schema, plans, ())
    cut = np.inf if as_of is None else as_of
    return LinkInput(
        database, titles[place], asked.listed.end_names, shown_names, encoding, cut, log, own
    )


def _of_tables(
    tables: Tables, options: ReadOptions, log: Log, encoding: Encoding | None
) -> tuple[RawDatabase, RawRelation, OwnTable]:
    """Turn the table that holds both keys into the relation to predict.

    Tables that refer to its rows are left out, as they would tell of the hidden links.
    """
    paths = [str(path or "").rpartition(".") for path in (options.source, options.target)]
    if not paths[0][0] or paths[0][0] != paths[1][0] or paths[0] == paths[1]:
        raise InputError(
            f"Give {option('source')} and {option('target')} two columns of one table, such as "
            "orders.customer_id and orders.product_id."
        )
    bare = replace(options, source=None, target=None, weight=None, names=None, time=None)
    found = read(tables, None, None, replace(bare, label=f"{paths[0][0]}."), log, encoding)
    raw = found.database
    rows, *others = raw.tables
    assert rows.cells is not None
    cells, ends = InputTable(rows.name, rows.cells), []
    for flag, (*_, wanted) in zip(("source", "target"), paths, strict=True):
        column = cells.require(wanted, flag)
        key = next((one for one in raw.relations if one.origin == f"{rows.name}.{column}"), None)
        if key is None or key.target == rows.name:
            raise InputError(
                f"{rows.name}.{column} is no key to another table. Name its table with {KEYS}, or "
                f"give {rows.name} alone, as a table of edges."
            )
        ends.append((column, key.target, key.parents(rows.size)))
    (first, source, starts), (second, target, stops) = ends
    weights = None
    if options.weight is not None:
        weight = cells.frame[cells.require(str(options.weight).rpartition(".")[2], "weight")]
        weights = read_weights(weight, rows.ids, [np.arange(rows.size)] * 2, rows.name, log)
    directed = source != target or options.directed is not False
    edges = Edges(starts, stops, weights, directed, end_names=(first, second))
    asked = RawRelation(rows.name, source, target, edges, rows.name, time=rows.time)
    asked = asked.keeping(np.flatnonzero((starts >= 0) & (stops >= 0)))
    rest = [each for each in raw.relations if rows.name not in each.ends]
    log.notes[:] = [each for each in log.notes if f"of {rows.name} are numbered" not in each]
    return (
        RawDatabase(raw.schema, others, [asked, *rest]),
        asked,
        replace(found.own, keys=(first, second)),
    )


def _of_graph(
    graph: Any, features: Any, options: ReadOptions, wanted: str | None, dated: bool, log: Log
) -> tuple[RawDatabase, RawRelation]:
    """Read one graph. The relation to predict is its only one, or that of the type `wanted`."""
    reading = replace(options, time=None, directed=options.bipartite or options.directed)
    if options.nodes is None and options.bipartite and hasattr(features, "columns"):
        features, reading = None, replace(reading, nodes=features)
    if is_hetero(graph):
        reading = replace(reading, id=graph.node_types[0])
    raw = unlabelled(read(graph, None, features, reading, log), log)
    kinds = [each.kind for each in raw.relations]
    kinds = [
        f"{each.source}-{each.target}" if kinds.count(each.kind) > 1 else each.kind
        for each in raw.relations
    ]
    if wanted is None and len(kinds) != 1:
        raise InputError(
            f"There are several types of edge: {listed(kinds)}. Name the one to predict with "
            f"{option('relation')}."
        )
    place = 0 if wanted is None else kinds.index(require(wanted, kinds, "relation", "the graph"))
    if dated:
        dates = {each.kind: options.time for each in raw.relations if each.columns and options.time}
        raw = with_times(raw, dates, log)
    return raw, raw.relations[place]


def _with_names(
    tables: list[RawTable], ends: set[str], options: ReadOptions, dates: Any, log: Log
) -> tuple[dict[str, list[Any]], list[RawTable]]:
    """The names to show, by table, and the tables with only the columns that become features.

    Those are the columns of the two ends' tables, except for their dates, which would be later for
    the real links than for any that were learnt from.
    """
    owner, _, wanted = str(options.names).rpartition(".")
    found = {}
    for place, table in enumerate(tables):
        columns = []
        for rows in table.columns:
            name = rows.find(wanted) if options.names and owner in ("", table.name) else None
            if name:
                found[table.name] = rows.frame[name].to_list()
                log.used(rows.name, name, "names")
            aside = list(filter(None, [name, dates.get(table.name)]))
            columns.append(replace(rows, frame=rows.frame.drop(aside, strict=False)))
        bare = replace(table, columns=(), array=None)
        tables[place] = replace(table, columns=columns) if table.name in ends else bare
    if options.names and not found:
        raise InputError(f"There is no column {shown(options.names)}. Correct {option('names')}.")
    return found, tables


def _ids(table: RawTable) -> Vector:
    if isinstance(table.ids, pl.Series):
        return _values(table.ids)
    return np.arange(table.size) if table.ids is None else table.ids


def _values(column: pl.Series) -> Vector:
    column = as_ids(column)
    return objects(column.to_list()) if column.has_nulls() else as_values(column)


def read_ids(given: Any, titles: tuple[str, ...], flag: str, options: ReadOptions) -> list[Vector]:
    """A column of ids for each of one or two `titles`, from a file, a table or a list."""
    is_file = isinstance(given, PathLike) or (isinstance(given, str) and files.names_file(given))
    if is_file or hasattr(given, "columns"):
        table = read_frame(given, options.for_other_files(), Log())
        others = [name for name in table.frame.columns if name != names.INDEX]
        usual = [("source", "target")[: len(titles)], *names.usual_ends(others)]
        choices = ([table.find(name) for name in each[: len(titles)]] for each in [titles, *usual])
        found = next(filter(all, choices), others if len(others) == len(titles) else None)
        if found is None:
            raise InputError(
                f"Cannot tell which columns of {option(flag)} hold the ids. Call them "
                f"{listed(titles)}, or give no others."
            )
        columns = [table.frame[str(name)] for name in found]
    elif len(titles) == 1:
        is_one = isinstance(given, str) or not hasattr(given, "__iter__")
        columns = [as_column([given] if is_one else list(given))]
    else:
        try:
            columns = [as_column(list(each)) for each in zip(*given, strict=True)]
        except (TypeError, ValueError):
            columns = [pl.Series([None])]
    if columns and len(columns) != len(titles):
        raise InputError(f"Give {option(flag)} a table, or a list of (source, target).")
    if not columns or columns[0].is_empty():
        raise InputError(f"{option(flag)} is empty. Give some, or leave it out.")
    return list(map(_values, columns))
