"""`graphgoblin predict`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import graphgoblin as gg
from graphgoblin.cli.answers import NeutraliseFlag, ReportFlag, print_answers, to_print
from graphgoblin.cli.inputs import JsonFlag, VerboseFlag, file_option, running, with_flags
from graphgoblin.cli.models import answer
from graphgoblin.cli.outputs import JoinedFlag, OutputFlag, Placement, ReplaceFlag, TableFlag
from graphgoblin.errors import InputError
from graphgoblin.options import AsOfOptions, FitCall, OnlyOptions
from graphgoblin.runtime import progress


@with_flags(FitCall, AsOfOptions, OnlyOptions)
def predict(
    *,
    model: Annotated[Path | None, file_option("Use a model from 'graphgoblin fit'.")] = None,
    output: OutputFlag = None,
    joined: JoinedFlag = False,
    table: TableFlag = None,
    replace: ReplaceFlag = False,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add a column for each class.")
    ] = False,
    suspects: Annotated[Path | None, file_option("Write the known labels to check.")] = None,
    next_: Annotated[Path | None, file_option("Write the nodes to label next.", "--next")] = None,
    batch: Annotated[int, Option(metavar="N", help="How many nodes --next gets.")] = 10,
    report: ReportFlag = None,
    explain: Annotated[
        list[str] | None,
        Option(metavar="NODE", help="Say why this node got its answer. Repeat it for more."),
    ] = None,
    neutralise: NeutraliseFlag = True,
    as_json: JsonFlag = False,
    verbose: VerboseFlag = False,
    **inputs: Any,
) -> None:
    """Label every node, and say how far to trust the labels.

    Progress and the summary go to standard error; with -o, the --json summary goes to
    standard output. With --scheduler, the output may be a folder.
    """
    with running(logged=not as_json) as warnings:
        from graphgoblin.advice import check_batch

        place = Placement(output, joined, table, replace, neutralise)
        folder = Path(output) if output and inputs["client"] and table is None else None
        if folder and (folder.is_dir() or not folder.suffix):
            if report or explain or joined:
                raise InputError(
                    "--report, --explain and --joined need every answer here. Give -o a file."
                )
            place = Placement(None, joined, table, replace, neutralise)
            inputs |= {"output": folder, "probabilities": probabilities}
        place.check(inputs | {"model": model}, report, None, suspects, next_)
        check_batch(batch)
        result = answer(gg.predict, inputs, model, None)

        progress.report("writing the results")
        explanations, summary = [result.explain(node) for node in explain or ()], result.summary()
        rows = None if output else place.printed(result, probabilities=probabilities)
        rows = to_print(rows, summary, neutralise)
        files = {"suspects": suspects, "next": next_, "report": report}
        place.save(result, *files.values(), **files, probabilities=probabilities, batch=batch)
    print_answers(rows, summary, explanations, warnings, as_json, verbose)
