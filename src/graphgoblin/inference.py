"""What every method is told, and what it returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from graphgoblin.graph import Matrix, Vector
from graphgoblin.operators import Operator
from graphgoblin.options import MachineOptions, SearchOptions


@dataclass(frozen=True, kw_only=True)
class Settings(MachineOptions, SearchOptions):
    """The options on how to run, checked and each in one form."""

    weights: Path | None = None
    memory: int | None = None
    """The bytes that the task and the work on it may take."""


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
    gains: Any = None
    """From `auto`: those of the ensemble that answered. See `auto.model.Ensemble`."""
    without_labels: "Inference | None" = None
    """From a portable model: what it says here with only the experts that any graph can serve.

    None if those are all of its experts.
    """
    tested: Vector | None = None
    """Forward in time: for how many labels each stands in the backtest.

    It is 0 for one that was not held out, such as the earliest, whose `held_out` is a blind guess.
    """
