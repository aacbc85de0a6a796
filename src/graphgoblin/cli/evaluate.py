"""`graphgoblin evaluate`."""

import json
from typing import Annotated, Any

from typer import Option

import graphgoblin as gg
from graphgoblin.cli.inputs import JsonFlag, column_option, running, with_inputs


@with_inputs
def evaluate(
    *,
    folds: Annotated[int, Option(metavar="N", help="Split the labels into so many parts.")] = 5,
    time: Annotated[str | None, column_option("Predict later labels from earlier ones.")] = None,
    group: Annotated[str | None, column_option("Split no such group between folds.")] = None,
    as_json: JsonFlag = False,
    **inputs: Any,
) -> None:
    """Cross-validate on the known labels, beside baselines."""
    with running():
        evaluation = gg.evaluate(folds=folds, time=time, group=group, **inputs)
    print(json.dumps(evaluation.summary(), indent=2) if as_json else evaluation, flush=True)
