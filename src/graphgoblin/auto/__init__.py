"""The default method: search many families of experts, and combine the best."""

from graphgoblin.auto.fitting import fit
from graphgoblin.auto.model import Predictor
from graphgoblin.auto.plan import Plan
from graphgoblin.auto.reuse import apply

__all__ = ["Plan", "Predictor", "apply", "fit"]
