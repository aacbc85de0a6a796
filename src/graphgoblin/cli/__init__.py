"""The `graphgoblin` command. Each subcommand imports what it needs, so `--help` is instant."""

import sys
from io import TextIOWrapper
from typing import Annotated

from typer import Exit, Option, Typer

from graphgoblin.cli.bench import bench
from graphgoblin.cli.demo import demo
from graphgoblin.cli.evaluate import evaluate
from graphgoblin.cli.predict import predict
from graphgoblin.cli.range import range_
from graphgoblin.cli.reproduce import reproduce
from graphgoblin.cli.train import train
from graphgoblin.errors import InputError
from graphgoblin.report.terminal import printable
from graphgoblin.runtime.interrupts import ending_at_ctrl_c

app = Typer(
    help="Label the nodes of a graph, with nothing to train or tune.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (predict, evaluate, demo, range_, bench, reproduce, train):
    app.command(command.__name__.rstrip("_"))(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"graphgoblin {version('graphgoblin')}")
        raise Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Only its signature is used."""


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with ending_at_ctrl_c():
            app(prog_name="graphgoblin")
    except InputError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
