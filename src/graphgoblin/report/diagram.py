"""The types of node and the relations between them, and which of those the answers read."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from graphgoblin.graph import Database
from graphgoblin.inference import Inference
from graphgoblin.report.findings import Findings

_MOST_TYPES = 10


class Box(NamedTuple):
    """A type, at a point of the unit circle."""

    name: str
    size: int
    x: float
    y: float


class Line(NamedTuple):
    """All the relations between two types, or within one."""

    start: Box
    end: Box
    relations: list[str]
    is_used: bool


class Diagram(NamedTuple):
    boxes: list[Box]
    """The target's type comes first."""
    lines: list[Line]
    left_out: int


def _crossed(inference: Inference) -> set[str]:
    """The relations along which the experts read."""
    names = [expert.name for expert in inference.experts]
    ensembles = inference.model.ensembles.values() if inference.model else ()
    used = [each.experts for each in ensembles if [one.name for one in each.experts] == names]
    views = [view for experts in used[:1] for each in experts for view in each.view.leaves]
    return {hop.relation for view in views for hop in view.hops}


def of(findings: Findings) -> Diagram | None:
    """None where there is one type of node and one of edge."""
    if findings.task is None:
        return None
    database, own = findings.task.database, findings.task.table
    if len(database.tables) < 2 and len(database.relations) < 2:
        return None
    groups, used = _relations_by_ends(database), _crossed(findings.inference)
    crossing = {ends: not used.isdisjoint(names) for ends, names in groups.items()}
    others = sorted(
        (each for each in database.tables if each is not own),
        key=lambda each: -sum(crossing[ends] for ends in groups if each.name in ends),
    )[: _MOST_TYPES - 1]
    sizes = {each.name: each.size for each in (own, *others)}
    angles = np.pi + 2 * np.pi * np.arange(len(sizes)) / len(sizes)
    boxes = {
        name: Box(name, size, float(np.cos(angle)), float(np.sin(angle)))
        for (name, size), angle in zip(sizes.items(), angles, strict=True)
    }
    lines = [
        Line(boxes[start], boxes[end], names, crossing[start, end])
        for (start, end), names in groups.items()
        if start in boxes and end in boxes
    ]
    return Diagram(list(boxes.values()), lines, len(database.tables) - len(boxes))


def _relations_by_ends(database: Database) -> dict[tuple[str, str], list[str]]:
    groups = defaultdict(list)
    for relation in database.relations:
        start, end = sorted((relation.source, relation.target))
        groups[start, end].append(relation.name)
    return groups
