"""What is to be predicted: a class, a number or some tags for each node.

A target holds the known answers, and owns all that depends on their kind: the baseline, the rule
that turns predictions into answers, metrics, conformal regions and suspects. `Classes` documents
the methods that they share.
"""

from graphgoblin.targets.classes import Classes
from graphgoblin.targets.numbers import Numbers
from graphgoblin.targets.predictions import Predictions, Suspects
from graphgoblin.targets.ranking import Cut, Positives, Ranking
from graphgoblin.targets.statistics import Estimate
from graphgoblin.targets.tags import Tags

Target = Classes | Numbers | Tags

__all__ = [
    "Classes",
    "Cut",
    "Estimate",
    "Numbers",
    "Positives",
    "Predictions",
    "Ranking",
    "Suspects",
    "Tags",
    "Target",
]
