"""The paper's score: fit on one half of the labels, and take a trimmed accuracy on the other."""

import numpy as np

from graphgoblin.graph import Indices, Matrix, Vector

_TRIM = 0.2


def fitting_half(targets: Indices, random: np.random.Generator) -> Vector:
    """A mask over a random half of each class, rounded up so that a lone label is fitted."""
    return class_ranks(targets, random) % 2 == 0


def class_ranks(targets: Indices, random: np.random.Generator) -> Indices:
    """Each label's place, from 0, in a random order of its class."""
    order = np.lexsort((random.random(len(targets)), targets))
    ranks = np.empty(len(targets), int)
    ranks[order] = np.arange(len(targets)) - np.searchsorted(targets[order], targets[order])
    return ranks


def score(logits: Matrix, targets: Indices) -> float:
    """The paper's trimmed accuracy, plus the plain accuracy's surplus over 80%.

    The trimmed accuracy is 1 from there on. On its own, it would leave the choice among good
    experts to diversity, which favours the ones that are barely good enough.
    """
    surplus = max(accuracy(logits, targets) - (1 - _TRIM), 0)
    return accuracy(logits, targets, _TRIM) + surplus


def accuracy(logits: Matrix, targets: Indices, trim: float = 0.0) -> float:
    """The accuracy without the `trim` share of highest margins, nor that of lowest ones.

    A margin is the true logit minus the best other. With no node to score, this is 0.
    """
    true = targets[:, None] == np.arange(logits.shape[1])
    margins = np.sort(logits[true] - np.where(true, -np.inf, logits).max(axis=1))
    dropped = int(trim * len(margins))
    kept = margins[dropped : len(margins) - dropped]
    return int(np.count_nonzero(kept > 0)) / max(len(kept), 1)
