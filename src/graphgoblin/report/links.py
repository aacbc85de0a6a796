"""The summary of a question about links, as plain values and as text."""

from dataclasses import asdict

from graphgoblin.io.links import LinkInput
from graphgoblin.links.estimate import LinkAssessment
from graphgoblin.report.summary import (
    VERSION,
    Summary,
    describe_metrics,
    figure,
    metric_text,
    paragraphs_text,
)
from graphgoblin.wording import counted


def describe_links(found: LinkInput, assessment: LinkAssessment, seed: int) -> Summary:
    relation = found.database.relation(found.relation)
    return {
        "version": VERSION,
        "task": "links",
        "method": "auto",
        "seed": seed,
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
        "warnings": list(dict.fromkeys(found.log.warnings)),
    }


def size_sentence(summary: Summary) -> str:
    edges = counted(summary["edges"], "edge")
    if summary["one_table"]:
        way = "with" if summary["directed"] else "without"
        return f"{counted(summary['sources'], 'node')}; {edges}, {way} a direction."
    sources = counted(summary["sources"], "source")
    return f"{sources}, {counted(summary['targets'], 'target')}; {edges}."


def links_text(summary: Summary) -> str:
    popular, lines = summary["baseline_metrics"]["popularity"], []
    lead = "On the fitted graph," if summary.get("metrics_of_fitted_graph") else "Estimated"
    for name, each in summary["metrics"].items():
        rival = (
            f"; the most popular targets get {figure(name, popular[name])}"
            if name in popular
            else ""
        )
        lines.append(f"{lead} {metric_text(name, each)}{rival or ', against random pairs'}.")
    done = f"{summary['done']} The estimates are from {counted(summary['hidden'], 'hidden link')}."
    if reason := summary.get("no_estimate"):
        done = f"{summary['done']} There is no estimate of how good the answers are. {reason}"
    return paragraphs_text(summary, size_sentence(summary), [[done, *lines]])
