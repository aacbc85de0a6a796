"""`graphgoblin forecast`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import graphgoblin as gg
from graphgoblin.cli.answers import (
    NeutraliseFlag,
    OutputFlag,
    ReportFlag,
    SavedModelFlag,
    print_answers,
    to_print,
)
from graphgoblin.cli.inputs import (
    JsonFlag,
    VerboseFlag,
    check_outputs,
    file_option,
    running,
    with_flags,
)
from graphgoblin.cli.predict import with_model
from graphgoblin.errors import InputError
from graphgoblin.options import ForecastCall


@with_flags(ForecastCall)
def forecast(
    *,
    model: SavedModelFlag = None,
    output: OutputFlag = None,
    save_model: Annotated[Path | None, file_option("Write the model, for later dates.")] = None,
    report: ReportFlag = None,
    explain: Annotated[
        list[str] | None,
        Option(metavar="ID", help="Say why this row got its answer. Repeat it for more."),
    ] = None,
    neutralise: NeutraliseFlag = True,
    as_json: JsonFlag = False,
    verbose: VerboseFlag = False,
    **inputs: Any,
) -> None:
    """Forecast an outcome for each row of a table, from the history in a database.

    Progress and the summary go to standard error; with -o, the --json summary goes to
    standard output.
    """
    with running(logged=not as_json) as warnings:
        from graphgoblin.io.writing import TABLE_ENDINGS
        from graphgoblin.report.page import PAGE_ENDINGS

        if inputs["graph"] is None or {"labels", "features"} & inputs.keys():
            raise InputError("A forecast reads the tables, or the one table of events, in GRAPH.")
        if model and save_model:
            raise InputError("--model fits nothing to save. Leave it or --save-model out.")
        kept = save_model, (save_model.suffix.lower() if save_model else "",)
        outputs = [(output, TABLE_ENDINGS), (report, PAGE_ENDINGS), kept]
        check_outputs(outputs, inputs | {"model": model})
        fitted = gg.forecast(**inputs) if model is None else None
        result = fitted or with_model(Path(model or ""), inputs)

        explanations, summary = [result.explain(each) for each in explain or ()], result.summary()
        table = None if output else to_print(result.to_frame(library="polars"), summary, neutralise)
        if output or report:
            result.save(output, report=report, neutralise=neutralise)
        if fitted and save_model:
            fitted.model.save(save_model)
    print_answers(table, summary, explanations, warnings, as_json, verbose)
