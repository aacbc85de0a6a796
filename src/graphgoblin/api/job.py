"""What `predict` and `evaluate` share: the options checked and the input read."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, fields
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

from graphgoblin import io, methods
from graphgoblin.errors import InputError
from graphgoblin.methods.inference import Settings
from graphgoblin.report.findings import Findings
from graphgoblin.runtime.progress import report


@dataclass(frozen=True, eq=False)
class Job:
    dataset: io.Dataset
    method: str
    settings: Settings
    coverage: float | None

    @classmethod
    def read(
        cls,
        graph: Any,
        labels: Any,
        features: Any,
        method: str,
        coverage: float | None = None,
        **options: Any,
    ) -> "Job":
        """Each of `options` is a field of `Settings` or of `ReadOptions`."""
        reading, running = (
            [field.name for field in fields(kind)] for kind in (io.ReadOptions, Settings)
        )
        if unknown := options.keys() - {*reading, *running}:
            raise TypeError(
                f"There is no option '{min(unknown)}'. Choose from: {', '.join(running + reading)}."
            )
        if options.get("weights") is not None:
            options["weights"] = _weights_path(options["weights"])
        settings = Settings(**{name: options.pop(name) for name in running if name in options})
        if not isinstance(settings.seed, Integral) or settings.seed < 0:
            raise InputError(f"The seed must be a whole number, 0 or more, not {settings.seed!r}.")
        if coverage is not None and not (isinstance(coverage, Real) and 0 < coverage < 1):
            raise InputError(f"Coverage lies between 0 and 1: give 0.9 for 90%, not {coverage!r}.")
        report("reading the input")
        dataset = io.load(graph, labels, features, options=io.ReadOptions(**options))
        return cls(dataset, method, settings, coverage and float(coverage))

    def run(self) -> Findings:
        inference = methods.run(self.method, self.dataset.task, self.settings)
        return Findings(self.dataset, inference, self.method, self.settings.seed, self.coverage)


def input_paths(graph: Any, labels: Any, features: Any, **options: Any) -> list[Path]:
    """The files that a job may read, which no output may replace."""
    given = (graph, labels, features, options.get("nodes"), options.get("weights"))
    return [
        Path(path).expanduser().absolute() for path in given if isinstance(path, str | PathLike)
    ]


def warn(sentences: Iterable[str]) -> None:
    """Issue Python warnings, on behalf of the public function that calls this."""
    for sentence in sentences:
        warnings.warn(sentence, stacklevel=3)


def _weights_path(weights: Any) -> Path:
    if not isinstance(weights, str | PathLike):
        raise InputError(
            "`weights` is the path of a file from `graphgoblin train`. "
            "To name a column of edge weights, use `weight`."
        )
    return Path(weights).expanduser()
