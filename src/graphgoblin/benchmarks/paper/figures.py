"""The tables that are curves, drawn in the format that a file's name ends in."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from graphgoblin.benchmarks.paper.plan import BASES, CITIES, group_of
from graphgoblin.benchmarks.paper.tables import MAJORITY, PrintedTable

# Text stays text, and the same table gives the same file.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "graphgoblin", "font.size": 9}
_OURS = {"auto": "#0072b2", "goblin": "#009e73", "best expert": "#cc79a7"}
_MARKERS = "os^Dv"


def hopsign(axes: Axes, table: PrintedTable) -> None:
    headings = [heading for heading in table.rows[0] if heading.startswith("k = ")]
    hops = [int(heading.removeprefix("k = ")) for heading in headings]
    networks = [row["method"] for row in table.rows if row["method"] not in [*_OURS, *BASES]]
    for row in table.rows:
        method, values = str(row["method"]), np.array([row[heading] for heading in headings])
        if np.isnan(values).all():
            continue
        if method == MAJORITY:
            axes.plot(hops, values, "k--", linewidth=1.2, label=method)
        elif method in _OURS:
            axes.plot(hops, values, "o-", color=_OURS[method], linewidth=2.2, label=method)
        else:
            kin, colour = (BASES, "#e69f00") if method in BASES else (networks, "#888888")
            marker = _MARKERS[kin.index(method)]
            axes.plot(hops, values, marker=marker, color=colour, lw=0.8, ms=3.5, label=method)
    axes.set(xticks=hops, xlabel="k, the hops from a node to the features that decide its class")
    axes.set(ylabel="test accuracy on kHopSign, %")


def ranges(axes: Axes, table: PrintedTable) -> None:
    """kHopSign on a scale of hops, between the graphs of unknown range and the cities."""
    groups = np.array([group_of(str(row["graph"])) for row in table.rows])
    generated = groups == "hopsign"
    needed = np.array([row["task"] for row in table.rows], float)
    places = np.where(generated, needed, np.where(np.isin(groups, CITIES), 10, -1))
    axes.plot([0, 8], [0, 8], "k--", linewidth=1, label="the task's range")
    for shift, (heading, colour) in zip((-0.25, 0, 0.25), _OURS.items(), strict=True):
        found = np.array([row[heading] for row in table.rows], float)
        axes.plot(places + shift * ~generated, found, "o", color=colour, ms=4, label=heading)
    axes.set_xticks([-1, *range(1, 9), 10], ["benchmarks", *map(str, range(1, 9)), "cities"])
    axes.set(xlabel="the task's range in hops, on kHopSign", ylabel="range found, in hops")


FIGURES: dict[str, Callable[[Axes, PrintedTable], None]] = {"hopsign": hopsign, "ranges": ranges}


def draw(name: str, table: PrintedTable, path: Path) -> None:
    with rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(7, 3.4), layout="constrained")
        axes = figure.subplots()
        FIGURES[name](axes, table)
        axes.spines[["top", "right"]].set_visible(False)
        figure.legend(loc="outside right upper", frameon=False)
        figure.savefig(path, dpi=200, metadata={"Date": None, "Creator": None})
