"""Where `predict`, `forecast` and `links` put their table of answers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from graphgoblin.cli.inputs import check_outputs

OutputFlag = Annotated[
    str | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        help="A .csv, .xlsx, .parquet or .jsonl file, or a database. Default: print CSV.",
    ),
]
JoinedFlag = Annotated[
    bool, Option("--joined", help="Give your own table, with the answers beside its columns.")
]
TableFlag = Annotated[
    str | None, Option(metavar="NAME", help="The table to write, if the output is a database.")
]
ReplaceFlag = Annotated[
    bool, Option("--replace", help="Replace that table, unless it is an input.")
]


@dataclass(frozen=True)
class Placement:
    path: str | None
    joined: bool
    table: str | None
    replace: bool
    neutralise: bool

    def check(
        self, inputs: dict[str, Any], report: Path | None, model: Path | None, *tables: Path | None
    ) -> None:
        """Refuse a bad place for this or any other output, before any work starts."""
        from graphgoblin.io.related.saving import Destination
        from graphgoblin.io.writing import TABLE_ENDINGS
        from graphgoblin.report.page import PAGE_ENDINGS

        if database := Destination.of(self.path, self.table, self.replace):
            database.check()
        file = Path(self.path).expanduser() if self.path and not database else None
        outputs = [(each, TABLE_ENDINGS) for each in (file, *tables)]
        kept = model, (model.suffix.lower() if model else "",)
        check_outputs([*outputs, (report, PAGE_ENDINGS), kept], inputs)

    def printed(self, result: Any, **columns: Any) -> Any:
        """The table, if it has no other place to go."""
        make = result.joined if self.joined else result.to_frame
        return None if self.path else make(library="polars", **columns)

    def save(self, result: Any, *files: Path | None, **options: Any) -> None:
        """With the other `files` that those options of `result.save` name, if there are any."""
        if self.path or any(files):
            own = {"table": self.table, "replace": self.replace, "neutralise": self.neutralise}
            result.save(self.path, joined=self.joined, **own, **options)
