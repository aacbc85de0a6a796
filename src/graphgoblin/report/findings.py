"""One run's prediction and advice, joined to the user's names for nodes and classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from graphgoblin import advice
from graphgoblin.graph import Indices, Matrix, Task, Vector
from graphgoblin.inference import Inference
from graphgoblin.io.dataset import Dataset
from graphgoblin.io.writing import column

BATCH = 10


@dataclass(frozen=True, eq=False)
class Findings:
    """Each part is worked out when it is first asked for."""

    dataset: Dataset
    inference: Inference
    method: str
    seed: int
    coverage: float | None = None

    @property
    def task(self) -> Task:
        return self.dataset.task

    @cached_property
    def node_names(self) -> pl.Series:
        return column(self.dataset.nodes)

    @cached_property
    def class_names(self) -> pl.Series:
        return column(self.dataset.classes)

    @cached_property
    def known(self) -> Vector:
        known = np.zeros(self.task.graph.size, bool)
        known[self.task.labelled] = True
        return known

    @cached_property
    def probabilities(self) -> Matrix:
        """The method's, except that a known label is certain."""
        probabilities = self.inference.predictions.copy()
        probabilities[self.task.labelled] = self.task.one_hot
        return probabilities

    @cached_property
    def choices(self) -> Indices:
        choices = self.inference.predictions.argmax(axis=1)
        choices[self.task.labelled] = self.task.targets
        return choices

    @cached_property
    def confidence(self) -> Vector:
        chosen = np.take_along_axis(self.inference.predictions, self.choices[:, None], axis=1)
        return np.where(self.known, 1, chosen[:, 0])

    @cached_property
    def metrics(self) -> dict[str, advice.Estimate]:
        return advice.metrics(self.task, self.inference)

    @cached_property
    def uninformed(self) -> Vector:
        return advice.uninformed(self.task)

    @cached_property
    def sets(self) -> tuple[Matrix, Indices] | None:
        """The distinct label sets, which are few, as masks of classes; and which each node has."""
        if self.coverage is None:
            return None
        return _distinct(advice.label_sets(self.task, self.inference, self.coverage, self.seed))

    @cached_property
    def suspects(self) -> tuple[Indices, Indices, Vector, Vector]:
        """Their nodes, the classes suggested, and the probabilities of those and of the labels."""
        positions = advice.suspects(self.task, self.inference)
        held_out = self.inference.held_out[positions]
        given = held_out[np.arange(len(positions)), self.task.targets[positions]]
        return self.task.labelled[positions], held_out.argmax(axis=1), held_out.max(axis=1), given

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        warnings, labels = list(self.dataset.warnings), len(self.task.labelled)
        if self.coverage is not None and labels < (needed := advice.labels_needed(self.coverage)):
            warnings.append(
                f"Too few labels for a coverage of {self.coverage:g}: that takes {needed:,} and "
                f"there are {labels:,}, so each label set holds every class. "
                "Label more nodes, or ask for less coverage."
            )
        if count := self.uninformed.sum():
            warnings.append(
                f"Nothing is known about {count:,} of the nodes: no features, and no path to a "
                "label. The column 'uninformed' marks where the label is only a guess."
            )
        return tuple(warnings)

    def label_next(self, count: int = BATCH) -> Indices:
        return advice.label_next(self.task, self.inference, count, self.seed)

    def table(self, probabilities: bool = False) -> pl.DataFrame:
        """A row for every node."""
        columns = {
            "node": self.node_names,
            "label": self.class_names.gather(self.choices),
            "confidence": _rounded(self.confidence),
            "known": pl.Series(self.known),
            "uninformed": pl.Series(self.uninformed),
        }
        if self.sets is not None:
            masks, which = self.sets
            members = [self.class_names.filter(mask) for mask in masks]
            columns["label_set"] = pl.Series(members).gather(which)
        if probabilities:
            for name, values in zip(self.class_names, self.probabilities.T, strict=True):
                columns[f"probability_{name}"] = _rounded(values)
        return pl.DataFrame(columns)

    def suspect_table(self) -> pl.DataFrame:
        nodes, suggested, confidence, given = self.suspects
        return pl.DataFrame(
            {
                "node": self.node_names.gather(nodes),
                "label": self.class_names.gather(self.choices[nodes]),
                "label_probability": _rounded(given),
                "suggested": self.class_names.gather(suggested),
                "suggested_probability": _rounded(confidence),
            }
        )

    def next_table(self, count: int = BATCH) -> pl.DataFrame:
        nodes = self.label_next(count)
        return pl.DataFrame(
            {
                "node": self.node_names.gather(nodes),
                # Not "label": the user is about to add a column of that name.
                "guess": self.class_names.gather(self.choices[nodes]),
                "confidence": _rounded(self.confidence[nodes]),
            }
        )


def _distinct(masks: Matrix) -> tuple[Matrix, Indices]:
    """As `np.unique(masks, axis=0, return_inverse=True)`, but by hashing: many times faster."""
    rows = pl.DataFrame(np.packbits(masks, axis=1), orient="row")
    first = rows.with_row_index().select(pl.first("index").over(rows.columns)).to_series()
    distinct = np.sort(first.unique())
    return masks[distinct], np.searchsorted(distinct, first)


def _rounded(probabilities: Vector) -> pl.Series:
    """To the digits that float32 arithmetic leaves meaningful."""
    return pl.Series(probabilities.astype(float).round(6))
