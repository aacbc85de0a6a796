"""What `predict` returns once a cluster's workers have written the predictions."""

from copy import deepcopy
from os import PathLike
from pathlib import Path
from typing import Any, cast

from graphgoblin.api.result import Result
from graphgoblin.report.findings import BATCH, Findings
from graphgoblin.report.summary import Summary, prediction_text
from graphgoblin.targets.base import UnavailableError

_KEPT = {"task", "classes", "metrics", "estimated_accuracy", "accuracy_interval", "experts"}
_KEPT |= {"held_out", "suspects", "cut", "label_next"}


class Written:
    """A `Result` without what has a row for every node."""

    def __init__(self, few: Result, summary: Summary) -> None:
        self._few, self._summary = few, summary

    def summary(self) -> Summary:
        return deepcopy(self._summary)

    def save(
        self,
        *,
        suspects: str | PathLike[str] | None = None,
        next: str | PathLike[str] | None = None,
        batch: int = BATCH,
        neutralise: bool = True,
    ) -> None:
        """As `Result.save`, for the suspects and the nodes to label next."""
        self._few.save(suspects=suspects, next=next, batch=batch, neutralise=neutralise)

    def __getattr__(self, name: str) -> Any:
        if name not in _KEPT:
            raise UnavailableError(
                f"There is no `{name}` here, as the answers were written to the output and not "
                "gathered. Read that folder, or leave `output` out."
            )
        return getattr(self._few, name)

    def __repr__(self) -> str:
        return prediction_text(self._summary)


def result_of(findings: Findings, inputs: list[Path]) -> Result:
    result, summary = Result(findings, inputs), getattr(findings, "summary", None)
    return cast(Result, Written(result, summary)) if summary else result
