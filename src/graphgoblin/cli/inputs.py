"""The flags that `predict` and `evaluate` share. In Python, `--scheduler` is `client`."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from graphgoblin.errors import InputError
from graphgoblin.runtime.extra import require


def file_option(help: str, *names: str) -> Any:
    return Option(*names, metavar="FILE", help=help)


def _column(help: str) -> Any:
    return Option(metavar="COLUMN", help=help)


def _inputs(
    graph: Annotated[
        Path,
        Argument(
            metavar="GRAPH", help="A table of edges, or GraphML, GML, GEXF, .mtx, .npz, .mat."
        ),
    ],
    *,
    nodes: Annotated[Path | None, file_option("A table of nodes: ids, features, labels.")] = None,
    labels: Annotated[Path | None, file_option("A table of ids and known labels.")] = None,
    features: Annotated[
        Path | None, file_option("A table of ids and features, .npy, .zarr, or JSON of tokens.")
    ] = None,
    id: Annotated[str | None, _column("Node ids. A COLUMN is a name, or 1, 2, ..., -1.")] = None,
    label: Annotated[str | None, _column("Known labels: a column or node attribute.")] = None,
    source: Annotated[str | None, _column("Where an edge starts.")] = None,
    target: Annotated[str | None, _column("Where an edge ends.")] = None,
    weight: Annotated[str | None, _column("Edge weights. Default: 'weight', if present.")] = None,
    ignore: Annotated[list[str], _column("Leave this column out. May be repeated.")] = [],  # noqa: B006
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
        str | None, Option(metavar="ADDRESS", help="Spread the features over a Dask cluster.")
    ] = None,
) -> None:
    """Only its signature is used."""


def with_inputs(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` the shared flags, which it receives as its `**inputs`."""
    shared, own = signature(_inputs), signature(command).parameters.values()
    flags = [flag for flag in own if flag.kind is Parameter.KEYWORD_ONLY]

    @wraps(command)
    def run(*, scheduler: str | None, **inputs: Any) -> None:
        with nullcontext() if scheduler is None else _client(scheduler) as client:
            command(client=client, **inputs)

    run.__signature__ = shared.replace(parameters=[*shared.parameters.values(), *flags])  # type: ignore[attr-defined]
    run.__annotations__ = command.__annotations__ | _inputs.__annotations__
    return run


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
