"""The peak memory of each process of a cluster, beside that of a run on one machine.

Every run reads the same folders of Parquet, in new processes, and writes its predictions.
"""

import logging
import resource
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import typer
from distributed import Client, LocalCluster

import graphgoblin as gg
from graphgoblin import synthetic
from graphgoblin.benchmarks.cost import in_a_new_process, measured
from graphgoblin.benchmarks.parts import Row, print_table
from graphgoblin.runtime.threads import blocks

_NODES_A_LABEL = 200
_FILES = 16
_WORKERS = (2, 4, 8)


def main(nodes: int = 2_000_000) -> None:
    with TemporaryDirectory() as folder:
        in_a_new_process(write_input, Path(folder), nodes)
        print_table(_rows(Path(folder)))


def write_input(folder: Path, size: int) -> None:
    """Ten edges a node, 64 features and ten classes. Ids have gaps, and rows are in no order."""
    example, random = synthetic.planted(size), np.random.default_rng(0)
    ids, pairs = random.choice(10 * size, size, replace=False), example.graph.adjacency.tocoo()
    once = random.permutation(np.flatnonzero(pairs.row <= pairs.col))
    known = pl.Series(example.classes).scatter(np.arange(size // _NODES_A_LABEL, size), None)
    tables = {
        "edges": pl.DataFrame({"source": ids[pairs.row[once]], "target": ids[pairs.col[once]]}),
        "nodes": pl.DataFrame(example.features, orient="row").with_columns(id=ids, label=known),
    }
    for name, table in tables.items():
        (folder / name).mkdir()
        for number, rows in enumerate(blocks(len(table), -(-len(table) // _FILES))):
            table[rows].write_parquet(folder / name / f"{number:02}.parquet")
    pl.DataFrame({"node": ids, "truth": example.classes}).write_parquet(folder / "truth.parquet")


def _rows(folder: Path) -> Iterator[Row]:
    local = in_a_new_process(run, folder, None)

    def shown(peak: int) -> str:
        return f"{peak >> 20:,} ({peak / local:.0%})"

    yield {
        "workers": "none",
        "driver, MiB": shown(local),
        "largest worker, MiB": "",
        "scheduler, MiB": "",
        "accuracy": in_a_new_process(_accuracy, folder, "local.parquet"),
    }
    for count in _WORKERS:
        driver, worker, scheduler = in_a_new_process(on_a_cluster, folder, count)
        yield {
            "workers": str(count),
            "driver, MiB": shown(driver),
            "largest worker, MiB": shown(worker),
            "scheduler, MiB": shown(scheduler),
            "accuracy": in_a_new_process(_accuracy, folder, "parts"),
        }


def on_a_cluster(folder: Path, count: int) -> tuple[int, int, int]:
    """The peaks of the driver, the largest worker and the scheduler, which is in this process."""
    with (
        LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            memory_limit=0,  # So that nothing is spilled, which would hide what a worker holds.
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster) as client,
        measured() as cost,
    ):
        driver = in_a_new_process(run, folder, cluster.scheduler_address)
        worker = max(client.run(_peak).values())
    return driver, worker, cost.peak_bytes


def run(folder: Path, address: str | None) -> int:
    edges, nodes = folder / "edges", folder / "nodes"
    if address is None:
        gg.predict(edges, nodes=nodes, threads=2).save(folder / "local.parquet")
    else:
        with Client(address) as client:
            gg.predict(edges, nodes=nodes, threads=2, client=client, output=folder / "parts")
    return _peak()


def _accuracy(folder: Path, name: str) -> str:
    rows = pl.read_parquet(folder / name).join(pl.read_parquet(folder / "truth.parquet"), "node")
    right = (rows["label"] == rows["truth"]).filter(~rows["known"])
    return f"{right.sum() / len(right):.2%}"


def _peak() -> int:
    """The most that this process has held, in bytes."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


if __name__ == "__main__":
    typer.run(main)
