"""Seeded generators of tasks whose true classes are known. Bare graphs are in `graphs`."""

from graphgoblin.synthetic import graphs
from graphgoblin.synthetic.example import Example
from graphgoblin.synthetic.prior import varied
from graphgoblin.synthetic.tasks import directions_only, exact_hop, hop_sign, planted, weights_only

__all__ = [
    "Example",
    "directions_only",
    "exact_hop",
    "graphs",
    "hop_sign",
    "planted",
    "varied",
    "weights_only",
]
