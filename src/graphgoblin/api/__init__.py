"""The Python interface: read the input, run a method, and return the result."""

from graphgoblin.api.evaluation import Evaluation, evaluate
from graphgoblin.api.forecasting import Forecast, forecast
from graphgoblin.api.link_result import Links
from graphgoblin.api.links import LinkModel, predict_links
from graphgoblin.api.model import Model, fit, load
from graphgoblin.api.prediction import predict
from graphgoblin.api.ranges import Range, measure_range
from graphgoblin.api.result import Result
from graphgoblin.explanations import Explanation
from graphgoblin.io import Tables
from graphgoblin.operators.custom import OperatorFamily

__all__ = [
    "Evaluation",
    "Explanation",
    "Forecast",
    "LinkModel",
    "Links",
    "Model",
    "OperatorFamily",
    "Range",
    "Result",
    "Tables",
    "evaluate",
    "fit",
    "forecast",
    "load",
    "measure_range",
    "predict",
    "predict_links",
]
