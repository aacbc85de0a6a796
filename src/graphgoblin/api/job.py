"""What `predict` and `evaluate` share: the options checked and the input read."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, fields
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

from graphgoblin import advice, io, methods
from graphgoblin.advice.batch import LARGEST_BATCH
from graphgoblin.api.options import checked_settings
from graphgoblin.errors import InputError
from graphgoblin.graph import Indices
from graphgoblin.inference import Settings
from graphgoblin.io import shards
from graphgoblin.methods.hardware import hardware
from graphgoblin.report.findings import BATCH, Findings
from graphgoblin.runtime.forks import uses_polars
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.threads import thread_limit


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
        settings = checked_settings(
            **{name: options.pop(name) for name in running if name in options}
        )
        methods.resolve(method, settings)
        if coverage is not None and not (isinstance(coverage, Real) and 0 < coverage < 1):
            raise InputError(f"Coverage lies between 0 and 1: give 0.9 for 90%, not {coverage!r}.")
        report("reading the input")
        load = _load_here if settings.client is None else shards.load_sharded
        with hardware(settings):
            dataset = load(graph, labels, features, io.ReadOptions(**options))
        return cls(dataset, method, settings, coverage and float(coverage))

    def run(self) -> Findings:
        """It uses the shards up, so that a result neither needs the cluster nor burdens it."""
        task, settings = self.dataset.task, self.settings
        inference = methods.run(self.method, task, settings)
        parts = self.dataset, inference, self.method, settings.seed, self.coverage, settings.threads
        if task.shards is None:
            return _Findings(*parts)
        with hardware(settings):
            batch = advice.label_next(task, inference, LARGEST_BATCH, settings.seed)
            findings = _Findings(*parts, batch)
            findings.uninformed  # noqa: B018, as it is kept once it has been read
        task.shards.blocks.clear()
        return findings


@dataclass(frozen=True, eq=False)
class _Findings(Findings):
    threads: int | None = None
    batch: Indices | None = None
    """The nodes to label next, if they had to be chosen while a cluster held the features."""

    def label_next(self, count: int = BATCH) -> Indices:
        advice.check_batch(count)
        with thread_limit(self.threads):
            return super().label_next(count) if self.batch is None else self.batch[:count]


@uses_polars
def _load_here(graph: Any, labels: Any, features: Any, options: io.ReadOptions) -> io.Dataset:
    if path := shards.zarr_path(features):
        features = shards.whole_zarr(path)
    return io.load(graph, labels, features, options=options)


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
