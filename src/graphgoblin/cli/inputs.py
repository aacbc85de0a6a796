"""The flags that `predict` and `evaluate` share. Each is a keyword of the same name in Python."""

from collections.abc import Callable
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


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
        Path | None, file_option("A table of ids and features, .npy, or JSON of tokens.")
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
) -> None:
    """Only its signature is used."""


def with_inputs(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` the shared flags, which it receives as its `**inputs`."""
    shared, own = signature(_inputs), signature(command).parameters.values()
    flags = [flag for flag in own if flag.kind is Parameter.KEYWORD_ONLY]
    command.__signature__ = shared.replace(parameters=[*shared.parameters.values(), *flags])  # type: ignore[attr-defined]
    command.__annotations__ |= _inputs.__annotations__
    return command


JsonFlag = Annotated[bool, Option("--json", help="Give the summary as JSON.")]
