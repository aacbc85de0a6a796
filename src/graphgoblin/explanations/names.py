"""A readable name for each column of a view, from the view's own description."""

from collections.abc import Sequence

from graphgoblin.explanations.columns import Columns
from graphgoblin.views.description import (
    Named,
    Residuals,
    Run,
    ShownLabels,
    Sketched,
    Unsketched,
)
from graphgoblin.views.predictions import Predicted
from graphgoblin.views.view import View
from graphgoblin.views.workspace import Workspace

_NOUNS = {Unsketched: "its column", Residuals: "residuals", Predicted: "an earlier prediction"}


def column_names(view: View, space: Workspace, classes: Sequence[str] = ()) -> list[str]:
    """Such as "greatest 'price' along customers → products"."""
    runs = view.columns(space)
    return [
        f"{name} {run.place.where}".strip() for run in runs for name in _names(run, space, classes)
    ]


def _names(run: Run, space: Workspace, classes: Sequence[str]) -> list[str]:
    if isinstance(run, Sketched):
        statistic = "minus " * (run.sign < 0) + run.statistic if run.place.where else "its"
        return [f"{statistic} {name}" for name in Columns.of(space, run.sketch).names[: run.width]]
    if isinstance(run, ShownLabels):
        means = [f"share of {each} in the known labels" for each in classes]
        means = means or _numbered("mean known label", run.width - 1)
        return [*means, "how many labels are known"]
    return _numbered(run.text if isinstance(run, Named) else _NOUNS[type(run)], run.width)


def _numbered(text: str, count: int) -> list[str]:
    return [text] if count == 1 else [f"{text} [{index}]" for index in range(count)]
