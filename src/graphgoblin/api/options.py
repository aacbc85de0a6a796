"""The checks of options: from what users may type to a `Request` and `Settings`."""

import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

from graphgoblin.auto.budget import EFFORTS
from graphgoblin.errors import InputError
from graphgoblin.inference import Settings
from graphgoblin.io import Tables, as_tables
from graphgoblin.methods.hardware import gpu
from graphgoblin.operators.custom import OperatorFamily
from graphgoblin.options import AnswerOptions
from graphgoblin.targets import Ranking

_SIZE = re.compile(r"(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?b)?|b)?")
_SMALLEST_MEMORY = 1 << 10


@dataclass(frozen=True, kw_only=True)
class Request(AnswerOptions):
    """What to make of the predictions, checked."""

    def __post_init__(self) -> None:
        for name in ("coverage", "precision", "recall"):
            if (share := getattr(self, name)) is None:
                continue
            whole = name != "coverage" and share == 1
            if not (isinstance(share, Real) and (0 < float(share) < 1 or whole)):
                raise InputError(
                    f"{name.title()} lies between 0 and 1: give 0.9 for 90%, not {share!r}."
                )
            object.__setattr__(self, name, float(share))
        if self.precision and self.recall:
            raise InputError("One cut cannot meet both a precision and a recall. Ask for one.")
        if self.top is not None and not (isinstance(self.top, Integral) and self.top > 0):
            raise InputError(f"The top is a number of nodes, 1 or more, not {self.top!r}.")

    def applied_to(self, ranking: Ranking) -> Ranking:
        """What is not asked for stays as it was."""
        if self.precision or self.recall:
            ranking = replace(ranking, precision=self.precision, recall=self.recall)
        return replace(ranking, top=int(self.top)) if self.top else ranking


def checked_settings(call: Any) -> Settings:
    """Those that `call` has. One other than the seed that is None keeps its default."""
    given = {
        name: check(value)
        for name, check in _CHECKS.items()
        if (value := getattr(call, name, getattr(Settings, name))) is not None or name == "seed"
    }
    settings = Settings(**given)
    if settings.client is not None and settings.device != "cpu":
        raise InputError("A cluster's workers use their CPUs. Leave the device or the cluster out.")
    return settings


def input_paths(*sources: Any) -> list[Path]:
    """The files among a call's arguments, or behind them, which no output may replace."""
    given = [as_tables(each) if isinstance(each, Mapping) else each for each in sources]
    for tables in [each for each in given if isinstance(each, Tables)]:
        given += tables.source.values() if isinstance(tables.source, Mapping) else [tables.source]
    names = [os.path.expanduser(name) for name in given if isinstance(name, str | PathLike)]  # noqa: PTH111
    # Unlike those of Path, these tests take any text, such as a URL or a column's name.
    paths = [Path(name).absolute() for name in names if os.path.exists(name)]  # noqa: PTH110
    return paths + [file for path in paths if path.is_dir() for file in path.iterdir()]


def _seed(seed: Any) -> int:
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed must be a whole number, 0 or more, not {seed!r}.")
    return int(seed)


def _weights(weights: Any) -> Path:
    if not isinstance(weights, str | PathLike):
        raise InputError(
            "`weights` is the path of a file from `graphgoblin train`. "
            "To name a column of edge weights, use `weight`."
        )
    return Path(weights).expanduser()


def _effort(effort: Any) -> str:
    if (name := str(effort).lower()) not in EFFORTS:
        raise InputError(f"There is no effort {effort!r}. Choose from: {', '.join(EFFORTS)}.")
    return name


def _operators(operators: Any) -> tuple[OperatorFamily, ...]:
    families = tuple(operators) if isinstance(operators, Iterable) else (operators,)
    if not all(isinstance(family, OperatorFamily) for family in families):
        raise InputError(
            "`operators` is a list of `OperatorFamily(name, apply, parameters)`. Wrap each in one."
        )
    if len({family.name for family in families}) < len(families):
        raise InputError("Two of the `operators` have the same name. Give each its own.")
    return families


def _threads(threads: Any) -> int:
    if not isinstance(threads, Integral) or threads < 1:
        raise InputError(
            f"The number of threads is a whole number, 1 or more, not {threads!r}. "
            "To use every core, leave it out."
        )
    return int(threads)


def _memory(memory: Any) -> int:
    """In bytes. GB are powers of 1000; GiB and G of 1024."""
    size = float(memory) if isinstance(memory, Real) else math.nan
    if isinstance(memory, str) and (match := _SIZE.fullmatch(memory.strip().lower())):
        number, prefix, unit = match.groups()
        size = float(number) * (1000 if unit == "b" else 1024) ** " kmgt".index(prefix or " ")
    # A small bare number was surely meant as gigabytes.
    if not _SMALLEST_MEMORY <= size < math.inf:
        raise InputError(f"Cannot use {memory!r} as a memory limit. Give a size such as '8GiB'.")
    return int(size)


def _device(device: Any) -> str:
    name = str(device).lower()
    if not re.fullmatch(r"cpu|cuda(:[0-9]+)?", name):
        raise InputError(f"There is no device {device!r}. Choose from: cpu, cuda, cuda:N.")
    if name != "cpu":
        gpu(name)  # If it is missing, say so before the input is read.
    return name


def _client(client: Any) -> Any:
    distributed = sys.modules.get("distributed")
    if not (distributed and isinstance(client, distributed.Client)) or client.asynchronous:
        raise InputError(
            f"`client` is a synchronous Dask client, not {type(client).__name__!r}. "
            "Give `distributed.Client(address)` or `cluster.get_client()`."
        )
    if client.status != "running":
        raise InputError(f"The Dask client is {client.status}. Connect a new one.")
    return client


_CHECKS: dict[str, Callable[[Any], Any]] = {
    "seed": _seed,
    "weights": _weights,
    "balanced": bool,
    "effort": _effort,
    "operators": _operators,
    "threads": _threads,
    "memory": _memory,
    "device": _device,
    "client": _client,
}
