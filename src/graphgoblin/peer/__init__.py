"""The obvious alternative: boosted trees on columns that a practitioner derives from the graph."""

from graphgoblin.peer.history import WindowedTrees
from graphgoblin.peer.trees import BoostedTrees

__all__ = ["BoostedTrees", "WindowedTrees"]
