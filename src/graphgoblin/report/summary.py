"""The summary of a run: plain values for JSON, and the same as text."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from graphgoblin.graph import Task
from graphgoblin.io.dataset import Dataset
from graphgoblin.report.findings import Findings
from graphgoblin.report.terminal import aligned, printable

Summary = dict[str, Any]

VERSION = 1
_SUSPECTS = 3
_MOST_ROWS = 12


def describe_input(dataset: Dataset, method: str, seed: int) -> Summary:
    """The part that a prediction's summary shares with an evaluation's."""
    task = dataset.task
    return {
        "version": VERSION,
        "method": method,
        "seed": int(seed),
        "nodes": task.graph.size,
        "edges": task.graph.edge_count,
        "directed": task.graph.directed,
        "weighted": task.graph.weighted,
        "features": _feature_count(task),
        "labelled": len(task.labelled),
        "columns": [asdict(column) for column in dataset.columns],
        "notes": list(dataset.notes),
        "warnings": list(dataset.warnings),
    }


def summarise(findings: Findings) -> Summary:
    task, inference, unknown = findings.task, findings.inference, ~findings.known
    predicted = np.bincount(findings.choices[unknown], minlength=task.class_count)
    sets = None
    if findings.sets is not None and unknown.any():
        masks, which = findings.sets
        sizes = masks.sum(axis=1)[which[unknown]]
        sets = {
            "coverage": findings.coverage,
            "mean_size": float(sizes.mean()),
            "empty": int((sizes == 0).sum()),
        }
    suspects = findings.suspect_table()
    return describe_input(findings.dataset, findings.method, findings.seed) | {
        "estimated_accuracy": float(findings.metrics["accuracy"].value),
        "accuracy_interval": [
            float(findings.metrics["accuracy"].low),
            float(findings.metrics["accuracy"].high),
        ],
        "classes": [
            {"class": name, "labelled": int(labelled), "predicted": int(count)}
            for name, labelled, count in zip(
                findings.class_names, task.class_sizes, predicted, strict=True
            )
        ],
        "experts": [
            {"name": expert.name, "weight": float(expert.weight), "range": float(expert.range)}
            for expert in sorted(inference.experts, key=lambda expert: -expert.weight)
        ],
        "label_sets": sets,
        "uninformed": int(findings.uninformed.sum()),
        "suspects": len(suspects),
        "top_suspects": suspects.head(_SUSPECTS).to_dicts(),
        "notes": [*findings.dataset.notes, *inference.notes],
        "warnings": list(findings.warnings),
    }


def prediction_text(summary: Summary) -> str:
    low, high = summary["accuracy_interval"]
    new = summary["nodes"] - summary["labelled"]
    done = f"Labelled {counted(new, 'node')}" if new else "Every node had a label already"
    verdict = [
        f"{done}. Estimated accuracy: {summary['estimated_accuracy']:.1%} "
        f"(95% interval {low:.1%} to {high:.1%})."
    ]
    if summary["label_sets"]:
        verdict.append(sets_sentence(summary["label_sets"]))
    suspects = [
        (
            each["node"],
            f"{each['label']} ({percent(each['label_probability'])})",
            f"{each['suggested']} ({percent(each['suggested_probability'])})",
        )
        for each in summary["top_suspects"]
    ]
    return _text(
        summary,
        expert_lines(summary),
        _table(("Suspect", "known label", "suggested"), suspects, 3, summary["suspects"]),
        verdict,
    )


def evaluation_text(summary: Summary) -> str:
    rivals = {summary["method"]: summary["accuracy"], **summary["baselines"]}
    scores = [(name.replace("_", " "), _score(score)) for name, score in rivals.items()]
    classes = [
        (
            each["class"],
            f"{each['labelled']:,}",
            *map(_score, (each["precision"], each["recall"])),
        )
        for each in summary["classes"]
    ]
    return _text(
        summary,
        aligned([("Class", "labels", "precision", "recall"), *classes], 1),
        aligned([(f"{summary['folds']}-fold cross-validation", "accuracy"), *scores], 1),
    )


def expert_lines(summary: Summary) -> list[str]:
    experts = [
        (each["name"], f"{each['weight']:.0%}", f"{each['range']:.1f}")
        for each in summary["experts"]
    ]
    return _table(("Expert", "weight", "range in hops"), experts, 1)


def input_sentence(summary: Summary) -> str:
    edge = "weighted " * summary["weighted"] + "directed " * summary["directed"] + "edge"
    return (
        f"{counted(summary['nodes'], 'node')}, {counted(summary['edges'], edge)}, "
        f"{counted(summary['features'], 'feature')}; {summary['labelled']:,} known labels in "
        f"{len(summary['classes']):,} classes."
    )


def sets_sentence(sets: Summary) -> str:
    return (
        f"Label sets for {100 * sets['coverage']:g}% coverage hold {sets['mean_size']:.2f} classes "
        f"on average; {sets['empty']:,} of them are empty."
    )


def percent(probability: float) -> str:
    """Never 0% or 100%, which would claim certainty."""
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _feature_count(task: Task) -> int:
    if task.shards is not None:
        return task.shards.width
    return 0 if task.features is None else task.features.shape[1]


def _text(summary: Summary, *paragraphs: list[str]) -> str:
    columns = [(each["table"], each["name"], each["use"]) for each in summary["columns"]]
    paragraphs = (
        [input_sentence(summary), *summary["notes"]],
        aligned([("Table", "column", "use"), *columns], 3) if columns else [],
        *paragraphs,
        [f"Warning: {warning}" for warning in summary["warnings"]],
    )
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if lines)


def _table(header: Sequence[str], rows: list[Any], left: int, total: int = 0) -> list[str]:
    shown = rows[:_MOST_ROWS]
    rest = max(total, len(rows)) - len(shown)
    return aligned([header, *shown], left) + [f"and {rest:,} more"] * (rest > 0) if rows else []


def _score(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
