"""The Python interface: read the input, run a method, and return the result."""

from graphgoblin.api.evaluation import Evaluation, evaluate
from graphgoblin.api.prediction import predict
from graphgoblin.api.result import Result

__all__ = ["Evaluation", "Result", "evaluate", "predict"]
