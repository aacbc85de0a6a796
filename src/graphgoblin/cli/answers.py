"""The flags and the printing that `predict`, `forecast` and `links` share."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from graphgoblin.cli.inputs import file_option
from graphgoblin.report.terminal import printable

if TYPE_CHECKING:
    from polars import DataFrame

_ROWS_AT_ONCE = 100_000

SavedModelFlag = Annotated[Path | None, file_option("Use a model from --save-model.")]
ReportFlag = Annotated[Path | None, file_option("Write a self-contained .html page.")]
NeutraliseFlag = Annotated[
    bool, Option(help="In CSV, put ' before text that a spreadsheet would run.")
]


def to_print(table: "DataFrame | None", summary: dict[str, Any], neutralise: bool) -> Any:
    """The table for standard output. What was changed in it joins the summary's warnings."""
    from graphgoblin.io.writing import neutralised

    if neutralise and table is not None:
        table, changes = neutralised(table, "the output")
        summary["warnings"] += changes
    return table


def print_answers(
    table: "DataFrame | None",
    summary: dict[str, Any],
    explanations: Sequence[Any],
    warnings: list[str],
    as_json: bool,
    verbose: bool,
) -> None:
    """The table, unless it went to a file, and the summary."""
    from graphgoblin.report.summary import caveats, warned

    summary = warned(summary, [*caveats(summary), *warnings])
    if table is not None:
        _print_csv(table)
    text = worded(summary, as_json, verbose, explanations)
    print(text, file=sys.stdout if as_json and table is None else sys.stderr, flush=True)


def worded(
    summary: dict[str, Any], as_json: bool, verbose: bool, explanations: Sequence[Any] = ()
) -> str:
    from graphgoblin.report.text import summary_text

    if as_json:
        extra = {"explanations": [each.to_dict() for each in explanations]} if explanations else {}
        return json.dumps(summary | extra, indent=2, default=str)
    reasons = (printable(str(each)) for each in explanations)
    return "\n\n".join([summary_text(summary, verbose), *reasons])


def _print_csv(table: "DataFrame") -> None:
    from graphgoblin.io.writing import flat, textual, without_objects

    for index, rows in enumerate(table.iter_slices(_ROWS_AT_ONCE)):
        text = textual(flat(without_objects(rows))).write_csv(include_header=index == 0)
        # As bytes, so that Windows does not change the line breaks inside ids.
        sys.stdout.buffer.write((printable(text) if sys.stdout.isatty() else text).encode())
    sys.stdout.buffer.flush()
