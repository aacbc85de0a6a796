"""Which methods run on which graphs, and how often."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from graphgoblin.benchmarks import datasets
from graphgoblin.benchmarks.datasets import GROUPS

BASES = ["graphany", "graphany-powers", "graphany-hops", "graphany-hopbins", "graphany-heat"]
SYSTEMS = ["gat", "graphany", "ts-mean", "ts-gat", "goblin", "auto"]
NETWORKS = ["ts-mean", "ts-gat", "mean-gnn", "gat"]
"""They need torch."""
# The networks are slow: one seed of GAT takes two fifths of the whole run.
SEEDS = dict.fromkeys(["goblin", "auto", *BASES], 5) | dict.fromkeys(NETWORKS, 1) | {"ts-gat": 5}
CITIES = ["cities", "citynetworks"]

_QUICK = ["hopsign1", "hopsign4", "airbrazil", "texas"]


@dataclass(frozen=True)
class Schedule:
    paths: list[Path]
    seeds: dict[str, int]
    """The number of runs on each graph, by method."""

    @classmethod
    def of(
        cls, folder: Path, names: Sequence[str], seeds: int | None, quick: bool, download: bool
    ) -> Schedule:
        if not names:
            # No data set class has the city districts, so they count only where they are at hand.
            districts = [name for name in GROUPS["cities"] if (folder / f"{name}.npz").exists()]
            names = _QUICK + districts[:1] if quick else ["hopsign", "suite", *districts]
        counts = {method: 1 for method in SEEDS if method not in NETWORKS} if quick else SEEDS
        return cls(
            datasets.find(folder, names, download=download),
            {method: seeds or count for method, count in counts.items()},
        )

    def methods(self, graph: str) -> list[str]:
        """Those that some experiment needs on this graph."""
        group = group_of(graph)
        needed = SEEDS if group == "hopsign" else SYSTEMS if group in CITIES else SYSTEMS + BASES
        return [method for method in self.seeds if method in needed]


def group_of(graph: str) -> str:
    return next((group for group, names in GROUPS.items() if graph in names), "other")
