"""The experts that one search found, combined for a fold or for each kind of graph."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from graphgoblin.auto.attempts import Attempt, Split
from graphgoblin.auto.budget import most_experts
from graphgoblin.auto.model import Ensemble, reach
from graphgoblin.auto.plan import Plan
from graphgoblin.combiners.combiner import Combiner, combine
from graphgoblin.combiners.records import Candidate
from graphgoblin.graph import Indices, Matrix
from graphgoblin.learners.links import Softmax
from graphgoblin.learners.scoring import Labels
from graphgoblin.views.view import NEEDS, Need


class Selection:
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
        found = predictions(members, combiner)
        hops = reach([each.view for each in members], combiner)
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
