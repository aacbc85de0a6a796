"""`predict`."""

from contextlib import nullcontext
from typing import Any

from graphgoblin.api.job import Job, input_paths, warn
from graphgoblin.api.result import Result
from graphgoblin.report.terminal import showing_progress


def predict(
    graph: Any,
    labels: Any = None,
    features: Any = None,
    *,
    method: str = "auto",
    seed: int = 0,
    coverage: float | None = None,
    progress: bool = False,
    **options: Any,
) -> Result:
    """Label every node of `graph` from the labels that are known.

    Args:
        graph: A SciPy sparse adjacency (an asymmetric one is directed), a NetworkX graph, a PyG
            `Data`, a data frame of edges, or a path.
        labels: A mapping or Series from node to class, the name of a node attribute or column,
            or a path. A node without a label is absent or null; −1 is an ordinary class.
        features: An array or sparse matrix in node order, or a table or path joined by id.
        method: "auto", or the name of another method, such as the paper's "goblin".
        seed: The same input and seed give the same result.
        coverage: Such as 0.9, for label sets that hold the true class that often.
        progress: Show on standard error what a long run is doing.
        **options: The command's other flags, under the same names. How to read: `nodes`, `id`,
            `label`, `source`, `target`, `weight`, `directed`, `ignore`, `unlabelled`, `header`
            and `encoding`. How to run: `balanced`, `weights`, `threads`, and for "auto" alone:

            - `effort`: "fast", "default" or "thorough".
            - `memory`: A limit, such as "8GiB" or a number of bytes. By default, what is free.
            - `device`: "cpu", "cuda" or "cuda:N".
            - `client`: A Dask client, whose workers then hold the features. They read a Parquet
              file or a Zarr array for themselves.
            - `operators`: A list of `OperatorFamily`, to search beside the method's own.

    Raises:
        InputError: The input cannot be used. The message gives the cause and the remedy.
    """
    with showing_progress() if progress else nullcontext():
        findings = Job.read(graph, labels, features, method, coverage, seed=seed, **options).run()
    warn(findings.warnings)
    return Result(findings, input_paths(graph, labels, features, **options))
