"""Delimited text to a grid of cells, all text. `header` finds the table in the grid."""

import csv
import re
from collections import Counter
from itertools import islice

import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.io import names
from graphgoblin.io.log import Log, shown
from graphgoblin.io.parsing import is_number

_SAMPLE = 200
_PLAIN_COMMENT = re.compile(r"[#%]([ #%]|$)|// ")


def read_cells(text: str, name: str, log: Log) -> pl.DataFrame:
    text = re.sub(r"\A\s*(sep=.\n)?", lambda found: found[0].rpartition("\n")[2], text, count=1)
    # networkx.write_edgelist ends each line with the edge's attributes.
    if re.match(r"\S+ \S+ \{.*\}$", text, re.MULTILINE):
        text = re.sub(r" \{(?:.*'weight':( [^,}]+))?.*\}$", _weight, text, flags=re.MULTILINE)
    lines = [line for line in _first_lines(text) if not _PLAIN_COMMENT.match(line)]
    if not lines:
        raise InputError(f"{name} is empty. Check that it is the right file.")
    separator, width = _dialect(lines)
    if separator == " " and any(gap in text for gap in ("  ", "\t", " \n", "\n ")):
        text = re.sub(r"^ | $", "", re.sub(r"[ \t]+", " ", text), flags=re.MULTILINE)
    if text.startswith(("#", "%", "//")) or any(mark in text for mark in ("\n#", "\n%", "\n//")):
        numbered = all(is_number(_fields(line, separator)[0].lstrip("#%")) for line in lines[1:])
        text = _without_comments(text, separator, width, numbered)
    if separator != " " and f'{separator} "' in text:
        text = re.sub(f'(?<=[{separator}]) +"(?!")', '"', text)
    return _parse(_from_first_row(text, separator, width, name, log), separator, width, name)


def _weight(found: re.Match[str]) -> str:
    return re.sub(r"np\.\w+\(|\)", "", found[1] or " 1")


def _first_lines(text: str) -> list[str]:
    return [found[0] for found in islice(re.finditer(r"[^\n]*\S[^\n]*", text[: 2**20]), _SAMPLE)]


def _fields(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(line.split())
    if '"' not in line:
        return line.split(separator)
    return next(
        csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True)
    )


def _dialect(lines: list[str]) -> tuple[str, int]:
    """The separator that gives the most lines the same number of fields, and that number."""

    def fit(separator: str) -> tuple[int, int]:
        widths = Counter(len(_fields(line, separator)) for line in lines)
        return max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, 1))

    fits = {separator: fit(separator) for separator in "\t;|, "}
    best = max("\t;|,", key=lambda separator: fits[separator][0])
    # Spaces are common inside values, so they separate only where nothing else comes close.
    best = " " if fits[" "][0] > 1.5 * fits[best][0] else best
    return best, fits[best][1]


def _without_comments(text: str, separator: str, width: int, numbered: bool) -> str:
    """A line such as "#python,#data" is a row, unless the ids are `numbered`."""

    def kept(found: re.Match[str]) -> str:
        line = found[0]
        if line.startswith('"'):
            return line
        bare = line.lstrip("#%/ ")
        fields = _fields(bare, separator)
        if len(fields) != width:
            return ""
        if sum(names.plain(field) in names.KNOWN for field in fields) > 1:
            return line if line[1] == separator != " " else bare  # A header.
        return "" if numbered or _PLAIN_COMMENT.match(line) else line

    quoted = f'(?<![^{separator}\\n])"[^"]*(?:""[^"]*)*"'
    return re.sub(f"^(?:[#%]|// ).*|{quoted}", kept, text, flags=re.MULTILINE)


def _from_first_row(text: str, separator: str, width: int, name: str, log: Log) -> str:
    """Skip titles that only have the wrong width because they hold the separator."""
    lines = _first_lines(text)
    rows = [_fields(line, separator) for line in lines]
    start = next((place for place, row in enumerate(rows) if len(row) == width), 0)
    above = rows[:start]
    if not above or any(is_number(row[0]) for row in above):
        return text
    if start == 1 and len(above[0]) == width - 1 > 1 and all(row[-1] for row in rows):
        if lines[0].lstrip().startswith('"'):
            return separator + text.lstrip()  # R writes no name for the column of row names.
    if separator == " " and any(len(row) > 1 for row in above):
        if sum(names.plain(field) in names.KNOWN for field in above[-1]) < 2:
            log.notes.append(f"Skipped the title {shown(lines[0])} of {name}.")
            return text[text.index("\n" + lines[start]) + 1 :]
    return text


def _parse(text: str, separator: str, width: int, name: str) -> pl.DataFrame:
    width = (
        max(len(_fields(line, separator)) for line in _first_lines(text) or [""])
        if separator != " "
        else width
    )
    quoted = text.startswith('"') or f'{separator}"' in text or '\n"' in text
    try:
        # The first line fixes the width, and it is an empty row, which is dropped later.
        cells = pl.read_csv(
            (separator * (width - 1) + "\n").encode() + text.encode(),
            has_header=False,
            separator=separator,
            quote_char='"' if quoted else None,
            infer_schema=False,
        )
    except pl.exceptions.ComputeError as error:
        lines = (
            line
            for line in text.split("\n")
            if line.count('"') % 2 or len(_fields(line, separator)) > width
        )
        raise InputError(
            f"In {name}, the line {shown(next(lines, ''))} has a stray quote or more than {width} "
            f"fields. Put values that hold {separator!r} in quotes, and double any quote in them."
        ) from error
    padded = any(mark != separator and mark in text for mark in ' \t\xa0"')
    return stripped(cells) if padded else cells


def stripped(cells: pl.DataFrame) -> pl.DataFrame:
    """Without the spaces around each cell, and with gaps for empty cells."""
    return cells.select(pl.all().str.strip_chars().replace("", None))
