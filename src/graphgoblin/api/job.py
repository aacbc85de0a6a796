"""What `predict` and `evaluate` share: the options checked and the input read."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

from graphgoblin import advice, io, methods
from graphgoblin.advice.batch import LARGEST_BATCH
from graphgoblin.api.options import checked_settings, fields_of, input_paths
from graphgoblin.errors import InputError
from graphgoblin.graph import Indices
from graphgoblin.inference import Settings
from graphgoblin.io import shards
from graphgoblin.methods.hardware import hardware
from graphgoblin.report.findings import BATCH, Findings
from graphgoblin.report.terminal import showing_progress
from graphgoblin.runtime.forks import uses_polars
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.threads import thread_limit


@dataclass(frozen=True, eq=False)
class Job:
    dataset: io.Dataset
    method: str
    settings: Settings
    coverage: float | None
    inputs: list[Path]

    @classmethod
    @contextmanager
    def reading(cls, arguments: Mapping[str, Any]) -> Iterator["Job"]:
        """The job that a public function's `arguments` describe, with progress shown if asked."""
        arguments = dict(arguments)
        settings = checked_settings(**fields_of(Settings, arguments))
        method = methods.resolve(arguments.get("method", "auto"), settings)
        coverage: Any = arguments.get("coverage")
        if coverage is not None and not (isinstance(coverage, Real) and 0 < float(coverage) < 1):
            raise InputError(f"Coverage lies between 0 and 1: give 0.9 for 90%, not {coverage!r}.")
        options = io.ReadOptions(**fields_of(io.ReadOptions, arguments))
        load = _load_here if settings.client is None else shards.load_sharded
        with showing_progress() if arguments.get("progress") else nullcontext():
            report("reading the input")
            with hardware(settings):
                dataset = load(
                    arguments["graph"], arguments["labels"], arguments["features"], options
                )
            yield cls(
                dataset,
                method,
                settings,
                None if coverage is None else float(coverage),
                input_paths(arguments),
            )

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


def warn(sentences: Iterable[str]) -> None:
    """Issue Python warnings, on behalf of the public function that calls this."""
    for sentence in sentences:
        warnings.warn(sentence, stacklevel=3)
