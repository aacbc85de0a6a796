"""`graphgoblin fit`."""

from pathlib import Path
from typing import Annotated, Any

import graphgoblin as gg
from graphgoblin.cli.answers import worded
from graphgoblin.cli.inputs import (
    JsonFlag,
    VerboseFlag,
    check_outputs,
    file_option,
    running,
    with_flags,
)
from graphgoblin.options import FitCall


@with_flags(FitCall)
def fit(
    *,
    output: Annotated[Path, file_option("The model, such as shop.goblin.", "--output", "-o")],
    as_json: JsonFlag = False,
    verbose: VerboseFlag = False,
    **inputs: Any,
) -> None:
    """Fit a model and save it, for 'predict --model' to use on new nodes."""
    with running():
        check_outputs([(output, (output.suffix.lower(),))], inputs)
        model = gg.fit(**inputs)
        model.save(output)
    print(worded(model.summary(), as_json, verbose), flush=True)
