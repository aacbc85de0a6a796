"""After any format is read: does this look like the graph that was meant?"""

import numpy as np
import polars as pl

from graphgoblin.encoders.parsing import GAPS, is_number
from graphgoblin.errors import InputError
from graphgoblin.io import names
from graphgoblin.io.attributed import Mentions
from graphgoblin.io.log import Log
from graphgoblin.io.network import Edges, Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.values import as_text, objects, places_in
from graphgoblin.wording import counted, listed, option, shown

_NO_NODE = objects(
    sorted({spell(gap) for gap in GAPS for spell in (str.upper, str.title, str)} | {"NaN", "-1"})
)


def check(network: Network, mentions: Mentions, options: ReadOptions, log: Log) -> None:
    """Tell each doubt, with its likely cause and the remedy."""
    if not isinstance(edges := network.edges, Edges) or len(edges.sources) == 0:
        return
    doubts = [_no_node(network, edges, mentions), _all_pairs(network, edges)]
    if options.header is None:
        doubts.append(_first_row(network, edges, mentions))
    if not network.ordered and network.modes is None:
        if options.format != "edges":
            doubts += [_zeros_and_ones(network, edges), _adjacency_list(network, edges)]
        if not (options.bipartite or options.node_type or options.format == "edges"):
            doubts.append(_two_kinds(network, edges))
    log.warnings += filter(None, doubts)


def _no_node(network: Network, edges: Edges, mentions: Mentions) -> str | None:
    ids = network.ids
    if network.ordered:
        return None
    wanted = _NO_NODE if ids.dtype == object else np.array([-1])
    for place in (places := places_in(ids, wanted))[places >= 0]:
        negative = as_text(ids[place]) == "-1" and places_in(ids, np.array([-2]))[0] >= 0
        if not negative and not mentions(objects([as_text(ids[place])])):
            count = np.count_nonzero((edges.sources == place) | (edges.targets == place))
            return (
                f"{shown(ids[place])} ends {counted(count, 'edge')} of {network.name}, and was "
                "read as a node. If it means a missing end, remove those rows. If it is a node, "
                f"list it in {option('nodes')}."
            )
    return None


def _first_row(network: Network, edges: Edges, mentions: Mentions) -> str | None:
    """Without a header, a first row of numbers that nothing else has may be no edge."""
    places = [edges.sources[0], edges.targets[0]]
    first = network.ids[places].tolist()
    if edges.end_names != ("1", "2") or len(edges.sources) <= 10 or not isinstance(first[0], str):
        return None
    unknown = [
        is_number(node)
        and not (place in edges.sources[1:] or place in edges.targets[1:])
        and not mentions(objects([node]))
        for place, node in zip(places, map(str, first), strict=True)
    ]
    if not all(unknown) and not (unknown[0] and first == ["0", "1"]):
        return None
    return (
        f"The first row of {network.name}, {listed(first)}, was read as an edge, but nothing else "
        f"has the node {shown(first[0])}. If it holds counts, or pandas' numbering of the columns, "
        "say --header (header=True in Python). If it is an edge, say --no-header."
    )


def _all_pairs(network: Network, edges: Edges) -> str | None:
    if edges.weights is not None or (network.ordered and not edges.attributes.width):
        return None
    size, count = len(network.ids), len(edges.sources)
    sides = [len(np.flatnonzero(np.bincount(end))) for end in (edges.sources, edges.targets)]
    if min(sides) < 4 or count < min(size * (size - 1) // 2, sides[0] * sides[1]):
        return None
    pairs = np.unique(edges.sources.astype(np.int64) * size + edges.targets)
    low, high = np.sort(np.divmod(pairs, size), axis=0)
    unordered = len(np.unique((low * size + high)[low != high]))
    if unordered < size * (size - 1) // 2 and len(pairs) < sides[0] * sides[1]:
        return None
    columns = edges.attributes.columns
    return f"{network.name} links every pair of nodes, so its edges tell nothing. " + (
        f"If a column says which pairs are tied, give it to {option('weight')}: "
        f"one of {listed(columns)}."
        if columns
        else "Keep the rows of the pairs that are tied."
    )


def _zeros_and_ones(network: Network, edges: Edges) -> str | None:
    if len(edges.sources) < 5 or not edges.attributes.width:
        return None
    if len(network.ids) == 2 and set(map(as_text, network.ids)) == {"0", "1"}:
        raise InputError(
            f"The ends of the edges in {network.name} are only 0 and 1. If it is an adjacency "
            "matrix, complete it, or name its rows and columns. If it is not, name the ends with "
            f"{option('source')} and {option('target')}."
        )
    for name, end in zip(edges.end_names, (edges.sources, edges.targets), strict=True):
        used = np.flatnonzero(np.bincount(end))
        if len(used) == 2 and set(map(as_text, network.ids[used])) == {"0", "1"}:
            return (
                f"The column {shown(name)} of {network.name} was read as an end of each edge, but "
                "holds only 0 and 1. If the table is an adjacency matrix, say --format matrix. "
                f"Otherwise name the ends with {option('source')} and {option('target')}."
            )
    return None


def _adjacency_list(network: Network, edges: Edges) -> str | None:
    """Each node begins one row, and the columns after the second hold nodes too."""
    size, count = len(network.ids), len(edges.sources)
    third = edges.attributes.get_columns()[:1] if edges.weights is None else [edges.weights]
    if edges.end_names != ("1", "2") or not third or not 5 < count <= size < 1.2 * count:
        return None
    values = objects(set(map(as_text, pl.Series(third[0]).head(10_000))))
    varied = len(values) > min(count, 10_000) / 2 and places_in(network.ids, values).min() >= 0
    if not varied or len(np.unique(edges.sources)) < count:
        return None
    return (
        f"The third column of {network.name} holds nodes, like the first two. If each row is a "
        "node and its neighbours, an adjacency list, say --format adjlist. If not, --format edges."
    )


def _two_kinds(network: Network, edges: Edges) -> str | None:
    """Numbers repeat from one kind of thing to another. Names hardly do."""
    if not names.name_two_kinds(*edges.end_names):
        return None
    present = [
        np.bincount(end, minlength=len(network.ids)) > 0 for end in (edges.sources, edges.targets)
    ]
    shared = network.ids[present[0] & present[1]][:100]
    if not len(shared) or not all(as_text(node).isdecimal() for node in shared):
        return None
    first, second = map(shown, edges.end_names)
    return (
        f"{first} and {second} in {network.name} seem to name different things, but the "
        f"{shown(shared[0])} of each was read as one node. If the graph is bipartite, say "
        "--bipartite (bipartite=True in Python). If not, --format edges."
    )
