"""Delimited text to a grid of cells, all text. `header` finds the table in the grid."""

import csv
import re
from collections import Counter
from itertools import islice

import polars as pl

from graphgoblin.encoders.parsing import is_number
from graphgoblin.errors import InputError
from graphgoblin.io import names
from graphgoblin.io.limits import check_memory
from graphgoblin.io.log import Log, counted, shown

_SAMPLE = 200
"""The separator and the width are found from this many lines."""
_PLAIN_COMMENT = re.compile(r"[#%]([ #%]|$)|// ")


def read_cells(text: str, name: str, log: Log) -> pl.DataFrame:
    text = re.sub(r"\Asep=.\n", "", text)  # A hint for Excel.
    # networkx.write_edgelist ends each line with the edge's attributes.
    if re.match(r"\S+ \S+ \{.*\}$", text, re.MULTILINE):
        text = re.sub(r" \{(?:.*'weight':( [^,}]+))?.*\}$", _weight, text, flags=re.MULTILINE)
    lines = _first_lines(text)
    if not lines:
        raise InputError(f"{name} is empty. Check that it is the right file.")
    separator, width = _dialect(lines)
    if separator == " " and any(gap in text for gap in ("  ", "\t", " \n", "\n ")):
        text = re.sub(r"^ | $", "", re.sub(r"[ \t]+", " ", text), flags=re.MULTILINE)
    if text.startswith(("#", "%", "//")) or _has(text, "\n#", "\n%", "\n//"):
        text = _without_comments(text, separator, width, name, log)
    if separator != " " and _has(text, f'{separator} "'):
        text = re.sub(f'(?<=[{separator}]) +"(?!")', '"', text)
    return _parse(_from_first_row(text, separator, width, name, log), separator, name)


def stripped(cells: pl.DataFrame) -> pl.DataFrame:
    """Without the spaces around each cell, and with gaps for empty cells."""
    return cells.select(pl.all().str.strip_chars().replace("", None))


def _has(text: str, *marks: str) -> bool:
    # One character is found many times faster than two.
    return any(mark[-1] in text and mark in text for mark in marks)


def _weight(found: re.Match[str]) -> str:
    return re.sub(r"np\.\w+\(|\)", "", found[1] or " 1")


def _first_lines(text: str) -> list[str]:
    lines = (found[0] for found in re.finditer(r".+", text[: 2**22]))
    rows = (line for line in lines if line.strip() and not _PLAIN_COMMENT.match(line))
    return list(islice(rows, _SAMPLE))


def _fields(line: str, separator: str) -> list[str]:
    if separator == " ":
        if '"' not in line:
            return line.split()
        line = " ".join(line.split())
    if '"' not in line:
        return line.split(separator)
    line = line[: csv.field_size_limit()]
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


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


def _is_header(fields: list[str]) -> bool:
    return sum(names.plain(field) in names.KNOWN for field in fields) > 1


def _without_comments(text: str, separator: str, width: int, name: str, log: Log) -> str:
    """A line such as "#python,#data" is a row, unless the ids are numbers."""
    starts = [_fields(line, separator)[0] for line in _first_lines(text)[1:]]
    unmarked = [start for start in starts if not start.startswith(("#", "%"))]
    numbered = bool(unmarked) and all(map(is_number, unmarked))
    doubtful, skipped = [], []

    def kept(found: re.Match[str]) -> str:
        line, bare = found[0], found[0].lstrip("#%/ ")
        if line.startswith('"'):
            return line
        fields = _fields(bare, separator)
        if len(fields) == width and _is_header(fields):
            return bare
        if len(fields) != width or numbered or _PLAIN_COMMENT.match(line):
            skipped.append(line)
            return ""
        doubtful.append(line)
        return line

    quoted = f'(?<![^{separator}\\n])"[^"]*(?:""[^"]*)*"'
    text = re.sub(f"^(?:[#%]|// ).*|{quoted}", kept, text, flags=re.MULTILINE)
    if skipped:
        count = counted(len(skipped), "comment line")
        log.notes.append(f"Skipped {count} in {name}, such as {shown(skipped[-1])}.")
    if doubtful and len(unmarked) > len(starts) / 2:
        log.warnings.append(
            f"The line {shown(doubtful[0])} of {name} was read as a row. "
            "If it is a comment, put a space after its first character."
        )
    return text


def _from_first_row(text: str, separator: str, width: int, name: str, log: Log) -> str:
    """Deal with first lines whose width no other line has."""
    lines = _first_lines(text)
    rows = [_fields(line, separator) for line in lines]
    widths = Counter([width, *map(len, rows)])
    start = next((place for place, row in enumerate(rows) if widths[len(row)] > 1), 0)
    if start == 0 or any(is_number(row[0]) for row in rows[:start]):
        return text
    if start == 1 and len(rows[0]) == width - 1 > 1 and lines[0].endswith('"'):
        return separator + text.lstrip()  # R writes no name for the column of row names.
    # The words of a title would pass for fields. Other titles are left to `header`.
    if separator == " " and not _is_header(rows[start - 1]):
        log.notes.append(f"Skipped the title {shown(lines[0])} of {name}.")
        return text[text.index("\n" + lines[start]) + 1 :]
    return text


def _parse(text: str, separator: str, name: str) -> pl.DataFrame:
    width = max((line.count(separator) for line in _first_lines(text)), default=0) + 1
    # Two copies of the text, and 16 bytes for each cell.
    needed = 2 * len(text) + 16 * width * text.count("\n")
    check_memory(f"Reading {name}", needed, "Save it as Parquet")
    quoted = text.startswith('"') or _has(text, f'{separator}"', '\n"')
    try:
        # Polars takes the width from the first line, so that is an empty row.
        cells = pl.read_csv(
            (separator * width + "\n").encode() + text.encode(),
            has_header=False,
            separator=separator,
            quote_char='"' if quoted else None,
            infer_schema=False,
        )[1:]
    except pl.exceptions.ComputeError as error:
        lines = text.split("\n")
        bad = (line for line in lines if line.count('"') % 2 or line.count(separator) > width)
        raise InputError(
            f"In {name}, the line {shown(next(bad, ''))} has a stray quote or too many fields. "
            f"Put values that hold {separator!r} in quotes, and double any quote in them."
        ) from error
    padded = any(mark != separator and mark in text for mark in ' \t\xa0"')
    return stripped(cells) if padded else cells
