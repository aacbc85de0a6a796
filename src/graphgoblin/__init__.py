"""Label the nodes of a graph in one call, with nothing to train or tune."""

from graphgoblin.errors import InputError

__all__ = ["InputError"]
