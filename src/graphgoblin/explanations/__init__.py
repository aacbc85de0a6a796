"""Why a node got its answer: its score, as a sum over columns, neighbours and known labels."""

from graphgoblin.explanations.explainer import Explainer
from graphgoblin.explanations.importance import Importance
from graphgoblin.explanations.records import Explanation, Reason, Source

__all__ = ["Explainer", "Explanation", "Importance", "Reason", "Source"]
