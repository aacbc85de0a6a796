"""Findings that need the cluster no more: gathered, or written by the workers."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, NoReturn, cast

import numpy as np

from graphgoblin import advice
from graphgoblin.advice.batch import LARGEST_BATCH
from graphgoblin.cluster import folders
from graphgoblin.cluster.backend import holding
from graphgoblin.cluster.layout import Rows
from graphgoblin.graph import Database, Examples, Graph, Indices, Matrix, Table, Task, Vector
from graphgoblin.inference import Inference
from graphgoblin.report.findings import BATCH, Findings
from graphgoblin.report.summary import Summary, describe_input, summarise
from graphgoblin.runtime.progress import report
from graphgoblin.targets import Predictions, Ranking
from graphgoblin.targets.base import UnavailableError

_SAMPLE = 100_000


@dataclass(frozen=True, eq=False)
class Detached(Findings):
    """What takes the graph was worked out beforehand."""

    blank: Any = None
    batch: Any = None
    summary: Summary | None = None
    """If these are the findings of a few nodes only, the summary of all."""

    @property
    def uninformed(self) -> Vector:
        return self.blank

    def label_next(self, count: int = BATCH) -> Indices:
        advice.check_batch(count)
        return self.batch[:count]

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(self.summary["warnings"]) if self.summary else super().warnings


@dataclass(frozen=True)
class _Facts:
    """All that is kept of a graph, or of features, that only the workers had."""

    size: int = 0
    edge_count: int = 0
    directed: bool = False
    weighted: bool = False
    shape: tuple[int, ...] = ()

    def __getattr__(self, name: str) -> NoReturn:
        _unavailable()

    def __getitem__(self, rows: Any) -> NoReturn:
        _unavailable()


def _unavailable(*_: Any) -> NoReturn:
    raise UnavailableError(
        "This needs the graph and its features, which only the cluster's workers had. Run on one "
        "machine, with the part of the graph around the nodes that matter."
    )


def unlabelled(task: Task, inference: Inference, known: Indices, seed: int) -> Predictions | None:
    """What an estimate reads of the nodes that are not `known`, without all their predictions."""
    others = np.delete(np.arange(task.graph.size), known)
    if isinstance(task.target, Ranking) and isinstance(inference.predictions, Rows):
        # No sample has the top of a ranking. It is measured on the scores alone.
        layout, chunks = inference.predictions.layout, inference.predictions.futures
        scores = np.concatenate(layout.fetch_each(np.take, chunks, task.target.positive, 1))
        shape = len(others), task.target.width
        return Predictions.of(np.broadcast_to(scores[others, None], shape)) if len(others) else None
    if len(others) > _SAMPLE:
        others = np.random.default_rng(seed).choice(others, _SAMPLE, replace=False)
    return Predictions.of(inference.predictions, inference.spreads)[others] if len(others) else None


def gathered(findings: Findings) -> Detached:
    inference = replace(findings.inference, predictions=findings.inference.predictions[:])
    return _detached(replace(findings, inference=inference))


def written(findings: Findings, folder: Path | None, probabilities: bool) -> Detached:
    """The findings of the labelled nodes and of those to label next, with the summary of all.

    The workers sum up their own nodes, and write their tables into the `folder`, if there is one.
    """
    layout, predictions = findings.task.database.spread.layout, findings.inference.predictions
    chunks = predictions if isinstance(predictions, Rows) else layout.send(predictions)
    whole = _detached(findings)
    nodes = np.union1d(whole.task.labelled, whole.batch)
    few = replace(_of(whole, nodes, predictions[nodes]), batch=nodes.searchsorted(whole.batch))

    report("writing the predictions" if folder else "summing up")
    if whole.dataset.nodes.dtype == object:  # All parts get one type of id.
        whole = replace(whole, dataset=replace(whole.dataset, nodes=whole.node_names.to_numpy()))
    assessment = layout.workers.put(0, whole.assessment)
    parts = [_of(whole, np.arange(rows.start, rows.stop), None) for rows in layout.chunks]
    parts = [replace(part, assessment=None) for part in parts]  # type: ignore[arg-type]
    with folders.drafting(folder, len(parts)) as files:
        tallies = layout.fetch_each(
            _finish, parts, assessment, chunks.futures, files, probabilities
        )
    summary = summarise(few)
    summary |= describe_input(whole.dataset, whole.method, whole.seed) | {
        "notes": summary["notes"],
        "warnings": list(replace(few, blank=whole.blank).warnings),
    }
    return replace(few, summary=summary | _totals(summary, tallies))


def _detached(findings: Findings) -> Detached:
    report("choosing the nodes to label next")
    parts = {field.name: getattr(findings, field.name) for field in fields(Findings)}
    parts["task"] = _released(findings.task)
    parts["dataset"] = replace(findings.dataset, task=_released(findings.dataset.task))
    return Detached(**parts, blank=findings.uninformed, batch=findings.label_next(LARGEST_BATCH))


def _released(task: Task) -> Task:
    """It holds nothing on the workers."""
    graph, gone = task.graph, dict[str, Any]()
    if not isinstance(graph, Graph):
        gone["graph"] = _Facts(graph.size, graph.edge_count, graph.directed, graph.weighted)
    if isinstance(task.features, Rows):
        gone["features"] = _Facts(shape=task.features.shape)
    held = {"graph": graph, "features": task.features} | gone
    return holding(task, **held, spread=_unavailable if gone else None)


def _of(findings: Detached, nodes: Indices, predictions: Any) -> Detached:
    """As if there were no nodes but those, which are in ascending order."""

    def among(task: Task) -> tuple[Task, Vector]:
        kept, graph = np.isin(task.labelled, nodes), cast(Graph, _Facts(len(nodes)))
        places = nodes.searchsorted(task.labelled[kept])
        few = Task(Database((Table("node", 0),), ()), Examples("node", places), task.target[kept])
        return holding(few, graph, None, _unavailable), kept

    def some(values: Vector | None) -> Vector | None:
        return None if values is None else values[nodes]

    (task, kept), dataset, inference = among(findings.task), findings.dataset, findings.inference
    return replace(
        findings,
        dataset=replace(
            dataset,
            task=among(dataset.task)[0],
            nodes=dataset.nodes[nodes],
            names=some(dataset.names),
            encoding=None,
        ),
        task=task,
        inference=replace(
            inference,
            predictions=predictions,
            held_out=inference.held_out[kept],
            spreads=some(inference.spreads),
            model=None,
        ),
        origin=None,
        blank=findings.blank[nodes],
    )


def _finish(
    part: Detached,
    assessment: advice.Assessment,
    predictions: Matrix,
    file: Path | None,
    probabilities: bool,
) -> Summary:
    inference = replace(part.inference, predictions=predictions)
    part = replace(part, inference=inference, assessment=assessment)
    if file:
        folders.write_part(part.table(probabilities), file)
    return summarise(part)


def _totals(summary: Summary, parts: list[Summary]) -> Summary:
    """What the summary says of all nodes, from what it says of each part's."""
    totals: Summary = {
        "uninformed": sum(part["uninformed"] for part in parts),
        "classes": [
            each | {"predicted": sum(part["classes"][place]["predicted"] for part in parts)}
            for place, each in enumerate(summary["classes"])
        ],
    }
    for key, mean in (("label_sets", "mean_size"), ("intervals", "mean_width")):
        if having := [part for part in parts if part[key]]:
            values = [part[key][mean] for part in having]
            counts = [part["nodes"] - part["labelled"] for part in having]
            average = None if None in values else float(np.average(values, weights=counts))
            totals[key] = having[0][key] | {mean: average}
            if "empty" in totals[key]:
                totals[key]["empty"] = sum(part[key]["empty"] for part in having)
    if ranking := summary["ranking"]:
        rankings = [part["ranking"] for part in parts]
        top = sorted(
            (row for each in rankings for row in each["top"]), key=lambda row: -row["score"]
        )
        totals["ranking"] = ranking | {
            "flagged": sum(each["flagged"] for each in rankings),
            "top": top[: len(ranking["top"])],
        }
    return totals
