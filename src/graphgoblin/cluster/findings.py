"""Findings that need the cluster no more: gathered, or written by the workers."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from graphgoblin.advice import Assessment
from graphgoblin.advice.batch import LARGEST_BATCH
from graphgoblin.cluster import folders
from graphgoblin.cluster.database import ClusterDatabase
from graphgoblin.cluster.layout import Rows
from graphgoblin.graph import Indices, Matrix
from graphgoblin.report.findings import Findings
from graphgoblin.report.summary import TOP, Summary, tally
from graphgoblin.runtime.progress import report


def gathered(findings: Findings) -> Findings:
    """The findings with every prediction on the driver, and as much input as the driver has."""
    task, dataset, database = findings.shown, findings.dataset, _database(findings)
    findings = _with_predictions(findings, findings.inference.predictions[:])
    findings = replace(findings, batch=_batch(findings), task=None, dataset=None)
    if database.edges:
        return findings
    findings = replace(findings, task=replace(task, database=database.on_driver()))
    if dataset is None or isinstance(task.features, Rows):
        return findings
    known = replace(dataset.task, database=findings.shown.database)
    return replace(findings, dataset=replace(dataset, task=known))


def written(findings: Findings, folder: Path | None, probabilities: bool) -> Findings:
    """The findings of the labelled nodes and of those to label next, with the tally of all.

    The workers count their own nodes, and write their tables into the `folder`, if there is one.
    """
    layout, predictions = _database(findings).layout, findings.inference.predictions
    batch = _batch(findings)
    nodes = np.union1d(findings.labelled, batch)
    few = _with_predictions(findings.among(nodes), predictions[nodes])

    report("writing the predictions" if folder else "summing up")
    if findings.nodes.dtype == object:  # All parts get one type of id.
        findings = replace(findings, nodes=findings.node_names.to_numpy())
    # The assessment is large, so it is sent once and not with each part.
    assessment = layout.workers.put(0, findings.assessment)
    parts = [findings.among(np.arange(rows.start, rows.stop)) for rows in layout.chunks]
    parts = [replace(part, assessment=None) for part in parts]  # type: ignore[arg-type]
    chunks = layout.send(predictions).futures
    with folders.drafting(folder, len(parts)) as files:
        tallies = layout.fetch_each(_finish, parts, assessment, chunks, files, probabilities)
    new = [int(np.sum(~findings.known[rows])) for rows in layout.chunks]
    return replace(few, batch=nodes.searchsorted(batch), tally=_total(tallies, new))


def _database(findings: Findings) -> ClusterDatabase:
    database = findings.shown.database
    assert isinstance(database, ClusterDatabase)
    return database


def _batch(findings: Findings) -> Indices:
    report("choosing the nodes to label next")
    return findings.label_next(LARGEST_BATCH)


def _with_predictions(findings: Findings, predictions: Matrix) -> Findings:
    return replace(findings, inference=replace(findings.inference, predictions=predictions))


def _finish(
    part: Findings, assessment: Assessment, rows: Matrix, file: Path | None, probabilities: bool
) -> Summary:
    findings = _with_predictions(replace(part, assessment=assessment), rows)
    if file:
        folders.write_part(findings.table(probabilities), file)
    return tally(findings)


def _total(parts: list[Summary], counts: list[int]) -> Summary:
    """The tally of all nodes, from those of the parts. `counts` are their unlabelled nodes."""
    total = parts[0] | {"predicted": np.sum([part["predicted"] for part in parts], 0).tolist()}
    if means := [
        (part["mean_predicted"], count)
        for part, count in zip(parts, counts, strict=True)
        if part["mean_predicted"] is not None
    ]:
        total["mean_predicted"] = sum(mean * count for mean, count in means) / sum(counts)
    for key, mean in (("label_sets", "mean_size"), ("intervals", "mean_width")):
        if having := [part[key] for part in parts if part[key]]:
            values, weights = [each[mean] for each in having], list(filter(None, counts))
            average = None if None in values else float(np.average(values, weights=weights))
            total[key] = having[0] | {mean: average}
            if "empty" in total[key]:
                total[key]["empty"] = sum(each["empty"] for each in having)
    if rankings := [part["ranking"] for part in parts if part["ranking"]]:
        top = [row for each in rankings for row in each["top"]]
        total["ranking"] = rankings[0] | {
            "flagged": sum(each["flagged"] for each in rankings),
            "top": sorted(top, key=lambda row: -row["score"])[:TOP],
        }
    return total
