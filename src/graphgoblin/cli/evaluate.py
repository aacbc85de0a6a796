"""`graphgoblin evaluate`."""

from typing import Any

import graphgoblin as gg
from graphgoblin.cli.answers import worded
from graphgoblin.cli.inputs import JsonFlag, VerboseFlag, running, with_flags
from graphgoblin.options import EvaluateCall


@with_flags(EvaluateCall)
def evaluate(*, as_json: JsonFlag = False, verbose: VerboseFlag = False, **inputs: Any) -> None:
    """Cross-validate on the known labels, beside baselines."""
    with running():
        evaluation = gg.evaluate(**inputs)
    print(worded(evaluation.summary(), as_json, verbose), flush=True)
