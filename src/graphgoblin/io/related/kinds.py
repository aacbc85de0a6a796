"""Whether the two ends of edges that share numbers are two kinds of thing."""

import numpy as np

from graphgoblin.errors import InputError
from graphgoblin.io import names
from graphgoblin.io.network import Edges, Network
from graphgoblin.io.values import as_text
from graphgoblin.wording import shown

_ACTORS = {"user", "customer", "client", "member", "person", "student", "author", "actor"}
_ACTORS |= {"reviewer", "player", "employee", "visitor", "buyer", "reader", "listener", "viewer"}
_ACTORS |= {"patient"}
_THINGS = {"item", "product", "movie", "film", "book", "song", "track", "album", "artist", "game"}
_THINGS |= {"video", "article", "paper", "post", "page", "course", "project", "group", "club"}
_THINGS |= {"business", "store", "shop", "merchant", "venue", "event", "recipe", "anime", "team"}
_THINGS |= {"tag"}


def has_two_kinds(network: Network) -> bool:
    """Whether the ends are two kinds of thing, such as users and films, that share numbers."""
    edges = network.edges
    if network.ordered or not isinstance(edges, Edges):
        return False
    one, two = ({word.removesuffix("id") for word in names.words(end)} for end in edges.end_names)
    one, two = one - two, two - one
    are_known = bool((one & _ACTORS and two & _THINGS) or (one & _THINGS and two & _ACTORS))
    if not (are_known or names.name_two_kinds(*edges.end_names)):
        return False
    size = len(network.ids)
    starts, ends = (np.bincount(end, minlength=size) for end in (edges.sources, edges.targets))
    shared = network.ids[(starts > 0) & (ends > 0)][:100]
    if not len(shared) or not all(as_text(node).isdecimal() for node in shared):
        return False
    if are_known:
        return True
    # Between two kinds, ends have the same number by chance. Within one, they seldom do.
    by_chance = starts.astype(float) @ ends / len(edges.sources)
    if by_chance > 7 and not (edges.sources == edges.targets).any():
        return False
    first, second = map(shown, edges.end_names)
    raise InputError(
        f"{first} and {second} in {network.name} seem to name different things, but both have "
        f"the id {shown(shared[0])}. If those are two nodes, say --bipartite (bipartite=True in "
        "Python). If they are one, say --format edges (format='edges')."
    )
