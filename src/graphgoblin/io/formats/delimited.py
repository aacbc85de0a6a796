"""Delimited text to a grid of cells, all text. `header` finds the table in the grid."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import polars as pl

from graphgoblin.caveats import Concern
from graphgoblin.encoders.parsing import GAPS, is_number
from graphgoblin.errors import InputError
from graphgoblin.io import files, names
from graphgoblin.io.formats.file import File
from graphgoblin.io.limits import check_memory
from graphgoblin.io.table import InputTable
from graphgoblin.wording import counted, option, shown

_SAMPLE = 200
"""The separator and the width are found from this many rows."""
_SEPARATORS = "\t;|,"
"""Where two fit, the first is the separator: the others are commoner inside values."""
_SPELLED = {"\\t": "\t", "tab": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_COMMENT = re.compile(r"[#%]([ #%]|$)|// ")
"""The start of a line that is surely a comment, unlike the row "#python,#data"."""
_QUOTED = re.compile(r'(?<![^\t;|, \n])"[^"]*(?:""[^"]*)*"(?![^\t;|, \n])')
_ROW = re.compile(f'[#%] .*|(?:[^\\n"]+|{_QUOTED.pattern}|")+')
_DICTIONARY = re.compile(r"(?<=[\t;|, ])\{('.*)?\}(?=[\t;|, ]*$)", re.MULTILINE)
"""networkx.write_edgelist ends each line with the edge's attributes, and does not quote them."""


def read(file: File) -> InputTable:
    return parse(file.text(), file)


def parse(text: str, file: File) -> InputTable:
    # SNAP begins its files so.
    directed = True if re.match(r"# Directed graph\b", text) else None
    if text.startswith("```"):  # As it is copied from a page of Markdown.
        text = text.partition("\n")[2].rstrip().removesuffix("```")
    text, separator = _with_separator(text, file)
    if file.role == "edge" and _DICTIONARY.search(text, 0, 4096):
        text = _DICTIONARY.sub(lambda found: '"' + found[0].replace('"', '""') + '"', text)
    if separator == " " and _has(text, "  ", "\t", " \n", "\n "):
        text = _single_spaced(text)
    elif separator != " " and _has(text, f'{separator} "'):
        text = re.sub(f'(?<=[{separator}]) +"(?!")', '"', text)
    text = _without_comments(text, separator, file)
    cells = _cells(_from_first_row(text, separator, file), separator, file)
    return InputTable(file.name, cells, "cells", directed, separator)


def stripped(cells: pl.DataFrame) -> pl.DataFrame:
    """The cells without the spaces around them, and with gaps for empty ones."""
    return cells.select(pl.all().str.strip_chars().replace("", None))


def _has(text: str, *marks: str) -> bool:
    # One character is found many times faster than two.
    return any(mark[-1] in text and mark in text for mark in marks)


def _single_spaced(text: str) -> str:
    spaced = pl.Series([text]).str.replace_all(r"[ \t]{2,}|\t", " ")
    return str(spaced.str.replace_all(r"(?m)^ | $", "").item())


def _first_lines(text: str, file: File) -> list[str]:
    """A sample of the rows. A quoted value may hold separators, so only its letters are kept."""
    lines = (found[0] for found in _ROW.finditer(text, 0, 2**22))
    rows = [
        _QUOTED.sub(lambda found: re.sub(r"\W", "", found[0][:50]) or "_", line)
        for line in islice(filter(_is_row, lines), _SAMPLE)
    ]
    if not rows:
        raise InputError(f"{file.name} is empty. Check that it is the right file.")
    return rows


def _is_row(line: str) -> bool:
    return bool(line.strip()) and not _COMMENT.match(line.lstrip(" "))


def _with_separator(text: str, file: File) -> tuple[str, str]:
    """The text and its separator: the given one if the file has it, else one declared or found."""
    given = _SPELLED.get(file.options.separator or "", file.options.separator)
    if hint := re.match(r'"?sep=(.)"?.*\n', text):  # For Excel.
        text, given = text[hint.end() :], given or hint[1]
    if given and given in text[: 2**20]:
        return (text, given) if len(given.encode()) == 1 else (text.replace(given, "\x1f"), "\x1f")
    lines = [_DICTIONARY.sub("_", line) for line in _first_lines(text, file)]
    holding = {mark: sum(mark in line for line in lines) for mark in _SEPARATORS}
    marks = [mark for mark in _SEPARATORS if holding[mark] > len(lines) / 2]
    if len(marks) > 1:
        sniffer = csv.Sniffer()
        sniffer.preferred = list(_SEPARATORS)
        rows = [re.sub("[\"']", "", line) for line in lines if any(map(line.count, marks))]
        with suppress(csv.Error):  # The rows differ in width under every separator.
            return text, sniffer.sniff("\n".join(rows), "".join(marks)).delimiter
    # A file that is not of edges may have one column, with spaces in its values.
    alone = file.role != "edge" and files.ending(file.path) == ".csv" and " " not in lines[0]
    starts = {line.split()[0] for line in lines}
    alone |= file.role == "label" and 2 * len(starts) < len(lines) and not is_number(min(starts))
    spaced = sum(len(line.split()) > 1 for line in lines) > 1.5 * max(holding.values())
    return text, " " if spaced and not (marks or alone) else max(holding, key=holding.__getitem__)


def _marked_lines(text: str) -> Iterator[tuple[int, int]]:
    """Where each line that begins like a comment starts and stops, outside quotes."""
    starts = [
        found.start()
        for mark in ("#", "%", "// ")
        if mark[0] in text
        for found in re.compile(f"{mark}(?<![^\n]{mark})").finditer(text, 0, text.rfind(mark) + 3)
    ]
    last, quoted = 0, False
    for start in sorted(starts):
        quoted ^= text.count('"', last, start) % 2 == 1
        last = start
        # Only a quote that opens a cell can hold a line end: not that of 5'10".
        if not (quoted and re.search(r'(^|[\n\t;|, ])"', text[max(start - 2**16, 0) : start])):
            last = text.find("\n", start) % (len(text) + 1)
            yield start, last


def _without_comments(text: str, separator: str, file: File) -> str:
    """Drop comment lines. A marked line stays if it names the columns or could be a row."""
    if not (marked := list(_marked_lines(text))):
        return text
    rows = [line.split(separator) for line in _first_lines(text, file)]
    width = Counter(map(len, rows[::-1])).most_common(1)[0][0]
    unmarked = [row[0] for row in rows[1:] if not row[0].startswith(("#", "%"))]
    numbered = bool(unmarked) and all(map(is_number, unmarked))
    first = re.search(r"^(?![#%]|// |\s*$)", text, re.MULTILINE)
    top = first.start() if first else 0
    pieces, skipped, doubtful, last = [], [], [], 0
    for start, stop in marked:
        line, bare = text[start:stop], text[start:stop].lstrip("#%/ ")
        if separator == " " or _COMMENT.match(line):
            cells = bare.split(separator)
        else:
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator))
        fits, sure, cell = len(cells) == width, _COMMENT.match(line), line.split(separator)[0]
        above = start < top <= stop + 1 and not any(map(is_number, cells))
        if fits and (
            _names_columns(cells, file) or (above and numbered and not sure and separator != " ")
        ):
            line = line if line[1:2] == separator != " " else bare
        elif cell.lower() in GAPS or (fits and separator != " " and re.fullmatch("##+", cell)):
            pass  # A spreadsheet's #N/A, or the #### of a narrow column.
        elif not fits or numbered or sure:
            skipped.append(line)
            line = ""
        elif start > top:
            doubtful.append(line)
        pieces += [text[last:start], line]
        last = stop
    if skipped:
        count = counted(len(skipped), "comment line")
        file.log.notes.append(f"Skipped {count} in {file.name}, such as {shown(skipped[-1])}.")
    if doubtful and len(unmarked) > len(rows) / 2:
        file.log.warn(
            Concern.LAYOUT,
            f"The line {shown(doubtful[0])} of {file.name} was read as a row. "
            "If it is a comment, put a space after its first character.",
            file.name,
        )
    return "".join([*pieces, text[last:]])


def _names_columns(cells: list[str], file: File) -> bool:
    known, given = names.known(file.options), set(names.given(file.options)) - names.KNOWN
    usual = sum(names.plain(cell) in known or names.is_id(cell) for cell in cells) > 1
    return usual or bool(given & set(cells)) or (len(cells) > 1 and names.are_twins(*cells[:2]))


def _from_first_row(text: str, separator: str, file: File) -> str:
    """Mend first rows whose width no other row has: R's short header, or a title."""
    rows = [line.split(separator) for line in _first_lines(text, file)]
    widths = Counter(map(len, rows))
    start = next((place for place, row in enumerate(rows) if widths[len(row)] > 1), 0)
    if start == 0:
        return text
    if start == 1 and len(widths) == 2 and _lacks_row_names(text.lstrip(), rows, file):
        file.log.notes.append(f"The header of {file.name} is one short, as R leaves out row names.")
        return separator + text.lstrip()
    # The words of a title would pass for cells. Other titles are left to `header`.
    below = {cell for row in rows[start:] for cell in row[:2]}
    titles = not any(is_number(row[0]) or set(row[:2]) <= below for row in rows[:start])
    if separator == " " and titles and not _names_columns(rows[start - 1], file):
        file.log.notes.append(f"Skipped the title {shown(' '.join(rows[0]))} of {file.name}.")
        return re.sub(r"\s*.+", "", text, count=start)
    return text


def _lacks_row_names(text: str, rows: list[list[str]], file: File) -> bool:
    """R's write.table gives the column of row names no place in the header."""
    header, *body = rows
    keys = [row[0] for row in body]
    if len(header) != len(body[0]) - 1 or len(set(keys)) < len(keys) or not body[0][-1]:
        return False
    if (text.startswith('"') and len(header) > 1) or header == keys:
        return True
    known = names.known(file.options)
    usual = all(re.fullmatch(r"V\d+", cell) for cell in header) or any(
        names.plain(cell) in known for cell in header
    )
    if file.role != "edge":
        return usual and (not names.is_id(header[0]) or keys[:3] == ["1", "2", "3"][: len(keys)])
    rising = all(map(str.isdecimal, keys)) and keys == sorted(keys, key=int)
    fractions = any("." in row[2] and is_number(row[2]) for row in body if len(row) > 2)
    return len(header) > 1 and rising and not fractions and (usual or keys[0] == "1")


def _cells(text: str, separator: str, file: File) -> pl.DataFrame:
    width = max(line.count(separator) for line in _first_lines(text, file)) + 1
    # Two copies of the text, and 16 bytes for each cell.
    needed = 2 * len(text) + 16 * width * text.count("\n")
    check_memory(f"Reading {file.name}", needed, "Save it as Parquet")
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
        hint = " If it is an adjacency list, say --format adjlist." if file.role == "edge" else ""
        raise InputError(
            f"In {file.name}, the line {shown(next(bad, ''))} has a stray quote or too many "
            f"fields. Put values that hold {separator!r} in quotes, and double any quote in them, "
            f"or name another separator with {option('separator')}.{hint}"
        ) from error
    cells = cells if cells[:, -1].count() else cells[:, :-1]
    padded = any(mark != separator and mark in text for mark in ' \t\xa0"')
    return stripped(cells) if padded else cells
