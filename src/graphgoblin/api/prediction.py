"""`predict`."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from graphgoblin.api.job import Job, warn
from graphgoblin.api.options import Column
from graphgoblin.api.result import Result
from graphgoblin.api.written import result_of
from graphgoblin.operators.custom import OperatorFamily


def predict(
    graph: Any,
    labels: Any = None,
    features: Any = None,
    *,
    task: str | None = None,
    positive: Any = None,
    coverage: float | None = None,
    per_class: bool = False,
    top: int | None = None,
    precision: float | None = None,
    recall: float | None = None,
    nodes: Any = None,
    id: Column = None,
    label: Column = None,
    source: Column = None,
    target: Column = None,
    weight: Column = None,
    directed: bool | None = None,
    ignore: Sequence[str | int] = (),
    unlabelled: Any = None,
    header: bool | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
    separator: str | None = None,
    mask: str | None = None,
    coordinates: Sequence[str | int] | None = None,
    bipartite: bool = False,
    node_type: Column = None,
    edge_type: Column = None,
    names: Column = None,
    text_model: str | None = None,
    method: str = "auto",
    weights: str | PathLike[str] | None = None,
    balanced: bool = False,
    operators: Sequence[OperatorFamily] = (),
    effort: str = "default",
    seed: int = 0,
    threads: int | None = None,
    memory: str | int | None = None,
    device: str = "cpu",
    client: Any = None,
    output: str | PathLike[str] | None = None,
    probabilities: bool = False,
    progress: bool = False,
) -> Result:
    """Answer for every node of `graph`, from the answers that are known.

    Each keyword is also a flag of the command. A column is a name, or a position from 1 or −1.

    Args:
        graph: A SciPy sparse adjacency (an asymmetric one is directed), a NetworkX graph, a PyG
            `Data` or `HeteroData`, a data frame of edges, a path, or `Tables`. None for no edges.
        labels: A mapping or Series from node to answer, the name of a node attribute or column,
            or a path. A node without a label is absent or null; −1 is an ordinary class.
        features: An array or sparse matrix in node order, or a table or path joined by id.
        task: "classification", "regression" or "multilabel". By default, text and whole numbers
            are classes, fractions are numbers to predict, and lists or sets are tags.
        positive: The class to rank the nodes for.
        coverage: Such as 0.9, for label sets or intervals that hold the truth that often.
        per_class: Have the label sets reach that coverage in each class, however rare.
        top: In a ranking, the k of the precision and recall among the top k.
        precision: In a ranking, flag as many nodes as this precision allows.
        recall: In a ranking, flag as few nodes as reach this recall. With neither, F1 is best.
        nodes: A table with a row for each node, as a path or a data frame: ids, features, labels.
        id: The column of node ids, in the node, label and feature tables.
        label: The column, or node attribute, of known labels.
        source: The column of the edge table where an edge starts.
        target: The column of the edge table where an edge ends.
        weight: The column, or edge attribute, of edge weights. By default, one called "weight".
        directed: Whether edges have a direction. By default a table's have none.
        ignore: Columns or attributes to leave out.
        unlabelled: A value, or a list of values, that stands for "no label", as a gap does.
        header: Whether the first row of the edge file names its columns.
        encoding: The encoding of text files, such as "cp1252".
        format: The graph file's format, where its name does not tell.
        separator: What separates the cells of delimited text.
        mask: The mask of a PyG object, such as "train_mask", outside which no label is used.
        coordinates: Columns that place the nodes, such as latitude and longitude.
        bipartite: Whether the two ends of an edge are of different types, each with its own ids.
        node_type: The column, or node attribute, of each node's type.
        edge_type: The column, or edge attribute, of each edge's type.
        names: The column of the nodes' names, to show beside their ids. It is no feature.
        text_model: A sentence-transformers model, by its hub name or folder, to embed text.
        method: "auto", or the name of another method, such as the paper's "goblin".
        weights: A file from `graphgoblin train`. With "auto", the method that it is for runs.
        balanced: Predict as if all classes were equally common.
        operators: For "auto": a list of `OperatorFamily`, to search beside its own.
        effort: For "auto": "fast", "default" or "thorough".
        seed: The same input and seed give the same result.
        threads: By default, one for each core.
        memory: For "auto": a limit, such as "8GiB" or a number of bytes. By default, what is free.
        device: For "auto": "cpu", "cuda" or "cuda:N".
        client: For "auto": a Dask client, whose workers then share the work.
        output: With a client: a folder for the workers to write the answers into, as Parquet. The
            result then lacks what has a row for every node.
        probabilities: Give that output a column for each class.
        progress: Show on standard error what a long run is doing.

    Raises:
        InputError: The input cannot be used. The message gives the cause and the remedy.
    """
    with Job.reading(locals()) as job:
        shown = job.task()
        inference = job.infer(shown)
        findings = job.findings(shown, inference, job.assess(shown, inference))
    warn(findings.warnings)
    return result_of(findings, job.inputs)
