"""What to do with a prediction: how far to trust it, and which labels to add."""

from graphgoblin.advice.batch import check_batch, label_next
from graphgoblin.advice.estimate import Assessment, assess, corrected, measure, metrics
from graphgoblin.advice.reach import uninformed

__all__ = [
    "Assessment",
    "assess",
    "check_batch",
    "corrected",
    "label_next",
    "measure",
    "metrics",
    "uninformed",
]
