"""A result's tables and page, as files or in a database."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from os import PathLike
from pathlib import Path

import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.io.related.saving import AnswerRows, Destination
from graphgoblin.io.writing import TABLE_ENDINGS, neutralised, write_table
from graphgoblin.report.page import PAGE_ENDINGS
from graphgoblin.runtime.drafts import check_outputs, write_together
from graphgoblin.runtime.forks import uses_polars


def frame_library(library: str | None) -> str:
    """The one that was asked for or else, if it is installed, pandas."""
    installed = ("pandas", "polars") if find_spec("pandas") else ("polars",)
    if library not in (None, *installed):
        raise InputError(f"Cannot make a {library} frame. Installed: {', '.join(installed)}.")
    return library or installed[0]


@uses_polars
def write_files(
    render: Callable[[], str],
    tables: Sequence[tuple[str | PathLike[str] | None, Callable[[], pl.DataFrame]]],
    page: str | PathLike[str] | None,
    neutralise: bool,
    inputs: list[Path],
    database: tuple[Destination, Callable[[], AnswerRows]] | None = None,
) -> list[str]:
    """Write what has a path, together and never over one of the `inputs`. Returns warnings.

    The table of a `database` is committed once the files are in place.
    """
    wanted = [(Path(path).expanduser(), make) for path, make in tables if path is not None]
    pages = [] if page is None else [Path(page).expanduser()]
    if not (wanted or pages or database):
        raise InputError("There is nothing to write. Give a file's name, such as 'labels.csv'.")
    outputs = [(path, TABLE_ENDINGS) for path, _ in wanted]
    check_outputs(outputs + [(path, PAGE_ENDINGS) for path in pages], inputs)
    writers: dict[Path, Callable[[Path], object]] = dict.fromkeys(
        pages, lambda draft: draft.write_text(render(), "utf-8")
    )
    warnings = []
    for path, make in wanted:
        table = make()
        if neutralise and path.suffix.lower() == ".csv":
            table, changes = neutralised(table, path)
            warnings += changes
        writers[path] = partial(write_table, table)
    if database:
        database[0].write(database[1](), partial(write_together, writers))
    else:
        write_together(writers)
    return warnings
