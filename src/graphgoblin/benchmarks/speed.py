"""How fast `auto` is: `python -m graphgoblin.benchmarks.speed FOLDER --part PART`."""

import shlex
import subprocess
import sys
import timeit
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy import sparse

from graphgoblin import api, synthetic
from graphgoblin.benchmarks import datasets
from graphgoblin.benchmarks.cost import Cost, measured
from graphgoblin.benchmarks.parts import Row, run_parts
from graphgoblin.benchmarks.protocol import Protocol, Split
from graphgoblin.benchmarks.runner import measure
from graphgoblin.graph import Indices
from graphgoblin.synthetic import Example

_PEER_GRAPHS = ["cora", "citeseer", "pubmed", "chameleon", "squirrel", "amzphoto", "cocs"]
_REPEATS = 3
_ROAD_HOPS = 16


def peer(folder: Path) -> Iterator[Row]:
    ratios: dict[str, list[float]] = {"auto": [], "goblin": []}
    for benchmark in map(datasets.read, datasets.find(folder, _PEER_GRAPHS)):
        split = Protocol().split(benchmark)
        theirs = measure("gcn", split, 0).seconds
        row = {"graph": benchmark.name, "GCN, s": f"{theirs:.1f}"}
        for method, column in ratios.items():
            ours = median(measure(method, split, 0).seconds for _ in range(_REPEATS))
            column.append(theirs / ours)
            row |= {f"{method}, s": f"{ours:.2f}", f"GCN / {method}": f"{column[-1]:.1f}"}
        yield row
    means = {f"GCN / {method}": f"{geometric_mean(each):.1f}" for method, each in ratios.items()}
    yield {"graph": "**geometric mean**", **means}


def command(folder: Path) -> Iterator[Row]:
    """Whole processes, with Cora as two CSV files."""
    cora = datasets.read(*datasets.find(folder, ["cora"]))
    with TemporaryDirectory() as place:
        edges = sparse.triu(cora.graph.adjacency)
        pl.DataFrame({"source": edges.row, "target": edges.col}).write_csv(f"{place}/edges.csv")
        words = pl.DataFrame((sparse.csr_array(cora.features).toarray() > 0).astype(int))
        labels = pl.Series(cora.classes).scatter(np.flatnonzero(~cora.official[0, 0]), None)
        words.with_columns(id=pl.int_range(pl.len()), label=labels).write_csv(f"{place}/nodes.csv")
        for line in (
            "-m graphgoblin --help",
            "-m graphgoblin predict edges.csv --nodes nodes.csv -o labels.csv",
            "-c 'import torch, torch_geometric'",
        ):
            yield {"python": f"`{line}`", "seconds": f"{_process_seconds(line, place):.2f}"}


def growth(_: Path) -> Iterator[Row]:
    cases = [
        (10**5, 0.01, 64, 10, 0),
        (10**5, 0.1, 64, 10, 0),
        (10**5, 0.01, 640, 10, 0),
        (10**5, 0.01, 64, 100, 0),
        (10**6, 0.01, 64, 10, 0),
        (10**6, 0.01, 64, 10, 10**5),
    ]
    return (_in_a_new_process(case) for case in cases)


def largest(_: Path) -> Iterator[Row]:
    yield _in_a_new_process((10**7, 0.01, 64, 10, 0))


def roads(folder: Path) -> Iterator[Row]:
    """The class is the sign of one feature, summed over an exact shell. A tenth is labelled."""
    real = datasets.read(*datasets.find(folder, ["usroads_unlabelled"])).graph
    for name, graph in {"US roads": real, "generated": synthetic.graphs.roads(570_000)[0]}.items():
        example = synthetic.exact_hop(graph, _ROAD_HOPS)
        labelled, rest = np.split(_shuffled(graph.size), [graph.size // 10])
        result, cost = _predicted(example, labelled)
        theirs = measure("gcn", Split(example.task(labelled), rest, example.classes[rest]), 0)
        yield {
            "roads": name,
            "nodes": f"{graph.size:,}",
            "% right": _right(result, example, rest),
            "heaviest expert": max(result.experts, key=lambda expert: expert.weight).name,
            "seconds": f"{cost.seconds:.1f}",
            "GCN, % right": f"{100 * theirs.accuracy:.1f}",
            "GCN, s": f"{theirs.seconds:.1f}",
        }


def _in_a_new_process(case: tuple[int, float, int, int, int]) -> Row:
    """So that the peak of memory is this case's own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_planted, *case).result()


def _planted(size: int, share: float, columns: int, class_count: int, hub: int) -> Row:
    _predicted(synthetic.planted(200), np.arange(50))  # Libraries load here, untimed.
    example = synthetic.planted(size, columns=columns, class_count=class_count, hub=hub)
    labelled, rest = np.split(_shuffled(size), [round(share * size)])
    adjacency = example.graph.adjacency
    product = median(timeit.repeat(lambda: adjacency @ example.features, number=1, repeat=_REPEATS))
    result, cost = _predicted(example, labelled)
    return {
        "nodes": f"{size:,}" + (", with a hub" if hub else ""),
        "labels": f"{len(labelled):,}",
        "features": str(columns),
        "classes": str(class_count),
        "% right": _right(result, example, rest),
        "seconds": f"{cost.seconds:.1f}",
        "products A @ X": f"{cost.seconds / product:.0f}",
        "peak GiB": f"{cost.peak_bytes / 2**30:.2f}",
    }


def _predicted(example: Example, labelled: Indices) -> tuple[api.Result, Cost]:
    labels = dict(zip(labelled.tolist(), example.classes[labelled].tolist(), strict=True))
    with measured() as cost:
        result = api.predict(example.graph.adjacency, labels, example.features)
    return result, cost


def _right(result: api.Result, example: Example, nodes: Indices) -> str:
    return f"{100 * np.mean(np.asarray(result.labels)[nodes] == example.classes[nodes]):.1f}"


def _shuffled(size: int) -> Indices:
    return np.random.default_rng(1).permutation(size)


def _process_seconds(line: str, place: str) -> float:
    def start() -> None:
        words = [sys.executable, *shlex.split(line)]
        subprocess.run(words, cwd=place, check=True, capture_output=True)

    return median(timeit.repeat(start, setup=start, number=1, repeat=_REPEATS))


if __name__ == "__main__":
    run_parts({part.__name__: part for part in (peer, command, roads, growth, largest)})
