"""After any format is read: does this look like the graph that was meant?"""

import numpy as np
import polars as pl

from graphgoblin.caveats import Concern
from graphgoblin.encoders.parsing import is_number
from graphgoblin.errors import InputError
from graphgoblin.io import names
from graphgoblin.io.log import Log
from graphgoblin.io.mentions import Mentions
from graphgoblin.io.network import Edges, Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.values import as_text, objects, places_in
from graphgoblin.wording import listed, option, shown


def check(network: Network, mentions: Mentions, options: ReadOptions, log: Log) -> None:
    """Refuse a table that is more likely laid out in another way, and warn of lesser doubts."""
    if not isinstance(edges := network.edges, Edges) or len(edges.sources) == 0:
        return
    if not network.ordered and network.modes is None and options.format != "edges":
        _refuse_zeros_and_ones(network, edges)
        _refuse_adjacency_list(network, edges)
    if doubt := _all_pairs(network, edges, options):
        log.warn(Concern.IDLE_INPUT, doubt, network.name)
    if options.header is None and (doubt := _first_row(network, edges, mentions)):
        log.warn(Concern.LAYOUT, doubt, network.name)


def _first_row(network: Network, edges: Edges, mentions: Mentions) -> str | None:
    """A warning if the first row of a file without a header has numbers found nowhere else."""
    places = [edges.sources[0], edges.targets[0]]
    first = network.ids[places].tolist()
    if edges.end_names != ("1", "2") or len(edges.sources) <= 10 or not isinstance(first[0], str):
        return None
    unknown = [
        is_number(node)
        and not (place in edges.sources[1:] or place in edges.targets[1:])
        and not mentions([node])
        for place, node in zip(places, map(str, first), strict=True)
    ]
    if not all(unknown) and not (unknown[0] and first == ["0", "1"]):
        return None
    return (
        f"The first row of {network.name}, {listed(first)}, was read as an edge, but nothing else "
        f"has the node {shown(first[0])}. If it holds counts, or pandas' numbering of the columns, "
        "say --header (header=True in Python). If it is an edge, say --no-header."
    )


def _all_pairs(network: Network, edges: Edges, options: ReadOptions) -> str | None:
    """A warning if every pair of nodes is linked, and an error if a flag may say which are."""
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
    flags = [
        one.name
        for one in edges.attributes
        if _is_flag(one) and one.name not in names.given(options)
    ]
    if flags and options.format != "edges" and not network.ordered:
        raise InputError(
            f"{network.name} has a row for every pair of nodes. If {shown(flags[0])} says which "
            f"are tied, give it to {option('weight')}. If all are, say --format edges."
        )
    return f"{network.name} links every pair of nodes, so its edges tell nothing. " + (
        f"If a column says which pairs are tied, give it to {option('weight')}: "
        f"one of {listed(columns)}."
        if columns
        else "Keep the rows of the pairs that are tied."
    )


def _is_flag(column: pl.Series) -> bool:
    values = {as_text(cell).lower() for cell in column.head(10_000)}
    return values in ({"0", "1"}, {"false", "true"}, {"no", "yes"})


def _refuse_zeros_and_ones(network: Network, edges: Edges) -> None:
    """Ends that are only 0 and 1 suggest that the table is an adjacency matrix."""
    if len(edges.sources) < 5 or not edges.attributes.width:
        return
    if len(network.ids) == 2 and set(map(as_text, network.ids)) == {"0", "1"}:
        raise InputError(
            f"The ends of the edges in {network.name} are only 0 and 1. If it is an adjacency "
            "matrix, complete it, or name its rows and columns. If it is not, name the ends with "
            f"{option('source')} and {option('target')}."
        )
    if names.usual_ends(list(edges.end_names)):
        return
    for name, end in zip(edges.end_names, (edges.sources, edges.targets), strict=True):
        used = np.flatnonzero(np.bincount(end))
        if len(used) == 2 and set(map(as_text, network.ids[used])) == {"0", "1"}:
            raise InputError(
                f"The column {shown(name)} of {network.name} would be an end of each edge, but "
                "holds only 0 and 1. If the table is an adjacency matrix, say --format matrix. "
                f"If not, name the ends with {option('source')} and {option('target')}, and say "
                "--format edges."
            )


def _refuse_adjacency_list(network: Network, edges: Edges) -> None:
    """In an adjacency list each node begins one row, and the third column holds nodes too."""
    size, count = len(network.ids), len(edges.sources)
    third = edges.attributes.get_columns()[:1] if edges.weights is None else [edges.weights]
    if edges.end_names != ("1", "2") or not third or not 5 < count <= size < 1.2 * count:
        return
    values = objects(set(map(as_text, pl.Series(third[0]).head(10_000))))
    varied = len(values) > min(count, 10_000) / 2 and places_in(network.ids, values).min() >= 0
    if not varied or len(np.unique(edges.sources)) < count:
        return
    raise InputError(
        f"The third column of {network.name} holds nodes, like the first two. If each row is a "
        "node and its neighbours, an adjacency list, say --format adjlist. If not, --format edges."
    )
