"""Ids as they were meant: numbered like the other inputs', in one spelling, and without gaps."""

from dataclasses import replace

import numpy as np
import polars as pl

from graphgoblin.caveats import Concern
from graphgoblin.encoders.parsing import GAPS, is_number
from graphgoblin.graph import Vector
from graphgoblin.io.log import Log
from graphgoblin.io.mentions import Mentions
from graphgoblin.io.network import Edges, Network
from graphgoblin.io.spelling import case_matters, commonest, folded, tidied
from graphgoblin.io.values import (
    as_strings,
    as_text,
    as_whole_numbers,
    numbered,
    objects,
    places_in,
)
from graphgoblin.wording import counted, listed, option, shown

_NO_NODE = objects(
    sorted({spell(gap) for gap in GAPS for spell in (str.upper, str.title, str)} | {"NaN", "-1"})
)


def mended(network: Network, mentions: Mentions, counted_from_1: bool | None, log: Log) -> Network:
    """The network with its ids numbered and spelled as the user's other inputs have them."""
    network = _numbered_alike(network, mentions, counted_from_1, log)
    network = _with_whole_numbers(network, mentions, log)
    network = _without_missing_ends(network, mentions, log)
    return _with_one_spelling(network, mentions, log)


def _numbered_alike(network: Network, mentions: Mentions, fitted: bool | None, log: Log) -> Network:
    """Number a matrix's nodes from 1 if its file does, and the other inputs hold N but not 0."""
    if not network.renumbered:
        return network
    ids, found = network.ids, mentions(network.ids + 1)
    sides = [ids[side] for side in network.modes] if network.modes else [ids]
    shown_to = any(found == mentions(side + 1) > mentions(side) for side in sides)
    first = int(found >= mentions(ids) and (shown_to or bool(fitted)))
    log.notes.append(f"The nodes of {network.name} are numbered from {first}.")
    in_doubt = not first and fitted is None
    return replace(network, ids=ids + first, renumbered=in_doubt, counts_from_1=bool(first))


def _with_whole_numbers(network: Network, mentions: Mentions, log: Log) -> Network:
    """Respell ids such as R's 1e+05 and NumPy's 7.000000e+00 as whole numbers."""
    ids, edges = network.ids, network.edges
    if not isinstance(edges, Edges) or not len(ids) or not isinstance(ids[0], str):
        return network
    if not is_number(ids[0]) or network.modes or set(map(type, ids)) != {str}:
        return network
    given = pl.Series(ids, dtype=pl.String)
    if (whole := as_whole_numbers(given)) is None:
        return network
    merged, (places,) = numbered(whole)
    changed = given.filter(given != whole)
    if len(changed) == len(given) and mentions(merged) < mentions(ids):
        return network
    if network.ordered:
        unclear = len(merged) < len(ids) or mentions(merged) <= mentions(ids)
        return network if unclear else replace(network, ids=whole.to_numpy())
    log.notes.append(f"Read ids such as {shown(changed[0])} in {network.name} as whole numbers.")
    return replace(network, ids=merged, edges=edges.renumbered(places, places))


def _without_missing_ends(network: Network, mentions: Mentions, log: Log) -> Network:
    """Drop the edges with an end such as NA or -1, unless that is plainly a node."""
    ids, edges = network.ids, network.edges
    if network.ordered or network.modes or not isinstance(edges, Edges):
        return network
    places = places_in(ids, _NO_NODE if ids.dtype == object else np.array([-1]))
    gaps = [place for place in np.unique(places[places >= 0]) if _is_gap(ids, place, mentions)]
    if not gaps:
        return network
    is_node = ~np.isin(np.arange(len(ids)), gaps)
    whole = is_node[edges.sources] & is_node[edges.targets]
    log.warn(
        Concern.LOST_ROWS,
        f"Left out {counted((~whole).sum(), 'edge')} of {network.name} with a missing end, "
        f"{listed(ids[gaps])}. If that is a node, list it in {option('nodes')}.",
        network.name,
    )
    numbers = np.cumsum(is_node) - 1
    edges = edges.rows(np.flatnonzero(whole)).renumbered(numbers, numbers)
    return replace(network, ids=ids[is_node], edges=edges)


def _is_gap(ids: Vector, place: int, mentions: Mentions) -> bool:
    mark = as_text(ids[place])
    if mentions([mark]):
        return False
    if mark == "-1":
        return sum(as_text(node).startswith("-") for node in ids[:1000]) < 2
    others = [as_text(node) for node in np.delete(ids, place)[:1000]]
    if mark in ("NA", "Na"):  # Namibia or sodium.
        return not all(len(node) <= 2 and node.isalpha() and node[0].isupper() for node in others)
    return True


def _with_one_spelling(network: Network, mentions: Mentions, log: Log) -> Network:
    """Merge ids that differ only in letter case or spaces, unless another input has both."""
    edges = network.edges
    if network.ordered or network.modes or not isinstance(edges, Edges):
        return network
    if (ids := as_strings(network.ids)) is None or not ids.str.contains(r"[^0-9]").any():
        return network
    keys = tidied(ids) if case_matters(ids) else folded(ids)
    if not (twins := keys.is_duplicated()).any():
        return network
    if mentions(ids.filter(twins).to_numpy()) > keys.filter(twins).n_unique():
        keys = tidied(ids)
    uses = sum(np.bincount(end, minlength=len(ids)) for end in (edges.sources, edges.targets))
    best = commonest(ids, keys, np.asarray(uses))
    if (changed := ids != best).any():
        log.notes.append(
            f"Read {counted(changed.sum(), 'id')} in {network.name} as another spelling: "
            f"{listed(ids.filter(changed), 2)} as {listed(best.filter(changed), 2)}. To keep "
            f"letter cases apart, list both in {option('nodes')}."
        )
    merged, (places,) = numbered(best)
    return replace(network, ids=merged, edges=edges.renumbered(places, places))
