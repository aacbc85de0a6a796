"""The models in `stored/faint`: of belief propagation, and of views over all relations together.

`python tests/stored_faint.py` makes them again. Never run it once they have been released.
"""

import warnings
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

import graphgoblin as gg
from graphgoblin import synthetic

FAINT = Path(__file__).with_name("stored") / "faint"


def arguments(name):
    """The same edges, as a graph or as links between two tables."""
    nodes, edges = (pl.read_parquet(FAINT / f"{each}.parquet") for each in ("nodes", "edges"))
    if name == "beliefs":
        return edges, {"nodes": nodes}
    tables = {"nodes": nodes.select("id", "label"), "places": nodes.select("id"), "visits": edges}
    keys = {"visits.source": "nodes.id", "visits.target": "places.id"}
    return gg.Tables(tables, keys=keys), {"label": "nodes.label"}


def answers(name):
    graph, keywords = arguments(name)
    return gg.load(FAINT / f"{name}.goblin").predict(graph, **keywords).probabilities


def make():
    FAINT.mkdir(exist_ok=True)
    example = synthetic.planted(900, columns=4, class_count=3, inside=0.3)
    edges = sparse.triu(example.graph.adjacency)
    pl.DataFrame({"source": edges.row, "target": edges.col}).write_parquet(FAINT / "edges.parquet")
    labels = pl.Series(example.classes).scatter(np.arange(80, 900), None)
    nodes = pl.DataFrame(example.features.round(2)).with_columns(id=pl.int_range(900), label=labels)
    nodes.write_parquet(FAINT / "nodes.parquet")
    for name in ("beliefs", "merged"):
        graph, keywords = arguments(name)
        gg.fit(graph, **keywords, effort="fast").save(FAINT / f"{name}.goblin")
        np.save(FAINT / f"{name}.npy", answers(name).astype(np.float32))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    make()
