"""What people call the columns that have a role, spelled as `plain` spells them."""

import re
from functools import lru_cache
from typing import Any

from graphgoblin.io.options import ReadOptions

ENDS = [("source", "target"), ("from", "to"), ("source", "destination"), ("source", "dest")]
ENDS += [("src", "dst"), ("src", "dest"), ("src", "tgt"), ("src", "target"), ("u", "v")]
ENDS += [("origin", "destination"), ("origin", "dest"), ("citing", "cited"), ("head", "tail")]
ENDS += [("sender", "receiver"), ("sender", "recipient"), ("ego", "alter"), ("parent", "child")]
WEIGHTS = {"weight", "weights", "edgeweight", "w", "strength", "count"}
IDS = {"id", "node", "nodeid", "nodes", "vertex", "name", "key"}
LABELS = {"label", "labels", "class", "classes", "nodelabel", "nodelabels", "target", "y"}
TOTAL = re.compile(r"(?i)((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt|average)\W*$")
KNOWN = {name for pair in ENDS for name in pair} | WEIGHTS | IDS | LABELS
ROLES = {name for pair in ENDS for name in pair} | {"buyer", "seller", "payer", "payee"}
ROLES |= {"caller", "callee", "winner", "loser", "home", "away"}
"""Parts that two things of one kind play towards each other."""
_ROLES = ROLES | {"start", "end", "left", "right", "first", "second", "row", "col"}
_ROLES |= {"lender", "borrower", "rater", "ratee", "importer", "exporter"}
_RELATIVES = {"friend", "follower", "followee", "followed", "following", "neighbor", "neighbour"}
_RELATIVES |= {"manager", "boss", "supervisor", "parent", "child", "other", "related", "contact"}
_RELATIVES |= {"referrer", "coauthor", "partner", "peer", "next", "previous", "reference", "cites"}
"""Words for another thing of the same kind, as in the columns "user" and "friend"."""

INDEX = "(index)"
"""The name given to a first column that has none, as a data frame's index has none."""
VALUES = "values"
"""The name given to the values of a mapping."""


@lru_cache(4096, typed=True)  # Each column is compared with each table.
def words(name: Any) -> list[str]:
    """The words of "FromNode_ID2": from, node, id, 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def plain(name: Any) -> str:
    """`name` without letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def is_id(name: str) -> bool:
    return (bare := plain(name)) in IDS or (bare.endswith("id") and words(name)[-1] == "id")


def given(options: ReadOptions) -> list[str]:
    """The columns that the options call by name."""
    ends = [options.source, options.target, options.weight, options.edge_type]
    nodes = [options.id, options.label, options.names, options.node_type, options.time]
    every = [*ends, *nodes, options.group, *(options.coordinates or ()), *options.ignore]
    return [name for name in every if isinstance(name, str) and not name.lstrip("-").isdecimal()]


def known(options: ReadOptions) -> set[str]:
    """The words that mark a header."""
    return KNOWN | set(map(plain, given(options)))


def usual_ends(columns: list[str]) -> list[tuple[str, str]]:
    """The pairs of columns that are named as ends usually are, as in "FromNodeId" or "user_1"."""
    called: dict[frozenset[str], list[str]] = {}
    for name in columns:
        called.setdefault(frozenset(words(name)) - IDS, []).append(name)
    found = ([called.get(frozenset([word]), []) for word in pair] for pair in ENDS)
    return [(first[0], second[0]) for first, second in found if len(first) == len(second) == 1]


def are_twins(first: str, second: str) -> bool:
    """Whether the names are a pair such as "user_1" and "user_2"."""
    (*stem, one), (*other, two) = (words(name) or [""] for name in (first, second))
    return stem == other != [] and one + two in ("12", "ab")


def name_two_kinds(first: str, second: str) -> bool:
    """Whether the names suggest two kinds of thing, as "user_id" and "movie_id" do.

    "buyer_id" and "seller_id" do not: they are roles of one kind.
    """
    one, two = (
        {word for word in words(name) if len(word) > 1 and word.isalpha()} - IDS - {"idx", "index"}
        for name in (first, second)
    )
    alike = one & two or (one & _ROLES and two & _ROLES) or (one | two) & _RELATIVES
    endings = {word[-6:] for word in one} & {word[-6:] for word in two}  # As in "PULocationID".
    return bool(one and two and not alike and not endings)
