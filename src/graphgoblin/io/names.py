"""What people call the columns that have a role, spelled as `plain` spells them."""

import re
from typing import Any

ENDS = [("source", "target"), ("from", "to"), ("source", "destination"), ("source", "dest")]
ENDS += [("src", "dst"), ("src", "dest"), ("src", "tgt"), ("src", "target"), ("u", "v")]
ENDS += [("origin", "destination"), ("origin", "dest"), ("citing", "cited"), ("head", "tail")]
ENDS += [("sender", "receiver"), ("sender", "recipient")]
WEIGHTS = {"weight", "weights", "edgeweight", "w", "strength", "count"}
IDS = {"id", "node", "nodeid", "nodes", "vertex", "name", "key"}
LABELS = {"label", "labels", "class", "classes", "nodelabel", "nodelabels", "target", "y"}
KNOWN = {name for pair in ENDS for name in pair} | WEIGHTS | IDS | LABELS

INDEX = "(index)"
"""The name given to a first column that has none, as a data frame's index has none."""
VALUES = "values"
"""The name given to the values of a mapping."""


def words(name: Any) -> list[str]:
    """The words of "FromNode_ID2": from, node, id, 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def plain(name: Any) -> str:
    """`name` without letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def is_id(name: str) -> bool:
    return (bare := plain(name)) in IDS or (bare.endswith("id") and words(name)[-1] == "id")
