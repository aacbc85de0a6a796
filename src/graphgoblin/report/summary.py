"""The summary of a run: plain values for JSON, and the same as text."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import islice
from textwrap import shorten
from typing import Any

import numpy as np

from graphgoblin.advice.backtest import recent_mean
from graphgoblin.graph import Matrix, Vector
from graphgoblin.io.dataset import Dataset
from graphgoblin.io.writing import column
from graphgoblin.report.findings import Findings, input_facts
from graphgoblin.report.terminal import aligned, printable
from graphgoblin.targets import Estimate, Target
from graphgoblin.wording import counted, day

Summary = dict[str, Any]

VERSION = 1
_SUSPECTS = 3
TOP = 10
_MOST_ROWS = 12
_BY_CLASS = ("precision", "recall")
_TITLES = {
    "auc": "AUC",
    "auc_against_unlabelled": "AUC against unlabelled nodes",
    "f1": "F1",
    "mae": "MAE",
    "mrr": "mean reciprocal rank",
    "r2": "R²",
    "rmse": "RMSE",
}


def describe_input(dataset: Dataset, method: str, seed: int) -> Summary:
    """The part that a prediction's summary shares with an evaluation's."""
    return _heading(dataset) | input_facts(dataset, method, seed)


def summarise(findings: Findings) -> Summary:
    inference, facts = findings.inference, deepcopy(findings.facts)
    metrics, suspects = findings.assessment.metrics, findings.suspect_table()
    accuracy, totals = metrics.get("accuracy"), deepcopy(findings.tally) or tally(findings)
    counts = findings.known_labels.sizes.tolist(), totals.pop("predicted")
    return {
        **_heading(findings),
        "drift": None,  # Only a saved model's facts have any.
        "forecast": None,
        **facts,
        "backtest": _describe_backtest(findings),
        "metrics": describe_metrics(metrics),
        "metrics_of_fitted_graph": findings.borrowed,
        "no_estimate": findings.assessment.withheld,
        "blind_guess": dict(islice(findings.assessment.baseline.items(), 1)),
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
        "warnings": list(findings.warnings),
    }


def tally(findings: Findings) -> Summary:
    """The part of a summary that takes a row for each node."""
    unknown = ~findings.known
    return {
        "predicted": findings.answers[unknown].sizes.tolist(),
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
    return {
        "threshold": _finite(threshold),
        "precision": precision,
        "recall": recall,
        "flagged": int((findings.columns["score"][~findings.known] >= np.float64(threshold)).sum()),
        "top": findings.top_table(TOP).to_dicts(),
    }


def prediction_text(summary: Summary) -> str:
    new, ranking = summary["nodes"] - summary["labelled"], summary["ranking"]
    done = f"Labelled {counted(new, 'node')}" if new else "Every node had a label already"
    if ranking and new:
        done = f"Ranked {counted(new, 'node')} for the class {summary['positive']!r}"
    done = forecast_sentence(summary) if summary.get("forecast") else f"{done}."
    first, *others = _estimate_sentences(summary)
    verdict = [f"{done} {first}", *others, *backtest_sentences(summary), *region_sentences(summary)]
    top = []
    if ranking:
        verdict.append(cut_sentence(ranking))
        top = [(_node(each), f"{each['score']:.3g}") for each in ranking["top"]]
    suspects = [
        (
            _node(each),
            _answer(each["label"], each["label_probability"]),
            _answer(each["suggested"], each.get("suggested_probability")),
        )
        for each in summary["top_suspects"]
    ]
    return _text(
        summary,
        [verdict, _table(("Top of the ranking", "score"), top, 1)],
        expert_lines(summary),
        _table(("Suspect", "known label", "suggested"), suspects, 3, summary["suspects"]),
    )


def forecast_sentence(summary: Summary) -> str:
    asked = summary["forecast"]
    return (
        f"Forecast {asked['outcome']} for {summary['nodes']:,} of {asked['each']}, over the "
        f"{asked['horizon']} from {asked['as_of']}."
    )


def backtest_sentences(summary: Summary) -> list[str]:
    if not (record := summary.get("backtest")):
        return []
    name, periods = next(iter(summary["metrics"])), record["periods"]
    sentence = (
        f"That is a backtest on {counted(len(periods), 'period')} from {periods[0]['start']}, each "
        "predicted from earlier ones"
    )
    if unchanged := record["same_as_last_period"]:
        title = metric_title(name)
        sentence += f"; the same as last period gets {title} {figure(name, unchanged[name])}"
    return [f"{sentence}."]


def _estimate_sentences(summary: Summary) -> list[str]:
    if not summary["metrics"]:
        return [f"There is no estimate of how good the answers are. {summary['no_estimate']}"]
    (name, first), *others = summary["metrics"].items()
    lead = "When it was fitted," if summary.get("backtest") else "On the fitted graph,"
    lead = lead if summary.get("metrics_of_fitted_graph") else "Estimated"
    return [
        f"{lead} {metric_text(name, first)}; "
        f"a blind guess gets {figure(name, summary['blind_guess'][name])}.",
        *(f"{lead} {metric_text(*each)}." for each in others if each[0] != "accuracy"),
    ]


def evaluation_text(summary: Summary) -> str:
    metrics = summary["metrics"]
    rivals = {summary["method"]: {name: each["value"] for name, each in metrics.items()}}
    scores = [
        (rival.replace("_", " "), *(figure(name, each and each[name]) for name in metrics))
        for rival, each in (rivals | summary["baseline_metrics"]).items()
    ]
    classes = [
        (each["class"], f"{each['labelled']:,}", *(figure(key, each[key]) for key in _BY_CLASS))
        for each in summary["classes"]
    ]
    title = f"{summary['folds']}-fold cross-validation"
    if summary["split"] != "random":
        title += f" by {summary['split']}"
    return _text(
        summary,
        [aligned([(title, *map(metric_title, metrics)), *scores], 1), region_sentences(summary)],
        aligned([("Class", "labels", *_BY_CLASS), *classes], 1) if classes else [],
    )


def metric_title(name: str) -> str:
    return _TITLES.get(name) or name.replace("_at_", " in the top ").replace("_", " ").replace(
        "ndcg", "NDCG"
    )


def metric_text(name: str, estimate: Summary) -> str:
    value, low, high = (figure(name, each) for each in estimate.values())
    return f"{metric_title(name)}: {value} (95% interval {low} to {high})"


def figure(metric: str, value: float | None) -> str:
    """A metric's value, in the form that is usual for it."""
    if value is None:
        return "-"
    value = round(value, 3) + 0.0 if metric == "r2" else value  # Never −0.000.
    return (
        number(value)
        if metric in ("mae", "rmse")
        else f"{value:{'.3f' if metric == 'r2' else '.1%'}}"
    )


def number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def cut_sentence(ranking: Summary) -> str:
    if ranking["threshold"] is None:
        return "No node is flagged."
    record = [f"{key} {ranking[key]:.0%}" for key in _BY_CLASS if ranking[key] is not None]
    return (
        f"Flagged {counted(ranking['flagged'], 'node')} with a score of {ranking['threshold']:.3g} "
        "or more." + f" On the held-out labels that cut has {' and '.join(record)}." * bool(record)
    )


def region_sentences(summary: Summary) -> list[str]:
    if sets := summary.get("label_sets"):
        noun = "tags" if summary["task"] == "multilabel" else "classes"
        sentences = [
            f"Label sets for {100 * sets['coverage']:g}% coverage hold {sets['mean_size']:.2f} "
            f"{noun} on average; {sets['empty']:,} of them are empty."
        ]
    elif intervals := summary.get("intervals"):
        sentences = [
            f"Intervals for {100 * intervals['coverage']:g}% coverage are "
            f"{figure('mae', intervals['mean_width'])} wide on average."
        ]
    else:
        return []
    if summary.get("covered") is not None:
        sentences.append(f"They held {summary['covered']:.1%} of the hidden labels.")
    return sentences


def expert_lines(summary: Summary) -> list[str]:
    experts = [
        (
            shorten(each["name"], 64, placeholder=" …"),
            f"{each['weight']:.0%}",
            f"{each['range']:.1f}",
        )
        for each in summary["experts"]
    ]
    return _table(("Expert", "weight", "range in hops"), experts, 1)


def input_sentence(summary: Summary) -> str:
    if asked := summary.get("forecast"):
        return f"{counted(summary['edges'], 'link')} between rows from before {asked['as_of']}."
    edge = " ".join([*(kind for kind in ("weighted", "directed") if summary[kind]), "edge"])
    count = len(summary["classes"])
    kind = (
        f" with {counted(count, 'tag')}"
        if summary["task"] == "multilabel"
        else f" in {count:,} classes"
    )
    return (
        f"{counted(summary['nodes'], 'node')}, {counted(summary['edges'], edge)}, "
        f"{counted(summary['features'], 'feature')}; {summary['labelled']:,} known labels"
        f"{kind * bool(count)}."
    )


def percent(probability: float) -> str:
    """Never 0% or 100%, which would claim certainty."""
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"


def _heading(of: Dataset | Findings) -> Summary:
    positive = None if of.positive is None else column(of.classes)[of.positive]
    return {"version": VERSION, "positive": positive}


def _text(summary: Summary, leading: list[list[str]], *paragraphs: list[str]) -> str:
    return paragraphs_text(summary, input_sentence(summary), leading, *paragraphs)


def paragraphs_text(
    summary: Summary, sizes: str, leading: list[list[str]], *paragraphs: list[str]
) -> str:
    columns = [(each["table"], each["name"], each["use"]) for each in summary["columns"]]
    paragraphs = (
        *leading,
        [sizes, *summary["notes"]],
        aligned([("Table", "column", "use"), *columns], 3) if columns else [],
        *paragraphs,
        [f"Warning: {warning}" for warning in summary["warnings"]],
    )
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if lines)


def _table(header: Sequence[str], rows: list[Any], left: int, total: int = 0) -> list[str]:
    shown = rows[:_MOST_ROWS]
    rest = max(total, len(rows)) - len(shown)
    more = [f"and {rest:,} more"] if rest else []
    return aligned([header, *shown], left) + more if rows else []


def _node(row: Summary) -> str:
    return f"{row['node']} ({row['name']})" if row.get("name") else str(row["node"])


def _answer(value: Any, probability: float | None) -> str:
    if isinstance(value, list):
        value = ", ".join(map(str, value)) or "no tag"
    text = number(value) if isinstance(value, float) else str(value)
    return text if probability is None else f"{text} ({percent(probability)})"


def _finite(value: float) -> float | None:
    """JSON has no infinity."""
    return float(value) if np.isfinite(value) else None
