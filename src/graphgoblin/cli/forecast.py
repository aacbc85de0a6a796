"""`graphgoblin forecast`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import graphgoblin as gg
from graphgoblin.cli.answers import (
    NeutraliseFlag,
    ReportFlag,
    SavedModelFlag,
    print_answers,
    to_print,
)
from graphgoblin.cli.inputs import JsonFlag, VerboseFlag, file_option, running, with_flags
from graphgoblin.cli.models import answer
from graphgoblin.cli.outputs import JoinedFlag, OutputFlag, Placement, ReplaceFlag, TableFlag
from graphgoblin.errors import InputError
from graphgoblin.options import ForecastCall, OnlyOptions


@with_flags(ForecastCall, OnlyOptions)
def forecast(
    *,
    model: SavedModelFlag = None,
    output: OutputFlag = None,
    joined: JoinedFlag = False,
    table: TableFlag = None,
    replace: ReplaceFlag = False,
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
        if inputs["graph"] is None or {"labels", "features"} & inputs.keys():
            raise InputError("A forecast reads the tables, or the one table of events, in GRAPH.")
        place = Placement(output, joined, table, replace, neutralise)
        place.check(inputs | {"model": model}, report, save_model)
        result = answer(gg.forecast, inputs, model, save_model)

        explanations, summary = [result.explain(each) for each in explain or ()], result.summary()
        rows = to_print(place.printed(result), summary, neutralise)
        place.save(result, report, report=report)
        if save_model:
            result.model.save(save_model)
    print_answers(rows, summary, explanations, warnings, as_json, verbose)
