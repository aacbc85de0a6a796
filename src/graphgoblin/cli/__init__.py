"""The `graphgoblin` command. Each subcommand imports what it needs, so `--help` is instant."""

import errno
import os
import sys
from io import TextIOWrapper
from typing import Annotated

from typer import Exit, Option, Typer

from graphgoblin.cli.bench import bench
from graphgoblin.cli.demo import demo
from graphgoblin.cli.evaluate import evaluate
from graphgoblin.cli.fit import fit
from graphgoblin.cli.forecast import forecast
from graphgoblin.cli.links import links
from graphgoblin.cli.predict import predict
from graphgoblin.cli.range import range_
from graphgoblin.cli.reproduce import reproduce
from graphgoblin.cli.train import train
from graphgoblin.errors import InputError
from graphgoblin.report.terminal import printable

app = Typer(
    help="Predict, forecast and recommend from linked data, with nothing to train or tune.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (predict, forecast, links, fit, evaluate, demo, range_, bench, reproduce, train):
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
        try:
            app(prog_name="graphgoblin")
        finally:
            print(end="", flush=True)
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        # Python would try to write what is left once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        _fail(f"Cannot write the output: {error.strerror}. Make room, or send it elsewhere.")


def _fail(message: str) -> None:
    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(2)
