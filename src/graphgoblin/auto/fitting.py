"""Fit a model, and predict each known label without it.

    score(u) = Σ_i weight_i × gate_i(u) × head_i(view_i(u)) + bias,    prediction = link(score)

With few labels, each fold is predicted by a whole fit that never saw it: search, penalties, prior
and combiner. With many, one search serves all folds, and only the combiner is fitted again.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from graphgoblin.auto.attempts import Attempt, Split
from graphgoblin.auto.budget import FEW_LABELS, most_experts
from graphgoblin.auto.families import LOCAL_WIDTH
from graphgoblin.auto.model import Ensemble, Model, reach
from graphgoblin.auto.plan import Plan
from graphgoblin.auto.reuse import inference, with_rows
from graphgoblin.auto.spreads import Spreads
from graphgoblin.combiners.combiner import Combiner, combine
from graphgoblin.combiners.records import Candidate
from graphgoblin.graph import Indices, Matrix
from graphgoblin.inference import Inference, Trial
from graphgoblin.learners.links import Softmax, Warp
from graphgoblin.learners.scoring import Labels
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.threads import parallel_map
from graphgoblin.views.features import Own
from graphgoblin.views.view import NEEDS, Joined, Need
from graphgoblin.weights import storage


def fit(plan: Plan) -> Inference:
    """The predictions and spreads are the backend's signals."""
    backend, settings, target = plan.space.backend, plan.settings, plan.target
    tensors = storage.tensors_for("auto", settings.weights)
    few = len(target) <= FEW_LABELS
    final = Selection(plan, plan.split(), tensors)

    def predict_fold(fold: int) -> Matrix:
        return (Selection(plan, plan.split(fold), tensors) if few else final).predict(fold)

    report("predicting each fold of labels without it")
    held_out = np.empty((len(target), target.width))
    folds = np.unique(plan.folds[: plan.fitted])
    for fold, rows in zip(folds, parallel_map(predict_fold, folds.tolist()), strict=True):
        held_out[np.flatnonzero(plan.folds[: plan.fitted] == fold)] = rows

    space = final.split.space
    model = Model(dict(space.sketches), space.shown.link, final.ensembles(), plan.mean_log_degree)
    predictions = model.predict(space, "nodes")
    if len(spare := np.arange(plan.fitted, len(target))):
        held_out[spare] = model.held_out(space, "nodes", spare, predictions)

    spreads = None
    if isinstance(link := space.shown.link, Warp):
        view = Joined((plan.degrees, *[Own(width=2 * LOCAL_WIDTH)] * ("X" in space.sketches)))
        fitted, own = Spreads.fit(
            view, space, link, plan.target[: plan.fitted], held_out[: plan.fitted]
        )
        model = replace(model, spreads=fitted)
        spreads = with_rows(
            backend, fitted.apply(space, predictions), space.probe[space.sampled :], own
        )
    trials = tuple(
        Trial(each.name, each.family.name, plan.geometry.range(each.view), _merit(each))
        for each in final.attempts
    )
    found = inference(
        model, "nodes", space, predictions, held_out[np.argsort(plan.order)], spreads, settings
    )
    return replace(found, trials=trials, notes=tuple(_notes(plan, final.split)))


class Selection:
    """The experts that a search on some labels found, to be combined."""

    def __init__(self, plan: Plan, split: Split, tensors: Mapping[str, Matrix]) -> None:
        self._plan, self.split, self._tensors = plan, split, tensors
        self._best, self._candidates, self.attempts = plan.search(split)

    def predict(self, fold: int) -> Matrix:
        """That fold's nodes, by a combiner that is fitted on the other folds."""
        plan, split = self._plan, self.split
        hidden = np.flatnonzero(plan.folds[: plan.fitted] == fold)
        kept = np.flatnonzero(split.folds != fold)

        def predictions(members: list[Attempt], combiner: Combiner) -> Matrix:
            scores = np.stack([each.scores[split.compared + hidden] for each in members])
            return combiner(scores, plan.log_degrees[hidden])

        members, _, combiner = self._combined("nodes", kept)
        found, hops = (
            predictions(members, combiner),
            reach([each.view for each in members], combiner),
        )
        if hops is None or split.space.schema or not self._offered("features"):
            return found
        backend, shown = split.space.backend, split.space.hiding(fold).shown
        reached = backend.rows(backend.reached(shown.nodes[shown.mask], hops), shown.nodes[hidden])
        if reached.all():
            return found
        members, _, combiner = self._combined("features", kept)
        return np.where(reached, found, predictions(members, combiner))

    def ensembles(self) -> dict[str, Ensemble]:
        """For a graph with the same nodes, for one with labels, and for one with neither."""
        ensembles: dict[str, Ensemble] = {}
        for offer in reversed(NEEDS):
            last = [*ensembles.values()][-1:]
            if last and all(
                NEEDS.index(each.view.needs) <= NEEDS.index(offer) for each in last[0].experts
            ):
                ensembles[offer] = last[0]
            elif self._offered(offer):
                members, ranges, combiner = self._combined(offer, np.arange(len(self.split.rows)))
                ensembles[offer] = Ensemble(
                    tuple(each.expert for each in members), ranges, combiner
                )
        return ensembles

    def _offered(self, offer: Need) -> list[int]:
        needs = [NEEDS.index(each.view.needs) for each in self._best]
        return [place for place, need in enumerate(needs) if need <= NEEDS.index(offer)]

    def _combined(
        self, offer: Need, kept: Indices
    ) -> tuple[list[Attempt], tuple[float, ...], Combiner]:
        """Fitted on the split's labels in `kept`, with a prior that counts no others."""
        plan, labels, offered = self._plan, self.split.labels, self._offered(offer)
        labels = Labels(labels.target, labels.sample(kept).link)
        candidates: list[Candidate] = [self._candidates[place] for place in offered]
        degrees, most = plan.log_degrees[self.split.rows], most_experts(plan.space.backend.size)
        combiner = combine(
            candidates, labels, np.intersect1d(kept, labels.scored), degrees, self._tensors, most
        )
        if plan.fitted < len(plan.target) and isinstance(combiner.link, Softmax):
            combiner = replace(combiner, link=combiner.link.among(plan.target))
        members = [self._best[offered[place]] for place in combiner.members]
        return members, tuple(candidates[place].range for place in combiner.members), combiner


def _merit(attempt: Attempt) -> float:
    return float(np.clip(attempt.score.merits.mean(), 0, 1))


def _notes(plan: Plan, split: Split) -> Iterator[str]:
    if len(split.labels.scored) == 0:
        yield (
            "With one label a class, none can be held out: the experts were weighed from how "
            "they agree and from what pretraining saw."
        )
    if plan.space.backend.graph is None:
        yield (
            "Views that need the whole graph in one place were left out: hop shells, links, "
            "position, nearest labels and similar rows. Ranges are the mean lengths of walks."
        )
    elif plan.geometry.horizon < plan.geometry.diameter:
        yield f"To bound the work, hop shells were searched up to hop {plan.geometry.horizon}."
    if plan.fitted < len(plan.target):
        yield (
            f"To bound the work, experts were fitted on {plan.fitted:,} of the labels, "
            "drawn at random. All labels count in the experts that read neighbours' labels."
        )
