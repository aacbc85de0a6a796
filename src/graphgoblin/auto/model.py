"""A model: sketches, experts and combiners. It is plain data, and is applied to a workspace."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from graphgoblin.auto.spreads import Spreads
from graphgoblin.combiners.combiner import Combiner
from graphgoblin.encoders.sketch import Sketch
from graphgoblin.graph import Indices, Matrix, Vector
from graphgoblin.learners.links import Link, Softmax
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.stored import stored
from graphgoblin.runtime.threads import parallel_map
from graphgoblin.views.backend import Signal
from graphgoblin.views.topics import Gain
from graphgoblin.views.view import Expert, View
from graphgoblin.views.workspace import Workspace

_BLIND_SHARE = 0.25


@stored("ensemble/2")
@dataclass(frozen=True, eq=False)
class Ensemble:
    """Some experts, and how they are combined."""

    experts: tuple[Expert, ...]
    ranges: tuple[float, ...]
    combiner: Combiner
    gains: Iterable[Gain] | None
    """What helps on held-out labels. Early releases kept none."""

    def predict(
        self, space: Workspace, mean_log_degree: float, wanted: Signal | None = None
    ) -> Signal:
        def combined(degrees: Matrix, *scores: Matrix) -> Matrix:
            scaled = [each * scale for scale, each in zip(scales, scores, strict=True)]
            return combiner(
                np.stack(scaled, dtype=np.float32), centred_logs(degrees, mean_log_degree)
            )

        def applied(expert: Expert) -> Signal:
            report(f"applying {expert.name} to every node")
            return expert.apply(space, wanted)

        scales, combiner = [each.scale for each in self.experts], self.combiner
        signals = parallel_map(applied, self.experts, bulky=space.backend.large)
        return space.backend.map(combined, space.backend.degrees(), *signals)

    def reached(self, space: Workspace) -> Signal | None:
        """Whether each node has a label within reach; None if all do, or it hardly matters."""
        hops = reach([each.view for each in self.experts], self.combiner)
        if hops is None or not space.database.is_plain:
            return None
        shown = space.shown
        reached = space.cached(
            ("reached", hops, shown.visible),
            lambda: space.backend.reached(shown.nodes[shown.mask], hops),
        )
        return None if isinstance(reached, np.ndarray) and reached.all() else reached


@stored("predictor/1")
@dataclass(frozen=True, eq=False)
class Predictor:
    sketches: dict[str, Sketch]
    link: Link
    """How views of the labels encode them."""
    ensembles: dict[str, Ensemble]
    """By what a graph has to offer: "nodes", "labels" or "features". See `views.view.Need`."""
    mean_log_degree: float
    spreads: Spreads | None = None

    @property
    def needs_whole_graph(self) -> bool:
        experts = (expert for each in self.ensembles.values() for expert in each.experts)
        return any(expert.view.needs_whole_graph for expert in experts)

    def tilted(self, offsets: Vector) -> Predictor:
        """With `offsets` added to the logits of its classes."""

        def moved(ensemble: Ensemble) -> Ensemble:
            link = ensemble.combiner.link
            assert isinstance(link, Softmax)
            link = replace(link, shift=link.shift + offsets)
            return replace(ensemble, combiner=replace(ensemble.combiner, link=link))

        new = {each: moved(each) for each in self.ensembles.values()}  # Offers may share one.
        return replace(self, ensembles={offer: new[each] for offer, each in self.ensembles.items()})

    def predict(self, space: Workspace, offer: str, wanted: Signal | None = None) -> Signal:
        """A node with no label within reach is answered by the experts that need none.

        With a column of flags, only the predictions of the `wanted` nodes mean anything.
        """
        backend, ensemble = space.backend, self.ensembles[offer]
        predictions = ensemble.predict(space, self.mean_log_degree, wanted)
        reached = ensemble.reached(space) if "features" in self.ensembles else None
        if reached is None:
            return predictions
        blind = self.ensembles["features"]
        fallback = blind.predict(apart(space, reached), self.mean_log_degree, wanted)
        return backend.map(np.where, reached, predictions, fallback)

    def held_out(self, space: Workspace, offer: str, rows: Indices, predictions: Signal) -> Matrix:
        """For shown labels that took no part in the fit: each with its fold hidden."""
        nodes, folds = space.shown.nodes[rows], space.shown.folds[rows]
        held_out = np.array(space.backend.rows(predictions, nodes))
        if any(each.view.needs != "features" for each in self.ensembles[offer].experts):
            for fold in folds:
                hidden = nodes[folds.hidden(fold)]
                wanted = space.backend.scatter(hidden, np.ones((len(hidden), 1)))
                blind = self.predict(space.hiding(fold), offer, wanted)
                held_out[folds.hidden(fold)] = space.backend.rows(blind, hidden)
        return held_out


def apart(space: Workspace, reached: Signal) -> Workspace:
    """For the nodes out of reach, which may be another corpus: with their words centred."""
    sample = space.sample()
    near = space.backend.rows(reached, sample)[:, 0].astype(bool)
    return space.centred_on(sample[~near], sample[near]) if near.any() else space


def reach(views: Sequence[View], combiner: Combiner) -> int | None:
    """The hops from a label beyond which much of the weight is blind; None if little of it is."""
    weights = combiner.mixture.weights * np.array([view.needs != "features" for view in views])
    if weights.sum() <= _BLIND_SHARE * combiner.mixture.weights.sum():
        return None
    pairs = zip(views, weights, strict=True)
    return int(max(view.reach for view, weight in pairs if weight >= weights.max() / 4))


def centred_logs(degrees: Matrix, mean: float) -> Vector:
    """What the mixer's gates read of a node's degree."""
    return np.clip(np.log1p(degrees[:, 0]) - np.float32(mean), -3, 3)
