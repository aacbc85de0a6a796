"""A table with a row for each edge."""

from itertools import combinations

import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.io import names
from graphgoblin.io.dataset import ReadOptions
from graphgoblin.io.limits import check_size
from graphgoblin.io.log import Log, counted, listed, option, shown
from graphgoblin.io.network import Edges, Network, read_weights
from graphgoblin.io.parsing import parse_numbers
from graphgoblin.io.table import Table
from graphgoblin.io.values import as_ids, numbered


def from_edge_table(table: Table, options: ReadOptions, log: Log) -> Network:
    frame = table.frame
    check_size(table.name, frame.height, "edges")
    if frame.is_empty() or frame.width < 2:
        raise InputError(
            f"There are no edges in {table.name}. Give a row for each, with its two ends in two "
            "columns, separated by a comma, tab, semicolon, bar or space."
        )
    # A position given to --ignore counts in the node table, where there is one.
    others = options.nodes is not None
    ignored = {
        table.find(name)
        for name in options.ignore
        if not (others and str(name).lstrip("-").isdecimal())
    }
    source, target = _ends(table, options, ignored)
    ends = [as_ids(frame[source]), as_ids(frame[target])]
    if (open_ended := ends[0].is_null() | ends[1].is_null()).any():
        raise InputError(
            f"In {table.name}, one end is missing in {counted(int(open_ended.sum()), 'row')}, such as "
            f"{listed(frame.row(open_ended.arg_true()[0]))}. Complete or remove such rows, and list nodes "
            "without edges in a node table."
        )
    ids, codes = numbered(*ends)
    log.used(table.name, source, "edge source")
    log.used(table.name, target, "edge target")
    rest = [name for name in frame.columns if name not in (source, target, names.INDEX)]
    weight = _weight(table, rest, options)
    weights = None
    if weight is not None and weight not in ignored:
        weights = read_weights(frame[weight], ids, codes, table.name, log)
    for name in rest:
        if name in ignored:
            log.used(table.name, name, "left out: ignored")
        elif name != weight:
            log.used(table.name, name, "left out: not named as the weight")
    edges = Edges(codes[0], codes[1], weights, bool(options.directed))
    return Network(table.name, ids, edges, table, ordered=False)


def _ends(table: Table, options: ReadOptions, ignored: set[str | None]) -> tuple[str, str]:
    source = None if options.source is None else table.require(options.source, "source")
    target = None if options.target is None else table.require(options.target, "target")
    taken = {source, target, table.find(options.weight), names.INDEX, *ignored}
    free = [name for name in table.frame.columns if name not in taken]
    source = source or _only(free, names.SOURCES)
    target = target or _only([name for name in free if name != source], names.TARGETS)
    free = [name for name in free if name not in (source, target)]
    wanted = [source, target].count(None)
    if len(free) > wanted:
        free = [name for name in free if names.plain(name) not in names.WEIGHTS]
    if len(free) > wanted and table.form == "unnamed":
        free = free[:wanted] if table.frame.width <= 5 else []
    elif len(free) > wanted == 2:
        free = _sharing_most(table.frame[free[:30]])
    if len(free) < wanted or len(free) > wanted > 0 or (source and source == target):
        raise InputError(
            f"Cannot tell which two columns of {table.name} are the ends of an edge. Name them "
            f"with {option('source')} and {option('target')}, from: {listed(table.frame.columns)}."
        )
    return source or free.pop(0), target or free.pop(0)


def _only(columns: list[str], spellings: set[str]) -> str | None:
    """The one column whose name is such a word, alone or beside a word for an id."""
    found = [
        name
        for name in columns
        if len(rest := set(names.words(name)) - names.IDS) == 1 and rest <= spellings
    ]
    usual = [name for name in found if names.plain(name) in ("source", "target")]
    return (usual or found)[0] if len(usual or found) == 1 else None


def _sharing_most(frame: pl.DataFrame) -> list[str]:
    """The two columns with far more values in common than any other two, if there are such."""
    values = {column.name: set(map(str, column.head(100_000))) for column in frame}
    shared = sorted((len(values[a] & values[b]), [a, b]) for a, b in combinations(values, 2))
    return shared[-1][1] if shared[-1][0] > 2 * shared[-2][0] else []


def _weight(table: Table, rest: list[str], options: ReadOptions) -> str | None:
    if options.weight is not None:
        return table.require(options.weight, "weight")
    if table.form == "unnamed":
        return rest[0] if len(rest) == 1 and parse_numbers(table.frame[rest[0]]) else None
    usual = [name for name in rest if "weight" in names.words(name)]
    found = usual or [name for name in table.called(names.WEIGHTS) if name in rest]
    if len(found) > 1:
        raise InputError(
            f"Both {shown(found[0])} and {shown(found[1])} could be the weight in {table.name}. "
            f"Name one with {option('weight')}."
        )
    return found[0] if found else None
