"""Flags, made from `graphgoblin.options`. In Python, `--scheduler` is `client`."""

import gc
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import Field, fields
from functools import wraps
from importlib import import_module
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import graphgoblin as gg
from graphgoblin.errors import InputError
from graphgoblin.report.terminal import showing_progress
from graphgoblin.runtime.extra import require

Command = Callable[..., None]
# By what follows a flag. Anything else is text.
_TYPES: dict[str, Any] = {"": bool, "FILE": Path, "N": int, "K": int, "SHARE": float}


def file_option(help: str, *names: str) -> Any:
    return Option(*names, metavar="FILE", help=help)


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
    labels: Annotated[Path | None, file_option("A table of ids and known labels.")] = None,
    features: Annotated[
        Path | None, file_option("A table of ids and features, .npy, .zarr, or JSON of tokens.")
    ] = None,
    key: Annotated[
        list[str] | None,
        Option(metavar="FROM=TO", help="As orders.customer_id=customers.id. May be repeated."),
    ] = None,
    times: Annotated[
        list[str] | None,
        Option(metavar="TABLE=COLUMN", help="What dates a table's rows. May be repeated."),
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Spread the graph over a Dask cluster.")
    ] = None,
) -> None:
    """The flags that differ from their keywords. Only its signature is used."""


def with_flags(*calls: Any) -> Callable[[Command], Command]:
    """Give a command the flags of some calls. Its `**inputs` are those not left at a default."""
    declared = {
        each.name: each
        for call in calls
        for each in fields(call)
        if each.metadata.get("value") is not None
    }
    graph, *special = signature(_inputs).parameters.values()
    shared = [graph, *map(_flag, declared.values()), *special]
    defaults = {each.name: each.default for each in shared[1:]}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(
            *, scheduler: str | None, key: list[str] | None, times: list[str] | None, **values: Any
        ) -> None:
            inputs = {
                name: value
                for name, value in values.items()
                if name not in defaults or value not in (defaults[name], [])
            }
            if key or times:
                inputs["graph"] = _tables(inputs["graph"], key or [], times or [])
            if columns := inputs.get("coordinates"):
                inputs["coordinates"] = [
                    name.strip() for each in columns for name in each.split(",")
                ]
            with nullcontext() if scheduler is None else _client(scheduler) as client:
                command(client=client, **inputs)

        own = signature(command).parameters.values()
        flags = shared + [each for each in own if each.kind is Parameter.KEYWORD_ONLY]
        run.__signature__ = Signature(flags)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in flags}
        return run

    return decorate


def _flag(option: Field[Any]) -> Parameter:
    """A field of `graphgoblin.options`, as Typer wants it."""
    help, value, spelling = (option.metadata[key] for key in ("help", "value", "flag"))
    kind, default = _TYPES.get(value, str), option.default
    if value.endswith("..."):
        kind, default, help = list[str], None, f"{help} May be repeated."
    if default is False:  # It needs no --no-NAME.
        spelling = spelling or f"--{option.name.replace('_', '-')}"
    flag = Option(*filter(None, [spelling]), metavar=value.rstrip(".") or None, help=help)
    annotation = Annotated[kind | None, flag]  # type: ignore[valid-type]
    return Parameter(option.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


@contextmanager
def running(logged: bool = True) -> Iterator[list[str]]:
    """Show progress. The list gains the body's warnings as it ends, for the command to print."""
    _import_the_library()
    sentences: list[str] = []
    with showing_progress(logged), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield sentences
    # The text itself is kept, as it knows its kind.
    sentences += [each.message.args[0] for each in caught if type(each.message) is UserWarning]


def _import_the_library() -> None:
    """It makes half a million objects that live to the end, which the collector need never walk."""
    if "graphgoblin.api" not in sys.modules:
        gc.disable()
        try:
            import_module("graphgoblin.api")
            gc.freeze()
        finally:
            gc.enable()


def check_outputs(
    outputs: list[tuple[Path | None, tuple[str, ...]]], inputs: dict[str, Any]
) -> None:
    """Refuse a bad name for an output before any work starts: (path, its endings)."""
    from graphgoblin.api.options import input_paths
    from graphgoblin.runtime import drafts

    named = [(path, endings) for path, endings in outputs if path is not None]
    sources = map(inputs.get, ("graph", "labels", "features", "nodes", "weights", "model"))
    drafts.check_outputs(named, input_paths(*sources))


def _tables(text: str | None, keys: list[str], times: list[str]) -> Any:
    """GRAPH with its keys. Without any, the reader tells related tables from a graph."""
    if text is None:
        flag = "--key joins" if keys else "--times dates"
        raise InputError(f"{flag} tables. Give their folder, workbook or database as GRAPH.")
    pairs = [[end.strip() for end in key.split("=")] for key in keys]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError("Write a key as FROM=TO, such as --key orders.customer_id=customers.id.")
    dating = [[end.strip() for end in each.split("=" if "=" in each else ".", 1)] for each in times]
    if any(len(pair) != 2 for pair in dating):
        raise InputError("Write what dates a table as TABLE=COLUMN: --times orders=placed_at.")
    return gg.Tables(text, dict(pairs), dict(dating))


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
VerboseFlag = Annotated[
    bool, Option("--verbose", "-v", help="Print the whole summary, not one screen of it.")
]
