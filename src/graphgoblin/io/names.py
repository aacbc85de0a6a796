"""What people call the columns that have a role, spelled as `plain` spells them."""

import re
from typing import Any

SOURCES = {"source", "src", "from", "start", "origin", "sender", "citing", "head", "u"}
TARGETS = {"target", "dst", "dest", "destination", "tgt", "to", "end", "receiver", "recipient"}
TARGETS |= {"cited", "tail", "v"}
WEIGHTS = {"weight", "weights", "edgeweight", "w", "strength", "count"}
IDS = {"id", "node", "nodeid", "nodes", "vertex", "name", "key"}
LABELS = {"label", "labels", "class", "classes", "nodelabel", "nodelabels", "target", "y"}
KNOWN = SOURCES | TARGETS | WEIGHTS | IDS | LABELS

INDEX = "(index)"
"""The name given to a first column that has none, as a data frame's index has none."""


def words(name: Any) -> list[str]:
    """The words of "FromNode_ID2": from, node, id, 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def plain(name: Any) -> str:
    """`name` without letter case, spaces and punctuation."""
    return "".join(words(name))


def is_id(name: str) -> bool:
    return plain(name) in IDS or words(name)[-1:] == ["id"]
