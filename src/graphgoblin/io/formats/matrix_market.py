"""Matrix Market, also as the Network Repository has it: without a banner or a line of sizes."""

import io
import re

import numpy as np

from graphgoblin.errors import InputError
from graphgoblin.io.formats.file import File
from graphgoblin.io.limits import check_size
from graphgoblin.io.matrices import Arrays

_TOP = re.compile(r"\s*(?:%+ ?MatrixMarket +(.*)\n)?(?:\s*[%#].*\n)*\s*", re.IGNORECASE)


def read(file: File) -> Arrays:
    from scipy.io import mmread

    text = file.text()
    top = _TOP.match(text)
    assert top is not None
    banner, body = (top[1] or "").lower().strip(), text[top.end() :].rstrip().replace(",", " ")
    if not body:
        raise ValueError("it is empty")
    first, second, *_ = (line.split() for line in [*body.split("\n", 2)[:2], ""])
    if "array" not in banner and not _is_sizes(first, second, body, bool(banner)):
        body, second = f"{_sizes(body, file)}\n{body}", first
    sizes = list(map(int, body.partition("\n")[0].split()))
    check_size(file.name, sizes[2] if len(sizes) > 2 else sizes[0] * sizes[1], "edges")
    symmetry = banner.split()[-1] if banner else "general"
    if "array" not in banner and "complex" not in banner:
        banner = f"matrix coordinate {'real' if len(second) > 2 else 'pattern'} {symmetry}"
    matrix = mmread(io.BytesIO(f"%%MatrixMarket {banner}\n{body}\n".encode()), spmatrix=False)
    if not top[1] and file.role == "edge" and sizes[0] == sizes[1] and not file.options.directed:
        matrix = matrix.maximum(matrix.T)  # As in a table, edges have no direction unless told.
    return Arrays(file.name, {"matrix": matrix}, first=1)


def _is_sizes(first: list[str], second: list[str], body: str, banner: bool) -> bool:
    """Whether the first line gives rows, columns and entries, rather than an entry."""
    if len(first) != 3 or not all(map(str.isdecimal, first)):
        return False
    if any(int(one) > int(size) for one, size in zip(second, first[:2], strict=False)):
        return False
    return banner or len(second) == 2 or int(first[2]) == len(re.findall(r"\n *\d", body))


def _sizes(body: str, file: File) -> str:
    ends = np.loadtxt(io.StringIO(body), np.int64, usecols=(0, 1), ndmin=2)
    if ends.min() < 1:
        raise InputError(
            f"{file.name} has a row or column 0, but Matrix Market counts from 1. "
            "If it is a list of edges, say --format csv (format='csv' in Python)."
        )
    file.log.notes.append(f"{file.name} has no line of sizes, so its largest number is its size.")
    return f"{ends.max()} {ends.max()} {len(ends)}"
