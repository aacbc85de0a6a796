"""A benchmark in named parts, each of which yields the rows of one Markdown table."""

from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Annotated

import typer

from graphgoblin.errors import InputError
from graphgoblin.report.terminal import printable

Row = dict[str, str]
Part = Callable[[Path], Iterable[Row]]


def run_parts(parts: Mapping[str, Part], on_request: Collection[str] = ()) -> None:
    """Run those that the command line names or else all, but for those `on_request`."""
    usual = [name for name in parts if name not in on_request]
    default = f"all but {' and '.join(on_request)}" if on_request else "all"

    def main(
        folder: Annotated[Path, typer.Argument(help="A folder of graphs, or of jobs.")] = Path(),
        part: Annotated[
            list[str] | None, typer.Option(help=f"{', '.join(parts)}. Default: {default}.")
        ] = None,
    ) -> None:
        if unknown := set(part or ()) - set(parts):
            raise typer.BadParameter(f"No part {min(unknown)}. Choose from: {', '.join(parts)}.")
        for name in part or usual:
            try:
                print_table(parts[name](folder))
            except InputError as error:
                raise typer.BadParameter(str(error)) from None

    typer.run(main)


def print_table(rows: Iterable[Row]) -> None:
    """The first row's keys are the headings. Each row is printed as soon as it is measured."""
    headings: list[str] = []
    for row in rows:
        if not headings:
            headings = list(row)
            print(f"\n| {' | '.join(headings)} |\n|---|{'--:|' * (len(headings) - 1)}")
        cells = (printable(row.get(heading, "")).replace("|", "\\|") for heading in headings)
        print(f"| {' | '.join(cells)} |", flush=True)
