"""What `predict` returns."""

from collections.abc import Hashable
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

import numpy as np
import polars as pl

from graphgoblin.api.calls import warn
from graphgoblin.api.files import frame_library, write_files
from graphgoblin.api.joining import Beside, beside_rows
from graphgoblin.api.options import Request
from graphgoblin.errors import InputError
from graphgoblin.explanations import Explanation, Importance
from graphgoblin.graph import Matrix, Vector
from graphgoblin.inference import ExpertSummary
from graphgoblin.io.own_table import OwnTable
from graphgoblin.io.related.saving import AnswerRows, Destination
from graphgoblin.io.values import objects, places_in
from graphgoblin.report.findings import BATCH, Findings
from graphgoblin.report.page import view
from graphgoblin.report.summary import Summary, summarise
from graphgoblin.report.text import summary_text
from graphgoblin.runtime.forks import uses_polars
from graphgoblin.targets import Cut, Estimate, Ranking
from graphgoblin.targets.base import UnavailableError
from graphgoblin.wording import listed, shown


class Suspect(NamedTuple):
    """A known label, and what was predicted while it was hidden."""

    node: Any
    label: Any
    label_probability: float
    """For a number, that of so large an error. For tags, that of the most doubtful one."""
    suggested: Any
    suggested_probability: float | None
    """None for a number."""


class Result:
    """An answer for every node, and how far to trust it. Arrays are in the order of `nodes`.

    What the task lacks, such as the probabilities of a regression, raises an `InputError` that
    says what to use instead. So does all that has a row for every node, if a cluster's workers
    wrote those rows to an `output`.
    """

    def __init__(self, findings: Findings, inputs: list[Path], own: OwnTable) -> None:
        self._findings, self._inputs, self._own = findings, inputs, own
        self.task: str = findings.target.task
        """One of "classification", "regression" and "multilabel". A ranking is of classes."""
        self._labels = findings.own(findings.answers.values)
        self.metrics: dict[str, Estimate] = findings.assessment.metrics
        """By name, the leading one first: (value, low, high) for the unlabelled nodes.

        Empty where no honest estimate can be given. The summary's `no_estimate` then says why.
        """
        self.experts: tuple[ExpertSummary, ...] = findings.inference.experts
        """The members of the mixture, each with `name`, `weight` and `range` in hops."""

    @property
    def nodes(self) -> Vector:
        """The user's ids; 0 to N − 1 for a matrix."""
        return self._whole("nodes").nodes

    @property
    def labels(self) -> Vector:
        """A class, a number or a list of tags for each node. A known label is kept."""
        self._whole("labels")
        return self._labels

    @property
    def known(self) -> Vector:
        """Whether the label was given."""
        return self._whole("known").known

    @property
    def uninformed(self) -> Vector:
        """Whether the node has no features and no path to a label."""
        return self._whole("uninformed").uninformed

    @property
    def classes(self) -> Vector:
        """The user's classes or tags."""
        return self._having("classes").classes

    @property
    def probabilities(self) -> Matrix:
        """Shape (nodes, classes), with rows that sum to 1; for tags, each column stands alone.

        A known label has probability 1.
        """
        return self._whole("probabilities").predictions.matrix

    @property
    def confidence(self) -> Vector:
        """The probability of each node's class."""
        return self._whole("confidence").columns["confidence"]

    @property
    def scores(self) -> Vector:
        """With `positive`: the higher, the likelier that class. It is 1 or 0 for a known label."""
        return self._whole("scores").columns["score"]

    @cached_property
    def label_sets(self) -> list[frozenset[Any]] | None:
        """Each node's plausible classes or tags, if a `coverage` was given."""
        regions = self._whole("label_sets").regions
        return None if regions is None else list(map(frozenset, self._findings.own(regions)))

    @property
    def intervals(self) -> Matrix:
        """For numbers, with `coverage`: the low and high ends, shape (nodes, 2)."""
        if (regions := self._whole("intervals").regions) is None:
            raise UnavailableError("Intervals need a coverage. Give one, such as coverage=0.9.")
        return regions

    @cached_property
    def held_out(self) -> Matrix:
        """The predictions for `nodes[known]` while their labels were hidden.

        Shape (known, classes) like `probabilities` or, for numbers, (known,).
        """
        findings = self._findings
        rows = findings.inference.held_out[findings.known[findings.labelled]]
        return rows[:, 0] if "classes" in findings.target.lacks else rows

    @property
    def estimated_accuracy(self) -> float:
        """On the unlabelled nodes, from 0 to 1, estimated from the known labels alone; or NaN."""
        return self._accuracy.value

    @property
    def accuracy_interval(self) -> tuple[float, float]:
        """The estimate's 95% interval."""
        return self._accuracy[1:]

    @cached_property
    def suspects(self) -> list[Suspect]:
        """The known labels that held-out predictions contradict, the most doubtful first."""
        nodes, given, suggested, confidence = self._findings.suspects
        confidence = np.full(len(nodes), None) if confidence is None else confidence
        fields = (
            self._findings.nodes[nodes],
            self._labels[nodes],
            given,
            self._findings.own(suggested),
            confidence,
        )
        return list(map(Suspect, *(field.tolist() for field in fields)))

    @property
    def importance(self) -> tuple[Importance, ...]:
        """Each column, path and use of the labels that helps on held-out labels, largest first."""
        return self._findings.importance

    def cut(self, *, precision: float | None = None, recall: float | None = None) -> Cut:
        """The threshold on `scores` that gives this precision or recall, by the held-out labels.

        With neither, the one that made `labels`.
        """
        findings = self._having("scores")
        if precision is not None:
            findings.target.require("precision")
        request = Request(precision=precision, recall=recall)
        return request.applied_to(cast(Ranking, findings.target)).cut(findings.assessment.held)

    def label_next(self, count: int = BATCH) -> Vector:
        """The ids of a varied batch of nodes whose labels should help most, the best first."""
        return self._findings.nodes[self._findings.label_next(count)]

    @uses_polars
    def explain(self, node: Any, *, answer: Any = None) -> Explanation:
        """Which columns, words, neighbours and known labels moved a node's score, and how far.

        Args:
            node: Its id.
            answer: The class or tag to explain. By default, a ranking's positive class, the
                node's own class, or its likeliest tag.
        """
        findings = self._whole("explain")
        place = None if answer is None else _place(self.classes, answer, "class or tag")
        return findings.explain(np.array([_place(self.nodes, node, "node")]), place)[0]

    @uses_polars
    def summary(self) -> Summary:
        """What `--json` prints, as plain values."""
        return summarise(self._findings)

    @uses_polars
    def to_frame(
        self, *, probabilities: bool = False, library: Literal["pandas", "polars"] | None = None
    ) -> Any:
        """A row for every node: a pandas frame if pandas is installed, and else a Polars one.

        A ranking is sorted by score.
        """
        chosen = frame_library(library)
        table = self._whole("to_frame").table(probabilities)
        if chosen == "polars":
            return table
        import pandas as pd

        # pandas can hold any Python value, such as a tuple, so it gets the user's own.
        findings = self._findings
        own = {"node": self.nodes[findings.order], "label": self.labels[findings.order]}
        if findings.regions is not None and "label_set" in table.columns:
            own["label_set"] = findings.own(findings.regions[findings.order])
        columns = {
            cells.name: own[cells.name] if cells.name in own else cells.to_numpy()
            for cells in table
        }
        return pd.DataFrame(columns).infer_objects()

    @uses_polars
    def joined(
        self, *, probabilities: bool = False, library: Literal["pandas", "polars"] | None = None
    ) -> Any:
        """Your own table, with its names, types and order, and the answers in further columns.

        It is a frame of the library that you gave, or else as for `to_frame`. An answer whose name
        your table has already is called `predicted_` and that name.
        """
        return self._beside(probabilities, whole=True).to_frame(library)

    def save(
        self,
        path: str | PathLike[str] | None = None,
        *,
        joined: bool = False,
        table: str | None = None,
        replace: bool = False,
        probabilities: bool = False,
        suspects: str | PathLike[str] | None = None,
        next: str | PathLike[str] | None = None,
        batch: int = BATCH,
        report: str | PathLike[str] | None = None,
        neutralise: bool = True,
    ) -> None:
        """Write all that is asked for, or nothing. A file is .csv, .xlsx, .parquet or .jsonl.

        Args:
            path: For the table with a row for every node: a file, or a database's URL or file.
            joined: Write your own table with the answers beside it, as `joined` gives it.
            table: In a database, the table to make. Its keys are named and typed as yours.
            replace: If the database has that table, replace it. An input is never replaced.
            probabilities: Give that table a column for each class.
            suspects: For the table of known labels to check.
            next: For the table of the `batch` nodes to label next.
            report: For the .html page.
            neutralise: In CSV, put ' before text that a spreadsheet would run.
        """
        findings = self._whole("path" if path else "report") if path or report else self._findings
        answers = partial(self._joined_table if joined else findings.table, probabilities)
        database = Destination.of(path, table, replace)
        rows = (database, partial(self._rows, probabilities, joined)) if database else None
        tables: list[Any] = [
            (None if database else path, answers),
            (suspects, findings.suspect_table),
            (next, partial(findings.next_table, batch)),
        ]
        page = partial(view, findings, whole=True)
        warn(write_files(page, tables, report, neutralise, self._inputs, rows))

    def report(self, path: str | PathLike[str]) -> None:
        """Write one self-contained .html page."""
        self.save(report=path)

    def __repr__(self) -> str:
        return summary_text(self.summary())

    @uses_polars
    def _repr_html_(self) -> str | None:
        return None if self._findings.tally else str(view(self._findings))

    def _beside(self, probabilities: bool, *, whole: bool) -> Beside:
        findings = self._whole("joined")
        nodes, answers = findings.nodes[findings.order], findings.table(probabilities)
        return beside_rows(self._own, nodes, answers, whole=whole, answered=bool(findings.part_of))

    def _joined_table(self, probabilities: bool) -> pl.DataFrame:
        return self._beside(probabilities, whole=True).table()

    def _rows(self, probabilities: bool, whole: bool) -> AnswerRows:
        return self._beside(probabilities, whole=whole).for_database(self._own.inputs)

    @property
    def _accuracy(self) -> Estimate:
        metrics = self._having("accuracy").assessment.metrics
        return metrics.get("accuracy", Estimate(np.nan, np.nan, np.nan))

    def _having(self, part: str) -> Findings:
        self._findings.target.require(part)
        return self._findings

    def _whole(self, part: str) -> Findings:
        """For a `part` that takes every node's row."""
        if self._findings.tally:
            raise UnavailableError(
                f"There is no `{part}` here, as the answers were written to the output and not "
                "gathered. Read that folder, or leave `output` out."
            )
        return self._having(part)


def _place(values: Vector, wanted: Any, noun: str) -> int:
    found = places_in(values, objects([wanted]))[0] if isinstance(wanted, Hashable) else -1
    if found < 0:
        raise InputError(f"There is no {noun} {shown(wanted)}. Give one of: {listed(values, 5)}.")
    return int(found)
