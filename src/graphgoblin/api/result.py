"""What `predict` returns."""

from collections.abc import Callable
from functools import cached_property, partial
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple

from graphgoblin.api.files import write_files
from graphgoblin.api.job import warn
from graphgoblin.errors import InputError
from graphgoblin.graph import Matrix, Vector
from graphgoblin.inference import Expert
from graphgoblin.report.findings import BATCH, Findings
from graphgoblin.report.page import view
from graphgoblin.report.summary import Summary, prediction_text, summarise
from graphgoblin.runtime.forks import uses_polars


class Suspect(NamedTuple):
    """A known label, and what was predicted while it was hidden."""

    node: Any
    label: Any
    label_probability: float
    suggested: Any
    suggested_probability: float


class Result:
    """A label for every node, and how far to trust it. Arrays are in the order of `nodes`."""

    def __init__(self, findings: Findings, inputs: list[Path]) -> None:
        self._findings, self._inputs = findings, inputs
        accuracy = findings.metrics["accuracy"]
        self.nodes: Vector = findings.dataset.nodes
        """The user's ids; 0 to N − 1 for a matrix."""
        self.classes: Vector = findings.dataset.classes
        """The user's class values."""
        self.labels: Vector = self.classes[findings.choices]
        """One class a node. A known label is kept."""
        self.confidence: Vector = findings.confidence
        """The probability of each node's label."""
        self.known: Vector = findings.known
        """Whether the label was given."""
        self.uninformed: Vector = findings.uninformed
        """Whether the node has no features and no path to a label."""
        self.estimated_accuracy = float(accuracy.value)
        """On the unlabelled nodes, from 0 to 1, estimated from the known labels alone."""
        self.accuracy_interval = (float(accuracy.low), float(accuracy.high))
        """The estimate's 95% interval."""
        self.experts: tuple[Expert, ...] = findings.inference.experts
        """The members of the mixture, each with `name`, `weight` and `range` in hops."""

    @property
    def probabilities(self) -> Matrix:
        """Shape (nodes, classes), with rows that sum to 1. A known label has probability 1."""
        return self._findings.probabilities

    @cached_property
    def label_sets(self) -> list[frozenset[Any]] | None:
        """Each node's plausible classes, if `predict` was given a `coverage`."""
        return self._each_set(frozenset)

    @cached_property
    def suspects(self) -> list[Suspect]:
        """The known labels that held-out predictions contradict, the most doubtful first."""
        nodes, suggested, confidence, given = self._findings.suspects
        fields = (self.nodes[nodes], self.labels[nodes], given, self.classes[suggested], confidence)
        return list(map(Suspect, *(field.tolist() for field in fields)))

    def label_next(self, count: int = BATCH) -> Vector:
        """The ids of a varied batch of nodes whose labels should help most, the best first."""
        return self.nodes[self._findings.label_next(count)]

    @uses_polars
    def summary(self) -> Summary:
        """What `--json` prints, as plain values."""
        return summarise(self._findings)

    @uses_polars
    def to_frame(
        self, *, probabilities: bool = False, library: Literal["pandas", "polars"] | None = None
    ) -> Any:
        """A row for every node: a pandas frame if pandas is installed, and else a Polars one."""
        installed = ("pandas", "polars") if find_spec("pandas") else ("polars",)
        if library not in (None, *installed):
            raise InputError(f"Cannot make a {library} frame. Installed: {', '.join(installed)}.")
        table = self._findings.table(probabilities)
        if (library or installed[0]) == "polars":
            return table
        import pandas as pd

        # pandas can hold any Python value, such as a tuple, so it gets the user's own.
        own = {"node": self.nodes, "label": self.labels, "label_set": self._each_set(list)}
        columns = {
            cells.name: own[cells.name] if cells.name in own else cells.to_numpy()
            for cells in table
        }
        return pd.DataFrame(columns).infer_objects()

    def save(
        self,
        path: str | PathLike[str] | None = None,
        *,
        probabilities: bool = False,
        suspects: str | PathLike[str] | None = None,
        next: str | PathLike[str] | None = None,
        batch: int = BATCH,
        report: str | PathLike[str] | None = None,
        neutralise: bool = True,
    ) -> None:
        """Write files, all of them or none. A table is .csv, .xlsx, .parquet or .jsonl.

        Args:
            path: For the table with a row for every node.
            probabilities: Give that table a column for each class.
            suspects: For the table of known labels to check.
            next: For the table of the `batch` nodes to label next.
            report: For the .html page.
            neutralise: In CSV, put ' before text that a spreadsheet would run.
        """
        findings = self._findings
        tables: list[Any] = [
            (path, partial(findings.table, probabilities)),
            (suspects, findings.suspect_table),
            (next, partial(findings.next_table, batch)),
        ]
        warn(write_files(findings, tables, report, neutralise, self._inputs))

    def report(self, path: str | PathLike[str]) -> None:
        """Write one self-contained .html page."""
        self.save(report=path)

    def __repr__(self) -> str:
        return prediction_text(self.summary())

    @uses_polars
    def _repr_html_(self) -> str:
        return str(view(self._findings))

    def _each_set(self, kind: Callable[[list[Any]], Any]) -> list[Any] | None:
        if self._findings.sets is None:
            return None
        masks, which = self._findings.sets
        members = [self.classes[mask].tolist() for mask in masks]
        return [kind(members[index]) for index in which.tolist()]
