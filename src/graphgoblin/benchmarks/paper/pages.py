"""The folder that `reproduce` leaves: a page of Markdown, each table as CSV, and the figures."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import product
from math import isnan
from pathlib import Path

import polars as pl

from graphgoblin.benchmarks.paper.runs import Outcomes
from graphgoblin.benchmarks.paper.tables import PrintedTable, Row, tables
from graphgoblin.io.writing import neutralised
from graphgoblin.runtime.drafts import write_together

PAGE, RUNS = "results.md", "runs.jsonl"


def write(outcomes: Outcomes, folder: Path) -> str:
    """Write the files together, and return the page's text."""
    made = tables(outcomes)
    writers: dict[Path, Callable[[Path], object]] = {
        folder / f"{name}.csv": partial(_write_csv, table) for name, table in made.items()
    }
    if find_spec("matplotlib"):
        from graphgoblin.benchmarks.paper.figures import FIGURES, draw

        for name, ending in product(made.keys() & FIGURES, ["svg", "png"]):
            writers[folder / f"{name}.{ending}"] = partial(draw, name, made[name])
    parts = ["# The paper's experiments", *_notes(outcomes)]
    for name, table in made.items():
        parts += [f"## {table.title}", table.caption, "\n".join(_markdown(table.rows))]
        if folder / f"{name}.svg" in writers:
            parts.append(f"![{table.title}]({name}.svg)")
    page = "\n\n".join(parts) + "\n"
    write_together(writers | {folder / PAGE: lambda path: path.write_text(page, "utf-8")})
    return page


def _notes(outcomes: Outcomes) -> Iterator[str]:
    seeds = ", ".join(f"{method} {count}" for method, count in outcomes.plan.seeds.items())
    yield f"Seeds: {seeds}. Every run is in {RUNS}."
    if outcomes.missing:
        yield f"Runs still to make, for the empty cells: {outcomes.missing:,}."
    if outcomes.foreign:
        yield (
            f"Runs made by another version of the code: {outcomes.foreign:,}. "
            "To make them again, name a new folder with --output."
        )
    if not find_spec("matplotlib"):
        yield 'For the figures, run `pip install ".[figures]"` in a checkout, and then this again.'


def _markdown(rows: list[Row]) -> Iterator[str]:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    headings = [heading for heading in rows[0] if not heading.endswith(" ±")]
    yield line(headings)
    yield line("---" if isinstance(rows[0][heading], str) else "--:" for heading in headings)
    for row in rows:
        pairs = ((row[heading], row.get(f"{heading} ±", "")) for heading in headings)
        yield line(" ± ".join(filter(None, map(_cell, pair))) for pair in pairs)


def _cell(value: str | float) -> str:
    if isinstance(value, float):
        return "" if isnan(value) else f"{value:z.2f}"
    return re.sub(r"[\\|<\[*`]", r"\\\g<0>", str(value))


def _write_csv(table: PrintedTable, path: Path) -> None:
    frame = pl.DataFrame(table.rows, infer_schema_length=None).fill_nan(None)
    neutralised(frame, path)[0].write_csv(path, float_precision=4)
