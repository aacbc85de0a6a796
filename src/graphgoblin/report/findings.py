"""One run's prediction and advice, joined to the user's names for nodes and classes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from graphgoblin import advice
from graphgoblin.advice.shares import offsets_for, tilted
from graphgoblin.advice.shift import SHARES
from graphgoblin.caveats import Concern, worst_first
from graphgoblin.explanations import Explainer, Explanation
from graphgoblin.explanations.importance import Importance, importance
from graphgoblin.graph import Indices, Matrix, Task, Vector
from graphgoblin.inference import Inference
from graphgoblin.io.dataset import Dataset
from graphgoblin.io.nouns import noun_of_rows
from graphgoblin.io.writing import column
from graphgoblin.runtime.threads import thread_limit
from graphgoblin.targets import Cut, Predictions, Ranking, Suspects, Target
from graphgoblin.targets.base import UnavailableError
from graphgoblin.targets.conformal import labels_needed
from graphgoblin.wording import count_of, day, duration, listed, shown

BATCH = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class Findings:
    """Plain data, from which each part is worked out when it is first asked for."""

    facts: dict[str, Any]
    """The `input_facts` of the whole input, and its number of uninformed nodes."""
    nodes: Vector
    names: Vector | None
    classes: Vector
    positive: int | None
    labelled: Indices
    """The nodes whose labels the method was shown: the `known` ones and, if those are all
    positive, a sample of the others. A saved model adds those of its fit."""
    labels: Target
    """Their labels. With a positive class, a `Ranking`."""
    known: Vector
    uninformed: Vector
    inference: Inference
    assessment: advice.Assessment
    """Of these labels or, where they are too few, of those that a model was fitted on."""
    seed: int
    threads: int | None
    balanced: bool
    coverage: float | None
    per_class: bool
    borrowed: bool = False
    """Whether the assessment is that of the graph that a saved model was fitted on."""
    origin: Indices | None = None
    """From a saved model: each node's number in the graph that was fitted, or −1."""
    task: Task | None
    """None where only a cluster's workers had the graph."""
    dataset: Dataset | None
    """None where only they had the graph or the features."""
    batch: Indices | None = None
    """The nodes to label next, if they were chosen while the workers were there."""
    tally: dict[str, Any] | None = None
    """If these are the findings of a few nodes only, the summary's counts over all nodes."""
    part_of: tuple[Findings, Indices] | None = None
    """If a model was asked about some nodes only: the findings of the run, and those nodes."""

    def among(self, nodes: Indices) -> Findings:
        """As if there were no nodes but those, in that order. It has no predictions yet."""
        labelled, inference = np.flatnonzero(np.isin(nodes, self.labelled)), self.inference
        kept = self.labelled.searchsorted(nodes[labelled])
        spreads = None if inference.spreads is None else inference.spreads[nodes]
        held_out, experts, notes = inference.held_out[kept], inference.experts, inference.notes
        tested = None if inference.tested is None else inference.tested[kept]
        inference = replace(
            Inference(held_out[:0], held_out, experts, (), notes, spreads),
            tested=tested,
            gains=inference.gains,
        )
        return replace(
            self,
            nodes=self.nodes[nodes],
            names=None if self.names is None else self.names[nodes],
            labelled=labelled,
            labels=self.labels[kept],
            known=self.known[nodes],
            uninformed=self.uninformed[nodes],
            inference=inference,
            task=None,
            dataset=None,
        )

    def only(self, nodes: Indices, warnings: Sequence[str]) -> Findings:
        """For the nodes that a model was asked about. The others' predictions mean nothing."""
        asked, inference = self.among(nodes), self.inference
        counts = {"labelled": int(asked.known.sum()), "uninformed": int(asked.uninformed.sum())}
        told = {"nodes": len(nodes), "warnings": [*self.facts["warnings"], *warnings], "only": True}
        own: dict[str, Any] = {
            "predictions": inference.predictions[nodes],
            "model": inference.model,
        }
        return replace(
            asked,
            facts=self.facts | counts | told,
            inference=replace(asked.inference, **own),
            dataset=self.dataset,
            batch=np.zeros(0, int),
            part_of=(self, nodes),
        )

    def of_forecast(self) -> Findings:
        """For the rows that were asked about, which come first. Past examples stay in `task`."""
        count, inference = len(self.known) - len(self.labelled), self.inference
        asked = self.among(np.arange(count))
        assert self.task is not None
        assert self.dataset is not None
        question = self.dataset.encoding.schema.question
        assert question is not None
        asked_for = {
            "each": question.each,
            "outcome": question.outcome,
            "horizon": duration(self.task.examples.horizon),
            "as_of": day(np.asarray(self.task.table.time)[0]),
            "examples": len(self.labelled),
        }
        own: dict[str, Any] = {
            "predictions": inference.predictions[:count],
            "trials": inference.trials,
        }
        return replace(
            asked,
            facts=self.facts | {"nodes": count, "labelled": 0, "forecast": asked_for},
            inference=replace(asked.inference, **own, model=inference.model),
            task=self.task,
            dataset=self.dataset,
            batch=np.zeros(0, int),
        )

    @property
    def shown(self) -> Task:
        """What the method was shown."""
        if self.task is None:
            raise UnavailableError(
                "This needs the graph and its features, which only the cluster's workers had. Run "
                "on one machine, with the part of the graph around the nodes that matter."
            )
        return self.task

    @property
    def target(self) -> Target:
        return self.assessment.target

    @cached_property
    def node_names(self) -> pl.Series:
        return column(self.nodes)

    @cached_property
    def class_names(self) -> pl.Series:
        return column(self.classes)

    @cached_property
    def known_labels(self) -> Target:
        return self.labels[self.known[self.labelled]]

    @cached_property
    def predictions(self) -> Predictions:
        """The method's, but a known label is certain and a sampled node has its held-out one."""
        matrix = self.inference.predictions.copy()
        matrix[self.labelled] = self.inference.held_out
        return Predictions.of(self._with_known(matrix), self.inference.spreads)

    @cached_property
    def answers(self) -> Target:
        """One for every node. A known label is kept."""
        answers = self.target.decide(self.assessment.held, self.predictions)
        answers.values[self.known] = self.known_labels.values
        return answers

    @cached_property
    def columns(self) -> dict[str, Vector]:
        """What the target says of each answer, such as its confidence."""
        return self.answers.columns(self.predictions.matrix)

    @cached_property
    def order(self) -> Indices:
        """That of the table's rows: by score, if there is one."""
        scores = self.columns.get("score")
        return np.arange(len(self.known)) if scores is None else np.argsort(-scores, kind="stable")

    @cached_property
    def cut(self) -> Cut | None:
        return self.target.cut(self.assessment.held) if isinstance(self.target, Ranking) else None

    @cached_property
    def regions(self) -> Matrix | None:
        """Label sets as a mask of classes or tags, or intervals, if a coverage was asked for."""
        if self.coverage is None:
            return None
        if self.part_of:  # Ties are broken by a draw for each node of the run.
            whole, nodes = self.part_of
            return np.asarray(whole.regions)[nodes]
        request = self.coverage, self.per_class, self.seed
        return self._with_known(
            self.target.regions(self.assessment.held, self.predictions, *request)
        )

    @cached_property
    def suspects(self) -> Suspects:
        """Its rows are nodes."""
        weights = self.inference.tested
        tested = np.ones(len(self.labelled), bool) if weights is None else weights > 0
        if not len(labelled := self.labelled[tested]):
            return Suspects(labelled, np.zeros(0), self.labels.values[:0], None)
        held_out = self.inference.held_out[tested]
        if SHARES in self.assessment.differences:  # A label is judged among labels.
            held_out = tilted(held_out, offsets_for(held_out, self.labels.baseline))
        found = self.labels[tested].suspects(replace(self.predictions[labelled], matrix=held_out))
        found = found._replace(rows=labelled[found.rows])
        return Suspects(*(part if part is None else part[self.known[found.rows]] for part in found))  # type: ignore[arg-type]

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What the estimate allows for."""
        assessment, target, nouns, notes = self.assessment, self.target, self.facts["noun"], []
        if assessment.withheld:
            return ()
        if assessment.differences == (SHARES,):
            theirs = np.bincount(target.values, assessment.held.weights) / len(target)
            place = (
                self.positive if self.positive is not None else (target.baseline - theirs).argmax()
            )
            is_fitted = self.inference.model and self.origin is None and not self.balanced
            notes.append(
                f"The labels are not in proportion: {shown(self.class_names[int(place)])} has "
                f"{target.baseline[place]:.0%} of them, and about {theirs[place]:.0%} of the other "
                f"{nouns}. The {'probabilities, the thresholds' if is_fitted else 'thresholds'} "
                "and the estimate were corrected for that."
            )
        elif assessment.differences:
            notes.append(
                f"The labelled {nouns} are not a random sample: they differ from the others in "
                f"{' and '.join(assessment.differences)}. They were weighed to resemble the "
                "others, and the interval was widened for those that none resembles."
            )
        if isinstance(target, Ranking) and target.outlook and target.sizes[target.positive] == 1:
            notes.append(
                "The only positive cannot be held out, so the estimate is what the method itself "
                "expects, and its interval rules nothing out."
            )
        return tuple(notes)

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """The worst first."""
        warnings, nouns = list(self.facts["warnings"]), self.facts["noun"]
        if "probabilities" in self.target.lacks and "score" in self.columns:
            sentences = (
                f"Only positives are known, so random unlabelled {nouns} stood in for negatives. "
                "The scores are a ranking and not probabilities."
            )
            warnings.append(Concern.NOT_PROBABILITIES(sentences))
        if self.coverage is not None:
            warnings += map(Concern.UNREACHABLE, self._too_few_labels(self.coverage))
        if self.cut and self.cut.threshold == np.inf:
            sentences = (
                "No cut gave the precision asked for on the held-out labels, so none is flagged. "
                "Ask for less, or take the top of the ranking."
            )
            warnings.append(Concern.UNREACHABLE(sentences))
        if count := self.facts["uninformed"]:
            sentences = (
                f"Nothing is known about {count:,} of the {nouns}: no features, and no path to a "
                "label. The column 'uninformed' marks where the label is only a guess."
            )
            warnings.append(Concern.UNINFORMED(sentences, count_of(count, nouns)))
        return tuple(worst_first(warnings))

    def label_next(self, count: int = BATCH) -> Indices:
        advice.check_batch(count)
        if self.batch is not None:
            return self.batch[:count]
        task = self.shown.keeping(self.known[self.labelled])
        with thread_limit(self.threads):
            return advice.label_next(task, self.inference, count, self.seed)

    @cached_property
    def importance(self) -> tuple[Importance, ...]:
        with thread_limit(self.threads):
            return importance(self.inference.gains, self.facts.get("forecast", {}).get("outcome"))

    @property
    def explainable(self) -> bool:
        return self.inference.model is not None and self.dataset is not None

    def explain(self, nodes: Indices, answer: int | None = None) -> list[Explanation]:
        """For the class or tag at the place `answer`.

        By default that is a ranking's positive class, a node's own class, or its likeliest tag.
        """
        if not self.explainable:
            raise UnavailableError(
                "Only the method 'auto', run on one machine, explains its answers. Leave the "
                "method, its weights or the cluster out."
            )
        if self.part_of:
            return self.part_of[0].explain(self.part_of[1][nodes], answer)
        answer, values = self.positive if answer is None else answer, self.answers.values
        own, nodes = answer is None and values.dtype.kind == "i", np.asarray(nodes, int)
        with thread_limit(self.threads):
            return self._explainer(nodes, values[nodes].tolist() if own else [answer] * len(nodes))

    @cached_property
    def _explainer(self) -> Explainer:
        assert self.dataset is not None
        balanced = self.inference.predictions if self.balanced else None
        return Explainer(self.inference.model, self.shown, self.dataset, self.origin, balanced)

    def own(self, values: Vector) -> Vector:
        """A target's values as the user gave them: classes, numbers or, for masks, lists."""
        if values.ndim == 1:
            return values if values.dtype.kind == "f" else self.classes[values]
        classes = self.classes
        return np.fromiter((classes[mask].tolist() for mask in values), object, len(values))

    def spelt(self, values: Vector) -> pl.Series:
        """The same, as a column of a table."""
        if values.ndim == 1:
            return (
                pl.Series(values) if values.dtype.kind == "f" else self.class_names.gather(values)
            )
        masks, which = _distinct(values)
        lists = [self.class_names.filter(mask) for mask in masks]
        return pl.Series(lists, dtype=pl.List(self.class_names.dtype)).gather(which)

    def table(self, probabilities: bool = False) -> pl.DataFrame:
        """A row for every node."""
        columns = self._described(self.order, "label")
        columns |= {"known": self.known[self.order], "uninformed": self.uninformed[self.order]}
        if self.regions is not None:
            regions = self.regions[self.order]
            if "intervals" in self.target.lacks:
                columns["label_set"] = self.spelt(regions)
            else:
                columns["low"], columns["high"] = regions.T
        if probabilities:
            self.target.require("probabilities")
            for name, values in zip(self.class_names, self.predictions.matrix.T, strict=True):
                columns[f"probability_{name}"] = _rounded(values[self.order])
        return pl.DataFrame(columns)

    def suspect_table(self) -> pl.DataFrame:
        nodes, given, suggested, confidence = self.suspects
        columns = self._named(nodes) | {
            "label": self.spelt(self.answers.values[nodes]),
            "label_probability": _rounded(given),
            "suggested": self.spelt(suggested),
        }
        if confidence is not None:
            columns["suggested_probability"] = _rounded(confidence)
        return pl.DataFrame(columns)

    def next_table(self, count: int = BATCH) -> pl.DataFrame:
        # Not "label": the user is about to add a column of that name.
        return pl.DataFrame(self._described(self.label_next(count), "guess"))

    def top_nodes(self, count: int) -> Indices:
        """The first that have no known label."""
        return self.order[~self.known[self.order]][:count]

    def top_table(self, count: int) -> pl.DataFrame:
        return pl.DataFrame(self._described(self.top_nodes(count), "label"))

    def _named(self, nodes: Indices) -> dict[str, Any]:
        columns = {"node": self.node_names.gather(nodes)}
        if self.names is not None:
            names = [name if name is None else str(name) for name in self.names[nodes]]
            columns["name"] = pl.Series(names, dtype=pl.String)
        return columns

    def _described(self, nodes: Indices, heading: str) -> dict[str, Any]:
        columns = self._named(nodes) | {heading: self.spelt(self.answers.values[nodes])}
        for name, values in self.columns.items():
            # Rounding would tie the small scores of a rare class.
            columns[name] = values[nodes] if name == "score" else _rounded(values[nodes])
        return columns

    def _with_known(self, matrix: Matrix) -> Matrix:
        matrix[self.known] = self.known_labels.matrix
        return matrix

    def _too_few_labels(self, coverage: float) -> list[str]:
        needed, labels = labels_needed(coverage), len(self.target)
        start = f"Too few labels for a coverage of {coverage:g}: that takes {needed:,}"
        remedy = f"Label more {self.facts['noun']}, or ask for less coverage."
        if labels < needed:
            return [f"{start} and there are {labels:,}, so nothing is ruled out. {remedy}"]
        rare = self.classes[self.target.sizes < needed]
        if self.per_class and len(rare):
            return [f"{start} of each class, so every label set holds {listed(rare)}. {remedy}"]
        return []


def input_facts(dataset: Dataset, method: str, seed: int) -> dict[str, Any]:
    """What a summary says of the input, as plain values."""
    task, graph = dataset.task, dataset.task.graph
    by_key = dataset.encoding.schema.label_key
    typed_edges = sum(len(relation.starts) for relation in task.database.relations)
    return {
        "task": task.target.task,
        "method": method,
        "seed": int(seed),
        "noun": noun_of_rows(dataset.encoding.schema, dataset.columns),
        "label": by_key.key.parent if by_key and by_key.names else dataset.encoding.label,
        "nodes": graph.size,
        "edges": typed_edges if len(task.database.tables) > 1 else graph.edge_count,
        "directed": graph.directed,
        "weighted": graph.weighted,
        "features": 0 if task.features is None else task.features.shape[1],
        "labelled": len(task.labelled),
        "columns": [asdict(each) for each in dataset.columns],
        "notes": list(dataset.notes),
        "warnings": list(dataset.warnings),
    }


def _distinct(masks: Matrix) -> tuple[Matrix, Indices]:
    """As `np.unique(masks, axis=0, return_inverse=True)`, but by hashing: many times faster."""
    if not len(masks):
        return masks, np.zeros(0, int)
    rows = pl.DataFrame(np.packbits(masks, axis=1), orient="row")
    first = rows.with_row_index().select(pl.first("index").over(rows.columns)).to_series()
    distinct = np.sort(first.unique())
    return masks[distinct], np.searchsorted(distinct, first)


def _rounded(probabilities: Vector) -> pl.Series:
    """To the digits that float32 arithmetic leaves meaningful."""
    return pl.Series(probabilities.astype(float).round(6))
