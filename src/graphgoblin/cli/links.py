"""`graphgoblin links`."""

import csv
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
from graphgoblin.options import LinksCall, OnlyOptions


@with_flags(LinksCall, OnlyOptions)
def links(
    *,
    model: SavedModelFlag = None,
    output: OutputFlag = None,
    joined: JoinedFlag = False,
    table: TableFlag = None,
    replace: ReplaceFlag = False,
    save_model: Annotated[Path | None, file_option("Write the model, for later data.")] = None,
    report: ReportFlag = None,
    explain: Annotated[
        list[str] | None,
        Option(metavar="SOURCE,TARGET", help="Say why this pair got its score. May be repeated."),
    ] = None,
    neutralise: NeutraliseFlag = True,
    as_json: JsonFlag = False,
    verbose: VerboseFlag = False,
    **inputs: Any,
) -> None:
    """List each source's best new targets, or score given pairs.

    Progress and the summary go to standard error; with -o, the --json summary goes to
    standard output.
    """
    with running(logged=not as_json) as warnings:
        if any("," not in pair for pair in explain or ()):
            raise InputError("Write a pair as SOURCE,TARGET, such as --explain ann,tea.")
        place = Placement(output, joined, table, replace, neutralise)
        place.check(inputs | {"model": model}, report, save_model)
        result = answer(gg.predict_links, inputs, model, save_model)

        explanations = [result.explain(*next(csv.reader([pair]))[:2]) for pair in explain or ()]
        summary = result.summary()
        rows = to_print(place.printed(result), summary, neutralise)
        place.save(result, report, report=report)
        if save_model:
            result.model.save(save_model)
    print_answers(rows, summary, explanations, warnings, as_json, verbose)
