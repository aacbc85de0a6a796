"""A result's tables and page, as files."""

from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike
from pathlib import Path

import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.io.writing import TABLE_ENDINGS, neutralised, write_table
from graphgoblin.report.findings import Findings
from graphgoblin.report.page import PAGE_ENDINGS, write_page
from graphgoblin.runtime.drafts import check_outputs, write_together
from graphgoblin.runtime.forks import uses_polars


@uses_polars
def write_files(
    findings: Findings,
    tables: Sequence[tuple[str | PathLike[str] | None, Callable[[], pl.DataFrame]]],
    page: str | PathLike[str] | None,
    neutralise: bool,
    inputs: list[Path],
) -> list[str]:
    """Write what has a path, together and never over one of the `inputs`. Returns warnings."""
    wanted = [(Path(path).expanduser(), make) for path, make in tables if path is not None]
    pages = [] if page is None else [Path(page).expanduser()]
    if not wanted and not pages:
        raise InputError("There is nothing to write. Give a file's name, such as 'labels.csv'.")
    outputs = [(path, TABLE_ENDINGS) for path, _ in wanted]
    check_outputs(outputs + [(path, PAGE_ENDINGS) for path in pages], inputs)
    writers, warnings = {path: partial(write_page, findings) for path in pages}, []
    for path, make in wanted:
        table = make()
        if neutralise and path.suffix.lower() == ".csv":
            table, changes = neutralised(table, path)
            warnings += changes
        writers[path] = partial(write_table, table)
    write_together(writers)
    return warnings
