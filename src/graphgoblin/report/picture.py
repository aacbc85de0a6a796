"""A picture of the graph, and the colour of each answer."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from graphgoblin.graph import Indices, Matrix
from graphgoblin.report.charts import COLOURS, GREY, Dot
from graphgoblin.report.figures import number
from graphgoblin.report.findings import Findings
from graphgoblin.report.layout import positions, sample_nodes
from graphgoblin.targets import Numbers, Ranking, Tags

_MOST_NODES, _MOST_EDGES = 700, 2500
_LOW_TO_HIGH = ["#2357b3", "#8fb4ec", "#d9d6cc", "#f5b263", "#c9421f"]


class Picture(NamedTuple):
    """In the unit square. It names no node, since a reader would not see whom the page holds."""

    nodes: list[Dot]
    edges: Matrix
    """Shape (edges, 4): x and y at one end, and at the other."""
    legend: dict[str, str]


def of(findings: Findings) -> Picture | None:
    """None if there are no edges, or only a cluster had them."""
    if findings.task is None or not (links := findings.task.graph.links()).nnz:
        return None
    random = np.random.default_rng(findings.seed)
    nodes = sample_nodes(links, _MOST_NODES, random)
    links = links[nodes][:, nodes]
    points = positions(links, random)
    edges = random.permutation(np.transpose(sparse.triu(links).coords))[:_MOST_EDGES]
    colours, legend = _node_colours(findings, nodes)
    dots = [
        Dot(x, y, "", colour, "ringed" if known else "")
        for (x, y), colour, known in zip(
            points.tolist(), colours, findings.known[nodes].tolist(), strict=True
        )
    ]
    return Picture(dots, points[edges].reshape(-1, 4), legend)


def palette(findings: Findings) -> dict[int, str]:
    """The classes or tags that get a colour of their own: the one ranked for, or the largest."""
    if isinstance(findings.target, Ranking):
        return {findings.target.positive: COLOURS[3]}
    largest = np.argsort(-findings.target.sizes, kind="stable").tolist()
    return dict(zip(largest, COLOURS, strict=False))


def _node_colours(findings: Findings, nodes: Indices) -> tuple[list[str], dict[str, str]]:
    values = findings.answers.values[nodes]
    if isinstance(findings.target, Numbers):
        cuts = np.quantile(values, np.linspace(0, 1, len(_LOW_TO_HIGH) + 1), method="lower")
        bands = np.digitize(values, cuts[1:-1])
        legend = {
            f"from {number(cuts[band])}": _LOW_TO_HIGH[band] for band in np.unique(bands).tolist()
        }
        return [_LOW_TO_HIGH[band] for band in bands], legend
    if isinstance(findings.target, Tags):
        values = findings.answers[nodes].strata
    colours = palette(findings)
    legend = {str(findings.class_names[index]): colour for index, colour in colours.items()}
    return [colours.get(value, GREY) for value in values.tolist()], legend
