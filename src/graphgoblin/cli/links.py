"""`graphgoblin links`."""

import csv
from dataclasses import fields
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
from graphgoblin.errors import InputError
from graphgoblin.options import LinkModelCall, LinksCall


@with_flags(LinksCall)
def links(
    *,
    model: SavedModelFlag = None,
    output: OutputFlag = None,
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
        from graphgoblin.io.writing import TABLE_ENDINGS
        from graphgoblin.report.page import PAGE_ENDINGS

        inputs = {
            name: each for name, each in inputs.items() if each is not None or name == "graph"
        }
        if unused := inputs.keys() - {
            each.name for each in fields(LinkModelCall if model else LinksCall)
        }:
            flag = min(unused).replace("client", "scheduler").replace("_", "-")
            raise InputError(
                f"--{flag} has no use {'with a model' if model else 'here'}. Leave it out."
            )
        if any("," not in pair for pair in explain or ()):
            raise InputError("Write a pair as SOURCE,TARGET, such as --explain ann,tea.")
        kept = (save_model, (save_model.suffix.lower() if save_model else "",))
        check_outputs(
            [(output, TABLE_ENDINGS), (report, PAGE_ENDINGS), kept], inputs | {"model": model}
        )
        result = gg.predict_links(**inputs) if model is None else _loaded(model).predict(**inputs)

        explanations = [result.explain(*next(csv.reader([pair]))[:2]) for pair in explain or ()]
        summary = result.summary()
        table = None if output else to_print(result.to_frame(library="polars"), summary, neutralise)
        if output or report:
            result.save(output, report=report, neutralise=neutralise)
        if save_model:
            result.model.save(save_model)
    print_answers(table, summary, explanations, warnings, as_json, verbose)


def _loaded(path: Path) -> "gg.LinkModel":
    if not isinstance(model := gg.load(path), gg.LinkModel):
        raise InputError(f"{path} is no model of links. Give it to 'graphgoblin predict'.")
    return model
