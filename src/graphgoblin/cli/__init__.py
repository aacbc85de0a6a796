"""The `graphgoblin` command. Each subcommand imports what it needs, so `--help` is instant."""

import sys

from typer import Typer

from graphgoblin.cli.bench import bench
from graphgoblin.cli.train import train
from graphgoblin.errors import InputError

app = Typer(
    help="Label the nodes of a graph, with nothing to train or tune.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (bench, train):
    app.command()(command)


def main() -> None:
    try:
        app(prog_name="graphgoblin")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
