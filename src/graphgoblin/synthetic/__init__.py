"""Seeded generators of tasks whose true classes are known. Bare graphs are in `graphs`."""

from graphgoblin.synthetic import graphs
from graphgoblin.synthetic.example import Example
from graphgoblin.synthetic.prior import varied
from graphgoblin.synthetic.tasks import exact_hop, hop_sign, planted

__all__ = ["Example", "exact_hop", "graphs", "hop_sign", "planted", "varied"]
