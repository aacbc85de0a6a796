"""Edges as they were meant: without ends that are gaps, and with one spelling of each id."""

from dataclasses import replace

import numpy as np

from graphgoblin.caveats import Concern
from graphgoblin.encoders.parsing import GAPS
from graphgoblin.graph import Vector
from graphgoblin.io.attributed import Mentions
from graphgoblin.io.log import Log
from graphgoblin.io.network import Edges, Network
from graphgoblin.io.spelling import case_matters, commonest, folded, tidied
from graphgoblin.io.values import as_strings, as_text, numbered, objects, places_in
from graphgoblin.wording import counted, listed, option

_NO_NODE = objects(
    sorted({spell(gap) for gap in GAPS for spell in (str.upper, str.title, str)} | {"NaN", "-1"})
)


def without_missing_ends(network: Network, mentions: Mentions, log: Log) -> Network:
    """An end such as NA or -1 is no node, unless another input has it or its like are nodes."""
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
    edges, numbers = edges.rows(np.flatnonzero(whole)), np.cumsum(is_node) - 1
    edges = replace(edges, sources=numbers[edges.sources], targets=numbers[edges.targets])
    return replace(network, ids=ids[is_node], edges=edges)


def _is_gap(ids: Vector, place: int, mentions: Mentions) -> bool:
    mark = as_text(ids[place])
    if mentions(objects([mark])):
        return False
    if mark == "-1":
        return sum(as_text(node).startswith("-") for node in ids[:1000]) < 2
    others = [as_text(node) for node in np.delete(ids, place)[:1000]]
    if mark in ("NA", "Na"):  # Namibia or sodium.
        return not all(len(node) <= 2 and node.isalpha() and node[0].isupper() for node in others)
    return True


def with_one_spelling(network: Network, mentions: Mentions, log: Log) -> Network:
    """Ends that differ in letter case or spaces are one node, unless another input has both."""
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
    edges = replace(edges, sources=places[edges.sources], targets=places[edges.targets])
    return replace(network, ids=merged, edges=edges)
