"""A job on disk: its tables, the call that reads them, and the answers that score it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

import graphgoblin as gg
from graphgoblin import io
from graphgoblin.benchmarks.jobs.scores import METRICS
from graphgoblin.errors import InputError

_LINK_GROUPS = ("recommend", "missing", "next")


@dataclass(frozen=True)
class JobFolder:
    path: Path
    group: str
    metric: str
    options: dict[str, Any]
    """Keywords of `predict`."""
    table: str
    id: str
    keys: dict[str, str]
    made_by: str
    times: dict[str, str] | None = None

    @classmethod
    def read(cls, path: Path) -> "JobFolder":
        try:
            entries = json.loads((path / "job.json").read_text("utf-8-sig"))
            if "times" in entries:  # A forecast has no table of labels.
                entries.setdefault("table", entries["options"].get("each", "examples"))
                entries.setdefault("id", "id")
            if entries["group"] in _LINK_GROUPS or "on" in entries["options"]:
                entries = {"table": "", "id": "", "keys": {}} | entries
            names = ("group", "metric", "options", "table", "id", "keys", "made_by")
            job = cls(path, **{name: entries[name] for name in names}, times=entries.get("times"))
        except KeyError as error:
            raise InputError(f"{path / 'job.json'} has no entry {error}. Add it.") from None
        except (OSError, TypeError, ValueError) as error:
            raise InputError(
                f"Cannot read {path / 'job.json'} as a JSON object: {error}."
            ) from None
        if job.metric not in METRICS:
            raise InputError(
                f"{path.name} has the unknown metric '{job.metric}'. "
                f"Choose from: {', '.join(METRICS)}."
            )
        return job

    @property
    def has_later(self) -> bool:
        """Whether the answers are for a second graph, which the fit does not see."""
        return (self.path / "later").is_dir()

    @property
    def is_forecast(self) -> bool:
        return "outcome" in self.options

    @property
    def is_links(self) -> bool:
        return self.group in _LINK_GROUPS

    def inputs(self, *, later: bool = False) -> tuple[Any, str | None, dict[str, Any]]:
        """The graph, the labels and the keywords that find them."""
        tables = self.path / ("later" if later else "tables")
        if self.keys:
            label = None if later else f"{self.table}.target"
            return gg.Tables(tables, self.keys, self.times), label, {}
        edges = tables / "edges.parquet"
        if "on" in self.options:
            return edges, None, {}
        keywords = {"nodes": tables / "nodes.parquet", "id": self.id}
        keywords |= {} if later else {"label": "target"}
        return edges if edges.exists() else None, None, keywords

    def dataset(self) -> io.Dataset:
        graph, labels, keywords = self.inputs()
        return io.load(graph, labels, None, options=io.ReadOptions(**keywords, **self.options))

    def answers(self, split: str) -> pl.DataFrame:
        path = self.path / "answers.parquet"
        try:
            wanted = ["id", "target", *["as_of"] * self.is_forecast]
            wanted = ["*"] if self.is_links else wanted
            return pl.read_parquet(path, glob=False).filter(split=split).select(wanted)
        except (OSError, pl.exceptions.PolarsError):
            raise InputError(
                f"Cannot read {path}. It must have the columns id, target and split."
            ) from None


def holds_jobs(folder: Path) -> bool:
    return any(folder.glob("*/job.json"))


def find_jobs(folder: Path, names: Sequence[str] = ()) -> list[JobFolder]:
    """The jobs and groups in `names` or, without any, all jobs, group by group."""
    jobs = [JobFolder.read(path.parent) for path in sorted(folder.glob("*/job.json"))]
    if not jobs:
        raise InputError(f"No folder in {folder} has a job.json. Give a folder of jobs.")
    groups, present = sorted({job.group for job in jobs}), [job.path.name for job in jobs]
    if unknown := [name for name in names if name not in groups + present]:
        raise InputError(
            f"{folder} has no job named {', '.join(unknown)}. Choose from the groups "
            f"({', '.join(groups)}) or the jobs ({', '.join(present)})."
        )
    wanted = [job for job in jobs if not names or {job.group, job.path.name} & set(names)]
    return sorted(wanted, key=lambda job: job.group)
