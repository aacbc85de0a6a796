"""A method's output against a job's answers. The metrics are scikit-learn's, not the product's."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from sklearn.metrics import (
    accuracy_score,
    average_precision_score,
    f1_score,
    mean_absolute_error,
    r2_score,
    roc_auc_score,
)

from graphgoblin.arrays import Matrix, Vector
from graphgoblin.errors import InputError
from graphgoblin.io import Dataset

METRICS = {
    "accuracy": "accuracy",
    "macro_f1": "macro_f1",
    "ap": "average_precision",
    "macro_ap": "macro_average_precision",
    "r2": "r2",
    "auc": "auc",
    "mae": "mae",
    "recall_at_20": "recall_at_20",
}
"""From the name in job.json to that in a result's `metrics`, if that has it."""


@dataclass(frozen=True, eq=False)
class Output:
    nodes: Vector
    classes: Vector
    values: Matrix
    """For each node: its class, number or score; for `macro_ap`, a score for each tag."""
    estimate: float | None = None

    @classmethod
    def of(cls, metric: str, data: Dataset, values: Matrix) -> "Output":
        """From a method's probabilities or numbers for the task of `data`."""
        if metric in ("ap", "auc", "r2", "mae"):
            values = values[:, data.positive or 0]
        elif metric != "macro_ap":
            values = data.classes[values.argmax(axis=1)]
        return cls(data.nodes, data.classes, values)


def score(metric: str, output: Output, answers: pl.DataFrame, positive: object = None) -> float:
    """Ids and classes are compared as text, which is how some readers return them."""
    places = {str(node): place for place, node in enumerate(output.nodes.tolist())}
    try:
        values = output.values[[places[str(node)] for node in answers["id"]]]
    except KeyError as error:
        raise InputError(f"There is an answer for {error}, which is no node. Remove it.") from None
    truth = answers["target"].to_list()
    if metric in ("r2", "mae"):
        return float((r2_score if metric == "r2" else mean_absolute_error)(truth, values))
    if metric == "macro_ap":
        columns = dict(zip(map(str, output.classes), values.T, strict=True))
        blind = np.zeros(len(truth))  # For a tag that no known node has.
        precisions = [
            average_precision_score([tag in tags for tags in truth], columns.get(str(tag), blind))
            for tag in sorted(set().union(*truth))
        ]
        return float(np.mean(precisions))
    classes = np.array(list(map(str, truth)))
    if metric in ("ap", "auc"):
        ranking = average_precision_score if metric == "ap" else roc_auc_score
        return float(ranking(classes == str(positive), values))
    if metric == "macro_f1":
        return float(f1_score(classes, values.astype(str), average="macro"))
    return float(accuracy_score(classes, values.astype(str)))
