"""Finished runs, kept as JSON Lines so that an interrupted benchmark can go on."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from graphgoblin.errors import InputError

_HEADER = json.dumps({"format": "graphgoblin bench", "version": 1}).encode() + b"\n"


@dataclass(frozen=True)
class Measurement:
    scored: int
    """The number of nodes that the next figures are taken on."""
    accuracy: float
    """For a job, the metric that it names."""
    estimate: float | None
    """The accuracy that the method expected, if it says."""
    calibration_error: float
    """For a job, 0."""
    seconds: float
    peak_bytes: int
    cpu_seconds: float = 0.0
    study: dict[str, Any] = field(default_factory=dict)
    """Further figures: the AUC of two classes, or what an experiment of the paper found out."""


class Results:
    """Results by the description of their run, which is anything that JSON can hold.

    With `any_code`, a result is found even if its "code" differs, so hours of runs outlast an edit.
    """

    def __init__(self, path: Path, *, any_code: bool = False) -> None:
        self._path, self._any_code = path, any_code
        self._results: dict[str, Measurement] = {}
        self._codes: dict[str, str] = {}
        with self._blaming(), path.open("a+b") as file:
            file.seek(0)
            content = file.read()
            if not content:
                file.write(_HEADER)
            elif not content.startswith(_HEADER):
                raise ValueError("it is not a results file of this version")
            *lines, unfinished = content.removeprefix(_HEADER).split(b"\n")
            for record in map(json.loads, lines):
                self._remember(record["run"], Measurement(**record["result"]))
            if unfinished:  # An interruption cut the last line short.
                file.truncate(len(content) - len(unfinished))

    def get(self, run: dict[str, Any]) -> Measurement | None:
        return self._results.get(self._key(run))

    def code(self, run: dict[str, Any]) -> str:
        """The fingerprint of the code that made the result which `get` gives."""
        return self._codes[self._key(run)]

    def add(self, run: dict[str, Any], result: Measurement) -> None:
        self._remember(run, result)
        with self._blaming(), self._path.open("ab") as file:
            file.write(json.dumps({"run": run, "result": asdict(result)}).encode() + b"\n")

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        try:
            yield
        except (OSError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"Cannot keep results in {self._path}: {error}. Name another place with --output."
            ) from None

    def _remember(self, run: dict[str, Any], result: Measurement) -> None:
        self._results[self._key(run)], self._codes[self._key(run)] = result, run["code"]

    def _key(self, run: dict[str, Any]) -> str:
        return json.dumps({**run, "code": None} if self._any_code else run, sort_keys=True)


def fingerprint(paths: Iterable[Path]) -> str:
    """A short hash of the files' contents."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]


def code_fingerprint() -> str:
    """A hash that any change to the package's source or weights changes."""
    files = sorted(Path(__file__).parents[1].rglob("*"))
    return fingerprint(path for path in files if path.suffix in {".py", ".safetensors"})
