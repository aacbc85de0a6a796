"""`graphgoblin evaluate`."""

import json
from typing import Annotated, Any

from typer import Option

from graphgoblin.cli.inputs import JsonFlag, with_inputs
from graphgoblin.report.terminal import showing_progress


@with_inputs
def evaluate(
    *,
    folds: Annotated[int, Option(metavar="N", help="Split the labels into so many parts.")] = 5,
    as_json: JsonFlag = False,
    **inputs: Any,
) -> None:
    """Cross-validate on the known labels, beside three baselines."""
    with showing_progress():
        from graphgoblin.api import Evaluation
        from graphgoblin.api.job import Job

        evaluation = Evaluation(Job.read(**inputs), folds)
    print(json.dumps(evaluation.summary(), indent=2) if as_json else evaluation, flush=True)
