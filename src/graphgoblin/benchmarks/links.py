"""Links beyond `bench`: lists on graphs with missing links, and the cost of a large graph."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

import graphgoblin as gg
from graphgoblin.benchmarks.cost import Cost, in_a_new_process, measured
from graphgoblin.benchmarks.jobs.folder import find_jobs
from graphgoblin.benchmarks.jobs.links import TOP, closed_form, link_call, recall
from graphgoblin.benchmarks.parts import Row, run_parts
from graphgoblin.options import LinksCall
from graphgoblin.synthetic.tastes import tastes


def lists(folder: Path) -> Iterator[Row]:
    """Recall of the missing links in each node's top 20. Random pairs would flatter a method."""
    for job in find_jobs(folder, ["missing"]):
        truth, call = job.answers("test").filter("linked"), link_call(job)
        truth = pl.concat(
            [truth["source", "target"], truth.select(source="target", target="source")]
        )
        links = gg.predict_links(**call)
        figures = {
            "auto": recall(links.to_frame(library="polars"), truth),
            "estimate": links.metrics[f"recall_at_{TOP}"].value,
            "resource allocation": recall(closed_form(LinksCall(**call)), truth),
            "PageRank": recall(closed_form(LinksCall(**call), page_rank=True), truth),
        }
        yield {"job": job.path.name} | {name: f"{100 * each:.1f}" for name, each in figures.items()}


def cost_of(users: int) -> Cost:
    """Of lists for all users, with ten edges a user and ten users an item."""
    edges = tastes(users, users // 10, 10 * users)
    with measured() as cost:
        gg.predict_links(edges, bipartite=True).to_frame(library="polars")
    return cost


def scale(_: Path) -> Iterator[Row]:
    for users in (100_000, 1_000_000):
        cost = in_a_new_process(cost_of, users)
        figures = f"{cost.seconds:.0f}", f"{cost.cpu_seconds:.0f}", f"{cost.peak_bytes / 2**30:.1f}"
        yield {"sources": f"{users:,}"} | dict(
            zip(("s", "CPU s", "peak, GiB"), figures, strict=True)
        )


if __name__ == "__main__":
    run_parts({"lists": lists, "scale": scale})
