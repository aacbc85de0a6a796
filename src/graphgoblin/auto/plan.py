"""All that every fit shares: the folds, the probe and the families."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from graphgoblin.auto import families, merged, paths
from graphgoblin.auto.attempts import Attempt, Family, Split
from graphgoblin.auto.budget import EFFORTS, FEW_LABELS, SAMPLED_NODES, SKETCHED_NODES, fold_count
from graphgoblin.auto.geometry import Geometry
from graphgoblin.auto.history import History, early_sketches
from graphgoblin.auto.joint import joint_attempts
from graphgoblin.auto.model import centred_logs
from graphgoblin.auto.search import ranked, search
from graphgoblin.combiners.records import Candidate
from graphgoblin.encoders.sketch import Sketch, sketches
from graphgoblin.graph import Folds, Indices, Task, Vector
from graphgoblin.graph.examples import FORECASTS
from graphgoblin.inference import Settings
from graphgoblin.learners.links import link_for
from graphgoblin.learners.scoring import Labels
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.threads import parallel_map
from graphgoblin.targets import Classes, Ranking, Target
from graphgoblin.views.backend import Backend
from graphgoblin.views.paths import holders
from graphgoblin.views.structure import Degrees
from graphgoblin.views.workspace import Shown, Workspace

_PERIODS, _TESTED_PERIODS = 5, 3
"""Dated labels fall into one period more than the first, of which the latest are held out."""


class Plan:
    """Shared by the final fit and by those that hide a fold."""

    def __init__(self, task: Task, settings: Settings) -> None:
        backend, labelled, target = Backend.of(task), task.labelled, task.target
        self.settings, self.budget = settings, EFFORTS[settings.effort]
        self.budget = self.budget.for_dates() if task.is_dated else self.budget
        # An outcome is about linear in the sums that came before it, which a warp would undo.
        self._bends = task.table.name != FORECASTS
        draws = self._random("labels").permutation(len(labelled))
        self.order: Indices = np.argsort((draws + 0.5) / _chances(target), kind="stable")
        """Positions in `labelled`, shuffled so that a pilot can take the first few."""
        self.fitted = self.budget.fitted(len(labelled), target.width)
        if (groups := task.examples.groups) is not None and self.fitted < len(labelled):
            self.order = _whole_groups_first(self.order, groups, self.fitted)
        self.target, nodes = target[self.order], labelled[self.order]
        self.has_few_positives = (
            isinstance(target, Ranking) and target.has_few_positives and not task.is_dated
        )
        strata = target.strata if self.has_few_positives else None  # Else one fold may hide all.
        count = _PERIODS if task.is_dated else fold_count(len(nodes))
        self.folds = Folds.of(task.examples, count, draws, strata).last(_TESTED_PERIODS)[self.order]

        # Later rows must not move the answer for an earlier one, so a dated fit looks at none.
        sampled = 0 if task.is_dated else SAMPLED_NODES
        sample = _unlabelled(backend.size, labelled, sampled, self._random("probe"))
        probe = np.concatenate([sample, nodes[: self.fitted]])
        report("sketching the features")
        found = self._sketches(backend, probe, task)
        shown = self._shown(nodes)
        self.space = Workspace(
            backend, found, task.database, task.table.name, None, shown, probe, len(sample)
        )
        self.geometry = Geometry(backend, labelled, self.budget, self._random("distances"))
        self.degrees = Degrees.of(backend, probe)
        degrees = backend.rows(backend.degrees(), probe)
        self.mean_log_degree = float(np.log1p(degrees[: max(len(sample), SAMPLED_NODES)]).mean())
        self.log_degrees = centred_logs(degrees, self.mean_log_degree)
        """Of the probe."""
        report("propagating features and labels")
        self.history = History(self.space, task) if task.is_dated else None
        self.families = [
            *(self.history.families() if self.history else self._families()),
            *(families.custom(self.space, each) for each in settings.operators if not self.history),
        ]

    def split(self, *hidden: int) -> Split:
        """The labels outside those folds. Nothing that their fit reads depends on the others."""
        rows = np.flatnonzero(self.folds[: self.fitted].shown(*hidden))
        shown = self._shown(self.space.shown.nodes, *hidden)
        labels = Labels(self.target[rows], shown.link)
        return Split(
            replace(self.space, shown=shown), rows, labels, self.budget, self.settings.seed
        )

    def search(self, split: Split) -> tuple[list[Attempt], list[Candidate], list[Attempt]]:
        """The best attempts of each family, the same as a combiner sees them, and all attempts."""
        whole, pilots = search(self.families, split)
        ranking = [each for _, each in ranked(whole) + ranked(pilots)]
        if self.history:
            whole += list(self.history.joint_attempts(ranking, split))
        else:
            whole += list(joint_attempts(ranking, split, self.degrees))
        tries = Counter(each.family for each in whole + pilots)
        best = [each for rank, each in ranked(whole) if rank < each.family.places]
        candidates = [self.candidate(each, split, tries[each.family]) for each in best]
        return best, candidates, whole + pilots

    def candidate(self, attempt: Attempt, split: Split, tries: int) -> Candidate:
        held_out = attempt.scores[split.compared + split.rows]
        sample, view = attempt.scores[: max(split.compared, 256)], attempt.view
        hops = self.geometry.range(view)
        return Candidate(held_out, sample, attempt.score, view.reads, hops, tries, attempt.jitter)

    def _families(self) -> Iterator[Family]:
        space, geometry = self.space, self.geometry
        yield from families.diffusion(space)
        yield from families.hops(space, geometry)
        yield from families.surroundings(space, geometry)
        yield from families.structure(space, self.degrees, self._random("position"))
        yield from families.interactions(space, self.degrees, self.budget)
        yield from families.labels_from_afar(space, geometry)
        yield from families.label_context(space, geometry)
        related = [merged.families(space, self.budget, self._random("merged"))]
        related += [] if space.database.is_plain else [paths.families(space, self.budget)]
        yield from chain.from_iterable(parallel_map(list, related))  # Each sorts all the edges.

    def _shown(self, nodes: Indices, *hidden: int) -> Shown:
        link = link_for(
            self.target[np.flatnonzero(self.folds[: self.fitted].shown(*hidden))], self._bends
        )
        visible = tuple(fold for fold in self.folds if fold not in hidden)
        return Shown(nodes, link.encode(self.target), link, self.folds, visible)

    def _sketches(self, backend: Backend, probe: Indices, task: Task) -> dict[str, Sketch]:
        width, random = max(self.budget.sketch_width, 2 * self.target.width), self._random("sketch")
        if task.is_dated:
            return early_sketches(task, width, random)
        found = {}
        if backend.features is not None:
            rows = backend.rows(backend.features, _sample(backend.size, random, probe))
            found = sketches(rows, task.table.blocks, width, random)
        for name, holder in holders(task.database, task.table.name).items():
            if holder.features is not None and (size := holder.features.shape[0]):
                rows = holder.features[_sample(size, random, probe[:0])]
                if sketch := sketches(rows, holder.blocks, width, random, apart=False).get("X"):
                    found[name] = sketch
        return found

    def _random(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that one does not shift another."""
        return np.random.default_rng([self.settings.seed, *purpose.encode()])


def _chances(target: Target) -> Vector:
    """With many labels, those of a rare class come early, so that a pilot or a kernel has some."""
    if not isinstance(target, Classes) or len(target) <= FEW_LABELS:
        return np.ones(len(target))
    return np.maximum(len(target) / (4 * target.width * target.sizes[target.values]), 1)


def _whole_groups_first(order: Indices, groups: Indices, count: int) -> Indices:
    """A label that is not fitted is held out, so it must have no twin among those that are."""
    _, firsts, places = np.unique(groups[order], True, True)
    is_spare = np.argsort(np.argsort(firsts[places], kind="stable")) >= count
    return order[np.argsort(is_spare, kind="stable")]


def _unlabelled(size: int, labelled: Indices, count: int, random: np.random.Generator) -> Indices:
    ranks = random.choice(size - len(labelled), min(count, size - len(labelled)), replace=False)
    return ranks + np.searchsorted(labelled - np.arange(len(labelled)), ranks, "right")


def _sample(size: int, random: np.random.Generator, including: Indices) -> Indices:
    if size <= SKETCHED_NODES:
        return np.arange(size)
    return np.union1d(random.choice(size, SKETCHED_NODES, replace=False), including)
