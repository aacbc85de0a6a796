"""The experts that one search found, combined for a fold or for each kind of graph."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from graphgoblin.auto.attempts import Attempt, Split
from graphgoblin.auto.budget import expert_limits
from graphgoblin.auto.importance import Testimony
from graphgoblin.auto.joint import portable_trees
from graphgoblin.auto.model import Ensemble, reach
from graphgoblin.auto.plan import Plan
from graphgoblin.combiners.combiner import Combiner, combine
from graphgoblin.combiners.records import Candidate
from graphgoblin.graph import Indices, Matrix
from graphgoblin.learners.links import Softmax
from graphgoblin.learners.scoring import Labels
from graphgoblin.runtime.threads import computed_once
from graphgoblin.views.view import NEEDS, Need


class Selection:
    def __init__(self, plan: Plan, split: Split, tensors: Mapping[str, Matrix]) -> None:
        self._plan, self.split, self._tensors = plan, split, tensors
        best, candidates, self.attempts = plan.search(split)
        self.found, self._once = list(zip(best, candidates, strict=True)), computed_once()

    def predict(self, rows: Indices, offer: Need, *hidden: int) -> Matrix:
        """Those rows of the probe, by a combiner that is fitted without the `hidden` folds."""
        plan, split = self._plan, self.split
        kept = np.flatnonzero(split.folds.others(*hidden))

        def predictions(members: list[Attempt], combiner: Combiner) -> Matrix:
            scores = np.stack(
                [each.scores[rows - split.design_rows.scored.start] for each in members]
            )
            return combiner(scores, plan.log_degrees[rows])

        members, _, combiner = self._combined(offer if self._offered(offer) else "nodes", kept)
        found = predictions(members, combiner)
        hops = reach([each.view for each in members], combiner)
        if hops is None or not split.space.database.is_plain:
            return found
        backend, shown = split.space.backend, split.space.hiding(*hidden).shown
        reached = backend.rows(
            backend.reached(shown.nodes[shown.mask], hops), split.space.probe[rows]
        )
        if reached.all() or not self._offered("features"):
            return found
        members, _, combiner = self._combined("features", kept)
        return np.where(reached, found, predictions(members, combiner))

    def ensembles(self, portable: bool) -> dict[str, Ensemble]:
        """For this graph and, if `portable`, for another one with labels and without."""
        space, ensembles = self.split.space, {"nodes": self.ensemble("nodes", portable)}
        needs = {each.view.needs for each in ensembles["nodes"].experts}
        if portable or ensembles["nodes"].reached(space) is not None:
            for offer in NEEDS[:2] if portable else NEEDS[:1]:
                if needs <= set(NEEDS[: NEEDS.index(offer) + 1]):
                    ensembles[offer] = ensembles["nodes"]
                elif self._offered(offer):
                    ensembles[offer] = self.ensemble(offer, portable)
        return ensembles

    def ensemble(self, offer: Need, portable: bool) -> Ensemble:
        members, ranges, combiner = self._combined(offer, np.flatnonzero(self.split.folds.tested))
        testimony = Testimony.of(members, combiner.mixture.weights, self.split)
        gains = tuple(testimony) if portable else testimony  # A file must hold no rows.
        return Ensemble(tuple(each.expert for each in members), ranges, combiner, gains)

    def _offered(self, offer: Need) -> list[tuple[Attempt, Candidate]]:
        if offer == "nodes":
            return self.found
        found = self._once("portable", self._portable)
        return [pair for pair in found if NEEDS.index(pair[0].view.needs) <= NEEDS.index(offer)]

    def _portable(self) -> list[tuple[Attempt, Candidate]]:
        """Trees take the place of random ReLU features, which carry over to another graph worse.

        Those recognise a place by its neighbours' columns, and extrapolate where columns shift.
        """
        trees = portable_trees([each for each, _ in self.found], self.split)
        kept = [
            pair for pair in self.found if not (trees and pair[0].family.name == "interactions")
        ]
        return kept + [(each, self._plan.candidate(each, self.split, 1)) for each in trees]

    def _combined(
        self, offer: Need, kept: Indices
    ) -> tuple[list[Attempt], tuple[float, ...], Combiner]:
        """Fitted on the split's labels in `kept`, with a prior that counts no others."""
        plan, labels, offered = self._plan, self.split.labels, self._offered(offer)
        labels = Labels(labels.target, labels.sample(kept).link)
        # Labels of this graph cannot say that trees deserve more weight on another.
        candidates = [one if offer == "nodes" else replace(one, jitter=0) for _, one in offered]
        degrees = plan.log_degrees[plan.space.sampled + self.split.rows]
        combiner = combine(
            candidates,
            labels,
            np.intersect1d(kept, labels.scored),
            degrees,
            self._tensors,
            expert_limits(plan.space.backend.size),
            plan.folds.kind == "time",
        )
        if plan.fitted < len(plan.target) and isinstance(combiner.link, Softmax):
            combiner = replace(combiner, link=combiner.link.among(plan.target[plan.folds.tested]))
        members = [offered[place][0] for place in combiner.members]
        return members, tuple(candidates[place].range for place in combiner.members), combiner
