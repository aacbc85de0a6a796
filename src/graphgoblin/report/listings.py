"""The nodes that the report names."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graphgoblin.explanations.records import Explanation, Reason
from graphgoblin.graph import Indices, Table
from graphgoblin.graph.database import EDGE_KEYS
from graphgoblin.graph.examples import FORECASTS
from graphgoblin.report.findings import Findings
from graphgoblin.targets import Numbers, Ranking, Tags

ROWS = 10
_REASONS = 3


class Row(NamedTuple):
    node: Any
    name: str | None
    answer: Any
    """A class, a number or a list of tags."""
    confidence: float | None = None
    score: float | None = None
    interval: tuple[float, float] | None = None
    reasons: Sequence[Reason] = ()


def rows(findings: Findings, nodes: Indices) -> list[Row]:
    absent = [None] * len(nodes)
    columns = {name: values[nodes].tolist() for name, values in findings.columns.items()}
    has_intervals = isinstance(findings.target, Numbers) and findings.coverage is not None
    parts = (
        findings.node_names.gather(nodes).to_list(),
        names(findings, nodes),
        findings.spelt(findings.answers.values[nodes]).to_list(),
        columns.get("confidence", absent),
        columns.get("score", absent),
        np.asarray(findings.regions)[nodes].tolist() if has_intervals else absent,
    )
    return list(map(Row, *parts))


def names(findings: Findings, nodes: Indices) -> Sequence[str | None]:
    """Those that were asked for, or else the table's own. An edge goes by its ends."""
    if findings.part_of:
        return names(findings.part_of[0], findings.part_of[1][nodes])
    if findings.names is not None:
        return findings.names[nodes].tolist()
    if findings.task is None or findings.dataset is None:
        return [None] * len(nodes)
    database, table = findings.task.database, findings.task.table

    def parents(name: str) -> list[tuple[Table, int]]:
        key = database.relation(name)
        return [(database.table(key.target), key.ends[key.starts == each][0]) for each in nodes]

    if table.name == FORECASTS:
        return [parent.name_of(row) for parent, row in parents(FORECASTS)]
    if findings.dataset.encoding.schema.on_edges:
        pairs = zip(*map(parents, EDGE_KEYS[:2]), strict=True)
        return [" → ".join(str(of.name_of(row) or of.id(row)) for of, row in two) for two in pairs]
    return list(map(table.name_of, nodes.tolist()))


def top(findings: Findings) -> list[Row]:
    """The predictions that matter most, each with its largest reasons where those can be had."""
    found = []
    for node, column in _top_nodes(findings).items():
        nodes = np.array([node])
        (row,) = rows(findings, nodes)
        if column is not None:
            confidence = float(findings.predictions.matrix[node, column])
            row = row._replace(answer=findings.class_names[column], confidence=confidence)
        if findings.explainable:
            (why,) = findings.explain(nodes, column)
            row = row._replace(reasons=chief(why))
        found.append(row)
    return found


def chief(why: Explanation) -> list[Reason]:
    """The largest reasons that can be named."""
    return [each for each in why.reasons if each.kind != "other"][:_REASONS]


def _top_nodes(findings: Findings) -> dict[int, int | None]:
    """The highest scores; the highest and lowest numbers; or the surest of each class in turn.

    The last come with the class or tag for which they were chosen.
    """
    target, matrix = findings.target, findings.predictions.matrix
    new = findings.order[~findings.known[findings.order]]
    if isinstance(target, Ranking):
        return dict.fromkeys(new[:ROWS].tolist())
    if isinstance(target, Numbers):
        order = new[np.argsort(-matrix[new, 0], kind="stable")]
        return dict.fromkeys(np.delete(order, slice(ROWS // 2, -(ROWS // 2))).tolist())
    answers, turns = findings.answers.values, []
    for place, column in enumerate(np.argsort(-target.sizes, kind="stable")[:ROWS].tolist()):
        given = new[answers[new, column] if isinstance(target, Tags) else answers[new] == column]
        surest = given[np.argsort(-matrix[given, column], kind="stable")[:ROWS]]
        turns += [(rank, place, node, column) for rank, node in enumerate(surest.tolist())]
    chosen: dict[int, int | None] = {}
    for *_, node, column in sorted(turns):
        if len(chosen) < ROWS:
            chosen.setdefault(node, column)
    return chosen
