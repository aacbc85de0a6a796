"""Least-squares experts under a weighting by node: what GOBLIN and GraphAny have in common."""

from collections.abc import Sequence

import numpy as np

from graphgoblin.graph import Features, Matrix, Task
from graphgoblin.inference import ExpertSummary
from graphgoblin.operators import DistanceSample, Operator, apply_together, multiply
from graphgoblin.published.least_squares import LeastSquares, check_memory
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.threads import parallel_map


def labelled_rows(task: Task, features: Features, operators: Sequence[Operator]) -> list[Matrix]:
    """(S X)_L for each operator, with one pass over the graph for each distinct basis."""
    terms = {each.basis: each.terms for each in sorted(operators, key=lambda each: each.terms)}
    check_memory(sum(terms.values()) + len(operators), len(task.labelled), features.shape[1])
    report("propagating features to the labelled nodes")
    tables = {
        basis: basis.table(task.graph, features, task.labelled, count)
        for basis, count in terms.items()
    }
    return [operator.from_table(tables[operator.basis]) for operator in operators]


def expert_logits(
    task: Task, features: Features, operators: Sequence[Operator], rows: Sequence[Matrix]
) -> Matrix:
    """Shape (nodes + labelled, experts, classes): S X W, then the leave-one-out logits."""

    def fit(labelled: Matrix) -> tuple[Matrix, Matrix]:
        solved = LeastSquares(labelled, task.target.matrix)
        return multiply(features, solved.weights()), solved.held_out()

    report("fitting the experts on all labels")
    signals, held_out = zip(*parallel_map(fit, rows), strict=True)
    report("applying the experts to every node")
    everywhere = apply_together(task.graph, operators, signals)
    return np.concatenate([np.stack(everywhere, axis=1), np.stack(held_out, axis=1)])


def mix(
    attention: Matrix, logits: Matrix, operators: Sequence[Operator], sample: DistanceSample
) -> tuple[Matrix, list[ExpertSummary]]:
    """Σ_e α_e logits_e, and each expert with its mean α over the nodes."""
    shares = attention[: sample.graph.size].mean(axis=0, dtype=float)
    experts = [
        ExpertSummary(operator.name, float(share), sample.range(operator), (operator,))
        for operator, share in zip(operators, shares / shares.sum(), strict=True)
    ]
    return np.einsum("ue,uec->uc", attention, logits), experts


def horizon_notes(horizon: int | None) -> list[str]:
    if horizon is None:
        return []
    return [f"To bound the work, hop operators look no further than hop {horizon}."]
