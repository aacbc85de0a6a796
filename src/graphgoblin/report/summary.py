"""The summary of a run, as plain values for JSON."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from graphgoblin.advice.backtest import recent_mean
from graphgoblin.caveats import Caveat, Concern, worst_first
from graphgoblin.graph import Matrix, Vector
from graphgoblin.io.dataset import Dataset
from graphgoblin.io.writing import column
from graphgoblin.report import listings
from graphgoblin.report.findings import Findings, input_facts
from graphgoblin.targets import Estimate, Target
from graphgoblin.wording import day, plural

if TYPE_CHECKING:
    from graphgoblin.io.links import LinkInput
    from graphgoblin.links.estimate import LinkAssessment

Summary = dict[str, Any]

VERSION = 1
_SUSPECTS = 3
TOP = 10


def describe_input(dataset: Dataset, method: str, seed: int) -> Summary:
    """The part that a prediction's summary shares with an evaluation's."""
    return warned(_heading(dataset) | input_facts(dataset, method, seed), dataset.warnings)


def summarise(findings: Findings) -> Summary:
    inference, facts = findings.inference, deepcopy(findings.facts)
    metrics, suspects = findings.assessment.metrics, findings.suspect_table()
    accuracy, totals = metrics.get("accuracy"), deepcopy(findings.tally) or tally(findings)
    counts = findings.known_labels.sizes.tolist(), totals.pop("predicted")
    blind = findings.assessment.baseline
    summary = {
        **_heading(findings),
        "drift": None,  # Only a saved model's facts have any.
        "forecast": None,
        **facts,
        "backtest": _describe_backtest(findings),
        "metrics": describe_metrics(metrics),
        "metrics_of_fitted_graph": findings.borrowed,
        "no_estimate": findings.assessment.withheld,
        "blind_guess": {name: _finite(blind[name]) for name in blind if "_at_" not in name},
        "estimated_accuracy": accuracy and accuracy.value,
        "accuracy_interval": accuracy and [accuracy.low, accuracy.high],
        "classes": [
            {"class": name, "labelled": labelled, "predicted": predicted}
            for name, labelled, predicted in zip(findings.class_names, *counts, strict=True)
        ],
        "importance": [each._asdict() for each in findings.importance],
        "experts": [
            {"name": expert.name, "weight": float(expert.weight), "range": float(expert.range)}
            for expert in sorted(inference.experts, key=lambda expert: -expert.weight)
        ],
        **totals,
        "suspects": len(suspects),
        "top_suspects": suspects.head(_SUSPECTS).to_dicts(),
        "notes": [*facts["notes"], *inference.notes, *findings.notes],
    }
    return warned(summary, findings.warnings)


def describe_links(found: "LinkInput", assessment: "LinkAssessment", seed: int) -> Summary:
    relation = found.database.relation(found.relation)
    summary = {
        "version": VERSION,
        "task": "links",
        "method": "auto",
        "seed": seed,
        "noun": plural(relation.source),
        "target_noun": plural(relation.target),
        "sources": found.table(0).size,
        "targets": found.table(1).size,
        "edges": len(relation.starts),
        "directed": relation.directed,
        "one_table": relation.source == relation.target,
        "hidden": assessment.hidden // (1 if relation.directed else 2),
        "metrics": describe_metrics(assessment.metrics),
        "baseline_metrics": {"popularity": dict(assessment.baseline)},
        "columns": list(map(asdict, dict.fromkeys(found.log.columns))),
        "notes": list(dict.fromkeys(found.log.notes)),
    }
    return warned(summary, found.log.warnings)


def warned(summary: Summary, warnings: Iterable[str]) -> Summary:
    """With these warnings, worst first, as sentences and with their kinds."""
    details = [
        {"text": str(each), "kind": each.concern.name.lower()}
        | {"severity": each.concern.severity, "subject": each.subject}
        for each in worst_first(warnings)
    ]
    return summary | {"warnings": [each["text"] for each in details], "warning_details": details}


def caveats(summary: Summary) -> list[Caveat]:
    """The inverse of `warned`. The summary in an early model's file gives no kinds."""
    details = {each["text"]: each for each in summary.get("warning_details", ())}
    return worst_first(
        Concern[each["kind"].upper()](text, each["subject"])
        if (each := details.get(text))
        else text
        for text in summary["warnings"]
    )


def tally(findings: Findings) -> Summary:
    """The part of a summary that takes a row for each node."""
    unknown = ~findings.known
    answers = findings.answers[unknown]
    has_mean = "classes" in answers.lacks and len(answers)
    return {
        "predicted": answers.sizes.tolist(),
        "mean_predicted": _finite(answers.values.mean()) if has_mean else None,
        "label_sets": None,
        "intervals": None,
        **describe_regions(findings.target, findings.coverage, findings.regions, unknown),
        "ranking": _describe_ranking(findings),
    }


def describe_metrics(metrics: dict[str, Estimate]) -> Summary:
    return {
        name: {part: _finite(value) for part, value in each._asdict().items()}
        for name, each in metrics.items()
    }


def describe_regions(
    target: Target, coverage: float | None, regions: Matrix | None, rows: Vector | slice
) -> Summary:
    """Label sets or intervals, under that name."""
    if regions is None or not len(regions := regions[rows]):
        return {}
    if "label_sets" in target.lacks:
        return {"intervals": {"coverage": coverage, "mean_width": _finite(np.diff(regions).mean())}}
    sizes = regions.sum(axis=1)
    sets = {
        "coverage": coverage,
        "mean_size": float(sizes.mean()),
        "empty": int((sizes == 0).sum()),
    }
    return {"label_sets": sets}


def _describe_backtest(findings: Findings) -> Summary | None:
    record = findings.assessment.backtest
    if record is None or findings.assessment.withheld:
        return None
    periods = [
        {"start": day(start), "labels": size}
        | {"metrics": {name: _finite(each[place]) for name, each in record.values.items()}}
        for place, (start, size) in enumerate(zip(record.starts, record.sizes, strict=True))
    ]
    unchanged = {name: _finite(recent_mean(each)) for name, each in record.unchanged.items()}
    return {"periods": periods, "same_as_last_period": unchanged or None}


def _describe_ranking(findings: Findings) -> Summary | None:
    if findings.cut is None:
        return None
    threshold, *record = findings.cut
    precision, recall = (None, None) if findings.assessment.withheld else record
    top = findings.top_table(TOP).to_dicts()
    for row, name in zip(top, listings.names(findings, findings.top_nodes(TOP)), strict=True):
        row |= {} if name is None else {"name": str(name)}
    return {
        "threshold": _finite(threshold),
        "precision": precision,
        "recall": recall,
        "flagged": int((findings.columns["score"][~findings.known] >= np.float64(threshold)).sum()),
        "top": top,
    }


def _heading(of: Dataset | Findings) -> Summary:
    positive = None if of.positive is None else column(of.classes)[of.positive]
    return {"version": VERSION, "positive": positive}


def _finite(value: float) -> float | None:
    """JSON has no infinity."""
    return float(value) if np.isfinite(value) else None
