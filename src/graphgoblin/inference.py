"""What every method is told, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from graphgoblin.graph import Matrix, Vector
from graphgoblin.operators import Operator
from graphgoblin.operators.custom import OperatorFamily


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    weights: Path | None = None
    """A file from `graphgoblin train`, in place of the method's shipped weights."""
    balanced: bool = False
    """Predict as if all classes were equally common."""
    effort: str = "default"
    """For `auto`: a key of `auto.budget.EFFORTS`."""
    operators: Sequence[OperatorFamily] = ()
    """For `auto`: the user's own families, to search beside the others."""
    threads: int | None = None
    """By default, one for each core."""
    memory: int | None = None
    """For `auto`: the bytes that the task and the work on it may take. By default, all free."""
    device: str = "cpu"
    """For `auto`: or a CUDA device, as torch names it."""
    client: Any = None
    """For `auto`: a `distributed.Client`, whose workers then share the work."""


@dataclass(frozen=True)
class ExpertSummary:
    """One member of the mixture."""

    name: str
    weight: float
    """Its mean share of the mixture. The shares sum to 1."""
    range: float
    """The mean distance, in hops, from a node to the nodes whose data the expert reads."""
    _operators: tuple[Operator, ...] = field(default=(), repr=False, compare=False)
    """What it reads the graph through, to measure its range again in other ways."""


@dataclass(frozen=True)
class Trial:
    """One candidate that the search scored."""

    name: str
    family: str
    range: float
    score: float
    """Its accuracy on held-out labels or, for numbers and tags, its R²; from 0 to 1."""


@dataclass(frozen=True, eq=False)
class Inference:
    predictions: Matrix
    """(nodes, target's width): probabilities of classes or tags, or numbers in the user's units.

    Labelled rows are not forced to their label.
    """
    held_out: Matrix
    """(labelled, target's width): each labelled node's prediction, had its label been hidden."""
    experts: tuple[ExpertSummary, ...]
    trials: tuple[Trial, ...]
    notes: tuple[str, ...] = ()
    """Sentences for the user, such as where a work budget cut the search short."""
    spreads: Vector | None = None
    """For numbers: how large an error to expect at each node, up to a common factor.

    That of a labelled node is held out.
    """
    model: Any = None
    """From `auto`: an `auto.Predictor`, to apply to other graphs."""
    without_labels: "Inference | None" = None
    """From a portable model: what it says here with only the experts that any graph can serve.

    None if those are all of its experts.
    """
