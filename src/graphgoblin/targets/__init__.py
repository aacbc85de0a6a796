"""What is to be predicted: a class, a number or some tags for each node."""

from graphgoblin.targets.classes import Classes
from graphgoblin.targets.numbers import Numbers
from graphgoblin.targets.tags import Tags

Target = Classes | Numbers | Tags

__all__ = ["Classes", "Numbers", "Tags", "Target"]
