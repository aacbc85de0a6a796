"""What to do with a prediction: how far to trust it, which labels to check, which to add."""

from graphgoblin.advice.batch import check_batch, label_next
from graphgoblin.advice.conformal import label_sets, labels_needed
from graphgoblin.advice.estimate import Estimate, metrics
from graphgoblin.advice.reach import uninformed
from graphgoblin.advice.suspects import suspects

__all__ = [
    "Estimate",
    "check_batch",
    "label_next",
    "label_sets",
    "labels_needed",
    "metrics",
    "suspects",
    "uninformed",
]
