"""Text and progress for a terminal, on which users' text must stay text."""

import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from graphgoblin.runtime.progress import listening

# Control characters but for the line break, and those that reorder the text around them.
_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SECONDS_BETWEEN_LINES = 5


def printable(text: str) -> str:
    """`text` with its control characters spelt out, as in \\x1b."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def aligned(rows: Sequence[Sequence[object]], left: int) -> list[str]:
    """The lines of a table whose first `left` columns are flush left, and the rest flush right."""
    cells = [[printable(str(cell)).replace("\n", "\\n") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    pads = [str.ljust if place < left else str.rjust for place in range(len(widths))]
    return [
        "  ".join(
            pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=True)
        ).rstrip()
        for row in cells
    ]


@contextmanager
def showing_progress(logged: bool = True) -> Iterator[None]:
    """Show stages on standard error: in place on a terminal, else now and then, if `logged`."""
    if not sys.stderr.isatty():
        start = last = time.monotonic()

        def log(stage: str) -> None:
            nonlocal last
            if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
                last = time.monotonic()
                print(f"{last - start:4.0f} s  {printable(stage)}", file=sys.stderr, flush=True)

        with listening(log, partial(print, file=sys.stderr)) if logged else listening(None):
            yield
        return

    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as display:
        line = display.add_task("starting", total=None)
        notice = partial(console.print, highlight=False)
        with listening(lambda stage: display.update(line, description=printable(stage)), notice):
            yield
