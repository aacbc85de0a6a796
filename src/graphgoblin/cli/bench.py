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
    folder: Annotated[Path, Argument(help="A folder of .npz graphs, or of jobs.")],
    names: Annotated[
        list[str] | None,
        Argument(help="Graphs, jobs, or groups such as suite and hopsign. Default: all."),
    ] = None,
    method: Annotated[
        list[str] | None,
        Option(
            help="A method of predict, gcn, trees, features or closed-form. May be repeated. "
            "Default: auto."
        ),
    ] = None,
    seeds: Annotated[
        int | None, Option(min=1, help="Runs of each method. Default: 5; 1 for a job.")
    ] = None,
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
    text_model: Annotated[
        str | None, Option(metavar="NAME", help="Run the jobs of the group text with it too.")
    ] = None,
    output: Annotated[
        Path, Option("--output", "-o", help="Where finished runs are kept, to resume from.")
    ] = Path("graphgoblin-bench.jsonl"),
) -> None:
    """Measure scores, time and memory on benchmark graphs, or on jobs beside boosted trees."""
    from graphgoblin.benchmarks import datasets, runner, table
    from graphgoblin.benchmarks.jobs.folder import holds_jobs
    from graphgoblin.benchmarks.protocol import Protocol

    protocol = Protocol(labelled, all_splits, undirected, shuffled, validation)
    if holds_jobs(folder):
        if download or protocol != Protocol(validation=validation):
            raise InputError(
                "A job brings its own data and split. Leave out --labelled, --all-splits, "
                "--undirected, --shuffled and --download."
            )
        split = "validation" if validation else "test"
        return _jobs(folder, names or [], method or [], split, seeds or 1, text_model, output)
    if text_model:
        raise InputError("Benchmark graphs hold no text. Leave --text-model out, or name jobs.")
    paths = datasets.find(folder, names or (), download=download)
    line = None
    for line in table.lines(
        runner.run_all(paths, method or ["auto"], protocol, seeds or 5, output)
    ):
        print(line, flush=True)
    if line is None:
        raise InputError("None of these graphs has a label, so nothing can be scored.")


def _jobs(
    folder: Path,
    names: list[str],
    methods: list[str],
    split: str,
    seeds: int,
    text_model: str | None,
    output: Path,
) -> None:
    from graphgoblin.benchmarks.jobs import runs, table
    from graphgoblin.benchmarks.jobs.folder import find_jobs
    from graphgoblin.benchmarks.parts import print_table

    jobs = runs.with_text_model(find_jobs(folder, names), text_model)
    peers = [runs.CLOSED_FORM if job.is_links else runs.TREES for job in jobs]
    methods = methods or ["auto", *dict.fromkeys(peers)]
    print_table(table.rows(runs.run_all(jobs, methods, split, seeds, output), methods))
