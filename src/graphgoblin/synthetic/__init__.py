"""Seeded generators of tasks whose true classes are known."""

from graphgoblin.synthetic.example import Example
from graphgoblin.synthetic.tasks import exact_hop, hop_sign

__all__ = ["Example", "exact_hop", "hop_sign"]
