"""`graphgoblin links`."""

import csv
import json
import sys
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import graphgoblin as gg
from graphgoblin.cli.inputs import JsonFlag, check_outputs, file_option, running, with_flags
from graphgoblin.cli.predict import print_csv
from graphgoblin.errors import InputError
from graphgoblin.options import LinkModelCall, LinksCall
from graphgoblin.report.terminal import printable


@with_flags(LinksCall)
def links(
    *,
    model: Annotated[Path | None, file_option("Use a model from --save-model.")] = None,
    output: Annotated[
        Path | None,
        file_option(
            "A .csv, .xlsx, .parquet or .jsonl file. Default: print CSV.", "--output", "-o"
        ),
    ] = None,
    save_model: Annotated[Path | None, file_option("Write the model, for later data.")] = None,
    report: Annotated[Path | None, file_option("Write a self-contained .html page.")] = None,
    explain: Annotated[
        list[str] | None,
        Option(metavar="SOURCE,TARGET", help="Say why this pair got its score. May be repeated."),
    ] = None,
    neutralise: Annotated[
        bool, Option(help="In CSV, put ' before text that a spreadsheet would run.")
    ] = True,
    as_json: JsonFlag = False,
    **inputs: Any,
) -> None:
    """List each source's best new targets, or score given pairs.

    Progress and the summary go to standard error; with -o, the --json summary goes to
    standard output.
    """
    with running(logged=not as_json) as warnings:
        from graphgoblin.io.writing import TABLE_ENDINGS, neutralised
        from graphgoblin.report.links import links_text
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
        if output is None:
            table = result.to_frame(library="polars")
            if neutralise:
                table, changes = neutralised(table, "the output")
                summary["warnings"] += changes
        if output or report:
            result.save(output, report=report, neutralise=neutralise)
        if save_model:
            result.model.save(save_model)
    summary["warnings"] = list(dict.fromkeys(summary["warnings"] + warnings))
    if output is None:
        print_csv(table)
    if as_json:
        extra = {"explanations": [each.to_dict() for each in explanations]} if explain else {}
        text = json.dumps(summary | extra, indent=2, default=str)
    else:
        text = "\n\n".join([links_text(summary), *(printable(str(one)) for one in explanations)])
    print(text, file=sys.stdout if as_json and output else sys.stderr, flush=True)


def _loaded(path: Path) -> "gg.LinkModel":
    if not isinstance(model := gg.load(path), gg.LinkModel):
        raise InputError(f"{path} is no model of links. Give it to 'graphgoblin predict'.")
    return model
