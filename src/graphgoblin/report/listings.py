"""The nodes that the report names."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graphgoblin.graph import Indices
from graphgoblin.report.findings import Findings
from graphgoblin.targets import Numbers, Ranking, Tags

ROWS = 10


class Row(NamedTuple):
    node: Any
    name: str | None
    answer: Any
    """A class, a number or a list of tags."""
    confidence: float | None = None
    score: float | None = None
    interval: tuple[float, float] | None = None
    reasons: Sequence[Any] = ()


def rows(findings: Findings, nodes: Indices) -> list[Row]:
    absent, names = [None] * len(nodes), findings.dataset.names
    columns = {name: values[nodes].tolist() for name, values in findings.columns.items()}
    has_intervals = isinstance(findings.target, Numbers) and findings.coverage is not None
    parts = (
        findings.node_names.gather(nodes).to_list(),
        absent if names is None else names[nodes],
        findings.spelt(findings.answers.values[nodes]).to_list(),
        columns.get("confidence", absent),
        columns.get("score", absent),
        np.asarray(findings.regions)[nodes].tolist() if has_intervals else absent,
    )
    return list(map(Row, *parts))


def top(findings: Findings) -> list[Row]:
    """The new answers that matter most."""
    return rows(findings, _top_nodes(findings, np.flatnonzero(~findings.known)))


def _top_nodes(findings: Findings, new: Indices) -> Indices:
    """The highest scores; the highest and lowest numbers; or the surest of each class in turn."""
    target, matrix = findings.target, findings.predictions.matrix
    if isinstance(target, Ranking):
        return findings.order[~findings.known[findings.order]][:ROWS]
    if isinstance(target, Numbers):
        order = new[np.argsort(-matrix[new, 0], kind="stable")]
        return np.delete(order, slice(ROWS // 2, -(ROWS // 2)))
    answers, turns = findings.answers.values, []
    for place, column in enumerate(np.argsort(-target.sizes, kind="stable")[:ROWS]):
        given = new[answers[new, column] if isinstance(target, Tags) else answers[new] == column]
        surest = given[np.argsort(-matrix[given, column], kind="stable")[:ROWS]]
        turns += [(rank, place, node) for rank, node in enumerate(surest.tolist())]
    return np.array(list(dict.fromkeys(node for *_, node in sorted(turns)))[:ROWS], int)
