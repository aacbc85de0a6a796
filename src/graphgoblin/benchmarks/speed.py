"""How fast `auto` is: `python -m graphgoblin.benchmarks.speed FOLDER --part PART`.

FOLDER holds benchmark graphs or, for the parts `trees` and `tags`, jobs.
"""

import shlex
import subprocess
import sys
import timeit
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

import graphgoblin as gg
from graphgoblin import synthetic
from graphgoblin.benchmarks import datasets
from graphgoblin.benchmarks.cost import Cost, in_a_new_process, measured
from graphgoblin.benchmarks.jobs.folder import find_jobs
from graphgoblin.benchmarks.jobs.runs import measure_job
from graphgoblin.benchmarks.jobs.scores import Output, score
from graphgoblin.benchmarks.parts import Row, run_parts
from graphgoblin.benchmarks.protocol import Protocol, ScoredTask
from graphgoblin.benchmarks.runner import TREES, measure
from graphgoblin.graph import Indices
from graphgoblin.synthetic import Example
from graphgoblin.synthetic.shop import shop as generated_shop

_PEER_GRAPHS = ["cora", "citeseer", "pubmed", "chameleon", "squirrel", "amzphoto", "cocs"]
_REPEATS = 3
_ROAD_HOPS = 16
_MILLION = (10**6, 0.01, 64, 10, 0)
_FAINT = 0.25
"""The share of the edges that stay in a class. At 0.6, diffusion alone would solve the task."""
_SHOP_SIZES = (10**5, 10**6)


def peer(folder: Path) -> Iterator[Row]:
    """Against the GCN, from the graph in memory to the probabilities."""
    ratios: dict[str, list[float]] = {"auto": [], "goblin": []}
    for benchmark in map(datasets.read, datasets.find(folder, _PEER_GRAPHS)):
        split, row, seconds = Protocol().split(benchmark), {"graph": benchmark.name}, {}
        for method in ("gcn", *ratios):
            results = [measure(method, split, 0) for _ in range(_REPEATS)]
            seconds[method] = median(result.seconds for result in results)
            row[f"{method}, % right"] = f"{100 * results[0].accuracy:.1f}"
            row[f"{method}, s"] = f"{seconds[method]:.2f}"
            if method in ratios:
                ratios[method].append(seconds["gcn"] / seconds[method])
                row[f"gcn / {method}"] = f"{ratios[method][-1]:.1f}"
        yield row
    columns = {f"gcn / {method}": each for method, each in ratios.items()}
    means = {heading: f"{geometric_mean(each):.1f}" for heading, each in columns.items()}
    yield {"graph": "**geometric mean**", **means}
    yield {"graph": "**least**"} | {
        heading: f"{min(each):.1f}" for heading, each in columns.items()
    }


def trees(folder: Path) -> Iterator[Row]:
    """Against the boosted trees with their columns, from each job's files to its answers."""
    ratios = []
    for job in find_jobs(folder):
        answers = job.answers("test")
        theirs, ours = (measure_job(job, method, 0, answers).seconds for method in (TREES, "auto"))
        ratios.append(theirs / ours)
        yield {
            "job": job.path.name,
            "trees, s": f"{theirs:.2f}",
            "auto, s": f"{ours:.2f}",
            "trees / auto": f"{ratios[-1]:.2f}",
        }
    yield {"job": "**geometric mean**", "trees / auto": f"{geometric_mean(ratios):.2f}"}


def tags(folder: Path) -> Iterator[Row]:
    """All the tags of a job, against its commonest one alone."""
    for job in find_jobs(folder, ["tags"]):
        graph, _, keywords = job.inputs()
        table = pl.read_parquet(keywords["nodes"])
        counts = Counter(tag for each in table["target"].drop_nulls() for tag in each)
        commonest = pl.element().filter(pl.element() == max(counts, key=counts.__getitem__))
        seconds = []
        for nodes in (table.with_columns(pl.col("target").list.eval(commonest)), table):
            keywords["nodes"] = nodes
            seconds.append(_median_seconds(partial(gg.predict, graph, **keywords, **job.options)))
        yield {
            "job": job.path.name,
            "tags": str(len(counts)),
            "one, s": f"{seconds[0]:.2f}",
            "all, s": f"{seconds[1]:.2f}",
            "all / one": f"{seconds[1] / seconds[0]:.1f}",
        }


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
            call = [sys.executable, *shlex.split(line)]
            start = partial(subprocess.run, call, cwd=place, check=True, capture_output=True)
            yield {"python": f"`{line}`", "seconds": f"{_median_seconds(start):.2f}"}


def growth(_: Path) -> Iterator[Row]:
    cases = [
        (10**5, 0.01, 64, 10, 0),
        (10**5, 0.1, 64, 10, 0),
        (10**5, 0.01, 640, 10, 0),
        (10**5, 0.01, 64, 100, 0),
        _MILLION,
        (10**6, 0.01, 64, 10, 10**5),
    ]
    return (in_a_new_process(_planted, *case) for case in cases)


def million(_: Path) -> Iterator[Row]:
    yield in_a_new_process(_planted, *_MILLION)


def largest(_: Path) -> Iterator[Row]:
    yield in_a_new_process(_planted, 10**7, 0.01, 64, 10, 0)


def saved(_: Path) -> Iterator[Row]:
    """A fit on the graph of `million`, against loading its model and predicting with it."""
    yield in_a_new_process(_fitted_and_loaded, *_MILLION[:4])


def shop(_: Path) -> Iterator[Row]:
    """Ranking a generated shop's customers, from three Parquet files. Ten orders a customer."""
    seconds = []
    for size in _SHOP_SIZES:
        with TemporaryDirectory() as place:
            answers = _write_shop(size, Path(place))
            output, cost = in_a_new_process(_ranked_shop, Path(place))
        seconds.append(cost.seconds)
        yield {
            "customers": f"{size:,}",
            "orders": f"{10 * size:,}",
            "average precision": f"{100 * score('ap', output, answers, 1):.1f}",
            "seconds": f"{cost.seconds:.1f}",
            "times the first": f"{seconds[-1] / seconds[0]:.1f}",
            "peak GiB": f"{cost.peak_bytes / 2**30:.2f}",
        }


def roads(folder: Path) -> Iterator[Row]:
    """The class is the sign of one feature, summed over an exact shell. A tenth is labelled."""
    real = datasets.read(*datasets.find(folder, ["usroads_unlabelled"])).graph
    for name, graph in {"US roads": real, "generated": synthetic.graphs.roads(570_000)[0]}.items():
        example = synthetic.exact_hop(graph, _ROAD_HOPS)
        labelled, rest = np.split(_shuffled(graph.size), [graph.size // 10])
        result, cost = _predicted(example, labelled)
        theirs = measure("gcn", ScoredTask(example.task(labelled), rest, example.classes[rest]), 0)
        yield {
            "roads": name,
            "nodes": f"{graph.size:,}",
            "% right": _right(result, example, rest),
            "heaviest expert": max(result.experts, key=lambda expert: expert.weight).name,
            "seconds": f"{cost.seconds:.1f}",
            "GCN, % right": f"{100 * theirs.accuracy:.1f}",
            "GCN, s": f"{theirs.seconds:.1f}",
        }


def _planted(
    size: int, share: float, columns: int, class_count: int, hub: int, inside: float = _FAINT
) -> Row:
    _predicted(synthetic.planted(200), np.arange(50))  # Libraries load here, untimed.
    example = synthetic.planted(
        size, columns=columns, class_count=class_count, hub=hub, inside=inside
    )
    labelled, rest = np.split(_shuffled(size), [round(share * size)])
    adjacency = example.graph.adjacency
    product = _median_seconds(lambda: adjacency @ example.features)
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


def _fitted_and_loaded(
    size: int, share: float, columns: int, class_count: int, inside: float = _FAINT
) -> Row:
    _predicted(synthetic.planted(200), np.arange(50))
    example = synthetic.planted(size, columns=columns, class_count=class_count, inside=inside)
    labelled, rest = np.split(_shuffled(size), [round(share * size)])
    arguments = _arguments(example, labelled)
    with TemporaryDirectory() as place:
        with measured() as fitting:
            model = gg.fit(*arguments)
        model.save(path := Path(place, "model.goblin"))
        with measured() as applying:
            result = gg.load(path).predict(*arguments)
        return {
            "nodes": f"{size:,}",
            "% right": _right(result, example, rest),
            "file, MiB": f"{path.stat().st_size / 2**20:.1f}",
            "fit, s": f"{fitting.seconds:.1f}",
            "load and predict, s": f"{applying.seconds:.1f}",
            "share of the fit": f"{applying.seconds / fitting.seconds:.2f}",
        }


def _write_shop(size: int, folder: Path) -> pl.DataFrame:
    """Returns the hidden answers. `value` is the shop's other target, so it is left out."""
    made = generated_shop(size)
    for name, table in made.tables.items():
        table.drop("value", strict=False).write_parquet(folder / f"{name}.parquet")
    hidden = made.tables["customers"]["fraud"].is_null()
    return made.answers.filter(hidden).select("id", target="fraud")


def _ranked_shop(folder: Path) -> tuple[Output, Cost]:
    _predicted(synthetic.planted(200), np.arange(50))
    with measured() as cost:
        result = gg.predict(gg.Tables(folder), "customers.fraud", positive=1, names="name")
    return Output(result.nodes, result.classes, result.scores), cost


def _predicted(example: Example, labelled: Indices) -> tuple[gg.Result, Cost]:
    arguments = _arguments(example, labelled)
    with measured() as cost:
        result = gg.predict(*arguments)
    return result, cost


def _arguments(example: Example, labelled: Indices) -> tuple[Any, ...]:
    labels = dict(zip(labelled.tolist(), example.classes[labelled].tolist(), strict=True))
    return example.graph.adjacency, labels, example.features


def _right(result: gg.Result, example: Example, nodes: Indices) -> str:
    return f"{100 * np.mean(np.asarray(result.labels)[nodes] == example.classes[nodes]):.1f}"


def _shuffled(size: int) -> Indices:
    return np.random.default_rng(1).permutation(size)


def _median_seconds(work: Callable[[], object]) -> float:
    """After a first run, which loads and compiles what the work needs."""
    work()
    return median(timeit.repeat(work, number=1, repeat=_REPEATS))


if __name__ == "__main__":
    parts = (peer, command, roads, million, saved, shop, growth, largest, trees, tags)
    run_parts({part.__name__: part for part in parts}, on_request=["trees", "tags"])
