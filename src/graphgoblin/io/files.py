"""Opening a user's file, gzipped or not, and naming it when that fails."""

import gzip
import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from polars.exceptions import PanicException

from graphgoblin.errors import InputError
from graphgoblin.io.limits import LIMITS, check_memory, check_size
from graphgoblin.wording import option


def as_path(source: Any) -> Path | None:
    """The file that `source` names, or None if it is not a path."""
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(os.path.expanduser(source))  # noqa: PTH111, as Path's fails on an unknown user
    if not os.path.exists(path):  # noqa: PTH110, as Path's fails on a long name
        raise InputError(f"There is no file {os.fspath(source)}. Check its name and folder.")
    return path


def ending(path: Path) -> str:
    """The ending that gives the format: ".csv" for "Edges.CSV.gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a parser's complaint, which can be of any type, into one that names the file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (Exception, PanicException) as error:
        cause = str(error).strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__
        cause = f"an entry lacks {cause}" if isinstance(error, KeyError) else cause
        raise InputError(
            f"Cannot read {path.name}: {cause}. Check that the file is whole, and that the "
            f"ending of its name, or {option('format')}, gives its format."
        ) from error


def read_bytes(path: Path, unit: str = "bytes of text") -> bytes:
    check_size(path.name, path.stat().st_size, unit)
    content = io.BytesIO()
    with gzip.open(path) if is_gzipped(path) else path.open("rb") as file:
        while content.tell() <= LIMITS[unit][0] and (piece := file.read(2**24)):
            content.write(piece)
    check_size(path.name, content.tell(), unit)
    return content.getvalue()


def start(path: Path, encoding: str) -> str:
    """The beginning of the file's text, where a format declares itself."""
    with gzip.open(path) if is_gzipped(path) else path.open("rb") as file:
        first = file.read(2048)
    with suppress(LookupError):  # `read_text` tells of an unknown encoding.
        return re.sub(r"\r\n?", "\n", first.decode(encoding, "ignore")).removeprefix("\ufeff")
    return ""


def binary(path: Path) -> Path | io.BytesIO:
    """What to hand to the parser of a binary format."""
    check_size(path.name, path.stat().st_size, "bytes of arrays")
    return io.BytesIO(read_bytes(path)) if is_gzipped(path) else path


def read_text(path: Path, encoding: str, unit: str = "bytes of text") -> str:
    """The text, with line feeds for line ends and without a byte-order mark."""
    remedy = (
        f"Save it as UTF-8, or name the encoding of all the text files with {option('encoding')}, "
        "such as cp1252 or utf-16."
    )
    check_memory(f"Reading {path.name}", 2 * path.stat().st_size, "Save it as Parquet")
    try:
        text = io.TextIOWrapper(io.BytesIO(read_bytes(path, unit)), encoding).read()
    except (UnicodeError, LookupError) as error:
        raise InputError(f"Cannot read {path.name} as {encoding} text. {remedy}") from error
    if "\0" in text[:4]:
        raise InputError(f"{path.name} is binary, or is not {encoding} text. {remedy}")
    return text.removeprefix("\ufeff")


def names_file(text: str) -> bool:
    """Whether `text` is meant as a path, rather than as the name of a column."""
    usual = re.search(r"\.(csv|tsv|txt|gz|xlsx|parquet|json|npy)$", text, re.IGNORECASE)
    return os.path.isfile(text) or usual is not None  # noqa: PTH113
