"""`graphgoblin bench`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from graphgoblin.errors import InputError

FolderArgument = Annotated[Path, Argument(help="A folder of graphs, one to an .npz file.")]
DownloadFlag = Annotated[
    bool, Option("--download", help="Fetch the graphs that the folder lacks, through PyG.")
]


def bench(
    folder: FolderArgument,
    names: Annotated[
        list[str] | None,
        Argument(help="Graphs, or groups such as suite, hopsign and cities. Default: all."),
    ] = None,
    method: Annotated[
        list[str] | None,
        Option(help="A method of predict, or gcn. Repeat it to compare. Default: auto."),
    ] = None,
    seeds: Annotated[int, Option(min=1, help="Runs for each graph and method.")] = 5,
    labelled: Annotated[
        float | None, Option(help="Label this share of the nodes at random, such as 0.1.")
    ] = None,
    all_splits: Annotated[
        bool, Option("--all-splits", help="Run once on each official split, where there are any.")
    ] = False,
    undirected: Annotated[bool, Option("--undirected", help="Ignore edge directions.")] = False,
    shuffled: Annotated[bool, Option("--shuffled", help="Shuffle the classes first.")] = False,
    validation: Annotated[
        bool, Option("--validation", help="Score validation nodes, not test nodes.")
    ] = False,
    download: DownloadFlag = False,
    output: Annotated[
        Path, Option("--output", "-o", help="Where finished runs are kept, to resume from.")
    ] = Path("graphgoblin-bench.jsonl"),
) -> None:
    """Measure accuracy, time and memory on a folder of benchmark graphs."""
    from graphgoblin.benchmarks import datasets, runner, table
    from graphgoblin.benchmarks.protocol import Protocol

    protocol = Protocol(labelled, all_splits, undirected, shuffled, validation)
    paths = datasets.find(folder, names or (), download=download)
    line = None
    for line in table.lines(runner.run_all(paths, method or ["auto"], protocol, seeds, output)):
        print(line, flush=True)
    if line is None:
        raise InputError("None of these graphs has a label, so nothing can be scored.")
