"""Predict, forecast and recommend from linked data in one call, with nothing to train or tune."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from graphgoblin import runtime  # noqa: F401  It notes this process, before any fork.
from graphgoblin.errors import InputError

if TYPE_CHECKING:
    from graphgoblin.api import (
        Evaluation,
        Explanation,
        Forecast,
        LinkModel,
        Links,
        Model,
        OperatorFamily,
        Range,
        Result,
        Tables,
        evaluate,
        fit,
        forecast,
        load,
        measure_range,
        predict,
        predict_links,
    )

__all__ = [
    "Evaluation",
    "Explanation",
    "Forecast",
    "InputError",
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


def __getattr__(name: str) -> Any:
    """Import NumPy and the rest at first use, so that the command's `--help` need not."""
    if name in ("sklearn", "tasks"):
        return import_module(f"graphgoblin.{name}")
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("graphgoblin.api"), name)


def __dir__() -> list[str]:
    return __all__
