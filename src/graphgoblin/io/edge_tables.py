"""A table with a row for each edge. Graph files and graph objects become one too."""

import ast
import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl

from graphgoblin.encoders.parsing import is_number, parse_numbers
from graphgoblin.encoders.styles import number_style
from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Vector
from graphgoblin.io import names
from graphgoblin.io.limits import check_size
from graphgoblin.io.log import Log
from graphgoblin.io.lost_digits import refuse_narrow_floats
from graphgoblin.io.network import Edges, Network, is_unweighted, read_weights
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.table import InputTable, from_records
from graphgoblin.io.values import as_ids, as_text, numbered
from graphgoblin.wording import counted, listed, option, shown

_DIRECTIONS = {"directed": True, "undirected": False, "mutual": False}
_DIRECTIONS |= {"true": True, "false": False}
_IF_NODES = "If it has a row for each node, give it to --nodes and leave out GRAPH (graph=None)."


def from_edge_table(table: InputTable, options: ReadOptions, log: Log) -> Network:
    check_size(table.name, table.frame.height, "edges")
    if table.frame.is_empty() or table.frame.width < 2:
        raise InputError(
            f"There are no edges in {table.name}. Give a row for each, with its two ends in two "
            "columns, separated by a comma, tab, semicolon, bar or space, or by what you give to "
            f"{option('separator')}."
        )
    table = _with_attributes(table)
    source, target = _ends(table, options)
    table, lone = _with_one_neighbour(table, source, target, log)
    if lone is None:
        table, lone = _with_one_neighbour(table, target, source, log)
    frame = table.frame
    for end in (source, target):
        refuse_narrow_floats(frame[end], table.name)
    ends = [as_ids(frame[source]), as_ids(frame[target])]
    # A CSV reader makes integers of one column, and text of the other if it has a word in it.
    if any(end.dtype.is_integer() for end in ends) and any(end.dtype == pl.String for end in ends):
        ends = [end.cast(pl.String) for end in ends]
    _refuse_rows(table, ends[0].is_null() | ends[1].is_null(), "an end is missing")
    rest = [name for name in frame.columns if name not in (source, target, names.INDEX)]
    weight = None if options.on == "edges" else _weight(table, rest, options)
    is_guessed = options.source is None and options.weight is None and options.on != "edges"
    if table.form == "unnamed" and rest and is_guessed:
        last = frame[rest[-1]]
        _refuse_rows(table, last.is_not_null() & last.has_nulls(), "there are too many fields")
    ids, codes = numbered(*ends, *([] if lone is None else [lone.cast(ends[0].dtype)]))
    log.used(table.name, source, "edge source")
    log.used(table.name, target, "edge target")
    direction, directed = _direction(table, rest, options)
    if direction is not None:
        log.used(table.name, direction, "edge direction")
    if options.directed is not None:
        directed = np.array([options.directed])
    elif directed.any():
        log.notes.append(f"The edges have a direction, as {table.name} says.")
    taken = {source, target, names.INDEX, direction} - {weight}
    others = replace(table, frame=frame.drop(filter(None, taken), strict=False))
    edges = read_edges(others, ids, codes[:2], weight, directed, options, log)
    if edges.weights is not None and table.form == "unnamed" and options.weight is None:
        log.notes.append(
            f"The third column of {table.name} was read as weights. If it is a time or a type, "
            f"give 'weight' to {option('ignore')}."
        )
    edges = replace(
        edges, end_names=(source, target), table=frame if options.on == "edges" else None
    )
    return Network(table.name, ids, edges, other_columns=frame.columns, ordered=False)


def read_edges(
    table: InputTable,
    ids: Vector,
    ends: list[Indices],
    weight: str | None,
    directed: Vector,
    options: ReadOptions,
    log: Log,
) -> Edges:
    """The edges between `ends`, which are places in `ids`, with the columns of `table`.

    `weight` names one of those columns. `directed` has a flag for each edge, or one for all.
    """
    edges = Edges(ends[0], ends[1], None, False, table.frame.drop([weight] if weight else []))
    if weight and is_unweighted(options, weight):
        log.used(table.name, weight, "left out: ignored")
    elif weight:
        weights = read_weights(
            table.frame[weight], ids, ends, table.name, log, number_style(table.frame)
        )
        edges = replace(edges, weights=weights, weight_name=weight)
    return edges if options.directed is False else edges.directed_where(directed, table.name, log)


def _with_attributes(table: InputTable) -> InputTable:
    """A last column of dictionaries, as NetworkX gives edges, becomes a column for each key."""
    *others, last = table.frame.get_columns()
    top, pattern = last.head(100), r"^\{('.*)?\}$"
    if last.dtype == pl.String and top.str.contains(pattern).all(ignore_nulls=False):
        parsed = {text: _dictionary(text, table.name) for text in last.unique()}
        rows = list(map(parsed.__getitem__, last))
    elif last.dtype == pl.Object and all(isinstance(cell, dict) for cell in last):
        rows = last.to_list()
    else:
        return table
    titles = ["source", "target"] if table.form == "unnamed" else table.frame.columns
    if table.form == "unnamed" and len(others) == 3 and others[2].dtype.is_integer():
        titles.append("key")  # Of a multigraph.
    if len(others) > len(titles):
        raise InputError(f"The ids in {table.name} hold its separator. Write it with another.")
    attributes = from_records(table.name, rows, {"weight": 1.0}).frame.to_dict().items()
    return InputTable.of(table.name, [*zip(titles, others, strict=False), *attributes])


def _dictionary(text: str | None, name: str) -> dict[str, object]:
    try:
        return dict(ast.literal_eval(re.sub(r"np\.\w+\(([^()]*)\)", r"\1", text or "{}")))
    except (SyntaxError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot read the attributes {shown(text)} in {name}. Write the edges with "
            "networkx.to_pandas_edgelist."
        ) from error


def refuse_node_table(table: InputTable, options: ReadOptions) -> None:
    """Refuse a table of nodes given as the graph: it has labels, and no usual names of ends."""
    labelled = table.find(options.label) or table.called({"label", "class"})
    if labelled and options.source is None and not names.usual_ends(table.frame.columns):
        keys = (column for column in table.frame[:, :3] if not column.dtype.is_nested())
        if any(len(set(column.head(1000))) == len(column.head(1000)) for column in keys):
            raise InputError(f"{table.name} has labels, and no usual names of ends. {_IF_NODES}")


def _direction(
    table: InputTable, rest: list[str], options: ReadOptions
) -> tuple[str | None, Vector]:
    """Gephi's column Type, or one called "directed", and whether each edge has a direction."""
    for name in table.called({"type", "directed"}):
        column = table.frame[name]
        if name in rest and column.dtype in (pl.String, pl.Categorical, pl.Boolean):
            words = column.cast(pl.String).str.strip_chars().str.to_lowercase().replace("", None)
            flags = words.replace_strict(_DIRECTIONS, default=None, return_dtype=pl.Boolean)
            truths = names.plain(name) == "type" and words.is_in(["true", "false"]).any()
            # "mutual" may as well be one type of tie among others.
            telling = flags.filter(words.ne_missing("mutual")).count()
            odd = column.filter(flags.is_null() & words.is_not_null())
            if truths or not flags.count() or len(odd) > telling:
                continue
            if len(odd) and options.directed is None:
                raise InputError(
                    f"The column {shown(name)} of {table.name} says which edges have a direction, "
                    f"but has {shown(odd[0])} in {counted(len(odd), 'row')}. Correct that, or say "
                    "--directed or --undirected (directed=True or False in Python)."
                )
            # A blank follows most of the others.
            return name, flags.fill_null(2 * flags.sum() >= flags.count()).to_numpy()
    return None, np.array([bool(table.directed)])


def _with_one_neighbour(
    table: InputTable, source: str, target: str, log: Log
) -> tuple[InputTable, pl.Series | None]:
    """If the cells of `target` list neighbours: a row for each neighbour, and all the sources."""
    nodes, cells = table.frame[source], table.frame[target]
    if cells.dtype == pl.Object and any(isinstance(cell, list | set) for cell in cells.head(100)):
        cells = pl.Series([[] if cell is None else list(cell) for cell in cells])
    if cells.dtype == pl.String and nodes.dtype != pl.Object:
        cells = _as_lists(cells, nodes.cast(pl.String))
    if cells.dtype != pl.List:
        return table, None
    log.notes.append(f"Read each cell of {shown(target)} in {table.name} as a list of neighbours.")
    frame = table.frame.with_columns(cells.alias(target)).explode(target).drop_nulls(target)
    return replace(table, frame=frame), as_ids(nodes).drop_nulls()


def _as_lists(cells: pl.Series, nodes: pl.Series) -> pl.Series:
    """Split `cells` into lists if their parts are among `nodes` and the whole cells are not."""
    top = cells.head(1000).drop_nulls()
    for mark in ";|, ":
        joined = top.filter(top.str.contains(mark, literal=True))
        if len(joined) <= len(top) / 20 or joined.is_in(nodes.implode()).any():
            continue
        if _parts(joined, mark).explode().is_in(nodes.implode()).cast(int).sum() > len(joined):
            return _parts(cells, mark)
    return cells


def _parts(cells: pl.Series, mark: str) -> pl.Series:
    part = pl.element().str.strip_chars(" '\"")
    return cells.str.strip_chars("[]{}").str.split(mark).list.eval(part.filter(part != ""))


def _refuse_rows(table: InputTable, faulty: pl.Series, fault: str) -> None:
    if faulty.any():
        raise InputError(
            f"In {table.name}, {fault} in {counted(int(faulty.sum()), 'row')}, such as "
            f"{listed(table.frame.row(faulty.arg_true()[0]))}. Give each row two ids, in quotes "
            "if they hold the separator, and list nodes without edges in a node table."
            + _other_layouts(table)
        )


def _other_layouts(table: InputTable) -> str:
    """Sentences for an error, on what else the table may be to judge by its shape."""
    frame, remedies = table.frame, [""]
    first = frame.to_series().head(1000)
    one_row_each = len(set(map(as_text, first))) == len(first)
    if one_row_each:
        header = " --header" if table.form == "named" else ""
        remedies.append(f"If it is an adjacency list, say --format adjlist{header}.")
    if frame.width > 2 and table.form == "unnamed" and not is_number(as_text(frame[0, 1])):
        remedies.append("If its second column is the kind of edge, say --format sif.")
    if frame.width > 3 and not frame[:, -1].has_nulls():
        remedies.append("If it is an adjacency matrix, say --format matrix.")
    if table.form == "named" and one_row_each:
        remedies.append(_IF_NODES)
    return " ".join(remedies)


def _ends(table: InputTable, options: ReadOptions) -> tuple[str, str]:
    """The columns of sources and targets: as given, else by their names, else by their values."""
    source = None if options.source is None else table.require(options.source, "source")
    target = None if options.target is None else table.require(options.target, "target")
    ignored = [table.find(name) for name in options.ignore if not is_number(str(name))]
    taken = {source, target, table.find(options.weight), names.INDEX, *ignored}
    taken |= {table.find(options.label)} if options.on == "edges" else set()
    free = [name for name in table.frame.columns if name not in taken]
    free = [name for name in free if "weight" not in names.words(name)]
    wanted = [source, target].count(None)
    if len(free) > wanted:
        free = [name for name in free if names.plain(name) not in names.WEIGHTS]
    for pair in names.usual_ends(table.frame.columns):
        if source in (None, pair[0]) and target in (None, pair[1]):
            return pair
    if wanted == 2 and len(free) > 1 and names.are_twins(*free[:2]):
        return free[0], free[1]
    if table.form == "unnamed":
        free = _first_of(table.frame[free], wanted) if free else []
    elif len(free) > wanted == 2:
        called = [name for name in free if names.is_id(name) and names.plain(name) != "id"]
        sharing = _sharing_most(table.frame[free[:30]])
        # A rating shares its few values with any column of small ids.
        free = called if len(called) == 2 and len({*called, *sharing}) < 4 else sharing
    if len(free) < wanted or len(free) > wanted > 0 or (source and source == target):
        raise InputError(
            f"Cannot tell which two columns of {table.name} are the ends of an edge. Name them "
            f"with {option('source')} and {option('target')}, from: {listed(table.frame.columns)}."
            + _other_layouts(table)
        )
    return source or free.pop(0), target or free.pop(0)


def _first_of(frame: pl.DataFrame, count: int) -> list[str]:
    """Without a header, the first `count` columns are the ends, unless the values say otherwise."""
    first = frame.columns[:count]
    if frame.width > 5:
        return []
    # In a few rows of numbers, weights are like ids by chance.
    few = frame.height < 20 and all(is_number(as_text(column[0])) for column in frame)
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


def _weight(table: InputTable, rest: list[str], options: ReadOptions) -> str | None:
    """The column of weights: as given, else by name or, without a header, the third and last."""
    if options.weight is not None:
        return table.require(options.weight, "weight")
    if table.form == "unnamed":
        third = table.frame[rest[0]] if len(rest) == 1 else pl.Series([])
        parsed = third.dtype == pl.String and parse_numbers(third)
        mixed = third.dtype == pl.Object and all(is_number(as_text(cell)) for cell in third)
        return third.name if parsed or mixed or third.dtype.is_numeric() else None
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
