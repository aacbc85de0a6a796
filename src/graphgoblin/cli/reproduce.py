"""`graphgoblin reproduce`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from graphgoblin.cli.bench import DownloadFlag, FolderArgument
from graphgoblin.errors import InputError
from graphgoblin.report.terminal import printable, showing_progress


def reproduce(
    folder: FolderArgument,
    names: Annotated[
        list[str] | None, Argument(help="Graphs or groups. Default: hopsign, suite, cities.")
    ] = None,
    method: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Make only this method's runs for now. May be repeated."),
    ] = None,
    seeds: Annotated[
        int | None, Option(min=1, metavar="N", help="Default: 5; 1 for gat, mean-gnn, ts-mean.")
    ] = None,
    quick: Annotated[
        bool, Option("--quick", help="A trial: a few small graphs, one seed, no need of torch.")
    ] = False,
    download: DownloadFlag = False,
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="FOLDER", help="For the results, and to resume from."),
    ] = Path("graphgoblin-paper"),
) -> None:
    """Repeat the paper's experiments, and write their tables and figures."""
    with showing_progress():
        from graphgoblin.benchmarks.paper import pages, runs
        from graphgoblin.benchmarks.paper.plan import Schedule
        from graphgoblin.benchmarks.results import Results

        plan = Schedule.of(folder, names or (), seeds, quick, download)
        try:
            output.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot make the folder {output}: {error.strerror}. Name another with --output."
            ) from None
        runs.make(plan, method or plan.seeds, Results(output / pages.RUNS, any_code=True))
        # Read anew: other parts of the run may have been adding to the file meanwhile.
        page = pages.write(runs.gather(plan, Results(output / pages.RUNS, any_code=True)), output)
    print(printable(page), end="")
