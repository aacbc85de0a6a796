"""`graphgoblin predict`."""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from graphgoblin.cli.inputs import JsonFlag, file_option, with_inputs
from graphgoblin.report.terminal import printable, showing_progress
from graphgoblin.runtime import progress

if TYPE_CHECKING:
    from polars import DataFrame

_ROWS_AT_ONCE = 100_000


@with_inputs
def predict(
    *,
    output: Annotated[
        Path | None,
        file_option(
            "A .csv, .xlsx, .parquet or .jsonl file. Default: print CSV.", "--output", "-o"
        ),
    ] = None,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add a column for each class.")
    ] = False,
    coverage: Annotated[
        float | None,
        Option(metavar="SHARE", help="Add label sets that hold the truth this often, as 0.9."),
    ] = None,
    suspects: Annotated[Path | None, file_option("Write the known labels to check.")] = None,
    next_: Annotated[Path | None, file_option("Write the nodes to label next.", "--next")] = None,
    batch: Annotated[int, Option(metavar="N", help="How many nodes --next gets.")] = 10,
    report: Annotated[Path | None, file_option("Write a self-contained .html page.")] = None,
    neutralise: Annotated[
        bool, Option(help="In CSV, put ' before text that a spreadsheet would run.")
    ] = True,
    as_json: JsonFlag = False,
    **inputs: Any,
) -> None:
    """Label every node, and say how far to trust the labels.

    Progress and the summary go to standard error; with -o, the --json summary goes to
    standard output.
    """
    with showing_progress(logged=not as_json):
        from graphgoblin.advice import check_batch
        from graphgoblin.api.job import Job, input_paths
        from graphgoblin.io.writing import TABLE_ENDINGS, check_size, neutralised, write_table
        from graphgoblin.report.page import PAGE_ENDINGS, write_page
        from graphgoblin.report.summary import prediction_text, summarise
        from graphgoblin.runtime.drafts import check_outputs, write_together

        outputs = [(path, TABLE_ENDINGS) for path in (output, suspects, next_) if path]
        check_outputs(outputs + ([(report, PAGE_ENDINGS)] if report else []), input_paths(**inputs))
        check_batch(batch)
        job = Job.read(coverage=coverage, **inputs)
        if output:
            check_size(output, len(job.dataset.nodes))
        findings = job.run()

        progress.report("writing the results")
        summary = summarise(findings)
        tables = {output: findings.table(probabilities)}
        if suspects:
            tables[suspects] = findings.suspect_table()
        if next_:
            tables[next_] = findings.next_table(batch)
        for path, table in tables.items():
            if neutralise and (path is None or path.suffix.lower() == ".csv"):
                tables[path], warnings = neutralised(table, path or "the output")
                summary["warnings"] += warnings
        writers: dict[Path, Callable[[Path], None]] = {
            path: partial(write_table, table) for path, table in tables.items() if path
        }
        if report:
            writers[report] = partial(write_page, findings)
        write_together(writers)
    if output is None:
        _print_csv(tables[None])
    text = json.dumps(summary, indent=2) if as_json else prediction_text(summary)
    print(text, file=sys.stdout if as_json and output else sys.stderr, flush=True)


def _print_csv(table: "DataFrame") -> None:
    from graphgoblin.io.writing import flat

    for index, rows in enumerate(table.iter_slices(_ROWS_AT_ONCE)):
        text = flat(rows).write_csv(include_header=index == 0)
        # As bytes, so that Windows does not change the line breaks inside ids.
        sys.stdout.buffer.write((printable(text) if sys.stdout.isatty() else text).encode())
    sys.stdout.buffer.flush()
