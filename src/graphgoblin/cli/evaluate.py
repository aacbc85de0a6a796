"""`graphgoblin evaluate`."""

import json
from typing import Any

import graphgoblin as gg
from graphgoblin.cli.inputs import JsonFlag, running, with_flags
from graphgoblin.options import EvaluateCall


@with_flags(EvaluateCall)
def evaluate(*, as_json: JsonFlag = False, **inputs: Any) -> None:
    """Cross-validate on the known labels, beside baselines."""
    with running():
        evaluation = gg.evaluate(**inputs)
    print(json.dumps(evaluation.summary(), indent=2) if as_json else evaluation, flush=True)
