"""GOBLIN (Gutteridge, Bronstein and Dong): search for four operators, and mix their experts."""

from dataclasses import dataclass

import numpy as np

from graphgoblin.graph import Matrix, Task, Vector
from graphgoblin.inference import Inference, Settings, Trial
from graphgoblin.operators import DistanceSample, Operator
from graphgoblin.published import deepset
from graphgoblin.published.conclusion import conclude
from graphgoblin.published.least_squares import LeastSquares
from graphgoblin.published.mixture import expert_logits, horizon_notes, mix
from graphgoblin.published.search import halves
from graphgoblin.published.search.bayesian import bayesian_search
from graphgoblin.published.search.gauss_heat import TWO_STEPS, SearchSpace
from graphgoblin.published.search.greedy import diverse_basis
from graphgoblin.runtime.progress import report
from graphgoblin.weights import storage

_SEARCH_STEPS = 18
_BASIS_SIZE = 4


@dataclass(frozen=True, eq=False)
class _Candidate:
    operator: Operator
    trial: Trial
    score: float
    logits: Matrix
    """On the scoring half."""


def goblin(task: Task, settings: Settings) -> Inference:
    mixer = storage.tensors_for("goblin", settings.weights)
    random = np.random.default_rng(settings.seed)
    report("measuring the graph")
    sample = DistanceSample.drawn(task.graph, random)
    space = SearchSpace(task, sample)
    candidates = _search(task, space, sample, halves.fitting_half(task.target.values, random))
    scores = np.array([candidate.score for candidate in candidates])
    chosen = diverse_basis(scores, np.stack([each.logits for each in candidates]), _BASIS_SIZE)
    basis = [candidates[index].operator for index in chosen]

    rows = [space.labelled_rows(operator) for operator in basis]
    logits = expert_logits(task, space.features, basis, rows)
    report("mixing the experts")
    mixed, experts = mix(deepset.attention(mixer, logits), logits, basis, sample)
    trials = [candidate.trial for candidate in candidates]
    return conclude(task, settings, mixed, experts, trials, horizon_notes(space.horizon))


def _search(
    task: Task, space: SearchSpace, sample: DistanceSample, fitting: Vector
) -> list[_Candidate]:
    """P², then every operator that the Bayesian search scores."""
    scoring_targets = task.target.values[~fitting]

    def evaluate(family: str, operator: Operator) -> _Candidate:
        rows = space.labelled_rows(operator)
        logits = rows[~fitting] @ LeastSquares(rows[fitting], task.target.matrix[fitting]).weights()
        accuracy = halves.accuracy(logits, scoring_targets)
        trial = Trial(operator.name, family, sample.range(operator), accuracy)
        return _Candidate(operator, trial, halves.score(logits, scoring_targets), logits)

    report("propagating features to the labelled nodes")
    first = evaluate("walk", TWO_STEPS)
    found = bayesian_search(
        space.grids,
        lambda family, hops: evaluate(family, space.operator(family, hops)),
        _SEARCH_STEPS,
    )
    # Where the labels cannot tell operators apart, the basis takes the earlier: the more local.
    return [first, *sorted(found, key=lambda candidate: candidate.trial.range)]
