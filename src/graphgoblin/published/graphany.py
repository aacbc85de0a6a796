"""GraphAny (Zhao et al.): a fixed basis of operators, and the GOBLIN paper's four wider ones."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graphgoblin.graph import Task
from graphgoblin.inference import Inference, Settings
from graphgoblin.operators import DistanceSample, Operator, Step, heat, high_pass, walk
from graphgoblin.operators.bands import Bands
from graphgoblin.published.conclusion import conclude
from graphgoblin.published.graphany_mixer import attention
from graphgoblin.published.mixture import expert_logits, horizon_notes, labelled_rows, mix
from graphgoblin.published.search.gauss_heat import SearchSpace, mean_distance
from graphgoblin.runtime.progress import report
from graphgoblin.weights import storage


@dataclass(frozen=True)
class Variant:
    operators: Callable[[DistanceSample, int | None], list[Operator]]
    """The basis, given the graph's distances and the most hops that a search can afford."""
    mixed: int
    """How many of the operators, from the first, are mixed. The rest only inform the mixer."""
    bits: float
    """The entropy of the similarities."""


def _standard(sample: DistanceSample, horizon: int | None) -> list[Operator]:
    return [*map(walk, range(3)), high_pass(1), high_pass(2)]


def _powers(sample: DistanceSample, horizon: int | None) -> list[Operator]:
    return [*map(walk, range(5)), high_pass(1), high_pass(2)]


def _hops(sample: DistanceSample, horizon: int | None) -> list[Operator]:
    return _bands((1, 2, 3, 4), horizon)[:-1]


def _hop_bins(sample: DistanceSample, horizon: int | None) -> list[Operator]:
    pairs = np.cumsum(sample.shell_sizes[1:])
    median = 1 + int(np.searchsorted(pairs, pairs.max(initial=0) / 2))
    return _bands((1, 2, max(median, 2)), horizon)


def _bands(limits: tuple[int, ...], horizon: int | None) -> list[Operator]:
    affordable = tuple(min(limit, horizon or limit) for limit in limits)
    return [walk(0), walk(1), *Bands(affordable).operators()]


def _heat(sample: DistanceSample, horizon: int | None) -> list[Operator]:
    mean, diameter = mean_distance(sample), len(sample.shell_sizes) - 1
    reaches = (1, mean, min(2 * mean, diameter))
    return [walk(0), walk(1), *(heat(hops**2, Step()) for hops in reaches)]


VARIANTS = {
    "graphany": Variant(_standard, mixed=3, bits=2),
    "graphany-powers": Variant(_powers, mixed=5, bits=1),
    "graphany-hops": Variant(_hops, mixed=5, bits=2),
    "graphany-hopbins": Variant(_hop_bins, mixed=5, bits=2),
    "graphany-heat": Variant(_heat, mixed=5, bits=2),
}


def graphany(method: str, task: Task, settings: Settings) -> Inference:
    variant, mixer = VARIANTS[method], storage.tensors_for(method, settings.weights)
    report("measuring the graph")
    sample = DistanceSample.drawn(task.graph, np.random.default_rng(settings.seed))
    space = SearchSpace(task, sample)
    operators = variant.operators(sample, space.horizon)
    rows = labelled_rows(task, space.features, operators)
    logits = expert_logits(task, space.features, operators, rows)
    report("mixing the experts")
    weights = attention(mixer, logits, variant.bits)
    scores, experts = mix(weights, logits[:, : variant.mixed], operators[: variant.mixed], sample)
    cut = operators != variant.operators(sample, None)
    notes = horizon_notes(space.horizon if cut else None)
    return conclude(task, settings, scores, experts, notes=notes)
