"""The report's figures, as inline SVG and tables."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from graphgoblin.advice.validation import confusion
from graphgoblin.graph import Indices, Vector
from graphgoblin.report.findings import Findings
from graphgoblin.report.layout import positions, sample_nodes
from graphgoblin.report.markup import Markup, tag

_COLOURS = "#2f6fde #f08c1a #1fa37a #d9455f #8659c9 #18b3d1 #9c6b3f #e57fc4 #9bb01f #23395d".split()  # noqa: SIM905
_GREY = "#b4bac4"
_MOST_NODES, _MOST_EDGES = 700, 2500
_WIDTH, _HEIGHT, _LEFT, _TOP, _RIGHT, _BOTTOM = 460, 300, 54, 12, 444, 256
_Scale = Callable[[float], float]


def leading_classes(findings: Findings) -> Indices:
    """The classes that get a colour of their own: the largest, in order."""
    sizes = np.bincount(findings.answers.values, minlength=findings.task.class_count)
    return np.argsort(-sizes, kind="stable")[: len(_COLOURS)]


def class_colours(findings: Findings) -> list[str]:
    colours = dict(zip(leading_classes(findings), _COLOURS, strict=False))
    return [colours.get(index, _GREY) for index in range(findings.task.class_count)]


def swatch(colour: str, name: object) -> Markup:
    return tag("span", tag("i.swatch", style=f"background:{colour}"), str(name))


def graph_picture(findings: Findings) -> tuple[Markup, int]:
    """The picture, and how many nodes it shows."""
    random = np.random.default_rng(findings.seed)
    links = findings.task.graph.links()
    nodes = sample_nodes(links, _MOST_NODES, random)
    links = links[nodes][:, nodes]
    points = 12 + positions(links, findings.answers.values[nodes], random).astype(float) * (
        616,
        436,
    )
    edges = random.permutation(np.transpose(sparse.triu(links).coords))[:_MOST_EDGES]
    path = "".join("M{:.0f} {:.0f}L{:.0f} {:.0f}".format(*points[edge].flat) for edge in edges)
    colours, radius = class_colours(findings), min(8.0, 2 + 40 / len(nodes) ** 0.5)
    circles = []
    for node, (x, y) in zip(nodes.tolist(), points, strict=True):
        choice, known = int(findings.answers.values[node]), findings.known[node]
        source = "known" if known else f"{findings.columns['confidence'][node]:.0%}"
        title = tag(
            "title", f"{findings.node_names[node]}: {findings.class_names[choice]} ({source})"
        )
        kind = "circle.known" if known else "circle"
        circles.append(tag(kind, title, cx=x, cy=y, r=radius, fill=colours[choice]))
    drawing = _svg("The graph, coloured by class", 640, 460, tag("path.edges", d=path), *circles)
    return drawing, len(nodes)


def confusion_matrix(findings: Findings) -> Markup:
    counts = confusion(findings.task, findings.inference.held_out.argmax(axis=1))
    colours, leading = class_colours(findings), leading_classes(findings).tolist()
    groups = [(str(findings.class_names[index]), colours[index], [index]) for index in leading]
    if rest := [index for index in range(len(counts)) if index not in leading]:
        groups.append((f"{len(rest):,} more", _GREY, rest))
    top = "th.top.turned" if any(len(name) > 3 for name, _, _ in groups) else "th.top"
    tops = (tag(top, tag("div", name), title=name) for name, _, _ in groups)
    rows = [tag("tr", tag("th"), *tops, tag("th.figure", "Recall"))]
    for name, colour, members in groups:
        cells = []
        for _, _, predicted in groups:
            count = counts[np.ix_(members, predicted)].sum()
            share = count / max(counts[members].sum(), 1)
            ink = "#fff" if share > 0.5 else "inherit"
            shade = f"background:rgba(35,87,179,{share**0.7:.2f});color:{ink}"
            cells.append(tag("td", f"{count:,}" if count else "", style=shade))
        right, total = counts[members, members].sum(), counts[members].sum()
        cells.append(tag("th.figure", f"{right / total:.0%}" if total else ""))
        rows.append(tag("tr", tag("th", swatch(colour, name), title=name), *cells))
    return tag("div.scroll", tag("table.confusion", *rows))


def reliability_curve(findings: Findings) -> Markup:
    held_out = findings.inference.held_out
    confidence, right = held_out.max(axis=1), held_out.argmax(axis=1) == findings.task.targets
    # Groups of like size, merged where they would crowd one another.
    shares = np.linspace(0, 1, np.clip(len(right) // 25, 1, 10) + 1)[1:-1]
    bins = np.digitize(confidence, np.floor(20 * np.quantile(confidence, shares)).clip(max=19) / 20)
    groups = [np.flatnonzero(bins == each) for each in np.unique(bins)]
    points = [(float(confidence[group].mean()), float(right[group].mean())) for group in groups]
    low = np.floor(min(np.min(points), 0.6) * 5) / 5
    ticks = np.arange(low, 1.01, 0.2 if low < 0.5 else 0.1)
    frame, x, y = _axes("Confidence", ticks, "{:.0%}", "Share right", ticks)
    marks = [tag("line.ideal", x1=x(low), y1=y(low), x2=x(1), y2=y(1))]
    marks.append(tag("polyline", points=" ".join(f"{x(a):.1f},{y(b):.1f}" for a, b in points)))
    for group, (sure, share) in zip(groups, points, strict=True):
        title = tag("title", f"{len(group):,} labels: {sure:.0%} confident, {share:.0%} right")
        marks.append(tag("circle", title, cx=x(sure), cy=y(share), r=4.5, fill=_COLOURS[0]))
    return _svg("Reliability curve", _WIDTH, _HEIGHT, *frame, *marks)


def search_plot(findings: Findings) -> Markup:
    trials, chosen = findings.inference.trials, {each.name for each in findings.inference.experts}
    families = list(dict.fromkeys(trial.family for trial in trials))
    colours = {name: _COLOURS[index % len(_COLOURS)] for index, name in enumerate(families)}
    scores = [trial.score for trial in trials]
    reach = _ticks(0, max(1, *(trial.range for trial in trials)))
    heights = _ticks(min(0.95, *scores), max(0.05, *scores))
    frame, x, y = _axes("Range in hops", reach, "{:g}", "Held-out accuracy", heights)
    marks = [
        tag(
            "circle.known" if trial.name in chosen else "circle.faint",
            tag("title", f"{trial.name}: {trial.score:.1%} at {trial.range:.1f} hops"),
            cx=x(trial.range),
            cy=y(trial.score),
            r=5,
            fill=colours[trial.family],
        )
        for trial in sorted(trials, key=lambda trial: trial.name in chosen)
    ]
    legend = tag("p.legend", *(swatch(colour, name) for name, colour in colours.items()))
    return tag("div", _svg("Score against range", _WIDTH, _HEIGHT, *frame, *marks), legend)


def bar(share: float) -> Markup:
    fill = tag("span.bar", tag("i", style=f"width:{share:.1%}"))
    return tag("span.share", fill, f"{share:.0%}")


def _ticks(low: float, high: float) -> Vector:
    """Round values, a few equal steps apart, that enclose the span."""
    span = max(high - low, 0.05)
    step = min(s for s in np.outer(10.0 ** np.arange(-2, 7), [1, 2, 5]).flat if 6 * s >= span)
    first = np.floor(low / step + 1e-9)
    return np.arange(first, max(np.ceil(high / step - 1e-9), first + 1) + 1) * step


def _axes(
    across: str, x_ticks: Vector, x_format: str, up: str, y_ticks: Vector
) -> tuple[list[Markup], _Scale, _Scale]:
    """A frame with percentages up its side, and the maps from values to its coordinates."""

    def x(value: float) -> float:
        return float(np.interp(value, (x_ticks[0], x_ticks[-1]), (_LEFT, _RIGHT)))

    def y(value: float) -> float:
        return float(np.interp(value, (y_ticks[0], y_ticks[-1]), (_BOTTOM, _TOP)))

    frame = [
        tag("text", across, x=(_LEFT + _RIGHT) / 2, y=_HEIGHT - 6),
        tag("text", up, x=-(_TOP + _BOTTOM) / 2, y=11, transform="rotate(-90)"),
        *(tag("text", x_format.format(tick), x=x(tick), y=_BOTTOM + 19) for tick in x_ticks),
    ]
    for tick in y_ticks:
        frame.append(tag("line", x1=_LEFT, x2=_RIGHT, y1=y(tick), y2=y(tick)))
        frame.append(tag("text.side", f"{tick:.0%}", x=_LEFT - 8, y=y(tick) + 4))
    return frame, x, y


def _svg(description: str, width: int, height: int, *children: Markup) -> Markup:
    return tag(
        "svg", *children, viewBox=f"0 0 {width} {height}", role="img", aria_label=description
    )
