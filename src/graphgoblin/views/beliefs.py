"""Belief propagation, for edges that each say little, on a graph with few of its nodes labelled.

In the Gaussian form of approximate message passing, with the beliefs b less their mean as m:

    z = A m − degree × m_before J,      b = softmax(features' discriminant + z W − offsets)

The term in J takes out each node's own echo, which would make it sure of whatever it first
believed. In every round the discriminant is fitted again to the beliefs of all nodes, and the
classes' affinities W to the labels.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from graphgoblin.graph import Matrix, Vector
from graphgoblin.learners.links import log_softmax
from graphgoblin.learners.ridge import Linear
from graphgoblin.operators import walk
from graphgoblin.runtime.stored import stored
from graphgoblin.views.backend import Signal
from graphgoblin.views.description import NEARBY, Named, Place, Run
from graphgoblin.views.labels import LabelView
from graphgoblin.views.view import Source
from graphgoblin.views.workspace import Workspace

ROUNDS = (3, 6, 12, 20, 32)
"""The search's points. Each goes on from the one before."""
_SHRINKAGE = 0.1
"""Added to the features' variance in every direction, as a share of their mean variance."""
_DOUBT = 0.02
"""Added to a belief over its prior, since a hub's many neighbours would make it too sure."""


@stored("view.beliefs/1")
@dataclass(frozen=True)
class Beliefs(LabelView):
    """The mean of two runs, one on the even folds' labels and one on the odd folds'.

    A labelled node's row is from the run that did not see it.
    """

    rounds: int
    operators = (walk(2),)
    reach = 1 << 30

    @property
    def name(self) -> str:
        return f"beliefs after {self.rounds} rounds"

    def columns(self, space: Workspace) -> Iterator[Run]:
        text = "the answers known or inferred"
        yield Named(space.shown.matrix.shape[1], Place(NEARBY), text, "predictions")

    def rows(self, space: Workspace) -> Matrix:
        states = [_state(space, half, self.rounds) for half in _halves(space.shown.visible)]
        folds = space.folds[:, None]
        even, odd = (
            _scores(space.backend.rows(each.beliefs, space.nodes), each.prior) for each in states
        )
        is_seen = np.isin(folds, space.shown.visible)
        return np.where(is_seen, np.where(folds % 2, even, odd), (even + odd) / 2)

    def source(self, space: Workspace) -> Source:
        # A hidden fold is answered by the other half alone, as in `rows`, which takes no new run.
        halves = _halves(space.shown.visible)
        intact = [half for half in halves if half in _halves(space.shown.folds)]
        states = [_state(space, half, self.rounds) for half in intact or halves]
        priors, beliefs = [each.prior for each in states], [each.beliefs for each in states]
        return lambda *runs: sum(map(_scores, runs, priors)) / len(runs), beliefs


def _halves(folds: Iterable[int]) -> list[tuple[int, ...]]:
    return [tuple(fold for fold in folds if fold % 2 == odd) for odd in (0, 1)]


@dataclass(frozen=True, eq=False)
class _State:
    beliefs: Signal
    echo: Signal
    """What comes back to each node, through one neighbour, of the message that it last sent."""
    prior: Vector


def _state(space: Workspace, folds: tuple[int, ...], rounds: int) -> _State:
    def advanced() -> _State:
        run, done = _Run(space, folds), max((each for each in ROUNDS if each < rounds), default=0)
        state = _state(space, folds, done) if done else run.start()
        for _ in range(done, rounds):
            state = run.step(state)
        return state

    return space.cached((Beliefs, space.shown.key, folds, rounds), advanced)


class _Run:
    """Every other label is a *seed*, which sends its class. The rest are *witnesses*.

    A seed's echo is too loud for J to take out, so only witnesses can tell the affinities.
    """

    def __init__(self, space: Workspace, folds: tuple[int, ...]) -> None:
        self.backend = backend = space.backend
        is_read = np.isin(space.shown.folds.numbers, folds)
        self.nodes, self.labels = space.shown.nodes[is_read], space.shown.matrix[is_read]
        self.seeds = backend.scatter(self.nodes[::2], self.labels[::2])
        self.sizes = self.labels.sum(axis=0) + 0.5
        self.prior = self.sizes / self.sizes.sum()
        self.sample, self.degrees = space.sample(), backend.degrees()
        self.features = space.block("X") if "X" in space.sketches else self.degrees
        self.centre, self.centred, self.covariance = space.cached(
            (Beliefs, "moments"), lambda: _moments(backend.rows(self.features, self.sample))
        )

    def start(self) -> _State:
        """From the labels' mean features, shrunk by the share of their spread that is noise."""
        rows = self.backend.rows(self.features, self.nodes) - self.centre
        means = rows.T @ self.labels / self.sizes
        weights = np.linalg.solve(self.covariance, means)
        noise = len(means) * (1 / self.sizes).sum() / (np.vdot(means, weights) + 1e-9)
        trust = np.clip(1 - noise, 0.1, 1)
        head = self._discriminant(trust * means, trust * weights)
        beliefs = self.backend.map(
            lambda rows: np.exp(log_softmax(head(rows))).astype(np.float32), self.features
        )
        return _State(beliefs, self.backend.map(np.zeros_like, beliefs), self.prior)

    def step(self, state: _State) -> _State:
        backend, sample = self.backend, self.sample
        beliefs, degrees = backend.rows(state.beliefs, sample), backend.rows(self.degrees, sample)
        shares = degrees / max(degrees.sum(), 1)
        usual = (shares * beliefs).sum(axis=0)

        def sent(beliefs: Matrix, seeds: Matrix) -> Matrix:
            return np.where(seeds.any(axis=1, keepdims=True), seeds, beliefs) - usual

        messages = backend.map(sent, state.beliefs, self.seeds)
        heard = backend.map(np.subtract, backend.apply(walk(1), messages), state.echo)
        near = backend.rows(heard, sample)
        spread = (degrees * near).T @ near / len(sample)
        affinities, own = self._affinities(heard, spread), self._refitted(beliefs)
        offsets = np.einsum("fc,fg,gc->c", affinities, spread, affinities) / 2

        def believed(rows: Matrix, heard: Matrix, degrees: Matrix) -> Matrix:
            return np.exp(log_softmax(own(rows) + degrees * (heard @ affinities - offsets)))

        new = backend.map(believed, self.features, heard, self.degrees)
        beliefs = backend.rows(new, sample)
        jacobian = affinities @ (np.diag(shares[:, 0] @ beliefs) - (shares * beliefs).T @ beliefs)
        return _State(new, backend.map(lambda rows: rows @ jacobian, messages), self.prior)

    def _affinities(self, heard: Signal, spread: Matrix) -> Matrix:
        """A multiple of the identity, plus as much of the rest as stands out from its noise."""
        nodes, labels, width = self.nodes[1::2], self.labels[1::2], len(spread)
        edges = labels * self.backend.rows(self.degrees, nodes)
        sizes, centring = edges.sum(axis=0) + 1, np.eye(width) - 1 / width
        ridged = spread + (0.01 * spread.trace() / width + 1e-9) * np.eye(width)
        precision = centring @ np.linalg.inv(ridged) @ centring
        weights = precision @ (self.backend.rows(heard, nodes).T @ edges / sizes) @ centring
        alike = weights.trace() / max(width - 1, 1) * centring
        rest, noise = (
            (weights + weights.T) / 2 - alike,
            0.75 * precision.trace() * (1 / sizes).sum(),
        )
        trust = max(1 - noise / (np.square(rest).sum() + 1e-9), 0)
        return (alike + trust * rest).astype(np.float32)

    def _refitted(self, beliefs: Matrix) -> Linear:
        sizes = beliefs.sum(axis=0) + 1
        means = self.centred.T @ beliefs / sizes
        within = self.covariance - (means * sizes) @ means.T / len(beliefs)
        return self._discriminant(means, np.linalg.solve(within, means))

    def _discriminant(self, means: Matrix, weights: Matrix) -> Linear:
        offset = np.einsum("fc,fc->c", means / 2 + self.centre[:, None], weights) - np.log(
            self.prior
        )
        return Linear(weights.astype(np.float32), offset.astype(np.float32))


def _moments(rows: Matrix) -> tuple[Vector, Matrix, Matrix]:
    """The mean, the rows less their mean, and their shrunk covariance."""
    centred = rows - (centre := rows.mean(axis=0))
    covariance = (centred.T @ centred).astype(float) / len(rows)
    shift = _SHRINKAGE * covariance.diagonal().mean() + 1e-9
    return centre, centred, covariance + shift * np.eye(len(covariance))


def _scores(beliefs: Matrix, prior: Vector) -> Matrix:
    logs = np.log(beliefs / prior + _DOUBT)
    return logs - logs.mean(axis=1, keepdims=True)
