"""The flags that `predict` and `evaluate` share. In Python, `--scheduler` is `client`."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import graphgoblin as gg
from graphgoblin.errors import InputError
from graphgoblin.report.terminal import showing_progress
from graphgoblin.runtime.extra import require


def file_option(help: str, *names: str) -> Any:
    return Option(*names, metavar="FILE", help=help)


def column_option(help: str) -> Any:
    return Option(metavar="COLUMN", help=help)


def _inputs(
    graph: Annotated[
        str | None,
        Argument(
            metavar="[GRAPH]",
            help="A table of edges or a graph file; or related tables, as a folder, workbook or "
            "database. Leave it out if there are no edges.",
        ),
    ] = None,
    *,
    nodes: Annotated[Path | None, file_option("A table of nodes: ids, features, labels.")] = None,
    labels: Annotated[Path | None, file_option("A table of ids and known labels.")] = None,
    features: Annotated[
        Path | None, file_option("A table of ids and features, .npy, .zarr, or JSON of tokens.")
    ] = None,
    id: Annotated[
        str | None, column_option("Node ids. A COLUMN is a name, or 1, 2, ..., -1.")
    ] = None,
    label: Annotated[str | None, column_option("Known labels: a column or node attribute.")] = None,
    source: Annotated[str | None, column_option("Where an edge starts.")] = None,
    target: Annotated[str | None, column_option("Where an edge ends.")] = None,
    weight: Annotated[
        str | None, column_option("Edge weights. Default: 'weight', if present.")
    ] = None,
    ignore: Annotated[list[str], column_option("Leave this column out. May be repeated.")] = [],  # noqa: B006
    directed: Annotated[
        bool | None,
        Option("--directed/--undirected", help="Default: a table's edges have no direction."),
    ] = None,
    unlabelled: Annotated[
        list[str] | None, Option(metavar="VALUE", help="It means 'no label'. May be repeated.")
    ] = None,
    header: Annotated[
        bool | None, Option(help="Whether the edge file's first row names its columns.")
    ] = None,
    encoding: Annotated[str, Option(metavar="NAME", help="Of text files, as cp1252.")] = "utf-8",
    format: Annotated[
        str | None, Option(metavar="NAME", help="Of GRAPH, where its name does not tell.")
    ] = None,
    separator: Annotated[
        str | None, Option(metavar="TEXT", help="Between the cells of delimited text.")
    ] = None,
    mask: Annotated[
        str | None, Option(metavar="NAME", help="Use only the labels in it, as train_mask.")
    ] = None,
    key: Annotated[
        list[str] | None,
        Option(metavar="FROM=TO", help="As orders.customer_id=customers.id. May be repeated."),
    ] = None,
    coordinates: Annotated[
        list[str] | None, column_option("Link near rows, as latitude,longitude. May be repeated.")
    ] = None,
    bipartite: Annotated[
        bool, Option("--bipartite", help="The two ends of an edge are of different types.")
    ] = False,
    node_type: Annotated[str | None, column_option("Each node's type.")] = None,
    edge_type: Annotated[str | None, column_option("Each edge's type.")] = None,
    names: Annotated[str | None, column_option("Names to show beside the ids.")] = None,
    text_model: Annotated[
        str | None, Option(metavar="NAME", help="Embed text with this sentence-transformers model.")
    ] = None,
    task: Annotated[
        str | None, Option(metavar="NAME", help="classification, regression or multilabel.")
    ] = None,
    positive: Annotated[
        str | None, Option(metavar="CLASS", help="Rank the nodes for this class.")
    ] = None,
    coverage: Annotated[
        float | None,
        Option(metavar="SHARE", help="Label sets or intervals that hold the truth so often: 0.9."),
    ] = None,
    per_class: Annotated[
        bool, Option("--per-class", help="Reach the coverage in each class, however rare.")
    ] = False,
    top: Annotated[
        int | None, Option(metavar="K", help="Give the precision and recall among the top K.")
    ] = None,
    precision: Annotated[
        float | None, Option(metavar="SHARE", help="Flag as many nodes as this precision allows.")
    ] = None,
    recall: Annotated[
        float | None, Option(metavar="SHARE", help="Flag as few nodes as reach this recall.")
    ] = None,
    method: Annotated[str, Option(metavar="NAME", help="Such as the paper's, goblin.")] = "auto",
    weights: Annotated[Path | None, file_option("A mixer from 'graphgoblin train'.")] = None,
    balanced: Annotated[
        bool, Option("--balanced", help="Predict as if all classes were equally common.")
    ] = False,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same result.")] = 0,
    effort: Annotated[str, Option(metavar="LEVEL", help="fast, default or thorough.")] = "default",
    threads: Annotated[int | None, Option(metavar="N", help="Default: one for each core.")] = None,
    memory: Annotated[
        str | None, Option(metavar="SIZE", help="A limit, such as 8GiB. Default: what is free.")
    ] = None,
    device: Annotated[str, Option(metavar="NAME", help="cpu, or cuda for a GPU.")] = "cpu",
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Spread the graph over a Dask cluster.")
    ] = None,
) -> None:
    """Only its signature is used."""


def with_inputs(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` the shared flags, which it receives as its `**inputs`."""
    shared, own = signature(_inputs), signature(command).parameters.values()
    flags = [flag for flag in own if flag.kind is Parameter.KEYWORD_ONLY]

    @wraps(command)
    def run(*, scheduler: str | None, key: list[str] | None, **inputs: Any) -> None:
        if key:
            inputs["graph"] = _tables(inputs["graph"], key)
        if columns := inputs["coordinates"]:
            inputs["coordinates"] = [name.strip() for each in columns for name in each.split(",")]
        with nullcontext() if scheduler is None else _client(scheduler) as client:
            command(client=client, **inputs)

    run.__signature__ = shared.replace(parameters=[*shared.parameters.values(), *flags])  # type: ignore[attr-defined]
    run.__annotations__ = command.__annotations__ | _inputs.__annotations__
    return run


@contextmanager
def running(logged: bool = True) -> Iterator[list[str]]:
    """Show progress. The list gains the body's warnings as it ends, for the command to print."""
    sentences: list[str] = []
    with showing_progress(logged), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield sentences
    sentences += [str(each.message) for each in caught if each.category is UserWarning]


def check_outputs(
    outputs: list[tuple[Path | None, tuple[str, ...]]], inputs: dict[str, Any]
) -> None:
    """Refuse a bad name for an output before any work starts: (path, its endings)."""
    from graphgoblin.api.options import input_paths
    from graphgoblin.runtime import drafts

    named = [(path, endings) for path, endings in outputs if path is not None]
    drafts.check_outputs(named, input_paths(inputs))


def _tables(text: str | None, keys: list[str]) -> Any:
    """GRAPH with its keys. Without any, the reader tells related tables from a graph."""
    if text is None:
        raise InputError("--key joins tables. Give their folder, workbook or database as GRAPH.")
    pairs = [[end.strip() for end in key.split("=")] for key in keys]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError("Write a key as FROM=TO, such as --key orders.customer_id=customers.id.")
    return gg.Tables(text, dict(pairs))


def _client(address: str) -> Any:
    require("--scheduler", "Dask", "dask", "distributed")
    from distributed import Client

    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at '{address}': {error}. "
            "Give the address that it printed, such as tcp://HOST:8786."
        ) from error


JsonFlag = Annotated[bool, Option("--json", help="Give the summary as JSON.")]
