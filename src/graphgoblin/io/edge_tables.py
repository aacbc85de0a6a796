"""A table with a row for each edge."""

from itertools import combinations

import polars as pl

from graphgoblin.encoders.parsing import is_number, parse_numbers
from graphgoblin.errors import InputError
from graphgoblin.io import names
from graphgoblin.io.limits import check_size
from graphgoblin.io.log import Log, counted, listed, option, shown
from graphgoblin.io.network import Edges, Network, is_unweighted, read_weights
from graphgoblin.io.options import ReadOptions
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
    source, target = _ends(table, options)
    ends = [as_ids(frame[source]), as_ids(frame[target])]
    # A CSV reader makes integers of one column, and text of the other if it has a word in it.
    if {end.dtype.is_integer() for end in ends} == {True, False} and pl.String in [
        end.dtype for end in ends
    ]:
        ends = [end.cast(pl.String) for end in ends]
    _refuse_rows(table, ends[0].is_null() | ends[1].is_null(), "an end is missing")
    rest = [name for name in frame.columns if name not in (source, target, names.INDEX)]
    weight = _weight(table, rest, options)
    if table.form == "unnamed" and rest and weight is None and options.source is None:
        last = frame[rest[-1]]
        _refuse_rows(table, last.is_not_null() & last.has_nulls(), "there are too many fields")
    ids, codes = numbered(*ends)
    log.used(table.name, source, "edge source")
    log.used(table.name, target, "edge target")
    weights = None
    if weight is not None and not is_unweighted(options, weight):
        weights = read_weights(frame[weight], ids, codes, table.name, log)
        if table.form == "unnamed" and options.weight is None:
            log.notes.append(
                f"The third column of {table.name} was read as weights. If it is a time or a type, "
                f"give 'weight' to {option('ignore')}."
            )
    for name in rest:
        if name != weight or weights is None:
            reason = "ignored" if name == weight else "not named as the weight"
            log.used(table.name, name, f"left out: {reason}")
    weight = None if weights is None else weight
    others = frame[[name for name in rest if name != weight]]
    edges = Edges(
        codes[0], codes[1], weights, bool(options.directed), others, (source, target), weight
    )
    return Network(table.name, ids, edges, other_columns=frame.columns, ordered=False)


def _refuse_rows(table: Table, faulty: pl.Series, fault: str) -> None:
    if faulty.any():
        raise InputError(
            f"In {table.name}, {fault} in {counted(int(faulty.sum()), 'row')}, such as "
            f"{listed(table.frame.row(faulty.arg_true()[0]))}. Give each row two ids, in quotes "
            "if they hold the separator, and list nodes without edges in a node table."
            + _if_square(table)
        )


def _if_square(table: Table) -> str:
    height, width = table.frame.shape
    square = width > 3 and width - height in (0, 1)
    return " If it is an adjacency matrix, give it as an array, .npy or .mtx." if square else ""


def _if_nodes(table: Table) -> str:
    remedy = " If it has a row for each node, give it to --nodes and leave out GRAPH (graph=None)."
    return remedy if not table.frame.to_series().is_duplicated().any() else ""


def _ends(table: Table, options: ReadOptions) -> tuple[str, str]:
    source = None if options.source is None else table.require(options.source, "source")
    target = None if options.target is None else table.require(options.target, "target")
    ignored = [table.find(name) for name in options.ignore if not is_number(str(name))]
    taken = {source, target, table.find(options.weight), names.INDEX, *ignored}
    free = [name for name in table.frame.columns if name not in taken]
    free = [name for name in free if "weight" not in names.words(name)]
    wanted = [source, target].count(None)
    if len(free) > wanted:
        free = [name for name in free if names.plain(name) not in names.WEIGHTS]
    if usual := _usual_ends(table.frame.columns, source, target):
        return usual
    if table.form == "unnamed":
        free = _first_of(table.frame[free], wanted)
    elif len(free) > wanted == 2:
        free = _sharing_most(table.frame[free[:30]])
    if len(free) < wanted or len(free) > wanted > 0 or (source and source == target):
        raise InputError(
            f"Cannot tell which two columns of {table.name} are the ends of an edge. Name them "
            f"with {option('source')} and {option('target')}, from: {listed(table.frame.columns)}."
            + _if_square(table)
            + _if_nodes(table)
        )
    return source or free.pop(0), target or free.pop(0)


def _usual_ends(
    columns: list[str], source: str | None, target: str | None
) -> tuple[str, str] | None:
    """Two columns named as a usual pair, perhaps beside a word for an id, as in "FromNodeId"."""

    def called(word: str) -> list[str]:
        return [name for name in columns if set(names.words(name)) - names.IDS == {word}]

    for first, second in names.ENDS:
        found = called(first), called(second)
        if len(found[0]) == len(found[1]) == 1:
            pair = found[0][0], found[1][0]
            if source in (None, pair[0]) and target in (None, pair[1]):
                return pair
    (*stem, one), (*other, two) = (names.words(name) or [""] for name in columns[:2])
    twins = stem == other != [] and one + two in ("12", "ab")  # As "user_1" and "user_2".
    return (columns[0], columns[1]) if twins and source is target is None else None


def _first_of(frame: pl.DataFrame, count: int) -> list[str]:
    """Without a header the ends come first, unless the values speak against it."""
    first = frame.columns[:count]
    if frame.width > 5:
        return []
    # In a few rows of numbers, weights are like ids by chance.
    few = frame.height < 20 and all(is_number(column[0] or "") for column in frame)
    plain = few or count < 2 or frame.width < 3 or _sharing_most(frame) in ([], first)
    return first if plain else []


def _sharing_most(frame: pl.DataFrame) -> list[str]:
    """The two columns with far more of their values in common than any other two, if any."""
    values = {column.name: set(map(str, column.head(100_000).drop_nulls())) for column in frame}
    *_, (second, _), (most, pair) = sorted(
        (len(values[a] & values[b]) / max(len(values[a] | values[b]), 1), [a, b])
        for a, b in combinations(values, 2)
    )
    return pair if most > max(2 * second, 0.1) else []


def _weight(table: Table, rest: list[str], options: ReadOptions) -> str | None:
    if options.weight is not None:
        return table.require(options.weight, "weight")
    if table.form == "unnamed":
        return rest[0] if len(rest) == 1 and parse_numbers(table.frame[rest[0]]) else None
    ignored = set(map(names.plain, options.ignore))
    usual = [name for name in rest if "weight" in names.words(name)]
    usual = [name for name in usual if names.plain(name) not in ignored] or usual[:1]
    found = usual or [name for name in table.called(names.WEIGHTS) if name in rest]
    if len(found) > 1:
        raise InputError(
            f"Both {shown(found[0])} and {shown(found[1])} could be the weight in {table.name}. "
            f"Name one with {option('weight')}."
        )
    return found[0] if found else None
