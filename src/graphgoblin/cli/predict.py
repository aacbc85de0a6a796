"""`graphgoblin predict`."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import graphgoblin as gg
from graphgoblin.cli.answers import NeutraliseFlag, ReportFlag, print_answers, to_print
from graphgoblin.cli.inputs import (
    JsonFlag,
    VerboseFlag,
    check_outputs,
    file_option,
    running,
    with_flags,
)
from graphgoblin.errors import InputError
from graphgoblin.options import AsOfOptions, FitCall, ModelCall
from graphgoblin.runtime import progress


@with_flags(FitCall, AsOfOptions)
def predict(
    *,
    model: Annotated[Path | None, file_option("Use a model from 'graphgoblin fit'.")] = None,
    output: Annotated[
        Path | None,
        file_option(
            "A .csv, .xlsx, .parquet or .jsonl file; with --scheduler, also a folder. "
            "Default: print CSV.",
            "--output",
            "-o",
        ),
    ] = None,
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
    standard output.
    """
    with running(logged=not as_json) as warnings:
        from graphgoblin.advice import check_batch
        from graphgoblin.io.writing import TABLE_ENDINGS
        from graphgoblin.report.page import PAGE_ENDINGS

        file = output
        if output and inputs["client"] and (output.is_dir() or not output.suffix):
            if report or explain:
                raise InputError("--report and --explain need every answer here. Give -o a file.")
            file, inputs = None, inputs | {"output": output, "probabilities": probabilities}
        tables = [(path, TABLE_ENDINGS) for path in (file, suspects, next_)]
        check_outputs([*tables, (report, PAGE_ENDINGS)], inputs | {"model": model})
        check_batch(batch)
        if model is None and "as_of" in inputs:
            raise InputError(
                "--as-of is for a forecast. Use 'graphgoblin forecast', or give --model."
            )
        result = gg.predict(**inputs) if model is None else with_model(model, inputs)

        progress.report("writing the results")
        explanations = [result.explain(node) for node in explain or ()]
        summary = result.summary()
        if output is None:
            table = result.to_frame(probabilities=probabilities, library="polars")
            table = to_print(table, summary, neutralise)
        if "output" in inputs:
            if suspects or next_:
                result.save(suspects=suspects, next=next_, batch=batch, neutralise=neutralise)
        elif output or suspects or next_ or report:
            result.save(
                output,
                probabilities=probabilities,
                suspects=suspects,
                next=next_,
                batch=batch,
                report=report,
                neutralise=neutralise,
            )
    print_answers(None if output else table, summary, explanations, warnings, as_json, verbose)


def with_model(path: Path, inputs: dict[str, Any]) -> "gg.Result":
    if settled := inputs.keys() - {each.name for each in fields(ModelCall)}:
        raise InputError(f"A model settles --{min(settled)} when it is fitted. Leave it out here.")
    if isinstance(model := gg.load(path), gg.LinkModel):
        raise InputError(f"{path} is a model of links. Give it to 'graphgoblin links'.")
    return model.predict(**inputs)
